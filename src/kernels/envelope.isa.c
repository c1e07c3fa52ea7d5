#include "kernels/envelope.h"

#include "base/memory.h"
#include "bwekit/limits.h"
#include "kernels/dense.h"
#include "kernels/vector.h"

enum { MAX_ORDER = BWE_MAX_LSF_ORDER };

/* Equal LSFs make |A|^2 zero. It is at most 4^32, so with this floor added, the ratio of any
 * two powers is a normal float. */
#define POWER_FLOOR 1e-18F
#define WEIGHT_FLOOR 1e-10F

/* A loop over the LSFs, fully unrolled. If the order is a constant, no branch is left. Otherwise
 * the branches go the same way for every bin, so the CPU predicts them. */
#define EACH_LSF(order)                                                                            \
    UNROLL                                                                                         \
    for (int i = 0; i < MAX_ORDER; i++)                                                            \
        if (i < (order))

/* The LSFs of LANES frames, one frame in each lane, as the roots u_i. */
typedef struct {
    vfloat u[MAX_ORDER];
    vfloat complement[MAX_ORDER]; /* 4 - u, computed so as to stay accurate near pi */
} roots;

/* u = 2 - 2 cos w = (2 sin(w/2))^2 for w in [0, pi], by the Taylor series of the sine. */
INLINE vfloat angle_to_u(vfloat w)
{
    const vfloat h = 0.5F * w, h2 = h * h;
    vfloat series = h2 * (1.0F / 6227020800.0F) - 1.0F / 39916800;
    series = series * h2 + 1.0F / 362880;
    series = series * h2 - 1.0F / 5040;
    series = series * h2 + 1.0F / 120;
    series = series * h2 - 1.0F / 6;
    const vfloat twice_sine = w + w * (series * h2);
    return twice_sine * twice_sine;
}

static void load_roots(roots *to, size_t order, const float *lsf, size_t stride, size_t frames)
{
    if (frames < LANES)
        memset(to->u, 0, order * sizeof *to->u);
    bwe_dense()->transpose(lsf, stride, frames, order, (float *)to->u, LANES);
    for (size_t i = 0; i < order; i++) {
        const vfloat w = v_min(v_max(to->u[i], v_all(0)), v_all((float)M_PI));
        to->u[i] = angle_to_u(w);
        to->complement[i] = angle_to_u((float)M_PI - w);
    }
}

/* The weights of Paliwal and Atal: the envelope at each LSF, to the power 0.3. */
static void pa_weights(const bwe_envelope_band *band, const roots *lsfs, vfloat *weights)
{
    const size_t order = band->order;
    for (size_t i = 0; i < order; i++) {
        /* At LSF i, the product that has the factor u - u_i is zero, so only the other counts. */
        vfloat product = v_all(1);
        for (size_t j = 1 - i % 2; j < order; j += 2)
            product *= lsfs->u[i] - lsfs->u[j];
        const vfloat even_gain = i % 2 ? lsfs->complement[i] : lsfs->u[i];
        const vfloat odd_gain = i % 2 ? v_all(1) : lsfs->u[i] * lsfs->complement[i];
        const vfloat power = 0.25F * (order % 2 ? odd_gain : even_gain) * product * product;
        weights[i] = v_exp2(-0.3F * v_log2(power + POWER_FLOOR));
    }
    weights[order - 2] *= 0.64F;
    weights[order - 1] *= 0.16F;
}

/* Sums, over the bins, the square of half the derivative of ln |A|^2 by each u_i. Up to its sign,
 * that half is gain * product / |A|^2 times the same product without its factor i. The latter is
 * built from the factors before and after i, since dividing by u - u_i could give 0 / 0. */
INLINE void sum_squared_derivatives(int order, const bwe_envelope_band *band, const roots *lsfs,
                                    vfloat *weights)
{
    vfloat sums[MAX_ORDER] = {0}, factor[MAX_ORDER] = {0}, before[MAX_ORDER] = {0};
    for (const bwe_envelope_bin *bin = band->bin; bin < band->bin + band->bins; bin++) {
        vfloat product[2] = {v_all(1), v_all(1)};
        EACH_LSF (order) {
            factor[i] = bin->u - lsfs->u[i];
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
                const vfloat derivative = before[i] * after[i % 2];
                sums[i] += derivative * derivative;
                after[i % 2] *= factor[i];
            }
    }
    EACH_LSF (order)
        weights[i] = sums[i];
}

/* The spectral sensitivity of each LSF. The usual orders get their own unrolled code. */
static void sd_weights(const bwe_envelope_band *band, const roots *lsfs, vfloat *weights)
{
    if (band->order == 10)
        sum_squared_derivatives(10, band, lsfs, weights);
    else if (band->order == 16)
        sum_squared_derivatives(16, band, lsfs, weights);
    else
        sum_squared_derivatives((int)band->order, band, lsfs, weights);
    /* The derivative in dB is 20 log10(e) times the half derivative that was summed. */
    const float scale = (float)(400 * M_LOG10E * M_LOG10E / (double)band->bins);
    for (size_t i = 0; i < band->order; i++) /* (du / dw)^2 = u (4 - u) */
        weights[i] =
            v_max(weights[i] * (scale * lsfs->u[i] * lsfs->complement[i]), v_all(WEIGHT_FLOOR));
}

static void lsf_weights(bwe_weighting weighting, const bwe_envelope_band *band, const float *lsf,
                        size_t stride, size_t frames, float *weights, size_t weights_stride)
{
    for (size_t t = 0; t < frames; t += LANES) {
        const size_t count = bwe_min(LANES, frames - t);
        roots lsfs;
        vfloat rows[MAX_ORDER];
        load_roots(&lsfs, band->order, lsf + t * stride, stride, count);
        (weighting == BWE_WEIGHTS_PA ? pa_weights : sd_weights)(band, &lsfs, rows);
        bwe_dense()->transpose((const float *)rows, LANES, band->order, count,
                               weights + t * weights_stride, weights_stride);
    }
}

INLINE vfloat power_at(int order, const bwe_envelope_bin *bin, const roots *lsfs)
{
    vfloat product[2] = {v_all(1), v_all(1)};
    EACH_LSF (order)
        product[i % 2] *= bin->u - lsfs->u[i];
    return bin->gain[0] * product[0] * product[0] +
           (bin->gain[1] * product[1] * product[1] + POWER_FLOOR);
}

INLINE vfloat distortion_in_lanes(int order, const bwe_envelope_band *band, const roots *a,
                                  const roots *b)
{
    vfloat sum = v_all(0);
    for (const bwe_envelope_bin *bin = band->bin; bin < band->bin + band->bins; bin++) {
        const vfloat log_ratio = v_log2(power_at(order, bin, a) / power_at(order, bin, b));
        sum += log_ratio * log_ratio;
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
                              ? distortion_in_lanes(10, band, &first, &second)
                              : distortion_in_lanes((int)band->order, band, &first, &second);
        v_store_first(sd_db + t, sd, count);
    }
}

BWE_DEFINE_KERNELS(envelope) = {lsf_weights, distortion};
