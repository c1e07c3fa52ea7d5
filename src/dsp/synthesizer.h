/* Gives a stream of lower-band audio at 16 kHz an upper band, as docs/synthesis.md describes.
 * The result does not depend on how the samples are dealt to calls. */
#ifndef BWEKIT_DSP_SYNTHESIZER_H
#define BWEKIT_DSP_SYNTHESIZER_H

#include "bwekit/spectral.h"

typedef struct {
    void *context;
    /* Is given the next frames [x | y] of the input, and writes the next rows of the envelope to
     * y[][BWE_UPPER_MFCCS]. It may lag by BWE_MAX_LOOKAHEAD frames, until `last`. */
    bwe_status (*envelope)(void *context, const float *frames, size_t count, bool last, float *y,
                           size_t *made, bwe_error *err);
    bwe_status (*write)(void *context, const int16_t *samples, size_t count, bwe_error *err);
} bwe_synthesizer_ports;

typedef struct bwe_synthesizer bwe_synthesizer;

/* The analyser makes whole MFCC frames, and must outlive the synthesizer. */
BWE_MUST_USE bwe_status bwe_synthesizer_create(bwe_synthesizer **out, const bwe_analyser *analyser,
                                               const bwe_synthesizer_ports *ports, bwe_error *err);
void bwe_synthesizer_destroy(bwe_synthesizer *synthesizer);

/* Takes the next samples. With `last`, it has then written as many as it was given. */
BWE_MUST_USE bwe_status bwe_synthesizer_push(bwe_synthesizer *synthesizer, const float *samples,
                                             size_t count, bool last, bwe_error *err);

#endif
