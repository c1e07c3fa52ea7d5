#include "dsp/tables.h"

#include <math.h>
#include <pthread.h>

/* Of FFTW's calls, only running a plan is safe from several threads. A size is planned once, and
 * by estimate, since planning by measurement would change the rounding from run to run. */
static fftwf_plan plan_for(size_t points, fftwf_complex *in, fftwf_complex *out)
{
    static pthread_mutex_t planner = PTHREAD_MUTEX_INITIALIZER;
    static fftwf_plan plans[32];
    fftwf_plan *plan = &plans[__builtin_ctzl(points)];
    pthread_mutex_lock(&planner);
    if (!*plan)
        *plan = fftwf_plan_dft_1d((int)points, in, out, FFTW_FORWARD, FFTW_ESTIMATE);
    pthread_mutex_unlock(&planner);
    return *plan;
}

bwe_fft bwe_fft_tables(bwe_arena *arena, size_t size)
{
    float *twiddles = BWE_NEW(arena, size / 2 + 2, float);
    fftwf_complex *example = BWE_NEW(arena, size, fftwf_complex);
    if (!twiddles || !example)
        return (bwe_fft){0};
    for (size_t k = 0; k <= size / 4; k++) {
        twiddles[2 * k] = (float)cos(2 * M_PI * (double)k / (double)size);
        twiddles[2 * k + 1] = (float)-sin(2 * M_PI * (double)k / (double)size);
    }
    return (bwe_fft){size, twiddles, plan_for(size / 2, example, example + size / 2)};
}

/* The mel scale without its constant factor, which cancels in a ratio. */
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
