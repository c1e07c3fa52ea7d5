/* The operations of kernels/vector.h for kernels that compute in doubles. */
#ifndef BWEKIT_KERNELS_VECTOR_DOUBLES_H
#define BWEKIT_KERNELS_VECTOR_DOUBLES_H

#include "kernels/vector.h"

typedef double vdouble __attribute__((vector_size(4 * LANES), may_alias)); /* half as many lanes */
typedef int64_t vlong __attribute__((vector_size(4 * LANES)));

INLINE vdouble v_sqrt_doubles(vdouble value)
{
#ifdef X86
    return X86(sqrt_pd)(value);
#else
    return (vdouble){sqrt(value[0]), sqrt(value[1])};
#endif
}

/* Whether any lane of a comparison's result is true. */
INLINE int v_any(vlong truths)
{
    return v_less_bits((vfloat)((vint)truths & (vint)v_all(-1)), v_all(0)) != 0;
}

typedef float vhalf __attribute__((vector_size(2 * LANES)));
typedef union {
    vfloat whole;
    vhalf half[2];
} vhalves;

/* The lower (0) or upper (1) half of the lanes. */
INLINE vdouble v_half_to_doubles(vfloat value, int half)
{
#if LANES > 4
    return X86(cvtps_pd)((vhalves){value}.half[half]);
#else
    return __builtin_convertvector((vhalves){value}.half[half], vdouble);
#endif
}

INLINE vfloat v_from_doubles(vdouble lower, vdouble upper)
{
    return (vhalves){
        .half = {__builtin_convertvector(lower, vhalf), __builtin_convertvector(upper, vhalf)}}
        .whole;
}

typedef double vdouble_unaligned __attribute__((vector_size(4 * LANES), aligned(8), may_alias));

/* These touch only the first `count` doubles, where 0 < count <= LANES / 2. */
INLINE vdouble v_load_doubles(const double *from, size_t count)
{
    if (count == LANES / 2)
        return *(const vdouble_unaligned *)from;
#if LANES > 4
    return (vdouble)v_load_first((const float *)from, 2 * count);
#else
    return (vdouble){*from};
#endif
}

INLINE void v_store_doubles(double *to, vdouble value, size_t count)
{
    if (count == LANES / 2)
        *(vdouble_unaligned *)to = value;
    else
#if LANES == 16
        _mm512_mask_storeu_pd(to, (__mmask8)((1U << count) - 1), value);
#else
        for (size_t lane = 0; lane < count; lane++)
            to[lane] = value[lane];
#endif
}

#endif
