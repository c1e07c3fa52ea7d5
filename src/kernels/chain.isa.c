#include "kernels/chain.h"

#include "kernels/vector.h"

/* Transitions are at least 1e-8, so dropping a term under this moves no sum by over 1e-9. */
INLINE vfloat drop_tiny(vfloat value)
{
    return v_if_less(v_all(1e-17F), value, value, v_all(0));
}

static void observe(float *alpha, const float *emissions, size_t count, size_t width,
                    float *evidence)
{
    for (size_t row = 0; row < count; row++) {
        vfloat sum = v_all(0);
        for (size_t at = row * width; at < (row + 1) * width; at += LANES)
            sum += v_load(alpha + at) * v_load(emissions + at);
        evidence[row] = v_total(sum)[0];
    }
    for (size_t row = 0; row < count; row++) {
        const float inverse = 1 / evidence[row];
        for (size_t at = row * width; at < (row + 1) * width; at += LANES)
            v_store(alpha + at, drop_tiny(v_load(alpha + at) * inverse * v_load(emissions + at)));
    }
}

static void look_back(float *beta, const float *alpha, float *emissions, size_t count, size_t width,
                      const float *evidence)
{
    for (size_t row = 0; row < count; row++) {
        const float inverse = 1 / evidence[row];
        for (size_t at = row * width; at < (row + 1) * width; at += LANES) {
            const vfloat future = v_load(beta + at);
            v_store(emissions + at, drop_tiny(future * inverse * v_load(emissions + at)));
            v_store(beta + at, drop_tiny(future * v_load(alpha + at)));
        }
    }
}

BWE_DEFINE_KERNELS(chain) = {observe, look_back};
