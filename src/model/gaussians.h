/* The Gaussians of a mixture over a range of its columns, in a form that scores a tile of frames.
 *
 * A frame v is first standardized to z = (v - centre) / scale. The score of Gaussian k is
 *
 *   log2(weight_k N(z; mean_k, covariance_k))
 *
 * This is linear in the terms [1, z, products of z], where the products are the squares, or for
 * full covariances the upper triangle of z z'. So one matrix product scores all Gaussians on all
 * frames.
 *
 * That form loses precision by cancellation in two cases. One is a narrow Gaussian far from the
 * centre, which is called ill-conditioned here, and the other is a frame far from every Gaussian.
 * Where the rounding error could pass 0.01 nats, the score is computed again in double, from the
 * difference between the frame and the mean. */
#ifndef BWEKIT_MODEL_GAUSSIANS_H
#define BWEKIT_MODEL_GAUSSIANS_H

#include "base/tasks.h"
#include "kernels/dispatch.h"
#include "model/mixture.h"

typedef struct {
    const bwe_mixture *mixture;
    size_t first, dim;   /* the range of columns */
    size_t terms;        /* the number of terms */
    float *gain;         /* [dim]: 1 / scale */
    double log_jacobian; /* log2 of the product of the gains; add it to get a density of v */
    float *constants;    /* [count]: the coefficient of the term 1 in each score */
    float *coefficients; /* [count][terms - 1]: those of the other terms */
    double *whiteners; /* [count][dim or dim * dim]: inverse Cholesky factors of covariances of z */
    double *log_normalizers; /* [count]: each Gaussian's score at its own mean */
    double *rounding;        /* [count]: a bound on the rounding error of a score near the mean */
    size_t *ill_conditioned, ill_count; /* a list of the Gaussians whose bound is too large */
    double lowest_safe_score;           /* a frame whose best score is lower is scored again */
} bwe_gaussians;

/* Up to BWE_TILE frames and their scores. Each thread has its own. */
typedef struct {
    const float *values; /* the frames, `stride` floats apart */
    size_t stride, frames;
    float *terms; /* [terms][BWE_TILE] */
    /* [count][BWE_TILE]: the posterior probability of each Gaussian, given the frame and its state.
     * During bwe_tile_score, this holds the scores. */
    float *responsibilities;
    float *emissions; /* [states][BWE_TILE]: each state's density of z, divided by 2^level */
    double *level;    /* [BWE_TILE]: the best score of each frame, which keeps emissions in range */
    double *exact;    /* [dim + count]: scratch for work in double */
} bwe_tile;

/* These only allocate, and the caller checks the arena. The mixture must outlive the Gaussians. */
void bwe_gaussians_init(bwe_gaussians *gaussians, const bwe_mixture *mixture, size_t first,
                        size_t dim, bwe_arena *arena);
void bwe_tile_init(bwe_tile *tile, const bwe_gaussians *gaussians, bwe_arena *arena);

/* Computes the coefficients from the mixture's current parameters. Fails if a covariance is not
 * positive definite. `name` stands for the mixture in the message. */
BWE_MUST_USE bwe_status bwe_gaussians_prepare(bwe_gaussians *gaussians, bwe_executor *executor,
                                              const char *name, bwe_error *err);

/* Fills in the tile's terms. `values` points at column 0 of the mixture, and frames <= BWE_TILE. */
void bwe_tile_load(bwe_tile *tile, const bwe_gaussians *gaussians, const float *values,
                   size_t stride, size_t frames);

/* Fills in the responsibilities, emissions and levels of the frames that were loaded. */
void bwe_tile_score(bwe_tile *tile, const bwe_gaussians *gaussians);

/* The same for a GMM, except that each level becomes log2 of the density of z. */
void bwe_tile_score_density(bwe_tile *tile, const bwe_gaussians *gaussians);

#endif
