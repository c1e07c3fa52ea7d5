/* Vectors to be quantized, with their weights. */
#ifndef BWEKIT_KERNELS_VECTORS_H
#define BWEKIT_KERNELS_VECTORS_H

#include <stddef.h>

/* The error of a codeword c for a vector y is the sum over j of weight[j] (y[j] - c[j])^2. */
typedef struct {
    size_t count;
    const float *values, *weights; /* weights are positive, or NULL for all ones */
    size_t stride, weight_stride;  /* floats from one vector to the next */
} bwe_vectors;

/* More than all that underflow can take from such an error. A bound on a true error adds this. */
#define BWE_UNDERFLOW_MARGIN 1e-34F

static inline const float *bwe_values_at(const bwe_vectors *vectors, size_t index)
{
    return vectors->values + index * vectors->stride;
}

static inline const float *bwe_weights_at(const bwe_vectors *vectors, size_t index)
{
    return vectors->weights ? vectors->weights + index * vectors->weight_stride : NULL;
}

/* A view of up to `most` vectors, from number `first` on. */
static inline bwe_vectors bwe_vectors_slice(const bwe_vectors *vectors, size_t first, size_t most)
{
    const size_t left = vectors->count - first;
    return (bwe_vectors){left < most ? left : most, bwe_values_at(vectors, first),
                         bwe_weights_at(vectors, first), vectors->stride, vectors->weight_stride};
}

/* A view of the same vectors without the columns before `first`. */
static inline bwe_vectors bwe_vectors_columns(const bwe_vectors *vectors, size_t first)
{
    bwe_vectors columns = *vectors;
    if (vectors->count) {
        columns.values += first;
        columns.weights = vectors->weights ? vectors->weights + first : NULL;
    }
    return columns;
}

#endif
