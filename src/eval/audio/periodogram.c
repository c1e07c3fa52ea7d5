#include "eval/audio/periodogram.h"

#include "dsp/tables.h"

#include <math.h>
#include <stdlib.h>

bwe_periodogram bwe_periodogram_make(size_t length, bwe_arena *arena)
{
    bwe_periodogram self = {length, bwe_fft_tables(arena, length)};
    const size_t bins = bwe_fft_bins(&self.fft);
    self.window = BWE_NEW(arena, length, float);
    self.frame = BWE_NEW(arena, self.fft.size, float);
    self.scratch = BWE_NEW(arena, 2 * bins, float);
    self.real = BWE_NEW(arena, 2 * bins, float);
    self.imaginary = self.real ? self.real + bins : NULL;
    for (size_t t = 0; self.window && t < length; t++)
        self.window[t] = (float)(0.5 - 0.5 * cos(2 * M_PI * (double)t / (double)length));
    return self;
}

static float mirrored(bwe_signal signal, ptrdiff_t position)
{
    const size_t period = 2 * (signal.count - 1), phase = (size_t)labs(position) % period;
    return signal.samples[bwe_min(phase, period - phase)];
}

void bwe_periodogram_transform(const bwe_periodogram *self, bwe_signal signal, size_t centre)
{
    const ptrdiff_t first = (ptrdiff_t)centre - (ptrdiff_t)(self->length / 2);
    if (first >= 0 && (size_t)first + self->length <= signal.count)
        for (size_t t = 0; t < self->length; t++)
            self->frame[t] = self->window[t] * signal.samples[(size_t)first + t];
    else
        for (size_t t = 0; t < self->length; t++)
            self->frame[t] = self->window[t] * mirrored(signal, first + (ptrdiff_t)t);
    bwe_fourier()->forward(&self->fft, self->frame, self->real, self->scratch);
}

const float *bwe_periodogram_power(const bwe_periodogram *self, bwe_signal signal, size_t centre)
{
    bwe_periodogram_transform(self, signal, centre);
    for (size_t k = 0; k <= self->fft.size / 2; k++)
        self->scratch[k] = self->real[k] * self->real[k] + self->imaginary[k] * self->imaginary[k];
    return self->scratch;
}
