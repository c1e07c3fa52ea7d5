/* A split stage is searched one part at a time, with each path ranked by its bound: the error that
 * it has if all the parts still to come take their nearest codewords. The parts have no column in
 * common, so that bound is exact, and no combination that belongs among the best is lost. */
#include "vq/codebook.h"
#include "vq/mbest_steps.h"

#include <string.h>

/* The residuals of all paths as queries for one part. */
static bwe_vectors part_queries(const bwe_mbest *self, const bwe_part *part)
{
    for (size_t path = 0; path < self->paths.count; path++)
        bwe_part_gather(part, self->paths.residuals + path * self->dim,
                        self->part_residuals + path * part->width);
    if (self->weights)
        bwe_part_gather(part, self->weights, self->part_weights);
    return (bwe_vectors){self->paths.count, self->part_residuals,
                         self->weights ? self->part_weights : NULL, part->width, 0};
}

/* Makes a new path from an old one and a codeword of the part that is being searched. */
static void branch(bwe_mbest *self, size_t to, size_t from, const bwe_part *part, uint32_t index)
{
    const size_t dim = self->dim, parts = self->parts;
    memcpy(self->next.residuals + to * dim, self->paths.residuals + from * dim,
           dim * sizeof(float));
    memcpy(self->next.indices + to * parts, self->paths.indices + from * parts,
           self->stage * sizeof(uint32_t));
    bwe_part_subtract(part, index, self->next.residuals + to * dim);
    self->next.indices[to * parts + self->stage] = index;
}

static void extend_by_part(bwe_mbest *self, const bwe_part *part, const bwe_search_index *index)
{
    const bwe_nearest_kernels *kernels = bwe_nearest();
    const bwe_vectors queries = part_queries(self, part);
    const size_t blocks = bwe_search_index_blocks(index), padded = blocks * BWE_PAD;
    for (size_t path = 0; path < queries.count; path++) {
        float *errors = self->errors + path * padded;
        kernels->distances(bwe_values_at(&queries, path), queries.weights, part->width,
                           index->blocks, part->width * BWE_PAD, blocks, errors);
        const float least = kernels->threshold(errors, blocks, 1, self->bins);
        const float rest = least < self->bounds[path] ? self->bounds[path] - least : 0;
        for (size_t k = 0; k < padded; k++)
            errors[k] += rest;
    }
    const size_t rows = queries.count * blocks;
    const float limit = kernels->threshold(self->errors, rows, self->survivors, self->bins);
    const size_t count = bwe_mbest_rank_among_all(
        self, kernels->select(self->errors, 0, rows, limit, self->candidates), self->survivors);
    for (size_t i = 0; i < count; i++) {
        const uint32_t number = bwe_key_number(self->keys[i]);
        self->bounds[i] = self->errors[number];
        // NOLINTNEXTLINE(clang-analyzer-core.DivideZero): a part has at least one codeword
        branch(self, i, number / padded, part, (uint32_t)(number % padded));
    }
    const bwe_paths old = self->paths;
    self->paths = self->next;
    self->next = old;
    self->paths.count = count;
    self->stage++;
}

void bwe_mbest_extend_split(bwe_mbest *mbest, const bwe_part *parts, size_t count,
                            const bwe_search_index *indexes, bwe_query_scratch *scratch)
{
    bwe_paths *paths = &mbest->paths;
    memset(mbest->bounds, 0, paths->count * sizeof *mbest->bounds);
    for (size_t k = 0; k < count; k++) {
        const bwe_vectors queries = part_queries(mbest, &parts[k]);
        bwe_find_nearest(&indexes[k], &scratch[k], &queries, BWE_UNHINTED, mbest->candidates,
                         mbest->errors);
        for (size_t path = 0; path < paths->count; path++) {
            mbest->bounds[path] += mbest->errors[path];
            paths->indices[path * mbest->parts + mbest->stage + k] = mbest->candidates[path];
        }
    }
    if (mbest->stage + count < mbest->parts) {
        for (size_t k = 0; k < count; k++)
            extend_by_part(mbest, &parts[k], &indexes[k]);
        return;
    }
    /* After the last stage only the best path is wanted, and its nearest codewords are known. */
    size_t best = 0;
    for (size_t path = 1; path < paths->count; path++)
        best = mbest->bounds[path] < mbest->bounds[best] ? path : best;
    memmove(paths->indices, paths->indices + best * mbest->parts,
            mbest->parts * sizeof *paths->indices);
}
