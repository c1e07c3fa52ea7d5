/* The operations of kernels/vector.h for kernels that compute in integers of 8, 16 and 32 bits. */
#ifndef BWEKIT_KERNELS_VECTOR_INTEGERS_H
#define BWEKIT_KERNELS_VECTOR_INTEGERS_H

#include "kernels/vector.h"

typedef uint16_t vshort_bits __attribute__((vector_size(4 * LANES))); /* twice as many lanes */
typedef long long vintrinsic __attribute__((vector_size(4 * LANES))); /* as x86 types integers */

INLINE unsigned v_less_integer_bits(vint a, vint b)
{
#if LANES == 16
    return _mm512_cmplt_epi32_mask((__m512i)a, (__m512i)b);
#elif defined(X86)
    return (unsigned)X86(movemask_ps)((vfloat)(a < b));
#else
    return v_less_bits((vfloat)((a < b) & (vint)v_all(-1)), v_all(0));
#endif
}

/* Each lane holds two 16-bit integers. It gets the sum of their two products. */
INLINE vint v_multiply_pairs(vint a, vint b)
{
#ifdef X86
    return (vint)X86(madd_epi16)((vintrinsic)a, (vintrinsic)b);
#else
    return ((vint)((vbits)a << 16) >> 16) * ((vint)((vbits)b << 16) >> 16) + (a >> 16) * (b >> 16);
#endif
}

/* Each of those 16-bit integers gets the sum of two products, of the unsigned bytes of a and the
 * signed bytes of b. That sum must fit. */
INLINE vshort_bits v_multiply_bytes(vint a, vint b)
{
#if LANES > 4
    return (vshort_bits)X86(maddubs_epi16)((vintrinsic)a, (vintrinsic)b);
#else
    typedef int16_t shorts __attribute__((vector_size(4 * LANES)));
    const shorts low = (shorts)((vshort_bits)b << 8) >> 8, high = (shorts)b >> 8;
    return ((vshort_bits)a & 255) * (vshort_bits)low + ((vshort_bits)a >> 8) * (vshort_bits)high;
#endif
}

/* The lesser of each of those 16-bit integers, which are signed. */
INLINE vint v_min_shorts(vint a, vint b)
{
#ifdef X86
    return (vint)X86(min_epi16)((vintrinsic)a, (vintrinsic)b);
#else
    typedef int16_t shorts __attribute__((vector_size(4 * LANES)));
    const vint less = (vint)((shorts)a < (shorts)b);
    return (less & a) | (~less & b);
#endif
}

/* Stores the nearest integers modulo 2^16, for values under 2^22 in magnitude. */
INLINE void v_store_rounded(int16_t *to, vfloat value)
{
    typedef uint16_t halves __attribute__((vector_size(2 * LANES), aligned(2), may_alias));
    const vfloat shifted = value + 0x1.8p23F; /* the low bits now hold the nearest integer */
    *(halves *)to = __builtin_convertvector((vbits)shifted, halves);
}

/* sum + v_multiply_pairs(a, b), modulo 2^32. The compiler may not reorder a chain of these, since
 * it would hold all their products at once and run out of registers. */
INLINE vint v_add_products(vint sum, vint a, vint b)
{
    return (vint)v_rounded((vfloat)((vbits)sum + (vbits)v_multiply_pairs(a, b)));
}

/* Makes the compiler finish an integer sum at this point. GCC would otherwise do all the
 * multiplications of an unrolled loop first, and run out of registers. */
#ifdef X86
#define V_FINISH(sum) __asm__ volatile("" : "+v"(sum))
#else
#define V_FINISH(sum) (void)(sum)
#endif

/* Lane i of the first four gets the sum of the lanes of rows[i]. */
INLINE vint v_four_totals(const vint rows[4])
{
#define LOW_HALVES(i) ((i) / 4 * 4 + (i) % 2 + (i) % 4 / 2 * LANES)
#define HIGH_HALVES(i) (LOW_HALVES(i) + 2)
    vint two[2];
    EACH (i, 2)
        two[i] = V_SHUFFLE(rows[2 * i], rows[2 * i + 1], EACH_LANE(LOW_PAIRS)) +
                 V_SHUFFLE(rows[2 * i], rows[2 * i + 1], EACH_LANE(HIGH_PAIRS));
    vint four = V_SHUFFLE(two[0], two[1], EACH_LANE(LOW_HALVES)) +
                V_SHUFFLE(two[0], two[1], EACH_LANE(HIGH_HALVES));
#if LANES == 16
    four += V_SHUFFLE(four, four, LANES_XOR(8));
#endif
#if LANES >= 8
    four += V_SHUFFLE(four, four, LANES_XOR(4));
#endif
    return four;
}

#endif
