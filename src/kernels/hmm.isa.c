#include "kernels/hmm.h"

#include "kernels/vector.h"

/* Transition probabilities are at least 1e-8, so dropping a term under 1e-17 changes no sum by more
 * than 1e-9 of its value. */
INLINE vfloat drop_tiny(vfloat value)
{
    return v_if_less(v_all(1e-17F), value, value, v_all(0));
}

static void forward(float *alpha, const float *emissions, size_t count, size_t width, float *scales)
{
    for (size_t row = 0; row < count; row++) {
        vfloat sum = v_all(0);
        for (size_t at = row * width; at < (row + 1) * width; at += LANES)
            sum += v_load(alpha + at) * v_load(emissions + at);
        scales[row] = v_total(sum)[0];
    }
    for (size_t row = 0; row < count; row++) {
        const float inverse = 1 / scales[row];
        for (size_t at = row * width; at < (row + 1) * width; at += LANES)
            v_store(alpha + at, drop_tiny(v_load(alpha + at) * inverse * v_load(emissions + at)));
    }
}

static void backward(float *beta, const float *alpha, float *emissions, size_t count, size_t width,
                     const float *scales)
{
    for (size_t row = 0; row < count; row++) {
        const float inverse = 1 / scales[row];
        for (size_t at = row * width; at < (row + 1) * width; at += LANES) {
            const vfloat future = v_load(beta + at);
            v_store(emissions + at, drop_tiny(future * inverse * v_load(emissions + at)));
            v_store(beta + at, drop_tiny(future * v_load(alpha + at)));
        }
    }
}

BWE_DEFINE_KERNELS(hmm) = {forward, backward};
