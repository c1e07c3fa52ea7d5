/* From samples to MFCCs and LSFs. Each frame has a vector lane to itself, so its result does not
 * depend on which other frames are in the same call. */
#ifndef BWEKIT_KERNELS_ANALYSIS_H
#define BWEKIT_KERNELS_ANALYSIS_H

#include "kernels/dispatch.h"
#include <fftw3.h>
#include <stdint.h>

enum { BWE_MAX_BANDS = 20 };

typedef struct {
    size_t window, hop;   /* in samples */
    const float *weights; /* [window]: the window function */
} bwe_framing;

/* The tables for an FFT of `size` real values, where size is a power of 2 and at least 16. */
typedef struct {
    size_t size;
    const float *twiddles; /* [size / 4 + 1][2]: cosine and sine of -2 pi k / size */
    fftwf_plan plan;       /* forward and out of place, for size / 2 complex points */
} bwe_fft;

/* A triangular mel filter: weights[count] apply to the power spectrum from bin `first` on. */
typedef struct {
    size_t first, count;
    const float *weights;
} bwe_mel_filter;

typedef struct {
    bwe_fft fft;
    size_t bands;
    bwe_mel_filter filters[BWE_MAX_BANDS];
    float dct[BWE_MAX_BANDS][BWE_MAX_BANDS]; /* from the filters' levels in dB to cepstra */
} bwe_mel_bank;

/* Floats of scratch, aligned to 64 bytes, that serve any of the kernels. */
static inline size_t bwe_analysis_scratch(size_t window, size_t fft_size)
{
    return BWE_PAD * (3 * (fft_size > window ? fft_size : window) + 128);
}

/* Frame i is the `window` samples from samples[i * hop] on, and its result is row i of out. */
typedef struct {
    /* Divides by 32768, so that full scale is 1. */
    void (*pcm16_to_float)(const short *from, size_t count, float *to);
    void (*cepstra)(const bwe_framing *framing, const bwe_mel_bank *bank, const float *samples,
                    size_t frames, float *out, float *scratch);
    void (*lsfs)(const bwe_framing *framing, size_t order, const float *samples, size_t frames,
                 float *out, float *scratch);
} bwe_analysis_kernels;

BWE_DECLARE_KERNELS(analysis)

#endif
