/* What a network does between its matrix products. Rows hold one frame each, `stride` floats apart,
 * and every count of columns or weights is a multiple of BWE_PAD. */
#ifndef BWEKIT_KERNELS_NEURAL_H
#define BWEKIT_KERNELS_NEURAL_H

#include "kernels/dispatch.h"

/* One step of Adam (Kingma and Ba) with decoupled weight decay, for each weight w and gradient g:
 *   mean += mean_rate (g - mean)         w = keep w - rate mean / (sqrt(square) + floor)
 *   square += square_rate (g^2 - square) average += average_rate (w - average) */
typedef struct {
    float rate, keep, floor, mean_rate, square_rate, average_rate;
    float *weights, *mean, *square, *average;
} bwe_adam;

/* Makes gains * (U c + B l) of a word [c | l]. U has ones on its diagonal, and just before that,
 * row i has the next min(i, band) of the shears. */
typedef struct {
    size_t dim, band, latent;
    const float *shears;
    const float *bends; /* B[dim][latent] */
    const float *gains;
} bwe_shaping;

typedef struct {
    /* Replaces each v by v / (1 + e^-v). Unless slopes is NULL, it gets the derivatives. */
    void (*activate)(float *values, float *slopes, size_t rows, size_t columns, size_t stride);
    /* values *= factors */
    void (*scale)(float *values, const float *factors, size_t rows, size_t columns, size_t stride);
    /* Updates weights first .. first + count - 1 from gradient[count]. */
    void (*update)(const bwe_adam *adam, const float *gradient, size_t first, size_t count);
    /* shaped[count][dim][BWE_PAD] from the words in blocks[count][dim + latent][BWE_PAD] */
    void (*shape)(const bwe_shaping *shaping, const float *blocks, size_t count, float *shaped);
} bwe_neural_kernels;

BWE_DECLARE_KERNELS(neural)

#endif
