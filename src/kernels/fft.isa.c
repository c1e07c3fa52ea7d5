/* A real frame of N samples is transformed as M = N / 2 complex points, with the even samples as
 * real parts and the odd ones as imaginary parts. That is done by Stockham's radix-4 algorithm,
 * which goes back and forth between two arrays and needs no bit reversal. */
#include "kernels/fft.h"

#include "kernels/vector.h"

#include <stdbool.h>

typedef struct {
    vfloat re, im;
} vcomplex;

/* The imaginary parts lie `apart` floats after the real ones. */
INLINE vcomplex load(const float *from, size_t apart)
{
    return (vcomplex){v_load(from), v_load(from + apart)};
}

INLINE void store(float *to, size_t apart, vcomplex value)
{
    v_store(to, value.re);
    v_store(to + apart, value.im);
}

INLINE vcomplex add(vcomplex a, vcomplex b)
{
    return (vcomplex){a.re + b.re, a.im + b.im};
}

INLINE vcomplex subtract(vcomplex a, vcomplex b)
{
    return (vcomplex){a.re - b.re, a.im - b.im};
}

INLINE vcomplex multiply(vcomplex a, vcomplex b)
{
    return (vcomplex){a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re};
}

/* Lane i of the two vectors that hold a and b interleaved in runs of `run` lanes. */
#define INTERLEAVED(i, run) ((i) / (run) % 2 * LANES + (i) / (2 * (run)) * (run) + (i) % (run))
#define FOURS_LOW(i) INTERLEAVED(i, 4)
#define FOURS_HIGH(i) INTERLEAVED((i) + LANES, 4)
#define EIGHTS_LOW(i) INTERLEAVED(i, 8) % (2 * LANES)
#define EIGHTS_HIGH(i) INTERLEAVED((i) + LANES, 8) % (2 * LANES)
#define EVEN_FOURS(i) ((i) / 4 * 8 + (i) % 4)
#define ODD_FOURS(i) (EVEN_FOURS(i) + 4)
#define GROUP_EVEN(i) ((i) / 4 * 4 + (i) % 4 / 2 * LANES + (i) % 2 * 2)
#define GROUP_ODD(i) (GROUP_EVEN(i) + 1)

/* Shuffles the pairs (0, 2) and (1, 3) of v[4] into (0, 1) and (2, 3). */
#define SHUFFLE_PAIRS(v, low, high)                                                                \
    do {                                                                                           \
        const vfloat a = (v)[0], b = (v)[1], c = (v)[2], d = (v)[3];                               \
        (v)[0] = V_SHUFFLE(a, c, EACH_LANE(low)), (v)[1] = V_SHUFFLE(a, c, EACH_LANE(high));       \
        (v)[2] = V_SHUFFLE(b, d, EACH_LANE(low)), (v)[3] = V_SHUFFLE(b, d, EACH_LANE(high));       \
    } while (0)

/* Stores the runs of 1 or 4 lanes of the four vectors in turn. */
INLINE void store_interleaved(float *to, vfloat v[4], size_t run)
{
    if (run == 1) { /* transposes each group of four lanes, which leaves runs of 4 */
        SHUFFLE_PAIRS(v, LOW_PAIRS, HIGH_PAIRS);
        SHUFFLE_PAIRS(v, LOW_PAIRS, HIGH_PAIRS);
    }
    vfloat paired[4] = {v[0], v[2], v[1], v[3]};
    SHUFFLE_PAIRS(paired, FOURS_LOW, FOURS_HIGH);
    if (LANES == 16)
        SHUFFLE_PAIRS(paired, EIGHTS_LOW, EIGHTS_HIGH);
    UNROLL
    for (size_t i = 0; i < 4; i++)
        v_store(to + i * LANES, paired[LANES == 8 ? i / 2 + i % 2 * 2 : i]);
}

/* Points j and on, from the samples of a real frame or from a spectrum. */
INLINE vcomplex load_points(const float *from, bool are_samples, size_t j, size_t apart)
{
    if (!are_samples)
        return load(from + j, apart);
    const vfloat a = v_load(from + 2 * j), b = v_load(from + 2 * j + LANES);
    const vfloat c = V_SHUFFLE(a, b, EACH_LANE(EVEN_FOURS)),
                 d = V_SHUFFLE(a, b, EACH_LANE(ODD_FOURS));
    return (vcomplex){V_SHUFFLE(c, d, EACH_LANE(GROUP_EVEN)),
                      V_SHUFFLE(c, d, EACH_LANE(GROUP_ODD))};
}

typedef enum { FROM_SAMPLES, INNER, LAST } pass_kind;

/* Butterfly j reads the points j + r M / 4, and writes its output r to 4 (j - j mod s) + r s + j
 * mod s. In the last pass all twiddles are 1. */
INLINE void radix_4_pass(const bwe_fft *fft, size_t s, pass_kind kind, const float *twiddles,
                         const float *restrict from, float *restrict to)
{
    const size_t quarter = fft->size / 8, apart = bwe_fft_bins(fft);

    for (size_t j = 0; j < quarter; j += LANES) {
        const bool raw = kind == FROM_SAMPLES;
        const vcomplex a = load_points(from, raw, j, apart),
                       b = load_points(from, raw, j + quarter, apart),
                       c = load_points(from, raw, j + 2 * quarter, apart),
                       d = load_points(from, raw, j + 3 * quarter, apart);
        const vcomplex ac = subtract(a, c), bd = {b.im - d.im, d.re - b.re}; /* -i (b - d) */
        vcomplex out[4] = {add(add(a, c), add(b, d)), add(ac, bd), subtract(add(a, c), add(b, d)),
                           subtract(ac, bd)};
        UNROLL
        for (size_t r = 1; r < 4; r++)
            if (kind != LAST)
                out[r] = multiply(
                    out[r],
                    load(twiddles + 6 * j - 5 * (j % BWE_PAD) + 2 * (r - 1) * BWE_PAD, BWE_PAD));
        if (s < LANES) {
            store_interleaved(to + 4 * j, (vfloat[]){out[0].re, out[1].re, out[2].re, out[3].re},
                              s);
            store_interleaved(to + 4 * j + apart,
                              (vfloat[]){out[0].im, out[1].im, out[2].im, out[3].im}, s);
            continue;
        }
        UNROLL
        for (size_t r = 0; r < 4; r++)
            store(to + 4 * j - 3 * (j & (s - 1)) + r * s, apart, out[r]);
    }
}

INLINE void radix_2_pass(const bwe_fft *fft, const float *restrict from, float *restrict to)
{
    const size_t half = fft->size / 4, apart = bwe_fft_bins(fft);
    for (size_t j = 0; j < half; j += LANES) {
        const vcomplex a = load(from + j, apart), b = load(from + j + half, apart);
        store(to + j, apart, add(a, b));
        store(to + j + half, apart, subtract(a, b));
    }
}

/* Runs all passes but the first, which has left its result in `to`. Returns the one of the two
 * arrays that holds the result. */
INLINE float *transform(const bwe_fft *fft, float *from, float *to)
{
    const size_t points = fft->size / 2, pass_twiddles = 6 * points / 4;
    radix_4_pass(fft, 4, INNER, fft->twiddles + pass_twiddles, to, from);
    size_t s = 16;
    for (const float *twiddles = fft->twiddles + 2 * pass_twiddles; 4 * s < points;
         s *= 4, twiddles += pass_twiddles) {
        radix_4_pass(fft, s, INNER, twiddles, from, to);
        float *const done = to;
        to = from;
        from = done;
    }
    if (4 * s == points)
        radix_4_pass(fft, s, LAST, NULL, from, to);
    else
        radix_2_pass(fft, from, to);
    return to;
}

INLINE vfloat reverse_lanes(vfloat a)
{
    a = V_SHUFFLE(a, a, LANES_XOR(3));
    return V_SHUFFLE(a, a, LANES_XOR(LANES - 4));
}

INLINE vcomplex reverse(vcomplex a)
{
    return (vcomplex){reverse_lanes(a.re), reverse_lanes(a.im)};
}

INLINE vfloat power_of(vcomplex a)
{
    return a.re * a.re + a.im * a.im;
}

typedef enum { TO_SPECTRUM, TO_POWERS, FROM_SPECTRUM } separation;

/* Takes the transform Z[0 .. M] of the complex points to the spectrum X of the real frame, in place
 * if need be. With W = exp(-2 pi i / N),
 *
 *   2 E[k] = Z[k] + conj(Z[M - k])          the spectrum of the even samples
 *   2 O[k] = (Z[k] - conj(Z[M - k])) / i    the spectrum of the odd samples
 *   X[k] = E[k] + W^k O[k],   conj(X[M - k]) = E[k] - W^k O[k]
 *
 * The same formulas take conj(X) to conj(Z). So the inverse reads conjugates, and leaves its
 * results doubled. */
INLINE void separate(const bwe_fft *fft, separation kind, const float *from, float *to)
{
    const bool is_inverse = kind == FROM_SPECTRUM;
    const size_t points = fft->size / 2, apart = bwe_fft_bins(fft), middle = points / 2;
    const float sign = is_inverse ? -1 : 1, scale = is_inverse ? 1 : 0.5F;
    for (size_t k = 0; k < middle; k += LANES) {
        const size_t mirror = points - k - (LANES - 1);
        const vcomplex a = load(from + k, apart), b = reverse(load(from + mirror, apart));
        const vcomplex even = {scale * (a.re + b.re), sign * scale * (a.im - b.im)};
        const vcomplex odd =
            multiply((vcomplex){sign * scale * (a.im + b.im), scale * (b.re - a.re)},
                     load(fft->real_twiddles + k, middle));
        const vcomplex low = add(even, odd), high = {even.re - odd.re, odd.im - even.im};
        if (kind == TO_POWERS) {
            v_store(to + k, power_of(low));
            v_store(to + mirror, reverse_lanes(power_of(high)));
        } else {
            store(to + k, apart, low);
            store(to + mirror, apart, reverse(high));
        }
    }
    const float re = 2 * scale * from[middle], im = -2 * sign * scale * from[middle + apart];
    to[middle] = kind == TO_POWERS ? re * re + im * im : re;
    to[middle + apart] = im;
}

INLINE void analyse(const bwe_fft *fft, separation kind, const float *samples, float *spectrum,
                    float *scratch)
{
    const size_t points = fft->size / 2, apart = bwe_fft_bins(fft);
    radix_4_pass(fft, 1, FROM_SAMPLES, fft->twiddles, samples, scratch);
    float *z = transform(fft, spectrum, scratch);
    z[points] = z[0];
    z[points + apart] = z[apart];
    separate(fft, kind, z, spectrum);
}

static void forward(const bwe_fft *fft, const float *samples, float *spectrum, float *scratch)
{
    analyse(fft, TO_SPECTRUM, samples, spectrum, scratch);
}

/* The usual size has its own copy of the code. Its strides are then constants, which saves many
 * instructions. */
static void powers(const bwe_fft *fft, const float *samples, float *spectrum, float *scratch)
{
    enum { USUAL = 512 };
    if (fft->size == USUAL)
        analyse(&(bwe_fft){USUAL, fft->twiddles, fft->real_twiddles}, TO_POWERS, samples, spectrum,
                scratch);
    else
        analyse(fft, TO_POWERS, samples, spectrum, scratch);
}

static void inverse(const bwe_fft *fft, float *spectrum, float *samples, float *scratch)
{
    const size_t points = fft->size / 2, apart = bwe_fft_bins(fft);
    separate(fft, FROM_SPECTRUM, spectrum, spectrum);
    radix_4_pass(fft, 1, INNER, fft->twiddles, spectrum, scratch);
    const float *z = transform(fft, spectrum, scratch);
    for (size_t t = 0; t < points; t += LANES) {
        const vfloat even = v_load(z + t), odd = -v_load(z + t + apart);
        v_store(samples + 2 * t, V_SHUFFLE(even, odd, ZIP_LOW));
        v_store(samples + 2 * t + LANES, V_SHUFFLE(even, odd, ZIP_HIGH));
    }
}

BWE_DEFINE_KERNELS(fourier) = {forward, inverse, powers};
