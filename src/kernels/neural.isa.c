#include "kernels/neural.h"

#include "kernels/vector.h"

enum { SHEARED_VECTORS = 8 };

/* Past this a unit is off or on to within rounding, and products of its values stay normal. */
static const float saturation = 24;

/* Keeps the moments of a weight whose gradient has vanished out of the denormals. */
static const float trickle = 1e-15F;

static void activate(float *values, float *slopes, size_t rows, size_t columns, size_t stride)
{
    for (size_t row = 0; row < rows; row++)
        for (size_t at = row * stride; at < row * stride + columns; at += LANES) {
            const vfloat v = v_max(v_load(values + at), v_all(-saturation));
            const vfloat gate = 1 / (1 + v_exp2(v_min(v, v_all(saturation)) * (float)-M_LOG2E));
            const vfloat value = v * gate;
            v_store(values + at, value);
            if (slopes)
                v_store(slopes + at, gate + value * (1 - gate));
        }
}

static void scale(float *values, const float *factors, size_t rows, size_t columns, size_t stride)
{
    for (size_t row = 0; row < rows; row++)
        for (size_t at = row * stride; at < row * stride + columns; at += LANES)
            v_store(values + at, v_load(values + at) * v_load(factors + at));
}

static void update(const bwe_adam *adam, const float *gradient, size_t first, size_t count)
{
    const bwe_adam a = *adam; /* a copy, which the stores cannot alias */
    for (size_t i = first; i < first + count; i += LANES, gradient += LANES) {
        const vfloat g = v_load(gradient) + trickle;
        vfloat mean = v_load(a.mean + i), square = v_load(a.square + i);
        mean += a.mean_rate * (g - mean);
        square += a.square_rate * (g * g - square);
        const vfloat w =
            a.keep * v_load(a.weights + i) - a.rate * mean / (v_sqrt(square) + a.floor);
        const vfloat average = v_load(a.average + i);
        v_store(a.mean + i, mean);
        v_store(a.square + i, square);
        v_store(a.weights + i, w);
        v_store(a.average + i, average + a.average_rate * (w - average));
    }
}

INLINE void shear_vectors(int vectors, const float *blocks, size_t first, size_t dim, size_t band,
                          const float *shears, const float *gains, float *shaped)
{
    size_t at[SHEARED_VECTORS];
    UNROLL
    for (int v = 0; v < vectors; v++) {
        const size_t word = first + (size_t)v * LANES;
        at[v] = word / BWE_PAD * dim * BWE_PAD + word % BWE_PAD;
    }
    for (size_t i = 0; i < dim; i++) {
        vfloat sums[SHEARED_VECTORS];
        UNROLL
        for (int v = 0; v < vectors; v++)
            sums[v] = v_load(blocks + at[v] + i * BWE_PAD);
        for (size_t j = i > band ? i - band : 0; j < i; j++, shears++) {
            UNROLL
            for (int v = 0; v < vectors; v++)
                sums[v] += *shears * v_load(blocks + at[v] + j * BWE_PAD);
        }
        const float gain = gains[i];
        UNROLL
        for (int v = 0; v < vectors; v++)
            v_store(shaped + at[v] + i * BWE_PAD, sums[v] * gain);
    }
}

static void shear(const float *blocks, size_t count, size_t dim, size_t band, const float *shears,
                  const float *gains, float *shaped)
{
    size_t first = 0;
    for (; first + SHEARED_VECTORS * LANES <= count * BWE_PAD; first += SHEARED_VECTORS * LANES)
        shear_vectors(SHEARED_VECTORS, blocks, first, dim, band, shears, gains, shaped);
    for (; first < count * BWE_PAD; first += LANES)
        shear_vectors(1, blocks, first, dim, band, shears, gains, shaped);
}

BWE_DEFINE_KERNELS(neural) = {activate, scale, update, shear};
