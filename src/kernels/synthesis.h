/* The two short-time transforms that make an upper band at 16 kHz. Block i is samples[i * size / 2]
 * [size], and becomes row i of out[blocks][size], to be overlapped and added. */
#ifndef BWEKIT_KERNELS_SYNTHESIS_H
#define BWEKIT_KERNELS_SYNTHESIS_H

#include "kernels/analysis.h"

enum {
    BWE_EXCITE_SIZE = 256, /* holds a pitch period, so the pulses survive whitening */
    BWE_SHAPE_SIZE = 128,  /* short enough to follow the envelope from frame to frame */
    BWE_SHAPE_BANDS = 5,
    BWE_SYNTHESIS_SCRATCH = 9 * BWE_EXCITE_SIZE * BWE_PAD, /* floats, aligned to 64 bytes */
};

typedef struct {
    size_t size;
    bwe_fft fft;         /* planned for 2 size floats, which is size complex points */
    const float *window; /* [size]: a sine window, for both analysis and synthesis */
} bwe_stft;

typedef struct {
    /* A flat upper band with a power near 1, patched from the whitened lower band and noise; or
     * silence for silence. The number of the first block seeds the noise. */
    void (*excite)(const bwe_stft *stft, const float *samples, size_t blocks, uint32_t number,
                   float *out, float *scratch);
    /* Multiplies bin k by a gain that is interpolated in gains_db[blocks][BWE_SHAPE_BANDS] at the
     * fractional band positions[k]. A position is less than BWE_SHAPE_BANDS - 1. A negative one
     * removes the bin.
     */
    void (*shape)(const bwe_stft *stft, const float *samples, size_t blocks, const float *gains_db,
                  const float *positions, float *out, float *scratch);
} bwe_synthesis_kernels;

BWE_DECLARE_KERNELS(synthesis)

#endif
