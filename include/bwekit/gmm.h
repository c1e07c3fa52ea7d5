/* Gaussian mixtures and ergodic hidden Markov models of [x | y], trained by EM. */
#ifndef BWEKIT_GMM_H
#define BWEKIT_GMM_H

#include "bwekit/container.h"
#include "bwekit/dataset.h"
#include "bwekit/training.h"

typedef struct {
    size_t states;     /* 0 for a GMM */
    size_t components; /* of the GMM, or of each state */
    bool full;         /* covariances; an HMM's are diagonal */
} bwe_mixture_shape;

typedef struct {
    int iterations;
    double log_likelihood; /* of the saved model, in nats per frame */
    size_t reseeded;       /* times that a starved Gaussian was moved */
} bwe_em_result;

/* Fails with BWE_EMISMATCH unless the container holds a GMM or an HMM. */
BWE_MUST_USE bwe_status bwe_mixture_shape_of(const bwe_container *model, bwe_mixture_shape *shape,
                                             bwe_error *err);

/* Starts from LBG, or from `start` if that is not NULL: a model of this shape, or for an HMM also
 * a diagonal GMM with as many Gaussians in all. */
BWE_MUST_USE bwe_status bwe_mixture_train(bwe_container **out, const bwe_dataset *data,
                                          bwe_mixture_shape shape, const bwe_container *start,
                                          const bwe_training *training, bwe_em_result *result,
                                          bwe_error *err);

/* The mean log-likelihood of the data in nats per frame, computed as in training. */
BWE_MUST_USE bwe_status bwe_mixture_score(const bwe_container *model, const bwe_dataset *data,
                                          bwe_team *team, double *log_likelihood, bwe_error *err);

#endif
