#include "kernels/neural.h"

#include "kernels/vector.h"

enum { TRANSFORMED_VECTORS = 8 };

/* Past this a unit is off or on to within rounding, and products of its values stay normal. */
static const float saturation = 24;

/* Keeps the moments of a weight whose gradient has vanished out of the denormals. */
static const float gradient_floor = 1e-15F;

static void activate(float *values, float *derivatives, size_t rows, size_t columns, size_t stride)
{
    for (size_t row = 0; row < rows; row++)
        for (size_t at = row * stride; at < row * stride + columns; at += LANES) {
            const vfloat v = v_max(v_load(values + at), v_all(-saturation));
            const vfloat gate = 1 / (1 + v_exp2(v_min(v, v_all(saturation)) * (float)-M_LOG2E));
            const vfloat value = v * gate;
            v_store(values + at, value);
            if (derivatives)
                v_store(derivatives + at, gate + value * (1 - gate));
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
        const vfloat g = v_load(gradient) + gradient_floor;
        vfloat mean = v_load(a.mean + i), square = v_load(a.square + i);
        mean += a.mean_rate * (g - mean);
        square += a.square_rate * (g * g - square);
        const vfloat w =
            a.decay_factor * v_load(a.weights + i) - a.rate * mean / (v_sqrt(square) + a.epsilon);
        const vfloat average = v_load(a.average + i);
        v_store(a.mean + i, mean);
        v_store(a.square + i, square);
        v_store(a.weights + i, w);
        v_store(a.average + i, average + a.average_rate * (w - average));
    }
}

#define EACH_VECTOR                                                                                \
    UNROLL                                                                                         \
    for (size_t v = 0; v < vectors; v++)

/* Where the vector that starts with this codeword lies in blocks of so many columns. */
INLINE size_t offset_of(size_t codeword, size_t columns)
{
    return codeword / BWE_PAD * columns * BWE_PAD + codeword % BWE_PAD;
}

INLINE void transform_vectors(size_t vectors, bwe_codeword_transform s, const float *blocks,
                              size_t first, float *transformed)
{
    const size_t width = s.dim + s.latent;
    blocks += offset_of(first, width);
    transformed += offset_of(first, s.dim);
    for (size_t i = 0; i < s.dim; i++) {
        vfloat sums[TRANSFORMED_VECTORS];
        EACH_VECTOR
            sums[v] = v_load(blocks + offset_of(v * LANES, width) + i * BWE_PAD);
        for (size_t j = i > s.band ? i - s.band : 0; j < i; j++, s.cholesky++)
            EACH_VECTOR
                sums[v] += *s.cholesky * v_load(blocks + offset_of(v * LANES, width) + j * BWE_PAD);
        for (size_t j = s.dim; j < width; j++, s.loadings++)
            EACH_VECTOR
                sums[v] += *s.loadings * v_load(blocks + offset_of(v * LANES, width) + j * BWE_PAD);
        const float gain = s.gains[i];
        EACH_VECTOR
            v_store(transformed + offset_of(v * LANES, s.dim) + i * BWE_PAD, sums[v] * gain);
    }
}

static void transform_blocks(const bwe_codeword_transform *transform, const float *blocks,
                             size_t count, float *transformed)
{
    const size_t run = TRANSFORMED_VECTORS * LANES, codewords = count * BWE_PAD;
    size_t first = 0;
    for (; first + run <= codewords; first += run)
        transform_vectors(TRANSFORMED_VECTORS, *transform, blocks, first, transformed);
    for (; first < codewords; first += BWE_PAD)
        transform_vectors(BWE_PAD / LANES, *transform, blocks, first, transformed);
}

BWE_DEFINE_KERNELS(neural) = {activate, scale, update, transform_blocks};
