/* The steps of mbest.c that the searches of other kinds of stage use too. */
#ifndef BWEKIT_VQ_MBEST_STEPS_H
#define BWEKIT_VQ_MBEST_STEPS_H

#include "vq/mbest.h"
#include "vq/rank.h"

static inline size_t bwe_mbest_wanted(const bwe_mbest *self)
{
    return self->stage + 1 < self->parts ? self->survivors : self->finalists;
}

/* Finds the paths and the indices of extensions that are numbered path * width + index. It divides
 * by multiplying, which is exact within the limits on both. */
static inline void bwe_mbest_paths_and_indices(const uint32_t *numbers, size_t count,
                                               uint32_t width, uint32_t *restrict paths,
                                               uint32_t *restrict indices)
{
    const double reciprocal = 1.0 / width;
    for (size_t i = 0; i < count; i++) {
        paths[i] = (uint32_t)(int32_t)(((int32_t)numbers[i] + 0.5) * reciprocal);
        indices[i] = numbers[i] - paths[i] * width;
    }
}

/* An extension is numbered path * padded + index, where padded is the stage's size rounded up to a
 * multiple of BWE_PAD. With the numbers of `listed` extensions in the candidates and their errors
 * in listed_errors, this leaves the `wanted` best in the keys, and returns how many there are. That
 * is at least one: if every error has overflowed, the first extension is taken. */
size_t bwe_mbest_rank(bwe_mbest *self, size_t listed, size_t wanted);

/* The same for candidates whose errors are among those of all extensions. */
size_t bwe_mbest_rank_among_all(bwe_mbest *self, size_t listed, size_t wanted);

/* The same for all extensions by the stage's codewords, whose errors it sums. */
size_t bwe_mbest_rank_all(bwe_mbest *self, const float *blocks, size_t size);

/* Makes the first `count` keys the new paths. The codewords are read from rows[size][dim], which is
 * faster, or if that is NULL from the blocks. */
void bwe_mbest_keep(bwe_mbest *self, size_t count, const float *rows, const float *blocks,
                    size_t size);

#endif
