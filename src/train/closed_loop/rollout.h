/* A rollout runs the coder along the training data, with one decoder in each lane of a minibatch.
 * So the network is trained on the memories that its own decoding leads to. losses.h has the
 * losses.
 *
 * Some lanes of each group may be corrupted decoders. Such a lane reads no data of its own. It
 * shares x and the indices with one of the group's clean decoders, but has had a channel error, so
 * its memory differs. Once it is back near the clean decoder, it gets a new error. */
#ifndef BWEKIT_TRAIN_CLOSED_LOOP_ROLLOUT_H
#define BWEKIT_TRAIN_CLOSED_LOOP_ROLLOUT_H

#include "train/closed_loop/losses.h"
#include "train/network/minibatch.h"

/* The lanes of a group, which one thread takes together. */
enum { BWE_ROLLOUT_LANES = BWE_GROUP_LANES / 2 };
enum { BWE_ROLLOUT_GROUPS = BWE_LANES / BWE_ROLLOUT_LANES };

typedef struct {
    uint64_t offset_seed; /* of a clean decoder: seeds the channel offset of its targets, or 0 */
    size_t frames_since_error; /* of a corrupted decoder, or 0 if it is due for a new error */
} bwe_lane_extras;

/* The search is the largest cost of training stages, and codewords that were trained with this many
 * paths serve a wider search well. */
enum { BWE_TRAINING_SURVIVORS = 4 };

typedef struct bwe_rollout_workspace bwe_rollout_workspace;

typedef struct {
    const bwe_loop *loop; /* its parameters are not used: each call is given some */
    /* Before there is a codebook, noise stands in for the quantizer, and the loss is L_likelihood.
     * With one, the loss is L_distortion + L_recovery + 1.2 L_likelihood. */
    bool has_codebook;
    /* The last lanes of each group are corrupted decoders. The i-th of them is paired with lane i.
     */
    size_t corrupted_lanes;
    bwe_loss_settings settings;
    bool searches_as_encoder; /* with all survivors and any rescoring, which is slower */
    bool evaluates_augmented;
    double mean_bits; /* of a variable rate, or 0 */
    /* At a variable rate, wrong indices are drawn in proportion to these, one part after the other,
     * since damaged bits mostly decode to short codes. If it is NULL, all are equally likely. */
    const double *frequencies;
    /* Unless it is NULL, an evaluation sets it to how often each codeword of each part was chosen.
     */
    double *counts;

    /* bwe_rollout_start sets the rest. */
    float bits; /* per frame */
    bwe_minibatch batch;
    bool is_in_order; /* the lanes go from each segment to the next, as in an evaluation */
    bwe_lane_extras lanes[BWE_LANES];
    float *memories; /* [lane][bwe_memory_size] */
    /* What each clean decoder found in the last step. Without a codebook, a result is the whitened
     * error z and then the weights of its columns. With one, it is the gradient by the codeword. */
    uint32_t *indices;                 /* [lane][parts] */
    float *results;                    /* [lane][2][width] */
    bwe_rollout_workspace *workspaces; /* one for each thread */
} bwe_rollout;

/* Starts all lanes on these segments. Rollouts with different numbers draw independently. */
BWE_MUST_USE bwe_status bwe_rollout_start(bwe_rollout *rollout, const bwe_dataset *data,
                                          const bwe_segments *segments,
                                          const bwe_training *training, size_t number,
                                          bwe_arena *arena, bwe_error *err);

/* Registers the state of the lanes with the checkpoint, as BWE_ROLLOUT_REGIONS regions. */
enum { BWE_ROLLOUT_REGIONS = BWE_MINIBATCH_REGIONS + 2 };
BWE_MUST_USE bwe_status bwe_rollout_register(bwe_rollout *rollout, const bwe_training *training,
                                             bwe_error *err);

/* A step of the group that starts at lane `first` is: fill the rows, run the network on them, and
 * decode. Decoding updates the memories, writes the deltas, and returns the sum of the losses. That
 * sum is in bits without a codebook, and with one it leaves out L_likelihood. */
void bwe_rollout_fill(bwe_rollout *rollout, size_t first, bool augment, float *rows);
double bwe_rollout_decode(bwe_rollout *rollout, const float *parameters, size_t first,
                          const float *rows, float *deltas, int worker);

/* Adds the gradient by the codewords, from the last step of all groups, to one that is laid out
 * like the codewords among the parameters. */
void bwe_rollout_add_codeword_gradient(const bwe_rollout *rollout, float *gradient);

/* Adds the indices of a group's last step to counts, which cover one part after the other. */
void bwe_rollout_count(const bwe_rollout *rollout, size_t first, double *counts);

/* The number of clean decoders in each group. */
static inline size_t bwe_clean_lanes(const bwe_rollout *rollout)
{
    return BWE_ROLLOUT_LANES - rollout->corrupted_lanes;
}

static inline float *bwe_lane_results(const bwe_rollout *rollout, size_t lane)
{
    return rollout->results + lane * 2 * rollout->loop->width;
}

#endif
