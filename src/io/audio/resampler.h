/* Changes the sampling rate of a signal with libsoxr's HQ filter, whose delay is compensated, so
 * that the output is aligned with the input. Between equal rates, samples are copied unchanged. */
#ifndef BWEKIT_IO_AUDIO_RESAMPLER_H
#define BWEKIT_IO_AUDIO_RESAMPLER_H

#include "bwekit/core.h"

/* Fails if the audio `name` is sampled too slowly to hold a lower band that ends at split_hz, which
 * no resampling could restore. */
BWE_MUST_USE bwe_status bwe_check_lower_band(int rate, int split_hz, const char *name,
                                             bwe_error *err);

/* Set it to all zeros before its first use. */
typedef struct {
    struct soxr *engine;
    size_t channels; /* they are interleaved, and all counts are those of one channel */
} bwe_resampler;

/* Starts on a new signal, and forgets any earlier one. Stopping frees its memory. */
BWE_MUST_USE bwe_status bwe_resampler_start(bwe_resampler *resampler, int from_rate, int to_rate,
                                            size_t channels, bwe_error *err);
void bwe_resampler_stop(bwe_resampler *resampler);

/* Consumes as many of (*samples)[*count] as it can, and advances *samples and lowers *count by that
 * number. Writes *made samples to out[room]. Call it again until *count is 0 and *made is less than
 * room. At the end of the signal, do the same with NULL in *samples, to get the last output. */
BWE_MUST_USE bwe_status bwe_resample(bwe_resampler *resampler, const float **samples, size_t *count,
                                     float *out, size_t room, size_t *made, bwe_error *err);

#endif
