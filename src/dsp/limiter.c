#include "dsp/limiter.h"

#include "base/memory.h"

#include <math.h>

static const float ceiling = 0.999F;

/* Speech that was clipped has no room left under the ceiling, and would lose its upper band. So the
 * sum is turned down to make room for an upper band that raises the peak by up to 2 dB. A louder
 * one is itself turned down, since the lower band must not suffer for it. */
static const float largest_rise = 1.26F;

static float peak_of(const float *lower, const float *upper, float upper_gain, size_t count)
{
    float peak = 0;
    for (size_t t = 0; t < count; t++)
        peak = fmaxf(peak, fabsf(lower[t] + upper_gain * upper[t]));
    return peak;
}

static bool may_clip(const float *lower, const float *upper, size_t count)
{
    int over = 0; /* the loop has no early exit, so that it is vectorized */
    for (size_t t = 0; t < count; t++)
        over |= fabsf(lower[t]) + fabsf(upper[t]) > ceiling;
    return over;
}

/* The largest gains that suit all these samples. */
static bwe_limiter allowed_gains(const float *lower, const float *upper, size_t count)
{
    bwe_limiter allowed = {1, 1};
    if (!may_clip(lower, upper, count))
        return allowed;
    const float limit = fmaxf(ceiling, largest_rise * peak_of(lower, upper, 0, count));
    for (size_t t = 0; t < count; t++) {
        const float room = limit - (upper[t] < 0 ? -lower[t] : lower[t]);
        if (allowed.upper_gain * fabsf(upper[t]) > room)
            allowed.upper_gain = room / fabsf(upper[t]);
    }
    allowed.sum_gain = ceiling / fmaxf(ceiling, peak_of(lower, upper, allowed.upper_gain, count));
    return allowed;
}

void bwe_limit(bwe_limiter *limiter, const float *lower, const float *upper, size_t count,
               size_t ramp, float *restrict out)
{
    if (limiter->sum_gain == 1 && limiter->upper_gain == 1 &&
        !may_clip(lower, upper, count + ramp)) {
        for (size_t t = 0; t < count; t++)
            out[t] = lower[t] + upper[t];
        return;
    }
    for (size_t first = 0, length; first < count; first += length) {
        length = count - first < 2 * ramp ? count - first : ramp;
        const bwe_limiter from = *limiter,
                          to = allowed_gains(lower + first, upper + first, length + ramp);
        const float step = 1 / (float)length;
        for (int i = 0; i < (int)length; i++) {
            const float along = (float)i * step;
            const float upper_gain = from.upper_gain + along * (to.upper_gain - from.upper_gain);
            const float sum = (from.sum_gain + along * (to.sum_gain - from.sum_gain)) *
                              (lower[first + i] + upper_gain * upper[first + i]);
            out[first + i] = copysignf(fabsf(sum) < ceiling ? fabsf(sum) : ceiling, sum);
        }
        *limiter = to;
    }
}

void bwe_round_to_pcm16(const float *samples, size_t count, int16_t *out)
{
    for (size_t t = 0; t < count; t++)
        out[t] = (int16_t)(0x1p15F * samples[t] + copysignf(0.5F, samples[t]));
}
