/* The vector type of the instruction set being compiled, and the few operations that C's
 * operators lack. vector_integers.h and vector_doubles.h have those for other types than float.
 * Only *.isa.c files include the three, and no other file uses intrinsics. */
#ifndef BWEKIT_KERNELS_VECTOR_H
#define BWEKIT_KERNELS_VECTOR_H

#include <math.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#define INLINE static inline __attribute__((always_inline))
#define PRAGMA(text) _Pragma(#text)
#define UNROLL_BY(count) PRAGMA(GCC unroll count)
/* Given a count, Clang unrolls a loop before inlining has made its length a constant, and the
 * kernel then keeps its sums in memory. A build with little optimization may unroll nothing. */
#ifdef __clang__
#pragma clang diagnostic ignored "-Wpass-failed"
#define UNROLL PRAGMA(clang loop unroll(full))
#else
#define UNROLL UNROLL_BY(32)
#endif
#define EACH(i, count)                                                                             \
    UNROLL                                                                                         \
    for (size_t i = 0; (i) < (count); (i)++)

/* The Makefile says which target this is, since the user's CFLAGS may enable more than it needs. */
#if defined(BWE_TARGET_avx512)
#include <immintrin.h>
#define BWE_TARGET avx512
#define LANES 16
#define REGISTERS 32
#define X86(operation) _mm512_##operation
#define ZIP_LOW 0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23
#define ZIP_HIGH 8, 24, 9, 25, 10, 26, 11, 27, 12, 28, 13, 29, 14, 30, 15, 31
#elif defined(BWE_TARGET_avx2)
#include <immintrin.h>
#define BWE_TARGET avx2
#define LANES 8
#define REGISTERS 16
#define X86(operation) _mm256_##operation
#define ZIP_LOW 0, 8, 1, 9, 2, 10, 3, 11
#define ZIP_HIGH 4, 12, 5, 13, 6, 14, 7, 15
#else
#define BWE_TARGET base
#define LANES 4
#define ZIP_LOW 0, 4, 1, 5
#define ZIP_HIGH 2, 6, 3, 7
#ifdef __x86_64__
#include <emmintrin.h>
#define REGISTERS 16
#define X86(operation) _mm_##operation
#else
#define REGISTERS 32
#endif
#endif

typedef float vfloat __attribute__((vector_size(4 * LANES)));
typedef int32_t vint __attribute__((vector_size(4 * LANES)));
typedef uint32_t vbits __attribute__((vector_size(4 * LANES)));
typedef float vunaligned __attribute__((vector_size(4 * LANES), aligned(4), may_alias));

#ifdef __clang__
#define V_SHUFFLE(a, b, ...) __builtin_shufflevector(a, b, __VA_ARGS__)
#else
#define V_SHUFFLE(a, b, ...) __builtin_shuffle(a, b, (vint){__VA_ARGS__})
#endif

#define FOUR_XOR(first, bit)                                                                       \
    (first) ^ (bit), ((first) + 1) ^ (bit), ((first) + 2) ^ (bit), ((first) + 3) ^ (bit)
#if LANES == 16
#define LANES_XOR(bit) FOUR_XOR(0, bit), FOUR_XOR(4, bit), FOUR_XOR(8, bit), FOUR_XOR(12, bit)
#elif LANES == 8
#define LANES_XOR(bit) FOUR_XOR(0, bit), FOUR_XOR(4, bit)
#else
#define LANES_XOR(bit) FOUR_XOR(0, bit)
#endif

/* The list f(0), f(1), ... for a shuffle. */
#define FOUR_LANES(f, first) f(first), f((first) + 1), f((first) + 2), f((first) + 3)
#if LANES == 16
#define EACH_LANE(f) FOUR_LANES(f, 0), FOUR_LANES(f, 4), FOUR_LANES(f, 8), FOUR_LANES(f, 12)
#elif LANES == 8
#define EACH_LANE(f) FOUR_LANES(f, 0), FOUR_LANES(f, 4)
#else
#define EACH_LANE(f) FOUR_LANES(f, 0)
#endif

/* The value in every lane. */
INLINE vfloat v_all(float value)
{
    return value - (vfloat){0};
}

INLINE vfloat v_load(const float *from)
{
    return *(const vunaligned *)from;
}

INLINE void v_store(float *to, vfloat value)
{
    *(vunaligned *)to = value;
}

/* 0, 1, 2, ... */
INLINE vint v_lane_numbers(void)
{
    return (vint){ZIP_LOW} / LANES + (vint){ZIP_LOW} % LANES * 2;
}

/* Touches only the first count <= LANES floats. The other lanes are zero. */
INLINE vfloat v_load_first(const float *from, size_t count)
{
#if LANES == 16
    return _mm512_maskz_loadu_ps((__mmask16)((1U << count) - 1), from);
#elif LANES == 8
    if (__builtin_constant_p(count) && count == LANES)
        return v_load(from);
    return _mm256_maskload_ps(from, (__m256i)(v_lane_numbers() < (int32_t)count));
#else
    return count == LANES ? v_load(from)
                          : (vfloat){count > 0 ? from[0] : 0, count > 1 ? from[1] : 0,
                                     count > 2 ? from[2] : 0};
#endif
}

INLINE void v_store_first(float *to, vfloat value, size_t count)
{
#if LANES == 16
    _mm512_mask_storeu_ps(to, (__mmask16)((1U << count) - 1), value);
#else
    if (count == LANES)
        v_store(to, value);
    else
        for (size_t lane = 0; lane < count; lane++)
            to[lane] = value[lane];
#endif
}

/* to[LANES] += value */
INLINE void v_add_to_doubles(double *to, vfloat value)
{
#if LANES == 16
    const __m256 low = _mm512_castps512_ps256(value), high = _mm512_extractf32x8_ps(value, 1);
#elif LANES == 8
    const __m128 low = _mm256_castps256_ps128(value), high = _mm256_extractf128_ps(value, 1);
#elif defined(X86)
    const __m128 low = value, high = _mm_movehl_ps(value, value);
#endif
#ifdef X86
    X86(storeu_pd)(to, X86(loadu_pd)(to) + X86(cvtps_pd)(low));
    X86(storeu_pd)(to + LANES / 2, X86(loadu_pd)(to + LANES / 2) + X86(cvtps_pd)(high));
#else
    for (int lane = 0; lane < LANES; lane++)
        to[lane] += value[lane];
#endif
}

/* a < b ? if_less : otherwise */
INLINE vfloat v_if_less(vfloat a, vfloat b, vfloat if_less, vfloat otherwise)
{
#if LANES == 16
    return _mm512_mask_mov_ps(otherwise, _mm512_cmp_ps_mask(a, b, _CMP_LT_OQ), if_less);
#elif LANES == 8
    return _mm256_blendv_ps(otherwise, if_less, _mm256_cmp_ps(a, b, _CMP_LT_OQ));
#else
    const vint less = a < b;
    return (vfloat)((less & (vint)if_less) | (~less & (vint)otherwise));
#endif
}

/* Adds 1 to the counts where a < b. */
INLINE vint v_count_less(vint counts, vfloat a, vfloat b)
{
#if LANES == 16
    return (vint)_mm512_mask_add_epi32((__m512i)counts, _mm512_cmp_ps_mask(a, b, _CMP_LT_OQ),
                                       (__m512i)counts, _mm512_set1_epi32(1));
#else
    return counts - (a < b);
#endif
}

/* Bit i is set where a[i] < b[i]. */
INLINE unsigned v_less_bits(vfloat a, vfloat b)
{
#if LANES == 16
    return _mm512_cmp_ps_mask(a, b, _CMP_LT_OQ);
#elif defined(X86)
    return (unsigned)X86(movemask_ps)((vfloat)(a < b));
#else
    const vint bits = (a < b) & (vint){1, 2, 4, 8};
    return (unsigned)(bits[0] | bits[1] | bits[2] | bits[3]);
#endif
}

/* v_min and v_max give b if either argument is NaN. */
INLINE vfloat v_min(vfloat a, vfloat b)
{
#ifdef X86
    return X86(min_ps)(a, b);
#else
    return v_if_less(a, b, a, b);
#endif
}

INLINE vfloat v_max(vfloat a, vfloat b)
{
#ifdef X86
    return X86(max_ps)(a, b);
#else
    return v_if_less(b, a, a, b);
#endif
}

/* Forces a product to be rounded once, and keeps the compiler from fusing the multiplication into
 * each of the sums that use it. */
INLINE vfloat v_rounded(vfloat value)
{
#ifdef X86
    __asm__("" : "+v"(value));
#endif
    return value;
}

/* The least lane, in every lane. */
INLINE vfloat v_least(vfloat value)
{
#if LANES == 16
    value = v_min(value, V_SHUFFLE(value, value, LANES_XOR(8)));
#endif
#if LANES >= 8
    value = v_min(value, V_SHUFFLE(value, value, LANES_XOR(4)));
#endif
    value = v_min(value, V_SHUFFLE(value, value, LANES_XOR(2)));
    return v_min(value, V_SHUFFLE(value, value, LANES_XOR(1)));
}

/* The sum of the lanes, in every lane. */
INLINE vfloat v_total(vfloat value)
{
#if LANES == 16
    value += V_SHUFFLE(value, value, LANES_XOR(8));
#endif
#if LANES >= 8
    value += V_SHUFFLE(value, value, LANES_XOR(4));
#endif
    value += V_SHUFFLE(value, value, LANES_XOR(2));
    return value + V_SHUFFLE(value, value, LANES_XOR(1));
}

INLINE float v_squared_distance(const float *a, const float *b, size_t count)
{
    enum { SUMS = 4 };
    vfloat sum = v_all(0);
    size_t j = 0;
    if (count >= SUMS * LANES) {
        vfloat sums[SUMS] = {0};
        for (; j + SUMS * LANES <= count; j += SUMS * LANES)
            EACH (s, SUMS) {
                const vfloat difference = v_load(a + j + s * LANES) - v_load(b + j + s * LANES);
                sums[s] += difference * difference;
            }
        sum = (sums[0] + sums[1]) + (sums[2] + sums[3]);
    }
    for (; j + LANES <= count; j += LANES)
        sum += (v_load(a + j) - v_load(b + j)) * (v_load(a + j) - v_load(b + j));
    if (j < count) {
        const vfloat rest = v_load_first(a + j, count - j) - v_load_first(b + j, count - j);
        sum += rest * rest;
    }
    return v_total(sum)[0];
}

/* Shuffles of two vectors, which interleave their first or last two lanes within each group of
 * four. That costs less than moving lanes between groups. */
#define LOW_PAIRS(i) ((i) / 4 * 4 + (i) % 4 / 2 + (i) % 2 * LANES)
#define HIGH_PAIRS(i) (LOW_PAIRS(i) + 2)
/* These interleave their even or odd runs of 4 or 8 lanes. */
#define EVEN_RUNS(i, run) ((i) & (run) ? (i) - (run) + LANES : (i))
#define EVEN_RUNS_OF_4(i) EVEN_RUNS(i, 4)
#define ODD_RUNS_OF_4(i) ((EVEN_RUNS(i, 4) + 4) % (2 * LANES))
#define EVEN_RUNS_OF_8(i) EVEN_RUNS(i, 8)
#define ODD_RUNS_OF_8(i) ((EVEN_RUNS(i, 8) + 8) % (2 * LANES))

/* One step of a transposition, on two rows that are `apart` rows apart. The steps for 2 and then 1
 * transpose blocks of four by four, and those for 4 and 8 exchange such blocks. */
INLINE void v_exchange(vfloat *upper, vfloat *lower, size_t apart)
{
    const vfloat a = *upper, b = *lower;
    *upper = apart < 4    ? V_SHUFFLE(a, b, EACH_LANE(LOW_PAIRS))
             : apart == 4 ? V_SHUFFLE(a, b, EACH_LANE(EVEN_RUNS_OF_4))
                          : V_SHUFFLE(a, b, EACH_LANE(EVEN_RUNS_OF_8));
    *lower = apart < 4    ? V_SHUFFLE(a, b, EACH_LANE(HIGH_PAIRS))
             : apart == 4 ? V_SHUFFLE(a, b, EACH_LANE(ODD_RUNS_OF_4))
                          : V_SHUFFLE(a, b, EACH_LANE(ODD_RUNS_OF_8));
}

/* With `adds`, each step keeps only the sum of its two rows. */
INLINE void v_transpose_steps(vfloat rows[LANES], int adds)
{
    size_t done = 0;
    EACH (step, __builtin_ctz(LANES)) {
        const size_t apart = step < 2 ? 2 - step : (size_t)1 << step;
        EACH (i, LANES)
            if (!(i & apart) && !(adds && i & done)) {
                v_exchange(&rows[i], &rows[i + apart], apart);
                if (adds)
                    rows[i] += rows[i + apart];
            }
        done |= apart;
    }
}

INLINE void v_transpose(vfloat rows[LANES])
{
    v_transpose_steps(rows, 0);
}

/* Lane i gets the sum of the lanes of rows[i]. The rows are overwritten. */
INLINE vfloat v_totals(vfloat rows[LANES])
{
    v_transpose_steps(rows, 1);
    return rows[0];
}

/* Appends first + i for each set bit i, and returns the new end. May write LANES numbers. */
INLINE uint32_t *v_list_bits(uint32_t *end, uint32_t first, unsigned bits)
{
#if LANES == 16
    const vbits numbers = (vbits)v_lane_numbers() + first;
    _mm512_storeu_si512(
        end, _mm512_mask_compress_epi32((__m512i)numbers, (__mmask16)bits, (__m512i)numbers));
    return end + __builtin_popcount(bits);
#elif LANES == 8
    /* For each byte, the positions of its set bits, one in each byte of the entry. */
#define PLACE(b, i)                                                                                \
    ((uint64_t)((b) >> (i)&1) * (i) << 8 * __builtin_popcount((b) & ((1 << (i)) - 1)))
#define SET_1(b)                                                                                   \
    PLACE(b, 1) | PLACE(b, 2) | PLACE(b, 3) | PLACE(b, 4) | PLACE(b, 5) | PLACE(b, 6) | PLACE(b, 7)
#define SET_4(b) FOUR_LANES(SET_1, 4 * (b))
#define SET_16(b) SET_4(4 * (b)), SET_4(4 * (b) + 1), SET_4(4 * (b) + 2), SET_4(4 * (b) + 3)
#define SET_64(b) SET_16(4 * (b)), SET_16(4 * (b) + 1), SET_16(4 * (b) + 2), SET_16(4 * (b) + 3)
    static const uint64_t set[256] = {SET_64(0), SET_64(1), SET_64(2), SET_64(3)};
    const __m256i positions = _mm256_cvtepu8_epi32(_mm_loadl_epi64((const __m128i *)&set[bits]));
    v_store((float *)end, (vfloat)((vbits)positions + first));
    return end + __builtin_popcount(bits);
#else
    typedef uint32_t four __attribute__((vector_size(16), aligned(4), may_alias));
    static const four set[16] = {{0},    {0},       {1},       {0, 1},      {2},    {0, 2},
                                 {1, 2}, {0, 1, 2}, {3},       {0, 3},      {1, 3}, {0, 1, 3},
                                 {2, 3}, {0, 2, 3}, {1, 2, 3}, {0, 1, 2, 3}};
    static const uint8_t counts[16] = {0, 1, 1, 2, 1, 2, 2, 3, 1, 2, 2, 3, 2, 3, 3, 4};
    *(four *)end = set[bits] + first;
    return end + counts[bits];
#endif
}

INLINE vfloat v_sqrt(vfloat value)
{
#ifdef X86
    return X86(sqrt_ps)(value);
#else
    for (int lane = 0; lane < LANES; lane++)
        value[lane] = sqrtf(value[lane]);
    return value;
#endif
}

/* 2^x for -126 < x < 127, to 2e-7 relative. */
INLINE vfloat v_exp2(vfloat x)
{
    const vfloat shifted = x + 0x1.8p23F; /* the low bits now hold the nearest integer */
    const vfloat f = x - (shifted - 0x1.8p23F);
    vfloat power = 1.3264727e-3F * f + 9.6715127e-3F;
    power = power * f + 5.5507337e-2F;
    power = power * f + 0.24022242F;
    power = power * f + 0.69314698F;
    power = power * f + 1;
    return (vfloat)((vbits)power + ((vbits)shifted << 23));
}

/* log2 x for positive normal x, to 2e-7 absolute beyond the rounding of the result. */
INLINE vfloat v_log2(vfloat x)
{
    const vint exponent = ((vint)x - (vint)v_all((float)M_SQRT1_2)) >> 23;
    const vfloat mantissa = (vfloat)((vbits)x - ((vbits)exponent << 23));
    const vfloat s = (mantissa - 1) / (mantissa + 1), s2 = s * s;
    const vfloat atanh = s * (1 + s2 * (1.0F / 3 + s2 * (1.0F / 5 + s2 * (1.0F / 7))));
    return __builtin_convertvector(exponent, vfloat) + (float)(2 * M_LOG2E) * atanh;
}

#endif
