/* How the trainers of networks draw their minibatches.
 *
 * A network's inputs depend on earlier frames, so frames cannot simply be shuffled. A minibatch has
 * BWE_LANES lanes instead, which are its rows and have nothing to do with SIMD lanes. Each lane
 * reads on through the training data from a random place, keeps the context of what it has read,
 * and gives one frame to each minibatch. */
#ifndef BWEKIT_TRAIN_NETWORK_MINIBATCH_H
#define BWEKIT_TRAIN_NETWORK_MINIBATCH_H

#include "base/random.h"
#include "model/context.h"
#include "train/segments.h"

/* One thread takes up to a group of lanes through the network at once. Where lanes do not depend on
 * each other, small groups let more threads share a minibatch. */
enum { BWE_SMALL_GROUP_LANES = 12 };
enum { BWE_LANES = 384, BWE_GROUP_LANES = 48, BWE_GROUPS = BWE_LANES / BWE_GROUP_LANES };

/* Where a lane is in the data. */
typedef struct {
    bwe_random random;
    size_t segment;
    size_t at, end; /* the current frame, and where the lane must start afresh */
} bwe_cursor;

typedef struct {
    const bwe_dataset *data;
    const bwe_segments *segments;
    const bwe_context *context;
    bwe_cursor cursors[BWE_LANES];
    float *states; /* [BWE_LANES][state_size]: each lane's context */
    size_t state_size;
} bwe_minibatch;

/* Completes a minibatch whose first three fields are set. Lane i draws from the random stream
 * first_stream + i. The caller checks the arena. */
void bwe_minibatch_start(bwe_minibatch *batch, uint64_t seed, uint64_t first_stream,
                         bwe_arena *arena);

/* Registers the cursors and contexts with the checkpoint, as BWE_MINIBATCH_REGIONS regions. */
enum { BWE_MINIBATCH_REGIONS = 2 };
BWE_MUST_USE bwe_status bwe_minibatch_register(bwe_minibatch *batch, const bwe_training *training,
                                               bwe_error *err);

/* Moves a lane on by a frame. Returns true if it had to start afresh, as at the beginning of an
 * utterance. It then cuts a random segment at a random frame, and takes one of the two parts. So
 * the network meets beginnings at every kind of frame, and yet all frames are equally likely. */
bool bwe_lane_advance(bwe_minibatch *batch, size_t lane);

/* Writes the network's inputs for the lane's current frame. With `augment`, and if x is a cepstrum
 * with its level, they are changed at random as another speaker might change them. */
void bwe_lane_inputs(bwe_minibatch *batch, size_t lane, bool augment, float *inputs);

/* Writes the target of the lane's current frame. */
void bwe_lane_target(const bwe_minibatch *batch, size_t lane, float *target);

static inline float *bwe_lane_state(const bwe_minibatch *batch, size_t lane)
{
    return batch->states + lane * batch->state_size;
}

static inline const float *bwe_lane_y(const bwe_minibatch *batch, size_t lane)
{
    return bwe_frame_of(batch->data, batch->cursors[lane].at) + batch->context->x_dim;
}

#endif
