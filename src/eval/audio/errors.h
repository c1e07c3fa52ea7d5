/* The errors of decoded audio against its aligned original, frame by frame. */
#ifndef BWEKIT_EVAL_AUDIO_ERRORS_H
#define BWEKIT_EVAL_AUDIO_ERRORS_H

#include "eval/audio/periodogram.h"

/* Frame t is centred on sample t * BWE_ERROR_HOP. */
enum { BWE_ERROR_HOP = 512 };

/* All fields are floats, so that a stream can carry this as a frame. */
typedef struct {
    float delay_ms;
    float share; /* of its utterance: 1 over the number of frames */
    float lsd, lower_db, upper_db;
    /* How many sibilant frames, which are shorter, lie in this one, and the sum of their errors. */
    float sibilants, sibilant_db;
} bwe_audio_error;

static inline size_t bwe_audio_error_count(size_t samples)
{
    return samples / BWE_ERROR_HOP + 1;
}

/* The signals are equally long. Writes errors[bwe_audio_error_count(samples)]. */
BWE_MUST_USE bwe_status bwe_audio_errors(bwe_signal reference, bwe_signal decoded, float delay_ms,
                                         bwe_audio_error *errors, bwe_error *err);

#endif
