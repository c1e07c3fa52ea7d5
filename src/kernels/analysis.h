/* From samples to MFCCs and LSFs. Frames lie across the lanes of a vector, so a frame's result
 * does not depend on its neighbours in a call. */
#ifndef BWEKIT_KERNELS_ANALYSIS_H
#define BWEKIT_KERNELS_ANALYSIS_H

#include "kernels/dispatch.h"
#include <fftw3.h>
#include <stdint.h>

enum { BWE_MAX_BANDS = 20 };

typedef struct {
    size_t window, hop;
    const float *taper; /* [window] */
} bwe_framing;

/* A transform of `size` floats, a power of 2 from 16 on. */
typedef struct {
    size_t size;
    const float *twiddles; /* [size / 4 + 1][2]: cosine and sine of -2 pi k / size */
    fftwf_plan plan;       /* forward and out of place, for size / 2 complex points */
} bwe_fft;

/* A mel triangle: weights[count] apply to the squared magnitudes from bin `first` on. */
typedef struct {
    size_t first, count;
    const float *weights;
} bwe_band;

typedef struct {
    bwe_fft fft;
    size_t bands;
    bwe_band band[BWE_MAX_BANDS];
    float cosines[BWE_MAX_BANDS][BWE_MAX_BANDS]; /* from levels in dB to cepstra */
} bwe_mel_bank;

/* Floats of scratch, aligned to 64 bytes, that serve any of the kernels. */
static inline size_t bwe_analysis_scratch(size_t window, size_t fft_size)
{
    return BWE_PAD * (3 * (fft_size > window ? fft_size : window) + 128);
}

/* Frame i is samples[i * hop][window], and its result is a row of out. */
typedef struct {
    /* 16-bit samples to full scale 1 */
    void (*widen)(const short *from, size_t count, float *to);
    void (*cepstra)(const bwe_framing *framing, const bwe_mel_bank *bank, const float *samples,
                    size_t frames, float *out, float *scratch);
    void (*lsfs)(const bwe_framing *framing, size_t order, const float *samples, size_t frames,
                 float *out, float *scratch);
} bwe_analysis_kernels;

BWE_DECLARE_KERNELS(analysis)

#endif
