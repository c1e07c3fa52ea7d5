/* The linear predictor as other trainers need it. */
#ifndef BWEKIT_TRAIN_LINEAR_H
#define BWEKIT_TRAIN_LINEAR_H

#include "base/memory.h"
#include "bwekit/training.h"

/* y = H'x + c */
typedef struct {
    double *weights;   /* H[x_dim][y_dim] */
    double *intercept; /* c[y_dim] */
    float *centre;     /* the means of the columns of x, and then of y */
    double frames;     /* that it was fitted to */
} bwe_linear_map;

/* Least squares over the frames t for which chosen[t] is true, or over all if `chosen` is NULL. x
 * may be empty. */
BWE_MUST_USE bwe_status bwe_linear_fit(bwe_linear_map *map, const bwe_dataset *data,
                                       const bool *chosen, bool intercept,
                                       const bwe_training *training, bwe_arena *arena,
                                       bwe_error *err);

#endif
