/* Dividing the data of a network into frames to train on, frames to validate on, and outliers.
 *
 * One frame in 16 is held out for validation, in a few long runs, since neighbouring utterances
 * tend to share a speaker. Utterances whose y is the same for as long as both last are copies of
 * one recording under several channels, and each of its frames is on the same side in all of them.
 */
#ifndef BWEKIT_TRAIN_SPLIT_H
#define BWEKIT_TRAIN_SPLIT_H

#include "train/outliers.h"
#include "train/segments.h"

typedef struct {
    bwe_segments training, validation;
    const bool *is_training, *is_inlier; /* [frames] */
    bwe_outliers outliers;
} bwe_split;

/* With under about 8 distinct frames nothing can be held out, and the training set also validates.
 */
BWE_MUST_USE bwe_status bwe_split_data(bwe_split *split, const bwe_dataset *data, bwe_pool *pool,
                                       bwe_arena *arena, bwe_error *err);

/* What a trainer reports of the split. */
bwe_network_result bwe_split_summary(const bwe_split *split);

#endif
