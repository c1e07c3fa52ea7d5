/* Copying some of a set of vectors with their weights: those that a list names, or a sample. */
#ifndef BWEKIT_TRAIN_SAMPLE_H
#define BWEKIT_TRAIN_SAMPLE_H

#include "base/memory.h"
#include "bwekit/parallel.h"
#include "kernels/vectors.h"
#include <stdint.h>
#include <string.h>

/* Writable vectors, with no gaps between them. */
typedef struct {
    float *values, *weights;
    size_t dim;
} bwe_rows;

/* Allocates for vectors like these, with weights if they have any. The caller checks the arena. */
static inline bwe_rows bwe_rows_reserve(bwe_arena *arena, const bwe_vectors *like, size_t count,
                                        size_t dim)
{
    return (bwe_rows){BWE_NEW(arena, count * dim, float),
                      like->weights ? BWE_NEW(arena, count * dim, float) : NULL, dim};
}

static inline bwe_vectors bwe_rows_view(bwe_rows rows, size_t first, size_t count)
{
    const bwe_vectors all = {first + count, rows.values, rows.weights, rows.dim, rows.dim};
    return bwe_vectors_slice(&all, first, count);
}

/* Rows are short, so copies of four floats are faster than a call of memcpy. The last copy may
 * overlap the one before. */
static inline void bwe_copy_floats(float *to, const float *from, size_t count)
{
    if (count < 4) {
        to[0] = from[0];
        to[count / 2] = from[count / 2];
        to[count - 1] = from[count - 1];
        return;
    }
    for (size_t j = 0; j < count; j += 4)
        memcpy(to + bwe_min(j, count - 4), from + bwe_min(j, count - 4), 4 * sizeof *to);
}

static inline void bwe_rows_copy(bwe_rows rows, size_t row, const bwe_vectors *from, size_t index)
{
    bwe_copy_floats(rows.values + row * rows.dim, bwe_values_at(from, index), rows.dim);
    if (rows.weights)
        bwe_copy_floats(rows.weights + row * rows.dim, bwe_weights_at(from, index), rows.dim);
}

/* Copies the vectors that order[count] names to the rows from `first` on, and returns them. */
bwe_vectors bwe_rows_gather(bwe_rows rows, size_t first, const bwe_vectors *from,
                            const size_t *order, size_t count);

/* A stratified sample: copies one vector, drawn at random, from each run of `step` vectors. The
 * caller checks the arena. */
bwe_vectors bwe_vectors_sample(bwe_arena *arena, bwe_pool *pool, const bwe_vectors *vectors,
                               size_t dim, size_t step, uint64_t seed);

#endif
