/* The parameters of a GMM or an HMM, in the units of the features. A GMM has one state and no
 * transitions. State s owns Gaussians s * per_state to (s + 1) * per_state - 1. */
#ifndef BWEKIT_MODEL_MIXTURE_H
#define BWEKIT_MODEL_MIXTURE_H

#include "base/memory.h"
#include "bwekit/model.h"

/* The least variance, or eigenvalue of a full covariance, on columns scaled to unit variance. */
#define BWE_VARIANCE_FLOOR 1e-3
/* The least initial or transition probability. */
#define BWE_TRANSITION_FLOOR 1e-8

typedef struct {
    bool full, is_hmm;
    bool is_discriminative; /* it was trained for prediction error, and is no density of the data */
    size_t dim, states, per_state, count; /* count is states * per_state */
    size_t covariance_size;               /* dim, or dim * dim if full */
    float *centre, *scale;                /* [dim]: the means and deviations of the training data */

    /* The arrays below lie in this one block, which is all that EM changes. */
    double *parameters;
    size_t parameter_count;
    double *weights;     /* [count]: those of each state sum to 1 */
    double *means;       /* [count][dim] */
    double *covariances; /* [count][covariance_size] */
    double *initial;     /* [states] */
    double *transitions; /* [states][states]: from the row to the column */
} bwe_mixture;

/* Checks the shape against the limits, and takes zeroed arrays from the arena. */
BWE_MUST_USE bwe_status bwe_mixture_init(bwe_mixture *mixture, bwe_mixture_shape shape, size_t dim,
                                         bwe_arena *arena, bwe_error *err);
BWE_MUST_USE bwe_status bwe_mixture_load(bwe_mixture *mixture, const bwe_container *container,
                                         bwe_arena *arena, bwe_error *err);
/* As bwe_mixture_load, but fails with BWE_EMISMATCH if the mixture is discriminative. */
BWE_MUST_USE bwe_status bwe_mixture_load_density(bwe_mixture *mixture,
                                                 const bwe_container *container, bwe_arena *arena,
                                                 bwe_error *err);
BWE_MUST_USE bwe_status bwe_mixture_store(bwe_container **out, const bwe_mixture *mixture,
                                          const bwe_layout *layout, const char *settings,
                                          bwe_error *err);

/* The type of its container: "gmm", "gmm_full" or "hmm". */
const char *bwe_mixture_type(const bwe_mixture *mixture);

/* Turns counts into floored probabilities. A row of zeros, as of a state that is never left,
 * becomes uniform. */
void bwe_normalize_transitions(double *row, size_t states);

static inline double bwe_mixture_covariance(const bwe_mixture *mixture, size_t k, size_t i,
                                            size_t j)
{
    const double *covariance = mixture->covariances + k * mixture->covariance_size;
    return mixture->full ? covariance[i * mixture->dim + j] : i == j ? covariance[i] : 0;
}

#endif
