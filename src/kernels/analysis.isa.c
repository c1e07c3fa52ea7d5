#include "kernels/analysis.h"

#include "bwekit/limits.h"
#include "kernels/lanes.h"
#include "kernels/spectrum.h"
#include "kernels/vector_doubles.h"

/* docs/features.md defines the features, and with them these constants. */
static const float LEVEL_FLOOR = 1e-10F;
static const double NOISE_FLOOR = 1.0001, BANDWIDTH_EXPANSION = 0.994127;

static void pcm16_to_float(const short *restrict from, size_t count, float *restrict to)
{
    for (size_t i = 0; i < count; i++)
        to[i] = (float)from[i] * 0x1p-15F;
}

/* Puts a frame in each lane of rows[window], and returns their means. Summing differences from the
 * first sample makes the mean of a constant exact, so pure DC gives the features of silence. */
static vfloat load_frames(const bwe_framing *framing, const float *samples, size_t count,
                          vfloat *rows)
{
    const size_t window = framing->window;
    lanes_gather(samples, framing->hop, count, window, rows);
    vfloat sums[4] = {0};
    size_t t = 0;
    for (; t + 4 <= window; t += 4) {
        UNROLL
        for (int i = 0; i < 4; i++)
            sums[i] += rows[t + i] - rows[0];
    }
    for (; t < window; t++)
        sums[0] += rows[t] - rows[0];
    return rows[0] + ((sums[0] + sums[1]) + (sums[2] + sums[3])) / (float)window;
}

/* Removes the mean of one frame, found in the same way, and applies the window. Here the lanes hold
 * consecutive samples. The last vector is padded with zeros. */
static void window_frame(const bwe_framing *framing, const float *samples, float *frame)
{
    const size_t window = framing->window, whole = window / LANES * LANES, rest = window - whole;
    const vfloat first = v_all(samples[0]);
    vfloat sums[4] = {v_if_less(__builtin_convertvector(v_lane_numbers(), vfloat),
                                v_all((float)rest), v_load_first(samples + whole, rest) - first,
                                v_all(0))};
    size_t summed = 0;
    for (; summed + 4 * LANES <= whole; summed += 4 * LANES) {
        UNROLL
        for (size_t i = 0; i < 4; i++)
            sums[i] += v_load(samples + summed + i * LANES) - first;
    }
    for (; summed < whole; summed += LANES)
        sums[0] += v_load(samples + summed) - first;
    const vfloat mean = first + v_total((sums[0] + sums[1]) + (sums[2] + sums[3])) / (float)window;
    const float *weights = framing->weights;
    UNROLL_BY(4)
    for (size_t t = 0; t < whole; t += LANES)
        v_store(frame + t, (v_load(samples + t) - mean) * v_load(weights + t));
    if (rest)
        v_store(frame + whole, (v_load_first(samples + whole, rest) - mean) *
                                   v_load_first(framing->weights + whole, rest));
}

static void cepstra(const bwe_framing *framing, const bwe_cepstral_tables *tables,
                    const float *samples, size_t frames, float *out, float *scratch)
{
    const bwe_fft *fft = &tables->fft;
    const size_t bands = tables->bank.bands, row = bwe_round_up(bands, BWE_PAD),
                 bins = bwe_fft_bins(fft);
    float *frame = scratch, *power = frame + fft->size, *spare = power + 2 * bins,
          *levels = spare + 2 * bins;
    memset(scratch, 0, (bwe_cepstra_scratch(tables)) * sizeof *scratch);
    /* A frame is windowed between the FFT and the filters of the one before. The processor then has
     * other work while each of these steps waits for the results of the last. */
    if (frames)
        window_frame(framing, samples, frame);
    for (size_t first = 0; first < frames; first += BWE_DCT_FRAMES) {
        const size_t count = bwe_min(BWE_DCT_FRAMES, frames - first);
        for (size_t t = 0; t < count; t++) {
            FOURIER.powers(fft, frame, power, spare);
            if (first + t + 1 < frames)
                window_frame(framing, samples + (first + t + 1) * framing->hop, frame);
            mel_powers(&tables->bank, power, levels + t * row);
        }
        for (size_t i = 0; i < count * row; i += LANES)
            v_store(levels + i, to_db(v_load(levels + i) + LEVEL_FLOOR));
        for (size_t k = 0; k < bands; k += LANES) {
            vfloat sums[BWE_DCT_FRAMES] = {0};
            for (size_t b = 0; b < bands; b++) {
                UNROLL
                for (size_t t = 0; t < BWE_DCT_FRAMES; t++)
                    sums[t] += levels[t * row + b] * v_load(tables->dct + b * row + k);
            }
            UNROLL
            for (size_t t = 0; t < BWE_DCT_FRAMES; t++)
                v_store(spare + t * LANES, sums[t]);
            for (size_t t = 0; t < count; t++)
                v_store_first(out + (first + t) * bands + k, v_load(spare + t * LANES),
                              bwe_min(LANES, bands - k));
        }
    }
}

/* LSFs are computed with one frame in each lane. Linear prediction is done in doubles: with a noise
 * floor of -40 dB, the normal equations would leave floats three digits. The frames of one vfloat
 * then fill two vectors, called halves. */
enum { LAGS_PER_PASS = 11, UNROLLED = 4, MAX_DEGREE = BWE_MAX_LSF_ORDER / 2, MAX_STEPS = 64 };
enum { MAX_LAGS = (BWE_MAX_LSF_ORDER / LAGS_PER_PASS + 1) * LAGS_PER_PASS };

/* Writes r[0 .. order]. Each pass over the frame sums as many lags as fit in the registers.
 * x[window] must be followed by MAX_LAGS + UNROLLED zeros, so that the loops need no end cases. */
static void autocorrelate(const vdouble *x, size_t window, size_t order, vdouble *r)
{
    for (size_t lag = 0; lag <= order; lag += LAGS_PER_PASS) {
        vdouble sums[LAGS_PER_PASS] = {0};
        for (size_t t = 0; t < window; t += UNROLLED) {
            UNROLL
            for (int i = 0; i < UNROLLED; i++) {
                UNROLL
                for (int k = 0; k < LAGS_PER_PASS; k++)
                    sums[k] += x[t + i] * x[t + lag + i + k];
            }
        }
        UNROLL
        for (int k = 0; k < LAGS_PER_PASS; k++)
            r[lag + k] = sums[k];
    }
}

/* The Levinson-Durbin recursion, followed by bandwidth expansion. It writes the coefficients of the
 * inverse filter A(z) to a[0 .. order + 1], where a[0] is 1 and a[order + 1] is 0. */
static void levinson_durbin(const vdouble *r, size_t order, vdouble *a)
{
    vdouble error = r[0] * NOISE_FLOOR + 1e-200; /* silence gives A = 1 */
    for (size_t m = 1; m <= order; m++) {
        vdouble sum = r[m];
        for (size_t i = 1; i < m; i++)
            sum += a[i] * r[m - i];
        const vdouble reflection = -sum / error;
        for (size_t i = 1; 2 * i <= m; i++) {
            const vdouble low = a[i], high = a[m - i];
            a[i] = low + reflection * high;
            a[m - i] = high + reflection * low;
        }
        a[m] = reflection;
        error += reflection * sum;
    }
    a[0] = 1 + (vdouble){0};
    a[order + 1] = (vdouble){0};
    double factor = 1;
    for (size_t i = 1; i <= order; i++)
        a[i] *= factor *= BANDWIDTH_EXPANSION;
}

/* The LSFs are the roots on the unit circle of the sum and difference polynomials,
 *
 *   P(z), Q(z) = A(z) + sign z^-(order + 1) A(1 / z),   with sign = 1 and -1.
 *
 * This divides out their fixed roots at z = 1 and z = -1. What is left is symmetric, so it is a
 * Chebyshev series, and becomes a monic polynomial in x = 2 cos w. Its coefficients go to
 * p[0 .. degree], from the highest power down. */
static void lsp_polynomial(const vdouble *a, size_t order, double sign, size_t degree, vdouble *p)
{
    for (size_t i = 0; i <= degree; i++) {
        p[i] = a[i] + sign * a[order + 1 - i];
        if (order % 2 == 0 && i >= 1)
            p[i] -= sign * p[i - 1];
        else if (order % 2 && sign < 0 && i >= 2)
            p[i] += p[i - 2];
    }
    /* From the basis 2 cos kw to powers of x, by 2 cos kw = x 2 cos (k - 1)w - 2 cos (k - 2)w. */
    for (size_t last = degree; last >= 2; last--) {
        for (size_t i = 2; i <= last; i++)
            p[i] -= p[i - 2];
        p[last] -= p[last - 2];
    }
}

INLINE vdouble positive_part(vdouble value)
{
    return (vdouble)((vlong)value & (value > 0));
}

/* The step of Laguerre's method from x, for a polynomial of degree n. Horner's rule gives its value
 * p, its first derivative p' and half of its second, p'' / 2. Then
 *
 *   step = n p / (p' + sqrt((n - 1)^2 p'^2 - n (n - 1) p p'')). */
INLINE vdouble laguerre_step(const vdouble *p, size_t degree, vdouble x)
{
    vdouble value = x + p[1], first = p[0], half_second = {0};
    for (size_t i = 2; i <= degree; i++) {
        half_second = half_second * x + first;
        first = first * x + value;
        value = value * x + p[i];
    }
    const double n = (double)degree;
    const vdouble discriminant =
        (n - 1) * (n - 1) * first * first - 2 * n * (n - 1) * value * half_second;
    return n * value / (first + v_sqrt_doubles(positive_part(discriminant)));
}

/* acos(x / 2) to 2e-8 (Abramowitz and Stegun, 4.4.46). */
INLINE vdouble angle_of(vdouble x)
{
    static const double series[] = {-0.0012624911, 0.0066700901, -0.0170881256, 0.0308918810,
                                    -0.0501743046, 0.0889789874, -0.2145988016, 1.5707963050};
    const vlong negative = x < 0;
    const vdouble size = (vdouble)((vlong)x & INT64_MAX) * 0.5;
    vdouble sum = {0};
    UNROLL
    for (size_t i = 0; i < BWE_COUNT(series); i++)
        sum = sum * size + series[i];
    const vdouble angle = sum * v_sqrt_doubles(positive_part(1 - size));
    return (vdouble)(((vlong)(M_PI - angle) & negative) | ((vlong)angle & ~negative));
}

/* All roots are real, so Laguerre's method, started above them, descends to the largest without
 * ever passing it. That root is divided out, and the search goes on from it: unlike a grid, this
 * cannot miss a close pair. The roots of P and Q alternate, so root i goes to angles[2 i], and the
 * two halves are searched together so that their long chains of operations overlap. */
static void find_lsfs(vdouble p[2][MAX_DEGREE + 1], size_t degree, vfloat *angles)
{
    vdouble x[2] = {2 + (vdouble){0}, 2 + (vdouble){0}};
    for (; degree >= 1; degree--, angles += 2) {
        /* Each lane stops when it has converged, so its result does not depend on the others. */
        vlong active[2] = {~(vlong){0}, ~(vlong){0}};
        for (int steps = 0; steps < MAX_STEPS && v_any(active[0] | active[1]); steps++) {
            UNROLL
            for (int half = 0; half < 2; half++) {
                const vdouble step = laguerre_step(p[half], degree, x[half]);
                x[half] -= (vdouble)((vlong)step & active[half]);
                /* One step solves a quadratic exactly, and no step can be longer than 4. */
                active[half] &= step > (degree > 2 ? 1e-6 : 4);
            }
        }
        for (int half = 0; half < 2; half++)
            for (size_t i = 1; i < degree; i++)
                p[half][i] += x[half] * p[half][i - 1];
        *angles = v_from_doubles(angle_of(x[0]), angle_of(x[1]));
    }
}

static void lsfs(const bwe_framing *framing, size_t order, const float *samples, size_t frames,
                 float *out, float *scratch)
{
    const size_t window = framing->window;
    vfloat *rows = (vfloat *)scratch;
    vdouble *x = (vdouble *)(rows + bwe_round_up(window, LANES));
    memset(x + window, 0, (MAX_LAGS + UNROLLED) * sizeof *x);
    for (size_t first = 0; first < frames; first += LANES) {
        const size_t count = bwe_min(LANES, frames - first);
        const vfloat mean = load_frames(framing, samples + first * framing->hop, count, rows);
        vdouble r[MAX_LAGS], a[2][BWE_MAX_LSF_ORDER + 2], p[2][MAX_DEGREE + 1];
        UNROLL
        for (int half = 0; half < 2; half++) {
            for (size_t t = 0; t < window; t++)
                x[t] = v_half_to_doubles((rows[t] - mean) * framing->weights[t], half);
            autocorrelate(x, window, order, r);
            levinson_durbin(r, order, a[half]);
        }
        vfloat angles[BWE_MAX_LSF_ORDER];
        for (size_t odd = 0; odd < 2; odd++) {
            const size_t degree = (order + 1 - odd) / 2;
            for (int half = 0; half < 2; half++)
                lsp_polynomial(a[half], order, odd ? -1 : 1, degree, p[half]);
            find_lsfs(p, degree, angles + odd);
        }
        lanes_scatter(angles, count, order, out + first * order);
    }
}

BWE_DEFINE_KERNELS(analysis) = {pcm16_to_float, cepstra, lsfs};
