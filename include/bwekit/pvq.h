/* Designing a closed-loop coder: a predictor and a quantizer in one container of type "pvq", which
 * bwekit/coder.h opens. */
#ifndef BWEKIT_PVQ_H
#define BWEKIT_PVQ_H

#include "bwekit/coder.h"
#include "bwekit/mlp.h"
#include "bwekit/quantizer.h"

typedef struct {
    bwe_network_design network;
    bwe_codebook book;      /* its shape: the words are not read */
    const bwe_coder *start; /* a closed-loop coder to go on from, which overrides these; or NULL */
} bwe_pvq_design;

/* x may be empty. training->iterations counts epochs in closed loop, and the stopping rule is that
 * of bwe_mlp_train. Fails with BWE_EDATA if a part has more code words than there are distinct
 * frames of y. */
BWE_MUST_USE bwe_status bwe_pvq_train(bwe_container **out, const bwe_dataset *data,
                                      const bwe_pvq_design *design, const bwe_training *training,
                                      bwe_error *err);

/* Encodes and decodes the data with a closed-loop coder. The score is the mean spectral distortion
 * in dB for LSFs, and otherwise the root of the mean squared error of a vector. */
BWE_MUST_USE bwe_status bwe_pvq_score(const bwe_coder *coder, const bwe_dataset *data,
                                      bwe_team *team, double *score, bwe_error *err);

#endif
