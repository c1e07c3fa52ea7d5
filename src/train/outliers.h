/* Finding the few frames that are far from all others. A single mark for a missing value, such as
 * -9999, would dominate a column's variance and any fit by least squares. */
#ifndef BWEKIT_TRAIN_OUTLIERS_H
#define BWEKIT_TRAIN_OUTLIERS_H

#include "base/memory.h"
#include "bwekit/training.h"

typedef struct {
    size_t count;  /* over all ranks */
    size_t first;  /* of this rank's frames, or SIZE_MAX if it has none */
    size_t spared; /* outliers that were not counted, since they are not wild */
} bwe_outliers;

/* A frame is an outlier if a value lies more than 15 standard deviations from the mean of the
 * frames that are not outliers (sigma clipping). If more than one frame in 1,000 is like that, such
 * values belong to the data, and there are no outliers. Fills is_inlier[frames]. */
BWE_MUST_USE bwe_status bwe_find_outliers(bwe_outliers *outliers, const bwe_dataset *data,
                                          bwe_pool *pool, bool *is_inlier, bwe_error *err);

/* The same, but only for the outliers that can hardly be true, which are called wild. Their value
 * is 50 standard deviations away, which the tail of a distribution seldom reaches. In y, it must
 * also lack an explanation in x, which is a change in a column that is otherwise constant. */
BWE_MUST_USE bwe_status bwe_find_wild_frames(bwe_outliers *wild, const bwe_dataset *data,
                                             bwe_pool *pool, bool *is_inlier, bwe_error *err);

/* Gives the data without its wild frames, and cuts an utterance in two at each. If there are any,
 * the others are copied to the arena. Frames that may be a true cluster stay: all those of data
 * with one side, and those that are wild in both x and y, unless their wild values are all one
 * number, as a mark for missing values is. */
BWE_MUST_USE bwe_status bwe_drop_wild_frames(bwe_dataset *kept, bwe_outliers *wild,
                                             const bwe_dataset *data, bwe_pool *pool,
                                             bwe_arena *arena, bwe_error *err);

#endif
