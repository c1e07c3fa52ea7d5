/* What a network sees of x: the frames around the one in question, and running statistics of the
 * utterance, all on columns scaled to unit variance. Only the first block of the inputs, the
 * running mean, is absolute; all others are differences. So dropping one input hides the recording
 * gain. */
#ifndef BWEKIT_MODEL_CONTEXT_H
#define BWEKIT_MODEL_CONTEXT_H

#include "base/memory.h"
#include "base/random.h"
#include "bwekit/container.h"

typedef struct {
    size_t x_dim, y_dim, lookahead;
    bool x_level, y_level;       /* whether the first column follows the recording gain */
    const float *centre, *scale; /* [x_dim + y_dim] */
} bwe_context;

static inline float bwe_within(float value, float limit)
{
    /* By magnitude, with one comparison, since compilers vectorize no more than that. */
    const float size = fabsf(value);
    return copysignf(size < limit ? size : limit, value);
}

/* Limits a value in standard deviations to far past any real frame, so that no sum overflows. */
static inline float bwe_bounded(float value)
{
    return bwe_within(value, 1e4F);
}

/* The arrays centre, scale and context. The container must outlive a loaded context. */
BWE_MUST_USE bwe_status bwe_context_save(const bwe_context *context, bwe_container *container,
                                         bwe_error *err);
BWE_MUST_USE bwe_status bwe_context_load(bwe_context *context, const bwe_container *container,
                                         bwe_error *err);

size_t bwe_context_inputs(const bwe_context *context);

/* The state of one utterance is this many floats. */
size_t bwe_context_state(const bwe_context *context);

/* Takes an utterance's first frame, or its next. The frame in question is then the one that lies
 * `lookahead` frames back; the first frame stands in for those before it. */
void bwe_context_begin(const bwe_context *context, float *state, const float *x);
void bwe_context_observe(const bwe_context *context, float *state, const float *x);

/* The first two blocks of x_dim inputs add up to the frame in question, but for a level. */
void bwe_context_describe(const bwe_context *context, const float *state, float *inputs);

/* For training: disturbs the inputs as another speaker might, if x is a cepstrum with its level. */
void bwe_context_disturb(const bwe_context *context, bwe_random *random, float *inputs);

/* How far the frame in question lies above the running mean in a column, or 0 if x lacks it. */
float bwe_context_contrast(const bwe_context *context, const float *state, size_t column);

/* Networks work on targets: y with unit variance, and its level taken from x's. `level` is what
 * bwe_context_level gives for that frame. */
float bwe_context_level(const bwe_context *context, const float *state);
void bwe_context_to_target(const bwe_context *context, float level, const float *y, float *target);
void bwe_context_from_target(const bwe_context *context, float level, const float *target,
                             float *y);

/* Each column's share of the variance of y. These weigh errors in targets as errors in y. */
void bwe_context_shares(const bwe_context *context, float *shares);

#endif
