/* The statistics of EM for Gaussians: each one's sums of the terms [1, z, products of z], weighted
 * by its posteriors. */
#ifndef BWEKIT_TRAIN_EM_MOMENTS_H
#define BWEKIT_TRAIN_EM_MOMENTS_H

#include "bwekit/training.h"
#include "model/gaussians.h"

/* The sums are [count][this]: the terms, padded to whole vectors. */
static inline size_t bwe_moments_width(const bwe_gaussians *gaussians)
{
    return bwe_round_up(gaussians->terms, BWE_PAD);
}

typedef struct {
    float *terms;    /* [BWE_TILE][width] */
    uint64_t *marks; /* [count] */
} bwe_moments_scratch;

/* Adds a tile whose shares hold the posteriors, which it may change. */
void bwe_moments_add(const bwe_gaussians *gaussians, bwe_tile *tile, bwe_moments_scratch scratch,
                     double *sums);

/* Sets the weights, means and floored covariances. A starved Gaussian k takes half of another,
 * whose number goes to donor[k]; for all others, donor[k] = k. */
BWE_MUST_USE bwe_status bwe_moments_estimate(bwe_mixture *mixture, const bwe_gaussians *gaussians,
                                             const double *sums, bwe_pool *pool, size_t *donor,
                                             bwe_error *err);

/* Fewer frames than this cannot place a Gaussian or a state. */
#define BWE_STARVED 0.1

#endif
