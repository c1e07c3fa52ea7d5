/* The E-step: one pass over the data that scores a mixture and gathers its statistics. */
#ifndef BWEKIT_TRAIN_EM_EXPECTATION_H
#define BWEKIT_TRAIN_EM_EXPECTATION_H

#include "train/em/moments.h"

typedef struct bwe_baum_welch bwe_baum_welch;

typedef struct {
    bwe_tile tile;
    bwe_moments_scratch scratch;
} bwe_em_worker;

typedef struct {
    const bwe_dataset *data;
    bwe_pool *pool;
    bwe_gaussians gaussians;
    bwe_em_worker *workers;
    bwe_baum_welch *baum_welch; /* NULL for a GMM */
    const uint32_t *cells;      /* if set, frames go whole to these Gaussians, and are not scored */
    bool gathers;               /* more than the score */

    /* The sums: a header, the moments, and for an HMM then the counts of its transitions. */
    double *sums;
    size_t width;
} bwe_expectation;

enum { BWE_SUM_BITS, BWE_SUM_FRAMES, BWE_SUM_MOMENTS = 8 };

/* The mixture and the data must outlive the pass, whose memory is the arena's. */
BWE_MUST_USE bwe_status bwe_expectation_init(bwe_expectation *pass, const bwe_mixture *mixture,
                                             const bwe_dataset *data, bwe_pool *pool,
                                             bwe_arena *arena, bwe_error *err);

/* Fills the sums under the mixture's present parameters, and gives its log-likelihood in nats per
 * frame. */
BWE_MUST_USE bwe_status bwe_expectation_run(bwe_expectation *pass, bool gathers,
                                            double *log_likelihood, bwe_error *err);

/* The HMM's part of the above. Its counts are [1 + states][states padded to BWE_PAD]: the first
 * states, then the transitions from each. */
BWE_MUST_USE bwe_status bwe_baum_welch_create(bwe_baum_welch **out, const bwe_expectation *pass,
                                              bwe_arena *arena, bwe_error *err);
BWE_MUST_USE bwe_status bwe_baum_welch_run(bwe_expectation *pass, bwe_error *err);

/* Sets the mixture's initial and transition probabilities from the sums. donor is as
 * bwe_moments_estimate left it. */
void bwe_baum_welch_estimate(const bwe_expectation *pass, const size_t *donor,
                             bwe_mixture *mixture);

#endif
