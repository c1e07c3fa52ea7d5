#include "train/closed_loop/variable_rate.h"

#include "train/checkpoint.h"
#include "train/closed_loop/evaluation.h"

#include <string.h>

enum {
    STARTING_PASSES = 10,
    STARTING_FRAMES = 1 << 14,
    MOST_FINISHING_FRAMES = 1 << 18,
    STEPS_PER_UPDATE = 32,
};

/* The share of the counts that an update keeps, and how far it steers lambda. The minibatches
 * between two updates hold few speakers, so both must average over many updates. */
static const double kept_counts = 0.9, steering_gain = 0.2;

/* See bwe_rate_control.prefers_two_bits. On held-out speakers it helps at a mean of 4 bits for each
 * part. At 3 it harms, since the commonest codeword is then common enough for a code of 1 bit. */
static const double least_bits_for_two = 3.5;

/* A network codes the speakers that it was trained on in fewer bits than others, by some 5% on an
 * hour of speech. So cepstra are augmented as in training while the rate is measured, and the bits
 * beyond one for each part are aimed at this share, with which held-out speakers meet the rate. */
static const double share_for_known_speakers = 0.95;

static void copy_lambda_to_loop(const bwe_loop_rate *self)
{
    self->loop->lambda = (float)self->control.state.lambda;
}

/* Every pass draws the same frames, so that the rate is a function of lambda alone. */
static bwe_status count_indices(void *user, double *counts, double *error, bwe_error *err)
{
    const bwe_loop_rate *self = user;
    BWE_SCRATCH(scratch);
    copy_lambda_to_loop(self);
    bwe_rollout rollout = {self->loop,
                           .has_codebook = true,
                           .settings.normalizer = 1,
                           .searches_as_encoder = self->is_finishing,
                           .evaluates_augmented = self->loop->context.y_level,
                           .counts = counts};
    BWE_TRY(bwe_rollout_start(&rollout, self->data, self->segments, self->training, self->stream,
                              &scratch, err));
    const size_t frames =
        self->is_finishing ? bwe_min(self->segments->frames, MOST_FINISHING_FRAMES) : 0;
    return bwe_rollout_evaluate(&rollout, self->loop->parameters, self->training,
                                bwe_max(frames, STARTING_FRAMES), NULL, error, err);
}

bwe_status bwe_loop_rate_start(bwe_loop_rate *self, bwe_loop *loop, bwe_arena *arena,
                               bwe_error *err)
{
    self->loop = loop;
    self->is_finishing = false;
    BWE_TRY(bwe_rate_start(&self->control, &loop->codebook, self->mean_bits, arena, err));
    self->control.prefers_two_bits =
        loop->has_deviations &&
        self->mean_bits >= least_bits_for_two * (double)loop->codebook.parts;
    self->recent = BWE_NEW(arena, self->control.codewords, double);
    BWE_TRY(bwe_arena_check(arena, err));
    for (int i = 0; i < STARTING_PASSES; i++) {
        double error;
        BWE_TRY(count_indices(self, self->control.counts, &error, err));
        if (2 * i < STARTING_PASSES)
            bwe_rate_estimate(&self->control, error);
        else
            bwe_rate_update(&self->control, BWE_IDEAL_LENGTHS);
    }
    copy_lambda_to_loop(self);
    return BWE_OK;
}

bwe_status bwe_loop_rate_register(bwe_loop_rate *self, bwe_error *err)
{
    const bwe_training *training = self->training;
    const size_t codewords = self->control.codewords;
    BWE_TRY(bwe_rate_register(&self->control, training, err));
    copy_lambda_to_loop(self);
    BWE_TRY(bwe_checkpoint_register(training, "recent_counts", self->recent,
                                    codewords * sizeof *self->recent, err));
    bool valid = true;
    for (size_t k = 0; k < codewords; k++)
        valid &= self->recent[k] >= 0 && self->recent[k] <= STEPS_PER_UPDATE * BWE_LANES;
    return bwe_checkpoint_check(training, valid, err);
}

void bwe_loop_rate_step(bwe_loop_rate *self, const bwe_rollout *rollout, uint64_t steps,
                        double done)
{
    bwe_rate_control *control = &self->control;
    for (size_t first = 0; first < BWE_LANES; first += BWE_ROLLOUT_LANES)
        bwe_rollout_count(rollout, first, self->recent);
    if (steps % STEPS_PER_UPDATE)
        return;
    for (size_t k = 0; k < control->codewords; k++)
        control->counts[k] = kept_counts * control->counts[k] + self->recent[k];
    bwe_rate_fit_lengths(control, done < 0.5 ? BWE_IDEAL_LENGTHS : BWE_HUFFMAN_LENGTHS);
    bwe_rate_steer(control, bwe_rate_measure(control, self->recent), steering_gain);
    copy_lambda_to_loop(self);
    memset(self->recent, 0, control->codewords * sizeof *self->recent);
}

double bwe_loop_rate_score(const bwe_loop_rate *self, double loss, const double *counts)
{
    const double excess = bwe_rate_measure(&self->control, counts) - self->mean_bits;
    return loss * exp2(2 * excess / (double)self->loop->dim);
}

bwe_status bwe_loop_rate_finish(bwe_loop_rate *self, bwe_error *err)
{
    self->is_finishing = true;
    const double parts = (double)self->loop->codebook.parts;
    if (self->loop->context.y_level && self->mean_bits > parts)
        self->control.mean_bits = parts + share_for_known_speakers * (self->mean_bits - parts);
    return bwe_rate_finish(&self->control, count_indices, self, err);
}
