/* Signal processing with one frame in each lane of a vector, where every step is plain arithmetic.
 * Only *.isa.c files include this. */
#ifndef BWEKIT_KERNELS_LANES_H
#define BWEKIT_KERNELS_LANES_H

#include "base/memory.h"
#include "kernels/analysis.h"
#include "kernels/vector.h"

/* rows[t] gets value t of each of `count` frames that lie `step` apart; spare lanes repeat the
 * last frame. rows has room for length rounded up to LANES. */
static inline void lanes_gather(const float *from, size_t step, size_t count, size_t length,
                                vfloat *rows)
{
    size_t offsets[LANES];
    for (size_t lane = 0; lane < LANES; lane++)
        offsets[lane] = bwe_min(lane, count - 1) * step;
    for (size_t t = 0; t < length; t += LANES) {
        vfloat block[LANES];
        if (t + LANES <= length) {
            UNROLL
            for (int lane = 0; lane < LANES; lane++)
                block[lane] = v_load(from + offsets[lane] + t);
        } else {
            UNROLL
            for (int lane = 0; lane < LANES; lane++)
                block[lane] = v_load_first(from + offsets[lane] + t, length - t);
        }
        v_transpose(block);
        UNROLL
        for (int i = 0; i < LANES; i++)
            rows[t + i] = block[i];
    }
}

/* The reverse, into frames that follow each other. */
static inline void lanes_scatter(const vfloat *rows, size_t count, size_t length, float *to)
{
    for (size_t t = 0; t < length; t += LANES) {
        const size_t width = bwe_min(LANES, length - t);
        vfloat block[LANES];
        UNROLL
        for (size_t i = 0; i < LANES; i++)
            block[i] = rows[t + bwe_min(i, width - 1)];
        v_transpose(block);
        for (size_t lane = 0; lane < count; lane++)
            v_store_first(to + lane * length + t, block[lane], width);
    }
}

typedef struct {
    vfloat re, im;
} vcomplex;

INLINE vcomplex c_add(vcomplex a, vcomplex b)
{
    return (vcomplex){a.re + b.re, a.im + b.im};
}

INLINE vcomplex c_turn(vcomplex a, const float turn[2])
{
    return (vcomplex){a.re * turn[0] - a.im * turn[1], a.re * turn[1] + a.im * turn[0]};
}

/* Both arrays are aligned to 64 bytes, like those that the plan was made for. FFTW leaves the input
 * of a complex transform as it is, and lets threads share a plan. */
static inline void transform(const bwe_fft *fft, float *points, float *spectrum)
{
    fftwf_execute_dft(fft->plan, (fftwf_complex *)points, (fftwf_complex *)spectrum);
}

/* A real signal is transformed as half as many complex points, which FFTW does twice as fast. From
 * bins k and size / 2 - k of that, this makes twice the same two bins of the real transform. */
INLINE void lanes_unpack(const bwe_fft *fft, size_t k, vcomplex *low, vcomplex *high)
{
    const vcomplex even = {low->re + high->re, low->im - high->im};
    const vcomplex odd =
        c_turn((vcomplex){low->im + high->im, high->re - low->re}, fft->twiddles + 2 * k);
    *low = c_add(even, odd);
    *high = (vcomplex){even.re - odd.re, odd.im - even.im};
}

#endif
