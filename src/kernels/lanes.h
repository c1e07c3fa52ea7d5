/* Signal processing with one frame in each lane of a vector. Every step is then plain arithmetic,
 * which makes the transform several times faster than one that takes a frame at a time.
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

INLINE vcomplex c_subtract(vcomplex a, vcomplex b)
{
    return (vcomplex){a.re - b.re, a.im - b.im};
}

INLINE vcomplex c_turn(vcomplex a, const float turn[2])
{
    return (vcomplex){a.re * turn[0] - a.im * turn[1], a.re * turn[1] + a.im * turn[0]};
}

/* Two radix-2 steps in one, on z[0], z[step], z[2 step] and z[3 step]. */
INLINE void butterfly(vcomplex *z, size_t step, bool turned, const float *turns, size_t turn)
{
    const vcomplex even = c_add(z[0], z[2 * step]), odd = c_add(z[step], z[3 * step]);
    const vcomplex u = c_subtract(z[0], z[2 * step]), v = c_subtract(z[step], z[3 * step]);
    const vcomplex first = {u.re + v.im, u.im - v.re}, third = {u.re - v.im, u.im + v.re};
    const vcomplex second = c_subtract(even, odd);
    z[0] = c_add(even, odd);
    z[step] = turned ? c_turn(second, turns + 4 * turn) : second;
    z[2 * step] = turned ? c_turn(first, turns + 2 * turn) : first;
    z[3 * step] = turned ? c_turn(third, turns + 6 * turn) : third;
}

/* The complex transform of size / 2 points, in place. Bin k ends at z[reversed[k]]. */
static inline void lanes_transform(const bwe_fft *fft, vcomplex *restrict z)
{
    const float *restrict turns = fft->turns;
    const size_t points = fft->size / 2;
    size_t span = points, stride = 2; /* through the turns */
    if (__builtin_ctzl(points) % 2) {
        span /= 2;
        stride *= 2;
        for (size_t j = 0; j < span; j++) {
            const vcomplex difference = c_subtract(z[j], z[j + span]);
            z[j] = c_add(z[j], z[j + span]);
            z[j + span] = c_turn(difference, turns + 4 * j);
        }
    }
    for (; span > 4; span /= 4, stride *= 4)
        for (vcomplex *block = z; block < z + points; block += span) {
            butterfly(block, span / 4, false, turns, 0);
            for (size_t j = 1; j < span / 4; j++)
                butterfly(block + j, span / 4, true, turns, j * stride);
        }
    for (vcomplex *block = z; block < z + points; block += 4)
        butterfly(block, 1, false, turns, 0);
}

/* A real signal is transformed as half as many complex points. From bins k and size / 2 - k of
 * that, this makes twice the same two bins of the real transform. */
INLINE void lanes_unpack(const bwe_fft *fft, size_t k, vcomplex *low, vcomplex *high)
{
    const vcomplex even = {low->re + high->re, low->im - high->im};
    const vcomplex odd =
        c_turn((vcomplex){low->im + high->im, high->re - low->re}, fft->turns + 2 * k);
    *low = c_add(even, odd);
    *high = (vcomplex){even.re - odd.re, odd.im - even.im};
}

#endif
