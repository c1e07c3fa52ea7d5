/* A bank of triangular mel filters on a power spectrum, for both analysis and synthesis. */
#ifndef BWEKIT_KERNELS_MEL_H
#define BWEKIT_KERNELS_MEL_H

#include <stddef.h>

/* weights[count] apply from bin `first` on. Zeros follow them, up to a multiple of BWE_PAD. */
typedef struct {
    size_t first, count;
    const float *weights;
} bwe_mel_filter;

typedef struct {
    size_t bands;
    const bwe_mel_filter *filters; /* empty ones follow them, up to a multiple of BWE_PAD */
} bwe_mel_bank;

#endif
