/* A stage of the M-best search by the tables of vq/stage_tables.h. */
#include "kernels/vq/stages.h"
#include "vq/codebook.h"
#include "vq/mbest_steps.h"

#include <math.h>

/* Fills the estimates of all extensions, and their minima. Returns their tolerance, which is
 * infinite if they cannot be made. */
static float estimate_extensions(bwe_mbest *self, const bwe_stage_tables *tables,
                                 const bwe_stage_terms *terms, size_t vector)
{
    const size_t s = self->stage, count = self->paths.count;
    const bwe_stage_table *table = &tables->stage[s];
    float least = INFINITY, most = 0;
    for (size_t path = 0; path < count; path++) {
        least = self->path_errors[path] < least ? self->path_errors[path] : least;
        most = self->path_errors[path] > most ? self->path_errors[path] : most;
    }
    const float tolerance = bwe_estimate_tolerance(tables, s, terms->lengths[vector], most);
    if (!(tolerance < INFINITY && (most - least) * table->scale < BWE_MAX_PATH_ESTIMATE))
        return INFINITY;
    int16_t excess[BWE_MAX_SURVIVORS];
    for (size_t path = 0; path < count; path++)
        excess[path] = (int16_t)((self->path_errors[path] - least) * table->scale + 0.5F);
    bwe_stages()->extend(
        &(bwe_table_stage){count, s, table->width, excess, self->paths.indices, self->parts,
                           tables->first,
                           terms->terms + vector * tables->first[tables->stages] + tables->first[s],
                           table->products},
        self->estimates, self->least_errors);
    return tolerance;
}

/* Lists the positions of those estimates that, within their tolerance, may be among the best.
 * Returns how many there are, or 0 if comparing all extensions directly would be faster. */
static size_t list_estimated(bwe_mbest *self, size_t size, size_t width, float tolerance)
{
    enum { MIN_REDUCTION = 8 };
    const bwe_nearest_kernels *kernels = bwe_nearest();
    const size_t count = self->paths.count, wanted = bwe_mbest_wanted(self);
    const float *minima = self->least_errors;
    size_t rows = count;
    if (count == 1) { /* its minima are too few to give a close limit */
        for (size_t k = 0; k < width; k++)
            self->errors[k] = (float)(self->estimates[k] + BWE_ESTIMATE_BIAS);
        minima = self->errors;
        rows = width / BWE_PAD;
    }
    const float limit = kernels->threshold(minima, rows, wanted, self->bins) + 2 * tolerance;
    if (!(limit < BWE_ESTIMATE_BIAS + BWE_MAX_ESTIMATE))
        return 0;
    if (count == 1)
        return kernels->select(minima, 0, rows, limit, self->candidates);
    const size_t lanes = kernels->select(minima, 0, rows, limit, self->lanes);
    const int16_t *estimates = self->estimates, most = (int16_t)((int)limit - BWE_ESTIMATE_BIAS);
    uint32_t *end = self->candidates;
    for (size_t i = 0; i < lanes; i++) {
        const size_t first = self->lanes[i] / BWE_PAD * width + self->lanes[i] % BWE_PAD;
#pragma GCC unroll 4
        for (size_t position = first; position < first + width; position += BWE_PAD) {
            *end = (uint32_t)position;
            end += estimates[position] <= most;
        }
    }
    const size_t listed = (size_t)(end - self->candidates);
    return listed < 2 * wanted + count * size / MIN_REDUCTION ? listed : 0;
}

/* Sums the errors of those candidates, and renumbers them as bwe_mbest_rank takes them. */
static void evaluate_candidates(bwe_mbest *self, size_t listed, const bwe_tree *stage,
                                uint32_t width)
{
    enum { AT_ONCE = 64 };
    const uint32_t padded = (uint32_t)bwe_round_up(stage->size, BWE_PAD);
    for (size_t first = 0; first < listed; first += AT_ONCE) {
        const size_t count = bwe_min(AT_ONCE, listed - first);
        uint32_t paths[AT_ONCE], indices[AT_ONCE], *candidates = self->candidates + first;
        float *errors = self->listed_errors + first;
        bwe_mbest_paths_and_indices(candidates, count, width, paths, indices);
        for (size_t i = 0; padded < width && i < count; i++)
            candidates[i] = paths[i] * padded + indices[i];
        bwe_stages()->errors(&(bwe_extensions){count, self->dim, paths, indices,
                                               self->paths.residuals, stage->codewords},
                             errors);
        for (size_t i = 0; self->penalized && i < count; i++) {
            uint32_t *path = self->paths.indices + paths[i] * self->parts;
            path[self->stage] = indices[i];
            errors[i] += bwe_rate_penalty(self->penalized, path, self->stage + 1);
        }
    }
}

void bwe_mbest_extend_by_tables(bwe_mbest *mbest, const bwe_search_index *stage,
                                const bwe_stage_tables *tables, const bwe_stage_terms *terms,
                                size_t vector)
{
    const size_t size = stage->tree.size, width = tables->stage[mbest->stage].width;
    const float tolerance = estimate_extensions(mbest, tables, terms, vector);
    const size_t listed = tolerance < INFINITY ? list_estimated(mbest, size, width, tolerance) : 0;
    evaluate_candidates(mbest, listed, &stage->tree, (uint32_t)width);
    const size_t count = listed ? bwe_mbest_rank(mbest, listed, bwe_mbest_wanted(mbest))
                                : bwe_mbest_rank_all(mbest, stage->blocks, size);
    for (size_t i = 0; i < count; i++)
        mbest->path_errors[i] = bwe_key_value(mbest->keys[i]);
    bwe_mbest_keep(mbest, count, stage->tree.codewords, stage->blocks, size);
}
