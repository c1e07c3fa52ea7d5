#include "dsp/upsampler.h"

#include "kernels/synthesis.h"

#include <math.h>
#include <string.h>

enum { HALF_LENGTH_MS = 5 };

/* A Kaiser window for 80 dB in the stop band. Over 10 ms, the transition band is then 500 Hz wide.
 */
static const double kaiser_beta = 7.86;

/* The filter is at -6 dB this far above the split, and at least as far below half the core's rate.
 * For telephone speech it is flat up to 3.6 kHz, like the resampler with which features are
 * extracted. */
static const double margin_hz = 150;

/* The modified Bessel function I0, by its power series. */
static double bessel(double x)
{
    double sum = 1, term = 1;
    for (int k = 1; term > 1e-12 * sum; k++)
        sum += term *= x * x / (4.0 * k * k);
    return sum;
}

bwe_upsampling_filter bwe_upsampling_filter_make(int core_rate, size_t factor, double split_hz,
                                                 bwe_arena *arena)
{
    const size_t half_length = (size_t)core_rate * HALF_LENGTH_MS / 1000, length = 2 * half_length;
    const double cutoff = fmin(split_hz + margin_hz, core_rate / 2.0 - margin_hz) / core_rate;
    float *taps = BWE_NEW(arena, factor * length, float);
    for (size_t p = 0; taps && p < factor; p++) {
        float *phase = taps + p * length;
        double sum = 0;
        for (size_t j = 0; j < length; j++) {
            const double t = (double)j + 1 - (double)half_length - (double)p / (double)factor,
                         along = t / (double)half_length;
            const double sinc = t == 0 ? 2 * cutoff : sin(2 * M_PI * cutoff * t) / (M_PI * t);
            sum += phase[j] = (float)(sinc * (bessel(kaiser_beta * sqrt(1 - along * along)) - 1));
        }
        for (size_t j = 0; j < length; j++) /* so that DC has no image */
            phase[j] = (float)(phase[j] / sum);
    }
    return (bwe_upsampling_filter){factor, half_length, taps};
}

/* The core's audio is kept as: 2 half_length older samples, the packet, and its reflection. */
bwe_upsampler bwe_upsampler_make(const bwe_upsampling_filter *filter, size_t packet, size_t length,
                                 bwe_arena *arena)
{
    length = bwe_max(length, (packet + filter->half_length) * filter->factor);
    float *core = BWE_NEW(arena, 3 * filter->half_length + packet + 2 * BWE_TILE, float);
    return (bwe_upsampler){filter, packet, length, core ? core + 2 * filter->half_length : NULL,
                           BWE_NEW(arena, length + BWE_PAD, float)};
}

const float *bwe_upsample(bwe_upsampler *self)
{
    const size_t half_length = self->filter->half_length, factor = self->filter->factor,
                 packet = self->packet;
    float *core = self->input - 2 * half_length, *last = self->input + packet - 1;
    for (size_t i = 1; i <= half_length; i++)
        last[i] = 2 * *last - *(last - i);
    memmove(self->signal, self->signal + packet * factor,
            (self->length - packet * factor) * sizeof(float));
    float *end = self->signal + self->length;
    bwe_synthesis()->interpolate(self->filter->taps, 2 * half_length, factor, core + 1,
                                 half_length + packet, end - (half_length + packet) * factor);
    memmove(core, core + packet, 2 * half_length * sizeof(float));
    return end;
}
