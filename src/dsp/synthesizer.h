/* Adds an upper band to a stream of lower-band audio that has been resampled to 16 kHz.
 *
 * 1. The excitation is made in a short-time Fourier transform (STFT): the lower band is whitened,
 *    copied up to 3.7-8 kHz, and mixed with noise. Its spectrum is about flat, at 0 dB.
 * 2. It is measured with the MFCC analysis that defines the envelope, and filtered in a second STFT
 *    by the difference between the five band levels that are wanted and those that it has.
 * 3. Mel bands overlap, and so do the blocks of the STFT, so step 2 leaves an error. It is done
 * once more, on its own result.
 * 4. The two bands are added without clipping.
 *
 * The result does not depend on how the samples are divided among calls. */
#ifndef BWEKIT_DSP_SYNTHESIZER_H
#define BWEKIT_DSP_SYNTHESIZER_H

#include "bwekit/spectral.h"

typedef struct {
    void *context;
    /* Is given the next `count` MFCC frames [x | y] of the lower-band input. Writes the next rows
     * of the wanted envelope to y[][BWE_UPPER_MFCCS], and their number to *made. Until `last`,
     * those may lag behind the frames by up to BWE_MAX_LOOKAHEAD. */
    bwe_status (*envelope)(void *context, const float *frames, size_t count, bool last, float *y,
                           size_t *made, bwe_error *err);
    bwe_status (*write)(void *context, const int16_t *samples, size_t count, bwe_error *err);
} bwe_synthesizer_callbacks;

typedef struct bwe_synthesizer bwe_synthesizer;

/* The analyser makes whole MFCC frames, and must outlive the synthesizer. */
BWE_MUST_USE bwe_status bwe_synthesizer_create(bwe_synthesizer **out, const bwe_analyser *analyser,
                                               const bwe_synthesizer_callbacks *callbacks,
                                               bwe_error *err);
void bwe_synthesizer_destroy(bwe_synthesizer *synthesizer);

/* Takes the next samples. With `last`, it has then written as many as it was given. */
BWE_MUST_USE bwe_status bwe_synthesizer_push(bwe_synthesizer *synthesizer, const float *samples,
                                             size_t count, bool last, bwe_error *err);

#endif
