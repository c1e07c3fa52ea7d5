/* Checkpoints and progress, as a trainer sees them. bwekit/training.h has the caller's side.
 *
 * A trainer registers the regions of memory that hold its whole state. It calls bwe_training_step
 * after each iteration, when that state is consistent, and unregisters the regions when it has
 * finished. A trainer that fails leaves them registered, and the checkpoint can then only be
 * destroyed.
 *
 * One trainer may call another, so the regions form a stack. When a run is resumed, each region is
 * filled from the file as it is registered. An outer trainer learns from its own state which inner
 * ones had finished, and must skip those. The state must hold no pointers, and must be the same on
 * every rank. */
#ifndef BWEKIT_TRAIN_CHECKPOINT_H
#define BWEKIT_TRAIN_CHECKPOINT_H

#include "bwekit/training.h"

/* `name` follows the rules for the name of an array in a container, and must stay in place. */
BWE_MUST_USE bwe_status bwe_checkpoint_register(const bwe_training *training, const char *name,
                                                void *state, size_t bytes, bwe_error *err);

/* Whether registering a region may have filled it from a file. */
bool bwe_checkpoint_is_resuming(const bwe_training *training);

/* A good checksum does not prove that a trainer wrote the file. So after registering, a trainer
 * tests whatever it will use as an index or a count, and passes the outcome here. This fails,
 * naming the file, if a state that was resumed is not valid. */
BWE_MUST_USE bwe_status bwe_checkpoint_check(const bwe_training *training, bool valid,
                                             bwe_error *err);

/* Removes this many regions from the top of the stack. */
void bwe_checkpoint_unregister(const bwe_training *training, size_t regions);

/* Reports progress, writes the checkpoint if one is due, and fails with BWE_ESTOPPED on request. */
BWE_MUST_USE bwe_status bwe_training_step(const bwe_training *training,
                                          const bwe_progress *progress, bwe_error *err);

/* Reports the progress within a pass over the data, if all its multiplications take some seconds of
 * one core. Every worker may call this, but only the thread that called the trainer reports. The
 * training may be NULL. */
void bwe_training_advance(const bwe_training *training, double multiplications, int worker,
                          const bwe_progress *progress);

/* Whether training has converged, when the last iteration improved the score by `gain`. */
bool bwe_training_converged(const bwe_training *training, double gain, double score);

#endif
