/* Training the speech detector of model/detector.h, by the cross-entropy of its two classes. */
#ifndef BWEKIT_TRAIN_NETWORK_DETECTOR_H
#define BWEKIT_TRAIN_NETWORK_DETECTOR_H

#include "model/detector.h"
#include "train/split.h"

/* `speech` and its split are the predictor's training data, and `non_speech` has the same x. The
 * weights come from the arena. It takes seconds, so it keeps nothing in the checkpoint. *error
 * gets its Brier score. */
BWE_MUST_USE bwe_status bwe_detector_train(bwe_detector *detector, const bwe_context *predictor,
                                           const bwe_dataset *speech, const bwe_split *split,
                                           const bwe_dataset *non_speech,
                                           const bwe_training *training, double *error,
                                           bwe_arena *arena, bwe_error *err);

#endif
