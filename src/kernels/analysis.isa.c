#include "kernels/analysis.h"

#include "bwekit/limits.h"
#include "kernels/lanes.h"

/* Rows a power of 2 apart would compete for the same places in the cache. */
enum { SKEW = BWE_PAD };

static const float LEVEL_FLOOR = 1e-10F;
static const double NOISE_FLOOR = 1.0001, EXPANSION = 0.994127;

static void widen(const short *restrict from, size_t count, float *restrict to)
{
    for (size_t i = 0; i < count; i++)
        to[i] = (float)from[i] * 0x1p-15F;
}

/* Gathers the frames, and returns their means. Summing differences from the first sample makes
 * the mean of a constant exact, so that DC is silence. */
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

/* The same for one frame, which it also tapers and pads to whole vectors. */
static void taper_frame(const bwe_framing *framing, const float *samples, float *frame)
{
    const size_t window = framing->window, whole = window / LANES * LANES, rest = window - whole;
    const vfloat first = v_all(samples[0]);
    vfloat sums = v_if_less(__builtin_convertvector(v_lane_numbers(), vfloat), v_all((float)rest),
                            v_load_first(samples + whole, rest) - first, v_all(0));
    for (size_t t = 0; t < whole; t += LANES)
        sums += v_load(samples + t) - first;
    const vfloat mean = first + v_total(sums) / (float)window;
    for (size_t t = 0; t < whole; t += LANES)
        v_store(frame + t, (v_load(samples + t) - mean) * v_load(framing->taper + t));
    if (rest)
        v_store(frame + whole, (v_load_first(samples + whole, rest) - mean) *
                                   v_load_first(framing->taper + whole, rest));
}

/* Leaves four times the squared magnitude of bin k, 0 < k < size / 2, in z[k].re. */
static void square_spectrum(const bwe_fft *fft, vcomplex *z)
{
    for (size_t k = 1; k <= fft->size / 4; k++) {
        vcomplex low = z[k], high = z[fft->size / 2 - k];
        lanes_unpack(fft, k, &low, &high);
        z[k].re = low.re * low.re + low.im * low.im;
        z[fft->size / 2 - k].re = high.re * high.re + high.im * high.im;
    }
}

static vfloat band_level(const bwe_band *band, const vcomplex *z)
{
    const vcomplex *bins = z + band->first;
    vfloat even = {0}, odd = {0};
    size_t i = 0;
    for (; i + 1 < band->count; i += 2) {
        even += band->weights[i] * bins[i].re;
        odd += band->weights[i + 1] * bins[i + 1].re;
    }
    if (i < band->count)
        even += band->weights[i] * bins[i].re;
    return (float)(10 * M_LN2 / M_LN10) * v_log2((even + odd) * 0.25F + LEVEL_FLOOR);
}

static void cepstra(const bwe_framing *framing, const bwe_mel_bank *bank, const float *samples,
                    size_t frames, float *out, float *scratch)
{
    const bwe_fft fft = bank->fft;
    const size_t bands = bank->bands;
    float *frame = scratch, *spectra = frame + fft.size;
    vfloat *rows = (vfloat *)(spectra + LANES * (fft.size + SKEW));
    memset(frame, 0, fft.size * sizeof *frame);
    for (size_t first = 0; first < frames; first += LANES) {
        const size_t count = bwe_min(LANES, frames - first);
        for (size_t lane = 0; lane < count; lane++) {
            taper_frame(framing, samples + (first + lane) * framing->hop, frame);
            transform(&fft, frame, spectra + lane * (fft.size + SKEW));
        }
        lanes_gather(spectra, fft.size + SKEW, count, fft.size, rows);
        square_spectrum(&fft, (vcomplex *)rows);
        vfloat levels[BWE_MAX_BANDS], results[BWE_MAX_BANDS];
        for (size_t b = 0; b < bands; b++)
            levels[b] = band_level(&bank->band[b], (vcomplex *)rows);
        for (size_t k = 0; k < bands; k++) {
            vfloat sum = {0};
            for (size_t b = 0; b < bands; b++)
                sum += bank->cosines[k][b] * levels[b];
            results[k] = sum;
        }
        lanes_scatter(results, count, bands, out + first * bands);
    }
}

/* Linear prediction is done in doubles: with a noise floor of -40 dB, the normal equations would
 * leave floats three digits. The frames of one vfloat then fill two vectors, called halves. */
enum { LAGS = 11, STRIDE = 4, MAX_DEGREE = BWE_MAX_LSF_ORDER / 2, MAX_STEPS = 64 };
enum { MAX_LAGS = (BWE_MAX_LSF_ORDER / LAGS + 1) * LAGS };

/* x[window] is followed by MAX_LAGS + STRIDE zeros. */
static void autocorrelate(const vdouble *x, size_t window, size_t order, vdouble *r)
{
    for (size_t lag = 0; lag <= order; lag += LAGS) {
        vdouble sums[LAGS] = {0};
        for (size_t t = 0; t < window; t += STRIDE) {
            UNROLL
            for (int i = 0; i < STRIDE; i++) {
                UNROLL
                for (int k = 0; k < LAGS; k++)
                    sums[k] += x[t + i] * x[t + lag + i + k];
            }
        }
        UNROLL
        for (int k = 0; k < LAGS; k++)
            r[lag + k] = sums[k];
    }
}

/* Levinson's recursion, then bandwidth expansion. a[0 .. order + 1] starts with 1 and ends in 0. */
static void predict(const vdouble *r, size_t order, vdouble *a)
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
        a[i] *= factor *= EXPANSION;
}

/* A(z) + sign z^-(order + 1) A(1 / z), less its roots at z = 1 and -1, as a monic polynomial in
 * x = 2 cos w, highest power first. */
static void line_polynomial(const vdouble *a, size_t order, double sign, size_t degree, vdouble *p)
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

INLINE vdouble laguerre_step(const vdouble *p, size_t degree, vdouble x)
{
    vdouble value = x + p[1], slope = p[0], half_bend = {0};
    for (size_t i = 2; i <= degree; i++) {
        half_bend = half_bend * x + slope;
        slope = slope * x + value;
        value = value * x + p[i];
    }
    const double n = (double)degree;
    const vdouble spread = (n - 1) * (n - 1) * slope * slope - 2 * n * (n - 1) * value * half_bend;
    return n * value / (slope + v_sqrt_doubles(positive_part(spread)));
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
 * cannot miss a close pair. Root i goes to angles[2 i]. */
static void find_angles(vdouble p[2][MAX_DEGREE + 1], size_t degree, vfloat *angles)
{
    vdouble x[2] = {2 + (vdouble){0}, 2 + (vdouble){0}};
    for (; degree >= 1; degree--, angles += 2) {
        /* A lane stops by itself, so that its result does not depend on the others. */
        vlong moving[2] = {~(vlong){0}, ~(vlong){0}};
        for (int steps = 0; steps < MAX_STEPS && v_any(moving[0] | moving[1]); steps++) {
            UNROLL
            for (int half = 0; half < 2; half++) {
                const vdouble step = laguerre_step(p[half], degree, x[half]);
                x[half] -= (vdouble)((vlong)step & moving[half]);
                moving[half] &= step > (degree > 2 ? 1e-6 : 4); /* a quadratic takes one step */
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
    memset(x + window, 0, (MAX_LAGS + STRIDE) * sizeof *x);
    for (size_t first = 0; first < frames; first += LANES) {
        const size_t count = bwe_min(LANES, frames - first);
        const vfloat mean = load_frames(framing, samples + first * framing->hop, count, rows);
        vdouble r[MAX_LAGS], a[2][BWE_MAX_LSF_ORDER + 2], p[2][MAX_DEGREE + 1];
        UNROLL
        for (int half = 0; half < 2; half++) {
            for (size_t t = 0; t < window; t++)
                x[t] = v_half_to_doubles((rows[t] - mean) * framing->taper[t], half);
            autocorrelate(x, window, order, r);
            predict(r, order, a[half]);
        }
        vfloat angles[BWE_MAX_LSF_ORDER];
        for (size_t odd = 0; odd < 2; odd++) {
            const size_t degree = (order + 1 - odd) / 2;
            for (int half = 0; half < 2; half++)
                line_polynomial(a[half], order, odd ? -1 : 1, degree, p[half]);
            find_angles(p, degree, angles + odd);
        }
        lanes_scatter(angles, count, order, out + first * order);
    }
}

BWE_DEFINE_KERNELS(analysis) = {widen, cepstra, lsfs};
