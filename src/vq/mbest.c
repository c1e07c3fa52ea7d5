#include "vq/mbest.h"

#include "vq/rank.h"

#include <math.h>

/* The kernel extends this many paths at once. */
enum { PATH_UNIT = 4 };

/* From this many codewords on, the best extension is found faster with the tree. */
enum { MIN_SIZE_FOR_TREE = 1024 };

static bwe_paths reserve_paths(bwe_arena *arena, const bwe_codebook *codebook, size_t count)
{
    return (bwe_paths){.residuals = BWE_NEW(arena, count * codebook->dim, float),
                       .indices = BWE_NEW(arena, count * codebook->parts, uint32_t)};
}

bwe_mbest bwe_mbest_reserve(bwe_arena *arena, const bwe_codebook *codebook, size_t survivors)
{
    const size_t paths = bwe_round_up(survivors, PATH_UNIT);
    size_t extensions = paths;
    for (size_t p = 0; p < codebook->parts; p++)
        extensions =
            bwe_max(extensions, (p ? paths : 1) * bwe_round_up(codebook->part[p].size, BWE_PAD));
    return (bwe_mbest){.dim = codebook->dim,
                       .parts = codebook->parts,
                       .survivors = survivors,
                       .paths = reserve_paths(arena, codebook, paths),
                       .next = reserve_paths(arena, codebook, paths),
                       .root_weights = BWE_NEW(arena, codebook->dim, float),
                       .scaled_residuals = BWE_NEW(arena, paths * codebook->dim, float),
                       .errors = BWE_NEW(arena, extensions, float),
                       .least_errors = BWE_NEW(arena, paths * BWE_PAD, float),
                       .bins = BWE_NEW(arena, 2 * paths + BWE_PAD, float),
                       .candidates = BWE_NEW(arena, extensions + BWE_PAD, uint32_t),
                       .keys = BWE_NEW(arena, extensions, uint64_t)};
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
    for (size_t j = 0; j < mbest->dim; j++)
        mbest->paths.residuals[j] = target[j];
    bwe_mbest_set_weights(mbest, weights);
}

/* Fills errors[path][block][BWE_PAD] for every extension. Lists the positions of the `wanted`
 * least, and perhaps of a few more, as the candidates. Returns how many it listed. */
static size_t list_candidates(bwe_mbest *self, const float *blocks, size_t block_count,
                              size_t wanted)
{
    const bwe_nearest_kernels *kernels = bwe_nearest();
    const size_t dim = self->dim, count = self->paths.count;
    const float *residuals = self->paths.residuals;
    if (count == 1) {
        kernels->distances(residuals, self->weights, dim, blocks, dim * BWE_PAD, block_count,
                           self->errors);
        const float limit = kernels->threshold(self->errors, block_count, wanted, self->bins);
        return kernels->select(self->errors, 0, block_count, limit, self->candidates);
    }
    for (size_t j = 0; self->weights && j < dim; j++)
        for (size_t path = 0; path < count; path++)
            self->scaled_residuals[path * dim + j] =
                residuals[path * dim + j] * self->root_weights[j];
    kernels->extend(self->weights ? self->scaled_residuals : residuals,
                    bwe_round_up(count, PATH_UNIT), self->root_weights, dim, blocks, block_count,
                    self->errors, self->least_errors);
    /* The least errors over the blocks give a limit, and show which paths have anything within it.
     * With one block, they are the errors themselves. */
    const float limit = kernels->threshold(self->least_errors, count, wanted, self->bins);
    const size_t within = kernels->select(self->least_errors, 0, count, limit, self->candidates);
    if (block_count == 1)
        return within;
    bool promising[BWE_MAX_SURVIVORS] = {0};
    for (size_t i = 0; i < within; i++)
        promising[self->candidates[i] / BWE_PAD] = true;
    size_t listed = 0;
    for (size_t path = 0; path < count; path++)
        if (promising[path])
            listed += kernels->select(self->errors, path * block_count, block_count, limit,
                                      self->candidates + listed);
    return listed;
}

static size_t survivors_wanted(const bwe_mbest *self)
{
    return self->stage + 1 < self->parts ? self->survivors : 1;
}

/* Leaves the surviving extensions in the keys, each numbered by its position in the errors, and
 * returns how many there are. That is at least one: if every error has overflowed, the first
 * extension is taken. */
static size_t rank_extensions(bwe_mbest *self, const float *blocks, size_t size)
{
    const size_t wanted = survivors_wanted(self);
    const size_t listed = list_candidates(self, blocks, bwe_divide_up(size, BWE_PAD), wanted);
    self->keys[0] = 0;
    for (size_t i = 0; i < listed; i++)
        self->keys[i] = bwe_key(self->errors[self->candidates[i]], self->candidates[i]);
    bwe_keys_select(self->keys, listed, wanted);
    return bwe_max(1, bwe_min(listed, wanted));
}

/* As rank_extensions, for a single survivor. That is the nearest codeword to the residual of one of
 * the paths, so the residuals can be searched as ordinary queries. */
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

static inline void subtract(float *restrict to, const float *restrict from,
                            const float *restrict codeword, size_t stride, size_t dim)
{
    for (size_t j = 0; j < dim; j++)
        to[j] = from[j] - codeword[j * stride];
}

/* Makes the first `count` keys the new paths. The codewords are read from rows[size][dim], which is
 * faster, or if that is NULL from the blocks. */
static void keep_extensions(bwe_mbest *self, size_t count, const float *rows, const float *blocks,
                            size_t size)
{
    const size_t dim = self->dim, parts = self->parts, stage = self->stage++;
    const uint32_t padded = (uint32_t)bwe_round_up(size, BWE_PAD);
    const bwe_paths old = self->paths, next = self->next;
    for (size_t i = 0; i < count; i++) {
        const uint32_t number = bwe_key_number(self->keys[i]);
        const uint32_t path = number / padded, index = number % padded;
        float *to = next.residuals + i * dim;
        const float *from = old.residuals + path * dim;
        if (rows)
            subtract(to, from, rows + index * dim, 1, dim);
        else
            subtract(to, from, blocks + index / BWE_PAD * dim * BWE_PAD + index % BWE_PAD, BWE_PAD,
                     dim);
        for (size_t earlier = 0; earlier < stage; earlier++)
            next.indices[i * parts + earlier] = old.indices[path * parts + earlier];
        next.indices[i * parts + stage] = index;
    }
    self->next = old;
    self->paths = next;
    self->paths.count = count;
}

void bwe_mbest_extend(bwe_mbest *mbest, const float *blocks, size_t size)
{
    keep_extensions(mbest, rank_extensions(mbest, blocks, size), NULL, blocks, size);
}

void bwe_mbest_extend_indexed(bwe_mbest *mbest, const bwe_search_index *stage,
                              bwe_query_scratch *scratch)
{
    const size_t size = stage->tree.size;
    const size_t count = survivors_wanted(mbest) == 1 && size >= MIN_SIZE_FOR_TREE
                             ? rank_nearest(mbest, stage, scratch)
                             : rank_extensions(mbest, stage->blocks, size);
    keep_extensions(mbest, count, stage->tree.codewords, stage->blocks, size);
}
