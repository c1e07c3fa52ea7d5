/* From samples to MFCCs and LSFs. The result of a frame does not
 * depend on which other frames are in the same call. */
#ifndef BWEKIT_KERNELS_ANALYSIS_H
#define BWEKIT_KERNELS_ANALYSIS_H

#include "kernels/fft.h"
#include "kernels/mel.h"

typedef struct {
    size_t window, hop;   /* in samples */
    const float *weights; /* [window]: the window function */
} bwe_framing;

typedef struct {
    bwe_fft fft;
    bwe_mel_bank bank;
    /* [bands][bands rounded up to BWE_PAD]: row b is what a level of 1 dB in filter b adds to each
     * cepstrum. */
    const float *dct;
} bwe_cepstral_tables;

/* The DCT takes this many frames at once, so that its sums do not wait for each other. */
enum { BWE_DCT_FRAMES = 8 };

/* Floats of scratch, aligned to 64 bytes, for the two analyses. */
static inline size_t bwe_cepstra_scratch(const bwe_cepstral_tables *tables)
{
    return tables->fft.size + 4 * bwe_fft_bins(&tables->fft) +
           BWE_DCT_FRAMES * (tables->bank.bands + BWE_PAD);
}

static inline size_t bwe_lsfs_scratch(size_t window)
{
    return BWE_PAD * (3 * window + 128);
}

/* Frame i is the `window` samples from samples[i * hop] on, and its result is row i of out. */
typedef struct {
    /* Divides by 32768, so that full scale is 1. */
    void (*pcm16_to_float)(const short *from, size_t count, float *to);
    void (*cepstra)(const bwe_framing *framing, const bwe_cepstral_tables *tables,
                    const float *samples, size_t frames, float *out, float *scratch);
    void (*lsfs)(const bwe_framing *framing, size_t order, const float *samples, size_t frames,
                 float *out, float *scratch);
} bwe_analysis_kernels;

BWE_DECLARE_KERNELS(analysis)

#endif
