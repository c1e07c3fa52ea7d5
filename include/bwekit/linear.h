/* The linear predictor: y = H'x + intercept, by least squares. */
#ifndef BWEKIT_LINEAR_H
#define BWEKIT_LINEAR_H

#include "bwekit/container.h"
#include "bwekit/dataset.h"
#include "bwekit/training.h"

/* Of the training, only the team and the settings matter. Constant or dependent columns of x are
 * allowed; fewer frames than unknowns per column of y is an error. */
BWE_MUST_USE bwe_status bwe_linear_train(bwe_container **out, const bwe_dataset *data,
                                         bool intercept, const bwe_training *training,
                                         bwe_error *err);

#endif
