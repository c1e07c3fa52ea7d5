/* The means and variances of the columns of the training data, over all ranks. The variances come
 * from a second pass about the means, in double, so a small variance survives a large mean.
 *
 * They count the frames t for which chosen[t] is true, or all frames if `chosen` is NULL. */
#ifndef BWEKIT_TRAIN_COLUMNS_H
#define BWEKIT_TRAIN_COLUMNS_H

#include "bwekit/training.h"

/* Fills moments[width] with the means of the columns or, if these are given as `mean`, with their
 * variances. One more element, moments[width], gets the number of frames. */
BWE_MUST_USE bwe_status bwe_column_moments(const bwe_dataset *data, const bool *chosen,
                                           bwe_pool *pool, const double *mean, double *moments,
                                           bwe_error *err);

/* Fills centre[width] with the means, and scale[width] with the standard deviations, or 1 for a
 * constant column. The means are rounded to float, so that subtracting one from a nearby value is
 * exact. *frames gets the number of frames. */
BWE_MUST_USE bwe_status bwe_measure_columns(const bwe_dataset *data, const bool *chosen,
                                            bwe_pool *pool, float *centre, float *scale,
                                            double *frames, bwe_error *err);

/* The sum of the variances of the columns of y. */
BWE_MUST_USE bwe_status bwe_variance_of_y(const bwe_dataset *data, bwe_pool *pool, double *variance,
                                          bwe_error *err);

#endif
