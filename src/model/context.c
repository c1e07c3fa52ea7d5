#include "model/context.h"

#include "bwekit/limits.h"

#include <math.h>
#include <string.h>

/* The running means of x: of all frames, of the last few, and of those that are loud, quiet or
 * tilted toward the top of the band. They tell the network of the speaker, the noise and the
 * channel. */
enum { ALL, RECENT, LOUD, QUIET, TREBLE, MEANS };

/* The state begins with these scalars: the total weight of the frames in each mean, and the peak
 * and trough of the first column. Then come means[][x_dim], and frames[][x_dim], the newest
 * first. */
enum { WEIGHT_SUM, PEAK = WEIGHT_SUM + MEANS, TROUGH, SCALARS };

enum { SCALAR_INPUTS = 3 };

/* The recent mean forgets over this many frames, or over a third of the span if that is less. */
enum { RECENT_FRAMES = 8 };

/* The means identify a speaker, and a network that leans on them overfits its training speakers.
 * Scaling them down makes weight decay act harder on them. */
static const float mean_gain = 0.5F;

/* The state and the inputs have the same number of blocks of x_dim values. */
static size_t blocks(const bwe_context *context)
{
    return bwe_context_means(context) + bwe_context_frames(context);
}

size_t bwe_context_inputs(const bwe_context *context)
{
    return context->x_dim ? blocks(context) * context->x_dim + SCALAR_INPUTS : 0;
}

size_t bwe_context_state(const bwe_context *context)
{
    return SCALARS + blocks(context) * context->x_dim;
}

static void standardize(const bwe_context *context, const float *x, float *restrict z)
{
    for (size_t d = 0; d < context->x_dim; d++)
        z[d] = bwe_keep_finite((x[d] - context->centre[d]) / context->scale[d]);
}

/* A frame's weight in the mean of loud, quiet or treble-heavy frames. It is smooth, so that no mean
 * jumps with x, and positive, so that every mean is defined. */
static float frame_weight(float excess)
{
    return 0.01F + (excess > 0 ? excess * excess : 0);
}

static void update_statistics(const bwe_context *context, float *restrict state,
                              float *restrict means, const float *restrict z)
{
    const size_t dim = context->x_dim;
    const float slow_leak = 1 / (float)context->span, extreme_leak = 2 * slow_leak;
    const float recent_leak = fmaxf(1.0F / RECENT_FRAMES, 3 * slow_leak);
    const float loudness = z[0] - means[0], tilt = dim > 1 ? z[1] - means[1] : 0;
    const float weights[MEANS] = {1, 1, frame_weight(loudness), frame_weight(-loudness),
                                  frame_weight(-tilt)};
    for (size_t m = 0; m < bwe_context_means(context); m++) {
        state[WEIGHT_SUM + m] +=
            weights[m] - (m == RECENT ? recent_leak : slow_leak) * state[WEIGHT_SUM + m];
        const float rate = weights[m] / state[WEIGHT_SUM + m];
        float *mean = means + m * dim;
        for (size_t d = 0; d < dim; d++)
            mean[d] += rate * (z[d] - mean[d]);
    }
    state[PEAK] += (z[0] > state[PEAK] ? 1 : extreme_leak) * (z[0] - state[PEAK]);
    state[TROUGH] += (z[0] < state[TROUGH] ? 1 : extreme_leak) * (z[0] - state[TROUGH]);
}

void bwe_context_begin(const bwe_context *context, float *state, const float *x)
{
    const size_t dim = context->x_dim;
    if (!dim)
        return;
    float *first = state + SCALARS;
    standardize(context, x, first);
    for (size_t copy = 1; copy < blocks(context); copy++)
        memcpy(first + copy * dim, first, dim * sizeof *first);
    memset(state + WEIGHT_SUM, 0, MEANS * sizeof *state);
    state[PEAK] = state[TROUGH] = first[0];
    update_statistics(context, state, first, first + bwe_context_means(context) * dim);
}

void bwe_context_observe(const bwe_context *context, float *state, const float *x)
{
    const size_t dim = context->x_dim;
    if (!dim)
        return;
    float *frames = state + SCALARS + bwe_context_means(context) * dim;
    memmove(frames + dim, frames, (bwe_context_frames(context) - 1) * dim * sizeof *frames);
    standardize(context, x, frames);
    update_statistics(context, state, state + SCALARS, frames);
}

static const float *current_frame(const bwe_context *context, const float *state)
{
    return state + SCALARS + (bwe_context_means(context) + context->lookahead) * context->x_dim;
}

static float *put_difference(float *restrict inputs, const float *a, const float *b, size_t dim)
{
    for (size_t d = 0; d < dim; d++)
        inputs[d] = a[d] - b[d];
    return inputs + dim;
}

void bwe_context_write_inputs(const bwe_context *context, const float *state,
                              float *restrict inputs)
{
    const size_t dim = context->x_dim;
    if (!dim)
        return;
    const float *mean = state + SCALARS, *now = current_frame(context, state);
    memcpy(inputs, mean, dim * sizeof *inputs);
    if (context->x_level)
        inputs[0] = 0;
    inputs = put_difference(inputs + dim, now, mean, dim);
    const size_t means = bwe_context_means(context);
    for (size_t m = 1; m < means; m++)
        for (size_t d = 0; d < dim; d++)
            *inputs++ = mean_gain * (mean[m * dim + d] - mean[d]);
    for (size_t held = 0; held < bwe_context_frames(context); held++)
        if (held != context->lookahead)
            inputs = put_difference(inputs, mean + (means + held) * dim, now, dim);
    inputs[0] = state[PEAK] - mean[0];
    inputs[1] = state[TROUGH] - mean[0];
    /* Twice the standard error of the running mean. */
    inputs[2] = 2 / sqrtf(state[WEIGHT_SUM + ALL]);
}

float bwe_context_mean_removed(const bwe_context *context, const float *state, size_t column)
{
    return column < context->x_dim ? current_frame(context, state)[column] - state[SCALARS + column]
                                   : 0;
}

void bwe_context_level_and_peak(const bwe_context *context, const float *state, float *level,
                                float *peak)
{
    *level = context->centre[0] + context->scale[0] * current_frame(context, state)[0];
    *peak = context->centre[0] + context->scale[0] * state[PEAK];
}

float bwe_context_level(const bwe_context *context, const float *state)
{
    return context->y_level ? current_frame(context, state)[0] * context->scale[0] : 0;
}

void bwe_context_to_target(const bwe_context *context, float level, const float *y, float *target)
{
    const float *centre = context->centre + context->x_dim,
                *scale = context->scale + context->x_dim;
    for (size_t d = 0; d < context->y_dim; d++)
        target[d] = bwe_keep_finite((y[d] - centre[d] - (d ? 0 : level)) / scale[d]);
}

void bwe_context_from_target(const bwe_context *context, float level, const float *target, float *y)
{
    const float *centre = context->centre + context->x_dim,
                *scale = context->scale + context->x_dim;
    for (size_t d = 0; d < context->y_dim; d++)
        y[d] = bwe_keep_finite(target[d]) * scale[d] + (d ? 0 : level) + centre[d];
}

void bwe_context_error_weights(const bwe_context *context, float *weights)
{
    const float *scale = context->scale + context->x_dim;
    double variance = 0;
    for (size_t d = 0; d < context->y_dim; d++)
        variance += (double)scale[d] * scale[d];
    for (size_t d = 0; d < context->y_dim; d++)
        weights[d] = (float)((double)scale[d] * scale[d] / variance);
}

bwe_status bwe_context_save(const bwe_context *context, bwe_container *container, bwe_error *err)
{
    const size_t width = context->x_dim + context->y_dim;
    const int32_t settings[] = {(int32_t)context->lookahead, context->x_level, context->y_level,
                                (int32_t)context->span, context->is_short};
    const size_t stored = BWE_COUNT(settings) - !context->is_short;
    BWE_TRY(
        bwe_container_add(container, (bwe_array){"context", BWE_INT32, 1, stored, settings}, err));
    BWE_TRY(bwe_container_add(container,
                              (bwe_array){"centre", BWE_FLOAT32, 1, width, context->centre}, err));
    return bwe_container_add(container, (bwe_array){"scale", BWE_FLOAT32, 1, width, context->scale},
                             err);
}

bwe_status bwe_context_load(bwe_context *context, const bwe_container *container, bwe_error *err)
{
    const bwe_layout *layout = bwe_container_layout(container);
    const size_t width = bwe_layout_width(layout);
    bwe_array settings = {"context", BWE_INT32, 1};
    bwe_array centre = {"centre", BWE_FLOAT32, 1, width}, scale = {"scale", BWE_FLOAT32, 1, width};
    BWE_TRY(bwe_container_get(container, &settings, err));
    BWE_TRY(bwe_container_get(container, &centre, err));
    BWE_TRY(bwe_container_get(container, &scale, err));
    int32_t setting[] = {-1, 0, 0, BWE_CONTEXT_LONG_SPAN, 0};
    if (settings.columns >= 3 && settings.columns <= BWE_COUNT(setting))
        memcpy(setting, settings.values, settings.columns * sizeof *setting);
    *context =
        (bwe_context){layout->x.dim, layout->y.dim, (size_t)setting[0], setting[1], setting[2],
                      centre.values, scale.values,  (size_t)setting[3], setting[4]};
    bool valid = setting[3] >= 3 && context->y_dim && context->lookahead <= BWE_MAX_LOOKAHEAD &&
                 (context->x_dim || !context->y_level);
    for (size_t d = 0; d < width; d++)
        valid = valid && context->scale[d] > 0 && context->scale[d] <= 2 * BWE_MAX_VALUE &&
                fabsf(context->centre[d]) <= BWE_MAX_VALUE;
    if (!valid)
        return bwe_fail(err, BWE_EDATA, "%s: is damaged: its context is out of range",
                        bwe_container_name(container));
    return BWE_OK;
}
