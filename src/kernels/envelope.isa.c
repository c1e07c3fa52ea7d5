#include "kernels/envelope.h"

#include "base/memory.h"
#include "bwekit/limits.h"
#include "kernels/dense.h"
#include "kernels/vector.h"

enum { MAX_ORDER = BWE_MAX_LSF_ORDER };

/* Equal LSFs make |A|^2 zero. It is at most 4^32, so with this floor any ratio is a normal float.
 */
#define POWER_FLOOR 1e-18F
#define WEIGHT_FLOOR 1e-10F

/* A loop over i, unrolled: a constant order leaves straight code, and any other steady branches. */
#define EACH_LSF(order)                                                                            \
    UNROLL                                                                                         \
    for (int i = 0; i < MAX_ORDER; i++)                                                            \
        if (i < (order))

/* Row i holds LSF i of LANES frames. */
typedef struct {
    vfloat u[MAX_ORDER];
    vfloat mirror[MAX_ORDER]; /* 4 - u, without its cancellation near pi */
} roots;

/* 2 - 2 cos w = 4 sin^2(w/2), for w in [0, pi] */
INLINE vfloat chord_squared(vfloat w)
{
    const vfloat h = 0.5F * w, h2 = h * h;
    vfloat series = h2 * (1.0F / 6227020800.0F) - 1.0F / 39916800;
    series = series * h2 + 1.0F / 362880;
    series = series * h2 - 1.0F / 5040;
    series = series * h2 + 1.0F / 120;
    series = series * h2 - 1.0F / 6;
    const vfloat chord = w + w * (series * h2);
    return chord * chord;
}

static void load_roots(roots *to, size_t order, const float *lsf, size_t stride, size_t frames)
{
    if (frames < LANES)
        memset(to->u, 0, order * sizeof *to->u);
    bwe_dense()->transpose(lsf, stride, frames, order, (float *)to->u, LANES);
    for (size_t i = 0; i < order; i++) {
        const vfloat w = v_min(v_max(to->u[i], v_all(0)), v_all((float)M_PI));
        to->u[i] = chord_squared(w);
        to->mirror[i] = chord_squared((float)M_PI - w);
    }
}

static void pa_tile(const bwe_envelope_band *band, const roots *at, vfloat *weights)
{
    const size_t order = band->order;
    for (size_t i = 0; i < order; i++) {
        /* At an LSF its own product is zero, which leaves the other. */
        vfloat product = v_all(1);
        for (size_t j = 1 - i % 2; j < order; j += 2)
            product *= at->u[i] - at->u[j];
        const vfloat even_gain = i % 2 ? at->mirror[i] : at->u[i];
        const vfloat odd_gain = i % 2 ? v_all(1) : at->u[i] * at->mirror[i];
        const vfloat power = 0.25F * (order % 2 ? odd_gain : even_gain) * product * product;
        weights[i] = v_exp2(-0.3F * v_log2(power + POWER_FLOOR));
    }
    weights[order - 2] *= 0.64F;
    weights[order - 1] *= 0.16F;
}

/* The derivative of ln |A|^2 by u_i is 2 gain product / |A|^2 times the product without factor i.
 * That one comes from the factors before and after i, since dividing by u - u_i could be 0 / 0. */
INLINE void sum_slopes(int order, const bwe_envelope_band *band, const roots *at, vfloat *weights)
{
    vfloat sums[MAX_ORDER] = {0}, factor[MAX_ORDER] = {0}, before[MAX_ORDER] = {0};
    for (const bwe_envelope_bin *bin = band->bin; bin < band->bin + band->bins; bin++) {
        vfloat product[2] = {v_all(1), v_all(1)};
        EACH_LSF (order) {
            factor[i] = bin->u - at->u[i];
            before[i] = product[i % 2];
            product[i % 2] *= factor[i];
        }
        vfloat after[2] = {bin->gain[0] * product[0], bin->gain[1] * product[1]};
        const vfloat inverse = 1 / (after[0] * product[0] + (after[1] * product[1] + POWER_FLOOR));
        after[0] *= inverse;
        after[1] *= inverse;
        UNROLL
        for (int i = MAX_ORDER - 1; i >= 0; i--)
            if (i < order) {
                const vfloat slope = before[i] * after[i % 2];
                sums[i] += slope * slope;
                after[i % 2] *= factor[i];
            }
    }
    EACH_LSF (order)
        weights[i] = sums[i];
}

static void sd_tile(const bwe_envelope_band *band, const roots *at, vfloat *weights)
{
    if (band->order == 10)
        sum_slopes(10, band, at, weights);
    else if (band->order == 16)
        sum_slopes(16, band, at, weights);
    else
        sum_slopes((int)band->order, band, at, weights);
    const float scale = (float)(400 * M_LOG10E * M_LOG10E / (double)band->bins);
    for (size_t i = 0; i < band->order; i++) /* (du / dw)^2 = u (4 - u) */
        weights[i] = v_max(weights[i] * (scale * at->u[i] * at->mirror[i]), v_all(WEIGHT_FLOOR));
}

static void weigh(void (*tile)(const bwe_envelope_band *, const roots *, vfloat *),
                  const bwe_envelope_band *band, const float *lsf, size_t stride, size_t frames,
                  float *weights, size_t weights_stride)
{
    for (size_t t = 0; t < frames; t += LANES) {
        const size_t count = bwe_min(LANES, frames - t);
        roots at;
        vfloat rows[MAX_ORDER];
        load_roots(&at, band->order, lsf + t * stride, stride, count);
        tile(band, &at, rows);
        bwe_dense()->transpose((const float *)rows, LANES, band->order, count,
                               weights + t * weights_stride, weights_stride);
    }
}

static void pa_weights(const bwe_envelope_band *band, const float *lsf, size_t stride,
                       size_t frames, float *weights, size_t weights_stride)
{
    weigh(pa_tile, band, lsf, stride, frames, weights, weights_stride);
}

static void sd_weights(const bwe_envelope_band *band, const float *lsf, size_t stride,
                       size_t frames, float *weights, size_t weights_stride)
{
    weigh(sd_tile, band, lsf, stride, frames, weights, weights_stride);
}

INLINE vfloat power_at(int order, const bwe_envelope_bin *bin, const roots *at)
{
    vfloat product[2] = {v_all(1), v_all(1)};
    EACH_LSF (order)
        product[i % 2] *= bin->u - at->u[i];
    return bin->gain[0] * product[0] * product[0] +
           (bin->gain[1] * product[1] * product[1] + POWER_FLOOR);
}

INLINE vfloat distortion_tile(int order, const bwe_envelope_band *band, const roots *a,
                              const roots *b)
{
    vfloat sum = v_all(0);
    for (const bwe_envelope_bin *bin = band->bin; bin < band->bin + band->bins; bin++) {
        const vfloat octaves = v_log2(power_at(order, bin, a) / power_at(order, bin, b));
        sum += octaves * octaves;
    }
    return (float)(10 * M_LN2 * M_LOG10E) * v_sqrt(sum / (float)band->bins);
}

static void distortion(const bwe_envelope_band *band, const float *a, size_t a_stride,
                       const float *b, size_t b_stride, size_t frames, float *sd_db)
{
    for (size_t t = 0; t < frames; t += LANES) {
        const size_t count = bwe_min(LANES, frames - t);
        roots first, second;
        load_roots(&first, band->order, a + t * a_stride, a_stride, count);
        load_roots(&second, band->order, b + t * b_stride, b_stride, count);
        const vfloat sd = band->order == 10
                              ? distortion_tile(10, band, &first, &second)
                              : distortion_tile((int)band->order, band, &first, &second);
        v_store_first(sd_db + t, sd, count);
    }
}

BWE_DEFINE_KERNELS(envelope) = {pa_weights, sd_weights, distortion};
