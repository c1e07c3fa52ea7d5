/* The open-loop coder that a closed-loop one must beat: the least-squares map from x, with an LBG
 * codebook for its residual. It is built as a closed-loop coder whose network gives that map as the
 * mean, with S = U = I and B = 0, so that the trainer can save it in place of its own result. */
#ifndef BWEKIT_TRAIN_CLOSED_LOOP_LINEAR_CODER_H
#define BWEKIT_TRAIN_CLOSED_LOOP_LINEAR_CODER_H

#include "bwekit/training.h"
#include "codec/loop.h"

/* Gives a loop whose shape is planned a new context and new parameters, from the frames t for which
 * chosen[t] is true. The codebook is trained on at most `most_frames` of them, evenly spaced. Fails
 * with BWE_EDATA if their residuals have too few distinct values. If mean_bits is not 0, the
 * codewords suit that variable rate, and the caller must then give the loop its lengths. */
BWE_MUST_USE bwe_status bwe_linear_coder_train(bwe_loop *loop, const bwe_dataset *data,
                                               const bool *chosen, size_t most_frames,
                                               double mean_bits, const bwe_training *training,
                                               bwe_arena *arena, bwe_error *err);

#endif
