#include "dsp/tables.h"

#include <math.h>

bwe_fft bwe_fft_tables(bwe_arena *arena, size_t least_size)
{
    size_t size = BWE_LEAST_FFT;
    while (size < least_size)
        size *= 2;
    const size_t points = size / 2, quarter = points / 4,
                 passes = (size_t)__builtin_ctzl(points) / 2;
    float *twiddles = BWE_NEW(arena, passes * 6 * quarter, float);
    float *real_twiddles = BWE_NEW(arena, points, float);
    if (!twiddles || !real_twiddles)
        return (bwe_fft){size};
    float *pass = twiddles;
    for (size_t s = 1; 4 * s < points; s *= 4, pass += 6 * quarter)
        for (size_t j = 0; j < quarter; j++)
            for (size_t r = 1; r < 4; r++) {
                const double angle = -2 * M_PI * (double)(r * (j - j % s)) / (double)points;
                float *twiddle = pass + (j / BWE_PAD * 6 + 2 * (r - 1)) * BWE_PAD + j % BWE_PAD;
                twiddle[0] = (float)cos(angle);
                twiddle[BWE_PAD] = (float)sin(angle);
            }
    for (size_t k = 0; k < points / 2; k++) {
        real_twiddles[k] = (float)cos(-2 * M_PI * (double)k / (double)size);
        real_twiddles[points / 2 + k] = (float)sin(-2 * M_PI * (double)k / (double)size);
    }
    return (bwe_fft){size, twiddles, real_twiddles};
}

/* The mel scale without its constant factor, which cancels in a ratio. */
static double mel(double hz)
{
    return log1p(hz / 700);
}

double bwe_mel_position(const bwe_side *side, double hz)
{
    const double low = mel(side->low_hz);
    return (mel(hz) - low) / (mel(side->high_hz) - low) * (side->whole + 1) - 1;
}

bwe_status bwe_mel_filters(bwe_mel_filter *filters, const bwe_side *side, size_t fft_size,
                           double gain, bwe_arena *arena, bwe_error *err)
{
    BWE_SCRATCH(scratch);
    const size_t bins = fft_size / 2;
    double *positions = BWE_NEW(&scratch, bins, double);
    float *weights = BWE_NEW(arena, 2 * bins + side->whole * BWE_PAD, float);
    BWE_TRY(bwe_arena_check(&scratch, err));
    BWE_TRY(bwe_arena_check(arena, err));
    for (size_t k = 0; k < bins; k++)
        positions[k] = bwe_mel_position(side, side->rate * (double)k / (double)fft_size);
    for (size_t b = 0, first = 1; b < side->whole; b++) {
        const double centre = (double)b;
        while (first < bins && positions[first] <= centre - 1)
            first++;
        size_t count = 0;
        double sum = 0;
        for (; first + count < bins && positions[first + count] < centre + 1; count++)
            sum += 1 - fabs(positions[first + count] - centre);
        if (!(sum > 0))
            return bwe_fail(
                err, BWE_EINVAL,
                "%u mel filters are too many for %u-%u Hz: some fall between the bins of the "
                "spectrum, which are %.3g Hz apart",
                side->whole, side->low_hz, side->high_hz, side->rate / (double)fft_size);
        for (size_t i = 0; i < count; i++)
            weights[i] = (float)(gain * (1 - fabs(positions[first + i] - centre)) / sum);
        filters[b] = (bwe_mel_filter){first, count, weights};
        weights += bwe_round_up(count, BWE_PAD);
    }
    return BWE_OK;
}

double bwe_cepstral_basis(size_t k, size_t b, size_t bands)
{
    return k ? M_SQRT2 * cos(M_PI * (double)k * ((double)b + 0.5) / (double)bands) : 1;
}

const float *bwe_inverse_dct(size_t first, size_t bands, bwe_arena *arena)
{
    float *basis = BWE_NEW(arena, (bands - first) * bands, float);
    for (size_t i = 0; basis && i < (bands - first) * bands; i++)
        basis[i] = (float)bwe_cepstral_basis(i % bands, first + i / bands, bands);
    return basis;
}
