#include "vq/mbest.h"

#include "kernels/nearest.h"
#include "vq/rank.h"

#include <math.h>

/* The kernel extends this many paths at once. */
enum { PATH_UNIT = 4 };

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
                       .paths = reserve_paths(arena, codebook, survivors),
                       .next = reserve_paths(arena, codebook, survivors),
                       .root_weights = BWE_NEW(arena, codebook->dim, float),
                       .scaled_residuals = BWE_NEW(arena, paths * codebook->dim, float),
                       .errors = BWE_NEW(arena, extensions, float),
                       .least_errors = BWE_NEW(arena, paths * BWE_PAD, float),
                       .bins = BWE_NEW(arena, 2 * paths + BWE_PAD, float),
                       .candidates = BWE_NEW(arena, extensions + BWE_PAD, uint32_t),
                       .keys = BWE_NEW(arena, extensions, uint64_t)};
}

void bwe_mbest_start(bwe_mbest *mbest, const float *target, const float *weights)
{
    mbest->stage = 0;
    mbest->weights = weights;
    mbest->paths.count = 1;
    for (size_t j = 0; j < mbest->dim; j++) {
        mbest->root_weights[j] = weights ? sqrtf(weights[j]) : 1;
        mbest->paths.residuals[j] = target[j];
    }
}

/* Fills errors[path][block][BWE_PAD] for every extension. Returns a limit that at least `wanted` of
 * them do not exceed, and marks the paths that have an extension within it. */
static float measure_extensions(bwe_mbest *self, const float *blocks, size_t block_count,
                                size_t wanted, bool *promising)
{
    const bwe_nearest_kernels *kernels = bwe_nearest();
    const size_t dim = self->dim, count = self->paths.count;
    const float *residuals = self->paths.residuals;
    promising[0] = count == 1;
    if (count == 1) {
        kernels->distances(residuals, self->weights, dim, blocks, dim * BWE_PAD, block_count,
                           self->errors);
        return kernels->threshold(self->errors, block_count, wanted, self->bins);
    }
    for (size_t j = 0; j < dim; j++)
        for (size_t path = 0; path < count; path++)
            self->scaled_residuals[path * dim + j] =
                residuals[path * dim + j] * self->root_weights[j];
    kernels->extend(self->scaled_residuals, bwe_round_up(count, PATH_UNIT), self->root_weights, dim,
                    blocks, block_count, self->errors, self->least_errors);
    const float limit = kernels->threshold(self->least_errors, count, wanted, self->bins);
    memset(promising, 0, count * sizeof *promising);
    for (size_t i = kernels->select(self->least_errors, 0, count, limit, self->candidates);
         i-- > 0;)
        promising[self->candidates[i] / BWE_PAD] = true;
    return limit;
}

/* Leaves the `wanted` best extensions in the keys, each numbered by its position in the errors, and
 * returns how many there are. That is at least one: if every error has overflowed, the first
 * extension is taken. */
static size_t rank_extensions(bwe_mbest *self, const float *blocks, size_t block_count,
                              size_t wanted)
{
    bool promising[BWE_MAX_SURVIVORS];
    const float limit = measure_extensions(self, blocks, block_count, wanted, promising);
    size_t listed = 0;
    for (size_t path = 0; path < self->paths.count; path++)
        if (promising[path])
            listed += bwe_nearest()->select(self->errors, path * block_count, block_count, limit,
                                            self->candidates + listed);
    self->keys[0] = 0;
    for (size_t i = 0; i < listed; i++)
        self->keys[i] = bwe_key(self->errors[self->candidates[i]], self->candidates[i]);
    bwe_keys_select(self->keys, listed, wanted);
    return bwe_max(1, bwe_min(listed, wanted));
}

void bwe_mbest_extend(bwe_mbest *mbest, const float *blocks, size_t size)
{
    const size_t dim = mbest->dim, parts = mbest->parts, stage = mbest->stage++;
    const uint32_t padded = (uint32_t)bwe_round_up(size, BWE_PAD);
    const size_t wanted = stage + 1 < parts ? mbest->survivors : 1;
    const size_t count = rank_extensions(mbest, blocks, padded / BWE_PAD, wanted);
    const bwe_paths old = mbest->paths, next = mbest->next;
    for (size_t i = 0; i < count; i++) {
        const uint32_t number = bwe_key_number(mbest->keys[i]);
        const uint32_t path = number / padded, index = number % padded;
        const float *codeword = blocks + index / BWE_PAD * dim * BWE_PAD + index % BWE_PAD;
        for (size_t j = 0; j < dim; j++)
            next.residuals[i * dim + j] = old.residuals[path * dim + j] - codeword[j * BWE_PAD];
        for (size_t earlier = 0; earlier < stage; earlier++)
            next.indices[i * parts + earlier] = old.indices[path * parts + earlier];
        next.indices[i * parts + stage] = index;
    }
    mbest->next = old;
    mbest->paths = next;
    mbest->paths.count = count;
}
