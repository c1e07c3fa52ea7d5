/* The inputs that a network gets from x, and the form in which it predicts y.
 *
 * All columns are first standardized to zero mean and unit variance. The inputs are then these
 * blocks of x_dim values, and three scalars:
 *
 *   the running mean of x over the utterance
 *   the current frame, less that mean
 *   four more running means (of recent, loud, quiet and treble-heavy frames), less that mean
 *   each frame of the look-ahead and each of the last six, less the current frame
 *   the running peak and trough of the first column, less its mean; and a value that falls toward
 *   zero as the running mean gathers frames
 *
 * The short form has none of the four more means, and only the last two frames. It is for a
 * closed-loop coder, which learns more from the decoded y than the rest could tell it.
 *
 * Only the first block is absolute. So where the first column of x is a level in dB, setting one
 * input to zero hides the recording gain from the network.
 *
 * The target is the standardized y. If the first column of y is a level too, the target holds it
 * relative to the level of x. */
#ifndef BWEKIT_MODEL_CONTEXT_H
#define BWEKIT_MODEL_CONTEXT_H

#include "base/memory.h"
#include "bwekit/core.h"

#include <math.h>

typedef struct {
    size_t x_dim, y_dim, lookahead;
    bool x_level, y_level;       /* whether the first column follows the recording gain */
    const float *centre, *scale; /* [x_dim + y_dim]: the means and deviations of the columns */
    size_t span;                 /* the running statistics forget over about this many frames */
    bool is_short;
} bwe_context;

static inline size_t bwe_context_means(const bwe_context *context)
{
    return context->is_short ? 1 : 5;
}

/* The frames of the look-ahead, the current one, and those before it. */
static inline size_t bwe_context_frames(const bwe_context *context)
{
    return context->lookahead + 1 + (context->is_short ? 2 : 6);
}

/* The span of a predictor, which is ten seconds at the usual hop. Format version 1 had no other. */
enum { BWE_CONTEXT_LONG_SPAN = 512 };

/* Limits a value to -limit .. limit. It uses one comparison, since compilers vectorize no more. */
static inline float bwe_clamp_magnitude(float value, float limit)
{
    const float size = fabsf(value);
    return copysignf(size < limit ? size : limit, value);
}

/* Limits a standardized value to far beyond any real frame, so that no sum of them overflows. */
static inline float bwe_keep_finite(float value)
{
    return bwe_clamp_magnitude(value, 1e4F);
}

/* These store and load the arrays context, centre and scale. The container must outlive a loaded
 * context. */
BWE_MUST_USE bwe_status bwe_context_save(const bwe_context *context, bwe_container *container,
                                         bwe_error *err);
BWE_MUST_USE bwe_status bwe_context_load(bwe_context *context, const bwe_container *container,
                                         bwe_error *err);

/* The number of inputs, and the number of floats in the state of one utterance. */
size_t bwe_context_inputs(const bwe_context *context);
size_t bwe_context_state(const bwe_context *context);

/* These take an utterance's first frame, and each later one. The current frame, whose y is to be
 * predicted, is then the one `lookahead` frames back. The first frame stands in for those before
 * it. */
void bwe_context_begin(const bwe_context *context, float *state, const float *x);
void bwe_context_observe(const bwe_context *context, float *state, const float *x);

void bwe_context_write_inputs(const bwe_context *context, const float *state, float *inputs);

/* A column of the current frame less its running mean, or 0 if x lacks that column. */
float bwe_context_mean_removed(const bwe_context *context, const float *state, size_t column);

/* The first column of the current frame and its running peak, in the units of x. */
void bwe_context_level_and_peak(const bwe_context *context, const float *state, float *level,
                                float *peak);

/* The level that the current frame's target is relative to: that of x less its mean over the
 * training data, or 0 if y has no level. */
float bwe_context_level(const bwe_context *context, const float *state);
void bwe_context_to_target(const bwe_context *context, float level, const float *y, float *target);
void bwe_context_from_target(const bwe_context *context, float level, const float *target,
                             float *y);

/* Writes each column's share of the variance of y. Under these weights, the squared error of a
 * target is that of y over the variance of y. */
void bwe_context_error_weights(const bwe_context *context, float *weights);

#endif
