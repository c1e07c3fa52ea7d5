/* The inner loops of synthesis. dsp/upsampler.h and dsp/synthesizer.h describe the methods. */
#ifndef BWEKIT_KERNELS_SYNTHESIS_H
#define BWEKIT_KERNELS_SYNTHESIS_H

#include "kernels/fft.h"
#include "kernels/mel.h"

#include <stdint.h>

/* Bins first .. end - 1. */
typedef struct {
    size_t first, end;
} bwe_bins;

/* The tables of the short-time Fourier transform (STFT) that makes the upper band. Arrays over the
 * bins have bwe_fft_bins values, and the window is padded with zeros to the size of the transform.
 */
typedef struct {
    bwe_fft fft;
    size_t length;       /* of a block, which is twice the hop between blocks */
    const float *window; /* a sine window, for both analysis and synthesis */
    bwe_bins source;     /* the part of the lower band that is copied */
    bwe_bins upper;      /* the band that is made */
    /* The band that is made starts with the gap, which is the very top of the lower band. Telephone
     * channels cut that off, whereas others also pass the edge, which is the first bins of the
     * upper band. The bins below the gap show what the level of both should be. */
    bwe_bins gap, edge, below_gap;
    size_t whitening_bins, flattening_bins; /* half-widths of the triangles that smooth the power */
    const float *rotations;                /* [size][2]: the cosine and the sine of 2 pi i / size */
    const float *copy_gains, *noise_gains; /* for each bin of the upper band */
    bwe_mel_bank top;                      /* the highest filters of the lower band */
    bwe_mel_bank bank;                     /* the filters of the upper band */
    /* Gains are interpolated between the filters' centres. Segment b starts at bin segments[b], and
     * lies between the centres b - 1 and b. `fractions` says how far along a bin is, from 0 to 1.
     */
    const size_t *segments; /* [bands + 2] */
    const float *fractions;
    const float *output_gains;
} bwe_stft;

/* What one block of the upper band is to be like. */
typedef struct {
    const float *levels_db; /* [bands], padded to whole vectors */
    float top_db;           /* the mean level in the filters `top` that these levels go with */
    uint32_t position; /* of the block's first sample; it seeds the noise, and may wrap around */
} bwe_block_target;

/* Running means of the power in the gap, at the edge and below the gap. They start at zero. */
typedef struct {
    float gap, edge, below;
} bwe_gap_powers;

static inline size_t bwe_synthesis_scratch(const bwe_stft *stft)
{
    return stft->fft.size + 10 * bwe_fft_bins(&stft->fft) +
           2 * (stft->bank.bands + stft->top.bands + 4 * BWE_PAD);
}

typedef struct {
    /* out[t * factor + p] = sum_j taps[p][j] samples[t + j], for t < count, p < factor and j <
     * length. It may read 2 BWE_TILE samples more than that needs. */
    void (*interpolate)(const float *taps, size_t length, size_t factor, const float *samples,
                        size_t count, float *out);
    /* Adds the upper band for a block of the lower one to upper[length]. Both arrays are padded to
     * whole vectors. The scratch must hold finite numbers. */
    void (*add_block)(const bwe_stft *stft, const float *lower, const bwe_block_target *target,
                      bwe_gap_powers *powers, float *upper, float *scratch);
} bwe_synthesis_kernels;

BWE_DECLARE_KERNELS(synthesis)

#endif
