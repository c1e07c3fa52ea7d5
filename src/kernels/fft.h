/* The discrete Fourier transform of one real frame, X[k] = sum_t x[t] exp(-2 pi i k t / size), and
 * its inverse. The vector lanes hold neighbouring points, so a single frame, as in a live call,
 * runs at full speed. */
#ifndef BWEKIT_KERNELS_FFT_H
#define BWEKIT_KERNELS_FFT_H

#include "kernels/dispatch.h"

enum { BWE_LEAST_FFT = 8 * BWE_PAD };

/* The tables for a size, which is a power of 2 and at least BWE_LEAST_FFT. With M = size / 2: */
typedef struct {
    size_t size;
    /* For the radix-4 pass of stride s = 4^pass, the cosine and the sine of -2 pi r (j - j mod s) /
     * M, for r = 1, 2, 3 and each of the M / 4 butterflies j: [pass][j / BWE_PAD][r][2][j mod
     * BWE_PAD]. */
    const float *twiddles;
    const float *real_twiddles; /* [2][M / 2]: the cosine and the sine of -2 pi k / size */
} bwe_fft;

/* A spectrum is this many real parts and then as many imaginary parts: those of bins 0 to size / 2,
 * and padding that lets a vector be loaded at any bin. */
static inline size_t bwe_fft_bins(const bwe_fft *fft)
{
    return fft->size / 2 + BWE_PAD;
}

/* The scratch has the size of a spectrum. Neither call touches the padding. */
typedef struct {
    void (*forward)(const bwe_fft *fft, const float *samples, float *spectrum, float *scratch);
    /* Gives size times the samples, and overwrites the spectrum. Bins 0 and size / 2 must be real.
     */
    void (*inverse)(const bwe_fft *fft, float *spectrum, float *samples, float *scratch);
    /* As forward, but leaves the squared magnitudes in place of the real parts, and garbage in
     * place of the imaginary ones. */
    void (*powers)(const bwe_fft *fft, const float *samples, float *spectrum, float *scratch);
} bwe_fourier_kernels;

BWE_DECLARE_KERNELS(fourier)

#endif
