/* The mean and spread of each column of the training data. */
#ifndef BWEKIT_MODEL_COLUMNS_H
#define BWEKIT_MODEL_COLUMNS_H

#include "bwekit/dataset.h"
#include "bwekit/team.h"

/* Fills centre[width] with the means, rounded to float so that subtracting one from a nearby value
 * is exact, and scale[width] with the standard deviations, or 1 for a constant column. *frames
 * counts all ranks. Two passes in double keep a small spread on a large mean. */
BWE_MUST_USE bwe_status bwe_measure_columns(const bwe_dataset *data, bwe_team *team, float *centre,
                                            float *scale, double *frames, bwe_error *err);

#endif
