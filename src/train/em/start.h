/* Where EM starts. */
#ifndef BWEKIT_TRAIN_EM_START_H
#define BWEKIT_TRAIN_EM_START_H

#include "bwekit/training.h"
#include "model/mixture.h"

/* Both fill the parameters of a mixture whose shape, centre and scale are set. An HMM that is made
 * from a GMM has that GMM's likelihood: every row of its transitions is the states' weights. */
BWE_MUST_USE bwe_status bwe_em_start_from_lbg(bwe_mixture *mixture, const bwe_dataset *data,
                                              const bwe_training *training, bwe_error *err);
BWE_MUST_USE bwe_status bwe_em_start_from_model(bwe_mixture *mixture, const bwe_dataset *data,
                                                const bwe_container *start, bwe_error *err);

#endif
