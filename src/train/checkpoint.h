/* The trainer's side of bwekit/training.h.
 *
 * A trainer declares the memory that holds its whole state with bwe_checkpoint_register, calls
 * bwe_training_step wherever that state is complete, and untracks it when done. Trainers nest, so
 * the tracked regions form a stack. On resuming, each region is filled from the checkpoint as it
 * is tracked: an outer trainer thus learns which inner ones had finished, and must skip those.
 * The state holds no pointers, and is the same on every rank. */
#ifndef BWEKIT_TRAIN_CHECKPOINT_H
#define BWEKIT_TRAIN_CHECKPOINT_H

#include "bwekit/training.h"
#include <stdbool.h>

/* name is a static array name, as in a container. */
BWE_MUST_USE bwe_status bwe_checkpoint_register(const bwe_training *training, const char *name,
                                                void *state, size_t bytes, bwe_error *err);

/* Forgets the newest `regions`. */
void bwe_checkpoint_unregister(const bwe_training *training, size_t regions);

/* Reports progress, writes the checkpoint if one is due, and fails with BWE_ESTOPPED on request. */
BWE_MUST_USE bwe_status bwe_training_step(const bwe_training *training,
                                          const bwe_progress *progress, bwe_error *err);

/* Whether a score that moved by `gain` (positive is better) to `score` has converged. */
bool bwe_training_converged(const bwe_training *training, double gain, double score);

#endif
