#include "dsp/tables.h"

#include <math.h>

bwe_fft bwe_fft_tables(bwe_arena *arena, size_t size)
{
    float *turns = BWE_NEW(arena, float, 2 * size);
    uint32_t *reversed = BWE_NEW(arena, uint32_t, size / 2);
    if (!turns || !reversed)
        return (bwe_fft){0};
    for (size_t k = 0; k < size; k++) {
        turns[2 * k] = (float)cos(2 * M_PI * (double)k / (double)size);
        turns[2 * k + 1] = (float)-sin(2 * M_PI * (double)k / (double)size);
    }
    for (size_t k = 1; k < size / 2; k++)
        reversed[k] = (uint32_t)(reversed[k / 2] / 2 + k % 2 * size / 4);
    return (bwe_fft){size, turns, reversed};
}

/* The constant factor of the mel scale cancels. */
static double mel(double hz)
{
    return log1p(hz / 700);
}

double bwe_mel_position(double hz, double low_hz, double high_hz, size_t bands)
{
    return (mel(hz) - mel(low_hz)) / (mel(high_hz) - mel(low_hz)) * (double)(bands + 1) - 1;
}

double bwe_cepstral_basis(size_t k, size_t b, size_t bands)
{
    return k ? M_SQRT2 * cos(M_PI * (double)k * ((double)b + 0.5) / (double)bands) : 1;
}
