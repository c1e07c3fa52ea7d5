#include "kernels/vq/stages.h"
#include "vq/codebook.h"
#include "vq/mbest_steps.h"

#include <float.h>
#include <math.h>

enum { INDEX_RUN = 4 }; /* indices that are copied at once */

/* From this many codewords on, the best extension is found faster with the tree. */
enum { MIN_SIZE_FOR_TREE = 1024 };

static bwe_paths reserve_paths(bwe_arena *arena, const bwe_codebook *codebook, size_t count)
{
    return (bwe_paths){.residuals = BWE_NEW(arena, count * codebook->dim, float),
                       .indices = BWE_NEW(arena, count * codebook->parts + INDEX_RUN, uint32_t)};
}

bwe_mbest bwe_mbest_reserve(bwe_arena *arena, const bwe_codebook *codebook, size_t survivors)
{
    const size_t paths = bwe_round_up(survivors, BWE_PATH_UNIT);
    size_t extensions = paths;
    bool has_split = false;
    for (size_t p = 0; p < codebook->parts; p++) {
        extensions = bwe_max(extensions,
                             (p ? paths : 1) * bwe_round_up(codebook->part[p].size, BWE_MASK_BITS));
        has_split |= codebook->part[p].first > 0;
    }
    float *bounds = has_split ? BWE_NEW(arena, paths + (paths + 1) * codebook->dim, float) : NULL;
    return (bwe_mbest){.dim = codebook->dim,
                       .parts = codebook->parts,
                       .survivors = survivors,
                       .finalists = 1,
                       .paths = reserve_paths(arena, codebook, paths),
                       .next = reserve_paths(arena, codebook, paths),
                       .root_weights = BWE_NEW(arena, codebook->dim, float),
                       .scaled_residuals = BWE_NEW(arena, paths * codebook->dim, float),
                       .errors = BWE_NEW(arena, extensions, float),
                       .least_errors = BWE_NEW(arena, paths * BWE_PAD, float),
                       .bins = BWE_NEW(arena, 2 * paths + BWE_PAD, float),
                       .candidates = BWE_NEW(arena, extensions + BWE_PAD, uint32_t),
                       .lanes = BWE_NEW(arena, (paths + 1) * BWE_PAD, uint32_t),
                       .path_errors = BWE_NEW(arena, paths, float),
                       .estimates = BWE_NEW(arena, codebook->parts > 1 ? extensions : 0, int16_t),
                       .listed_errors = BWE_NEW(arena, extensions + BWE_PAD, float),
                       .keys = BWE_NEW(arena, extensions, uint64_t),
                       .bounds = bounds,
                       .part_weights = bounds ? bounds + paths : NULL,
                       .part_residuals = bounds ? bounds + paths + codebook->dim : NULL};
}

void bwe_mbest_set_weights(bwe_mbest *mbest, const float *weights)
{
    mbest->weights = weights;
    for (size_t j = 0; j < mbest->dim; j++)
        mbest->root_weights[j] = weights ? sqrtf(weights[j]) : 1;
}

void bwe_mbest_start(bwe_mbest *mbest, const float *target, const float *weights)
{
    mbest->stage = 0;
    mbest->paths.count = 1;
    mbest->path_errors[0] = 0;
    for (size_t j = 0; j < mbest->dim; j++)
        mbest->paths.residuals[j] = target[j];
    bwe_mbest_set_weights(mbest, weights);
}

/* Adds the penalties to the errors of all extensions, and finds the least errors anew. */
static void penalize(bwe_mbest *self, size_t block_count)
{
    for (size_t path = 0; path < self->paths.count; path++) {
        float *errors = self->errors + path * block_count * BWE_PAD;
        const uint32_t *indices = self->paths.indices + path * self->parts;
        bwe_add_rate_penalties(self->penalized, self->stage,
                               bwe_rate_penalty(self->penalized, indices, self->stage), errors);
        if (self->paths.count == 1)
            return;
        float *restrict least = self->least_errors + path * BWE_PAD;
        memcpy(least, errors, BWE_PAD * sizeof *least);
        for (size_t block = 1; block < block_count; block++)
            for (size_t lane = 0; lane < BWE_PAD; lane++) {
                const float error = errors[block * BWE_PAD + lane];
                least[lane] = error < least[lane] ? error : least[lane];
            }
    }
}

/* With errors[path][block][BWE_PAD] filled for every extension, and for several paths also their
 * least errors, this lists the positions of the `wanted` least, and perhaps of a few more, as the
 * candidates. Returns how many it listed. */
static size_t list_candidates(bwe_mbest *self, size_t block_count, size_t wanted)
{
    const bwe_nearest_kernels *kernels = bwe_nearest();
    const size_t count = self->paths.count;
    if (count == 1) {
        const float limit = kernels->threshold(self->errors, block_count, wanted, self->bins);
        return kernels->select(self->errors, 0, block_count, limit, self->candidates);
    }
    /* The least errors over the blocks give a limit, and show which lanes of which paths have
     * anything within it. */
    const float limit = kernels->threshold(self->least_errors, count, wanted, self->bins);
    const size_t lanes = kernels->select(self->least_errors, 0, count, limit, self->lanes);
    const float *errors = self->errors, most = limit < FLT_MAX ? limit : FLT_MAX;
    uint32_t *end = self->candidates;
    for (size_t i = 0; i < lanes; i++) {
        size_t position =
            self->lanes[i] / BWE_PAD * block_count * BWE_PAD + self->lanes[i] % BWE_PAD;
#pragma GCC unroll 4
        for (size_t block = 0; block < block_count; block++, position += BWE_PAD) {
            *end = (uint32_t)position;
            end += errors[position] <= most;
        }
    }
    return (size_t)(end - self->candidates);
}

/* Fills the errors of all extensions from the residuals. */
static void compare_residuals(bwe_mbest *self, const float *blocks, size_t block_count)
{
    const bwe_nearest_kernels *kernels = bwe_nearest();
    const size_t dim = self->dim, count = self->paths.count;
    const float *residuals = self->paths.residuals;
    if (count == 1) {
        kernels->distances(residuals, self->weights, dim, blocks, dim * BWE_PAD, block_count,
                           self->errors);
    } else {
        for (size_t j = 0; self->weights && j < dim; j++)
            for (size_t path = 0; path < count; path++)
                self->scaled_residuals[path * dim + j] =
                    residuals[path * dim + j] * self->root_weights[j];
        kernels->extend(self->weights ? self->scaled_residuals : residuals,
                        bwe_round_up(count, BWE_PATH_UNIT), self->root_weights, dim, blocks,
                        block_count, self->errors, self->least_errors);
    }
    if (self->penalized)
        penalize(self, block_count);
}

/* A second threshold, among the candidates alone, costs less than selecting among many keys. */
static float tighter_limit(bwe_mbest *self, size_t listed, size_t wanted)
{
    enum { FEW = 4 };
    if (listed <= bwe_max(wanted, FEW))
        return INFINITY;
    for (size_t i = 0; i < BWE_PAD; i++)
        self->listed_errors[listed + i] = INFINITY;
    return bwe_nearest()->threshold(self->listed_errors, bwe_divide_up(listed, BWE_PAD), wanted,
                                    self->bins);
}

size_t bwe_mbest_rank(bwe_mbest *self, size_t listed, size_t wanted)
{
    const float limit = tighter_limit(self, listed, wanted), *errors = self->listed_errors;
    const uint32_t *candidates = self->candidates;
    uint64_t *keys = self->keys;
    size_t count = 0;
    for (size_t i = 0; i < listed; i++) {
        keys[count] = bwe_key(errors[i], candidates[i]);
        count += errors[i] <= limit;
    }
    if (count == 0)
        keys[count++] = bwe_key(INFINITY, 0);
    bwe_keys_select(keys, count, wanted);
    return bwe_min(count, wanted);
}

size_t bwe_mbest_rank_among_all(bwe_mbest *self, size_t listed, size_t wanted)
{
    for (size_t i = 0; i < listed; i++)
        self->listed_errors[i] = self->errors[self->candidates[i]];
    return bwe_mbest_rank(self, listed, wanted);
}

size_t bwe_mbest_rank_all(bwe_mbest *self, const float *blocks, size_t size)
{
    const size_t wanted = bwe_mbest_wanted(self), block_count = bwe_divide_up(size, BWE_PAD);
    compare_residuals(self, blocks, block_count);
    return bwe_mbest_rank_among_all(self, list_candidates(self, block_count, wanted), wanted);
}

/* As bwe_mbest_rank_all, for a single survivor. That is the nearest codeword to the residual of one
 * of the paths, so the residuals can be searched as ordinary queries. */
static size_t rank_nearest(bwe_mbest *self, const bwe_search_index *stage,
                           bwe_query_scratch *scratch)
{
    const bwe_paths *paths = &self->paths;
    const bwe_vectors residuals = {paths->count, paths->residuals, self->weights, self->dim, 0};
    const size_t padded = bwe_round_up(stage->tree.size, BWE_PAD);
    bwe_find_nearest(stage, scratch, &residuals, BWE_BEST_QUERY_ONLY, self->candidates,
                     self->errors);
    for (size_t path = 0; path < paths->count; path++)
        self->keys[path] = bwe_key(self->errors[path], path * padded + self->candidates[path]);
    bwe_keys_select(self->keys, paths->count, 1);
    return 1;
}

void bwe_mbest_keep(bwe_mbest *self, size_t count, const float *rows, const float *blocks,
                    size_t size)
{
    const size_t dim = self->dim, parts = self->parts, stage = self->stage++;
    const uint32_t padded = (uint32_t)bwe_round_up(size, BWE_PAD);
    const bwe_paths old = self->paths, next = self->next;
    uint32_t paths[BWE_MAX_SURVIVORS], indices[BWE_MAX_SURVIVORS];
    for (size_t i = 0; i < count; i++)
        self->candidates[i] = bwe_key_number(self->keys[i]);
    bwe_mbest_paths_and_indices(self->candidates, count, padded, paths, indices);
    for (size_t i = 0; i < count; i++) {
        /* Whole runs are copied, which is why the arrays have room after their ends. */
        for (size_t earlier = 0; earlier < stage; earlier += INDEX_RUN)
            memcpy(next.indices + i * parts + earlier, old.indices + paths[i] * parts + earlier,
                   INDEX_RUN * sizeof *next.indices);
        next.indices[i * parts + stage] = indices[i];
    }
    if (rows)
        bwe_stages()->subtract(&(bwe_extensions){count, dim, paths, indices, old.residuals, rows},
                               next.residuals);
    for (size_t i = 0; !rows && i < count; i++) {
        const float *codeword =
            blocks + indices[i] / BWE_PAD * dim * BWE_PAD + indices[i] % BWE_PAD;
        for (size_t j = 0; j < dim; j++)
            next.residuals[i * dim + j] = old.residuals[paths[i] * dim + j] - codeword[j * BWE_PAD];
    }
    self->next = old;
    self->paths = next;
    self->paths.count = count;
}

void bwe_mbest_extend(bwe_mbest *mbest, const float *blocks, size_t size)
{
    bwe_mbest_keep(mbest, bwe_mbest_rank_all(mbest, blocks, size), NULL, blocks, size);
}

void bwe_mbest_extend_indexed(bwe_mbest *mbest, const bwe_search_index *stage,
                              bwe_query_scratch *scratch)
{
    const size_t size = stage->tree.size;
    const size_t count =
        bwe_mbest_wanted(mbest) == 1 && size >= MIN_SIZE_FOR_TREE && !mbest->penalized
            ? rank_nearest(mbest, stage, scratch)
            : bwe_mbest_rank_all(mbest, stage->blocks, size);
    bwe_mbest_keep(mbest, count, stage->tree.codewords, stage->blocks, size);
}
