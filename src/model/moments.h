/* The statistics of EM for Gaussians: each one's sums of the terms [1, z, products of z], weighted
 * by its posteriors. */
#ifndef BWEKIT_MODEL_MOMENTS_H
#define BWEKIT_MODEL_MOMENTS_H

#include "model/gaussians.h"

/* The sum of a term for Gaussian k is sums[k * per_gaussian + term * per_term]. Either may lie
 * across the vector lanes: whichever costs less in padding and transposing. */
typedef struct {
    size_t per_gaussian, per_term;
    size_t size;
    size_t scratch; /* floats, zeroed once, that bwe_moments_add needs */
} bwe_moment_plan;

bwe_moment_plan bwe_moments_plan(const bwe_gaussians *gaussians);

/* Adds a tile whose shares hold the posteriors, which it may change. */
void bwe_moments_add(const bwe_gaussians *gaussians, bwe_tile *tile, float *scratch, double *sums);

/* Sets the weights, means and floored covariances. A starved Gaussian k takes half of another,
 * whose number goes to donor[k]; for all others, donor[k] = k. */
BWE_MUST_USE bwe_status bwe_moments_estimate(bwe_mixture *mixture, const bwe_gaussians *gaussians,
                                             const double *sums, bwe_team *team, size_t *donor,
                                             bwe_error *err);

/* Fewer frames than this cannot place a Gaussian or a state. */
#define BWE_STARVED 0.1

#endif
