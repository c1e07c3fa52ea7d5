/* Changes the rate of a stream with libsoxr's HQ filter, with no delay. Equal rates copy. */
#ifndef BWEKIT_IO_AUDIO_RESAMPLER_H
#define BWEKIT_IO_AUDIO_RESAMPLER_H

#include "bwekit/core.h"
#include <stddef.h>

/* All zeros is one that is not started. */
typedef struct {
    struct soxr *engine;
} bwe_resampler;

/* Starts on a new signal. */
BWE_MUST_USE bwe_status bwe_resampler_start(bwe_resampler *resampler, int from_rate, int to_rate,
                                            bwe_error *err);
void bwe_resampler_stop(bwe_resampler *resampler);

/* Takes what it can of (*samples)[*count], moving both on, and adds up to `room` samples to out.
 * It is drained when *count is 0 and *made is under room. NULL samples end the signal. */
BWE_MUST_USE bwe_status bwe_resample(bwe_resampler *resampler, const float **samples, size_t *count,
                                     float *out, size_t room, size_t *made, bwe_error *err);

#endif
