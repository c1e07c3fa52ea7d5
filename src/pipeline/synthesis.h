/* Narrowband speech to wideband speech. Programs that use this link with libsndfile and libsoxr. */
#ifndef BWEKIT_PIPELINE_SYNTHESIS_H
#define BWEKIT_PIPELINE_SYNTHESIS_H

#include "bwekit/audio.h"
#include "bwekit/model.h"
#include "bwekit/stream.h"

/* Where the upper band's MFCCs come from. Exactly one is set. */
typedef struct {
    const bwe_model *model; /* predicts them from the audio */
    bwe_reader *reader;     /* holds them as the y of one utterance, as long as the audio */
} bwe_envelope;

/* Writes mono audio at 16 kHz, aligned with the input and as long, in constant memory. The output's
 * name chooses the format. *samples is how many it has. The caller commits the output. */
BWE_MUST_USE bwe_status bwe_synthesize(bwe_audio *audio, bwe_envelope envelope, bwe_output *output,
                                       uint64_t *samples, bwe_error *err);

#endif
