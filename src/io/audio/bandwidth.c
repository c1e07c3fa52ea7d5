#include "io/audio/bandwidth.h"

#include "base/memory.h"

#include <complex.h>
#include <math.h>
#include <string.h>

enum {
    LOWER_HZ = 2500,
    TELEPHONE_LIMIT_HZ = BWE_NARROW_RATE / 2,
    ABOVE_LIMIT_HZ = 1300,  /* to the centre of the upper filter, past a resampler's transition */
    NEEDED_ABOVE_HZ = 2000, /* to the far edge of that filter */
    SEGMENTS_PER_SECOND = 250,
    SPACING = 4,     /* one segment in this many is measured */
    LANES = 8,       /* partial sums, so that the filters are vectorized */
    ENOUGH_WIDE = 4, /* segments that are plainly wideband, which settle the matter */
};

/* Powers are those of white noise of the same density, with a full scale of 1. Rounding to 16 bits
 * with dither leaves 2.3e-10. */
static const double NOISE_FLOOR = 5e-10, LOUD = 1e-6, NARROWBAND_RATIO = 1e-3;

/* Each filter is a cosine under a Blackman window, which passes 750 Hz on either side, and rejects
 * the rest by 58 dB or more. Its energy is 1. */
static void design_filter(float *filter, size_t taps, double cycles_per_sample)
{
    const double blackman_power = 0.3046, scale = sqrt(2 / (blackman_power * (double)taps));
    const double complex window_step = cexp(2 * M_PI * I / (double)taps);
    const double complex carrier_step = cexp(2 * M_PI * I * cycles_per_sample);
    double complex window = 1, carrier = 1;
    for (size_t t = 0; t < taps; t++, window *= window_step, carrier *= carrier_step) {
        const double cosine = creal(window);
        filter[t] =
            (float)(scale * (0.34 - 0.5 * cosine + 0.16 * cosine * cosine) * creal(carrier));
    }
}

int bwe_band_limit_for(const bwe_side *y)
{
    const int high_hz = y->high_hz ? y->high_hz : (int)y->rate / 2;
    int found = 0;
    /* A split may lie a little under the limit of the audio: 6.4 kHz for a limit of 8 kHz. */
    for (int limit = TELEPHONE_LIMIT_HZ; limit + ABOVE_LIMIT_HZ < high_hz; limit *= 2)
        found = !found || 4 * y->low_hz >= 3 * limit ? limit : found;
    return found;
}

void bwe_bandwidth_start(bwe_bandwidth_meter *meter, int rate, int limit_hz)
{
    limit_hz = limit_hz ? limit_hz : TELEPHONE_LIMIT_HZ;
    const size_t taps = bwe_round_up(rate / SEGMENTS_PER_SECOND, LANES);
    meter->taps =
        rate / 2 - NEEDED_ABOVE_HZ >= limit_hz && taps <= BWE_MAX_BANDWIDTH_TAPS ? taps : 0;
    meter->phase = 0;
    meter->powers = (bwe_band_powers){0};
    if (!meter->taps)
        return;
    design_filter(meter->filters[0], taps, (double)LOWER_HZ / rate);
    design_filter(meter->filters[1], taps, (double)(limit_hz + ABOVE_LIMIT_HZ) / rate);
}

static double filtered_power(const float *filter, const float *samples, size_t taps)
{
    float sums[LANES] = {0}, sum = 0;
    for (size_t t = 0; t < taps; t += LANES)
        for (size_t lane = 0; lane < LANES; lane++)
            sums[lane] += filter[t + lane] * samples[t + lane];
    for (size_t lane = 0; lane < LANES; lane++)
        sum += sums[lane];
    return (double)sum * sum;
}

static void measure(bwe_bandwidth_meter *meter, const float *segment)
{
    const double lower = filtered_power(meter->filters[0], segment, meter->taps);
    const double upper = filtered_power(meter->filters[1], segment, meter->taps);
    meter->powers.lower += lower;
    meter->powers.upper += upper;
    meter->powers.segments++;
    meter->powers.wide_segments += upper > LOUD && upper > lower;
    if (meter->powers.wide_segments == ENOUGH_WIDE)
        meter->taps = 0;
}

void bwe_bandwidth_add(bwe_bandwidth_meter *meter, const float *samples, size_t count)
{
    for (size_t step; count && meter->taps; samples += step, count -= step) {
        const size_t taps = meter->taps, phase = meter->phase, period = SPACING * taps;
        step = bwe_min(count, period - phase);
        meter->phase = phase + step < period ? phase + step : 0;
        if (!phase && step >= taps) {
            measure(meter, samples);
        } else if (phase < taps) {
            memcpy(meter->held + phase, samples, bwe_min(step, taps - phase) * sizeof *samples);
            if (phase + step >= taps)
                measure(meter, meter->held);
        }
    }
}

bool bwe_lacks_upper_band(bwe_band_powers powers)
{
    const double noise = NOISE_FLOOR * (double)powers.segments;
    return powers.wide_segments < ENOUGH_WIDE && powers.lower > 10 * noise &&
           powers.upper < noise + NARROWBAND_RATIO * powers.lower;
}
