/* A mixture's Gaussians over a range of its columns, in the form that scores a tile of frames.
 *
 * With z the standardized frame, a log density is linear in the terms [1, z, products of z], so
 * one matrix product scores them all. That form cancels badly for a narrow Gaussian far from the
 * centre (a delicate one), and for a frame far from every Gaussian. Where rounding could pass 0.01
 * nats, those are computed from differences in double instead. */
#ifndef BWEKIT_MODEL_GAUSSIANS_H
#define BWEKIT_MODEL_GAUSSIANS_H

#include "base/tasks.h"
#include "kernels/dispatch.h"
#include "model/mixture.h"

typedef struct {
    const bwe_mixture *mixture;
    size_t first, dim, terms;
    float *gain;         /* [dim]: 1 / scale */
    double log_gain;     /* log2 of their product: from a density of z to one of the features */
    float *constants;    /* [count]: with the weights, and in bits, like all scores */
    float *coefficients; /* [count][terms - 1] */
    double *whiteners;   /* [count][dim or dim * dim]: the inverse Cholesky factors, for z */
    double *heights;     /* [count]: the score at the mean */
    double *rounding;    /* [count]: a bound on the error of a score near that, in bits */
    size_t *delicate, delicates;
    double lowest_safe_score;
} bwe_gaussians;

/* One thread's tile. */
typedef struct {
    const float *values; /* the frames, `stride` floats apart */
    size_t stride, frames;
    float *terms;     /* [terms][BWE_TILE] */
    float *shares;    /* [count][BWE_TILE]: each Gaussian's posterior within its state */
    float *emissions; /* [states][BWE_TILE]: each state's density of z, over 2^level */
    double *level;    /* [BWE_TILE] */
    double *exact;    /* scratch */
} bwe_tile;

/* The mixture must outlive the Gaussians. Check the arena afterwards. */
void bwe_gaussians_init(bwe_gaussians *gaussians, const bwe_mixture *mixture, size_t first,
                        size_t dim, bwe_arena *arena);
void bwe_tile_init(bwe_tile *tile, const bwe_gaussians *gaussians, bwe_arena *arena);

/* Takes up the mixture's present parameters. Fails if a covariance is not positive definite. */
BWE_MUST_USE bwe_status bwe_gaussians_prepare(bwe_gaussians *gaussians, bwe_executor *executor,
                                              const char *name, bwe_error *err);

/* Fills in the tile's terms. values points at column 0, and frames <= BWE_TILE. */
void bwe_tile_load(bwe_tile *tile, const bwe_gaussians *gaussians, const float *values,
                   size_t stride, size_t frames);

/* Fills in shares, emissions and level for the frames loaded. */
void bwe_tile_score(bwe_tile *tile, const bwe_gaussians *gaussians);

/* The same for a GMM, after which level is log2 of the density of z. */
void bwe_tile_score_density(bwe_tile *tile, const bwe_gaussians *gaussians);

/* Writes z of one frame in double. */
void bwe_tile_standardize(const bwe_tile *tile, const bwe_gaussians *gaussians, size_t frame,
                          double *z);

#endif
