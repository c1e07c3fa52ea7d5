/* Running a rollout without learning: for validation, for measuring a variable rate, and for the
 * vectors that LBG is trained on. */
#ifndef BWEKIT_TRAIN_CLOSED_LOOP_EVALUATION_H
#define BWEKIT_TRAIN_CLOSED_LOOP_EVALUATION_H

#include "train/closed_loop/rollout.h"

/* Runs for about this many frames, and gives the mean loss. The lanes start evenly spread over the
 * segments, so with as many frames as those hold, each is coded about once. Unless `results` is
 * NULL, it gets those of every frame, and `frames` must be a multiple of BWE_LANES. */
BWE_MUST_USE bwe_status bwe_rollout_evaluate(bwe_rollout *rollout, const float *parameters,
                                             const bwe_training *training, size_t frames,
                                             float *results, double *loss, bwe_error *err);

#endif
