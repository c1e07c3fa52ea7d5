/* A family of kernels is a table of functions. NAME.h declares the table's type, bwe_NAME_kernels,
 * and NAME.isa.c fills it in; the Makefile compiles that source once for each instruction set. */
#ifndef BWEKIT_KERNELS_DISPATCH_H
#define BWEKIT_KERNELS_DISPATCH_H

#include "base/isa.h"
#include <stddef.h>

enum {
    /* A tile is a matrix [rows][BWE_TILE] with one frame in each column. Each lane of a SIMD vector
     * then holds another frame. So the number of rows need not be a multiple of the vector width,
     * and a softmax or an argmin over the rows needs no operations across lanes. */
    BWE_TILE = 64,
    BWE_PAD = 16, /* floats in the widest SIMD vector */
};

#ifdef __x86_64__
#define BWE_ON_X86(table, otherwise) table
#else
#define BWE_ON_X86(table, otherwise) otherwise
#endif

/* Declares bwe_NAME(), the table in use, and bwe_NAME_for(isa), for tests and benchmarks. */
#define BWE_DECLARE_KERNELS(name)                                                                  \
    extern const bwe_##name##_kernels bwe_##name##_base, bwe_##name##_avx2, bwe_##name##_avx512;   \
    static inline const bwe_##name##_kernels *bwe_##name##_for(bwe_isa isa)                        \
    {                                                                                              \
        static const bwe_##name##_kernels *const tables[BWE_ISA_COUNT] = {                         \
            &bwe_##name##_base, BWE_ON_X86(&bwe_##name##_avx2, NULL),                              \
            BWE_ON_X86(&bwe_##name##_avx512, NULL)};                                               \
        return tables[isa];                                                                        \
    }                                                                                              \
    static inline const bwe_##name##_kernels *bwe_##name(void)                                     \
    {                                                                                              \
        return bwe_##name##_for(bwe_isa_active());                                                 \
    }

#define BWE_PASTE(a, b) a##b
#define BWE_JOIN(a, b) BWE_PASTE(a, b)
#define BWE_DEFINE_KERNELS(name) const bwe_##name##_kernels BWE_JOIN(bwe_##name##_, BWE_TARGET)

#endif
