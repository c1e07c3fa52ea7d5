/* The code lengths and the lambda of a closed-loop coder with a variable rate; see
 * train/lbg/rate.h. With the chosen index held fixed, the length has no gradient, so the network
 * and the codewords learn from the same losses as at a fixed rate. */
#ifndef BWEKIT_TRAIN_CLOSED_LOOP_VARIABLE_RATE_H
#define BWEKIT_TRAIN_CLOSED_LOOP_VARIABLE_RATE_H

#include "train/closed_loop/rollout.h"
#include "train/lbg/rate.h"

typedef struct {
    /* The caller sets these. The rate is to be met on these segments of the data. */
    const bwe_dataset *data;
    const bwe_segments *segments;
    const bwe_training *training;
    size_t stream; /* the number of the rollouts that measure the rate */
    double mean_bits;

    bwe_loop *loop;
    bwe_rate_control control;
    bool is_finishing;
    double *recent; /* [codewords]: the counts since the lengths were last fitted */
} bwe_loop_rate;

/* Gives the loop's codebook lengths, in the arena, and a lambda that roughly suit its parameters.
 */
BWE_MUST_USE bwe_status bwe_loop_rate_start(bwe_loop_rate *rate, bwe_loop *loop, bwe_arena *arena,
                                            bwe_error *err);

enum { BWE_LOOP_RATE_REGIONS = BWE_RATE_REGIONS + 1 };
BWE_MUST_USE bwe_status bwe_loop_rate_register(bwe_loop_rate *rate, bwe_error *err);

/* Follows a step of training, whose indices are in the rollout. `steps` have then been taken, which
 * are the share `done` of all. */
void bwe_loop_rate_step(bwe_loop_rate *rate, const bwe_rollout *rollout, uint64_t steps,
                        double done);

/* What a validation's mean loss would be at the target rate, given its counts. */
double bwe_loop_rate_score(const bwe_loop_rate *rate, double loss, const double *counts);

/* Makes the lengths and lambda final, for the loop's parameters. */
BWE_MUST_USE bwe_status bwe_loop_rate_finish(bwe_loop_rate *rate, bwe_error *err);

#endif
