/* The mean and spread of each column of the training data. */
#ifndef BWEKIT_TRAIN_COLUMNS_H
#define BWEKIT_TRAIN_COLUMNS_H

#include "bwekit/parallel.h"
#include "bwekit/training.h"

/* Fills centre[width] with the means, rounded to float so that subtracting one from a nearby value
 * is exact, and scale[width] with the standard deviations, or 1 for a constant column. *frames
 * counts all ranks. Two passes in double keep a small spread on a large mean. */
BWE_MUST_USE bwe_status bwe_measure_columns(const bwe_dataset *data, bwe_pool *pool, float *centre,
                                            float *scale, double *frames, bwe_error *err);

/* The sum of the variances of the columns of y. */
BWE_MUST_USE bwe_status bwe_variance_of_y(const bwe_dataset *data, bwe_pool *pool, double *variance,
                                          bwe_error *err);

#endif
