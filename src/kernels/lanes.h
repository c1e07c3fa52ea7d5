/* Helpers for kernels that process one frame in each lane of a vector. In that layout, every step
 * of an algorithm is plain vector arithmetic. Only *.isa.c files include this. */
#ifndef BWEKIT_KERNELS_LANES_H
#define BWEKIT_KERNELS_LANES_H

#include "base/memory.h"
#include "kernels/dense.h"
#include "kernels/vector.h"

/* Transposes `count` frames of `length` values, which start `step` floats apart, so that rows[t]
 * holds value t of each. There are at most LANES frames, and spare lanes repeat the last one, so
 * that only whole vectors are stored. rows needs room for length rounded up to LANES. */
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

/* The reverse, into to[count][length]. */
static inline void lanes_scatter(const vfloat *rows, size_t count, size_t length, float *to)
{
    bwe_dense()->transpose((const float *)rows, LANES, length, count, to, length);
}

#endif
