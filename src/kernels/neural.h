/* What a network does between its matrix products. Rows hold one frame each, `stride` floats apart,
 * and every count of columns or weights is a multiple of BWE_PAD. */
#ifndef BWEKIT_KERNELS_NEURAL_H
#define BWEKIT_KERNELS_NEURAL_H

#include "kernels/dispatch.h"

/* One step of Adam (Kingma and Ba) with decoupled weight decay, for each weight w and gradient g:
 *
 *   mean    += mean_rate (g - mean)
 *   square  += square_rate (g^2 - square)
 *   w        = decay_factor w - rate mean / (sqrt(square) + epsilon)
 *   average += average_rate (w - average) */
typedef struct {
    float rate, decay_factor, epsilon, mean_rate, square_rate, average_rate;
    float *weights, *mean, *square, *average;
} bwe_adam;

/* The map from a codeword [c | l] of the closed-loop coder to gains * (U c + B l). U has ones on
 * its diagonal. The min(i, band) entries just before the diagonal in row i are the next of
 * `cholesky`. */
typedef struct {
    size_t dim, band, latent;
    const float *cholesky;
    const float *loadings; /* B[dim][latent] */
    const float *gains;
} bwe_codeword_transform;

typedef struct {
    /* Replaces each v by v / (1 + e^-v). Also writes the derivatives, unless that is NULL. */
    void (*activate)(float *values, float *derivatives, size_t rows, size_t columns, size_t stride);
    /* values *= factors */
    void (*scale)(float *values, const float *factors, size_t rows, size_t columns, size_t stride);
    /* Updates weights first .. first + count - 1 from gradient[count]. */
    void (*update)(const bwe_adam *adam, const float *gradient, size_t first, size_t count);
    /* transformed[count][dim][BWE_PAD] from the codewords in blocks[count][dim + latent][BWE_PAD]
     */
    void (*transform)(const bwe_codeword_transform *transform, const float *blocks, size_t count,
                      float *transformed);
} bwe_neural_kernels;

BWE_DECLARE_KERNELS(neural)

#endif
