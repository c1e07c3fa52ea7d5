/* One channel of an audio file or pipe, as floats with full scale 1. The format is judged by
 * content. Programs that use this link with libsndfile. */
#ifndef BWEKIT_AUDIO_H
#define BWEKIT_AUDIO_H

#include "bwekit/error.h"
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* All zeros reads all of any audio that has a header and whose channels are identical. */
typedef struct {
    int raw_rate;  /* input with no known header is mono 16-bit little-endian PCM at this rate */
    int channel;   /* counted from 1 */
    uint64_t skip; /* samples dropped from the start; positions and lengths do not count them */
} bwe_audio_options;

typedef struct bwe_audio bwe_audio;

/* "-" is standard input. path must outlive the audio. Any thread may open one. */
BWE_MUST_USE bwe_status bwe_audio_open(bwe_audio **out, const char *path,
                                       const bwe_audio_options *options, bwe_error *err);
void bwe_audio_destroy(bwe_audio *audio);

const char *bwe_audio_name(const bwe_audio *audio);
int bwe_audio_rate(const bwe_audio *audio);

/* Fills samples[max]; *got < max only at the end. Audio that is cut short, channels that differ
 * when none was chosen, and samples that are not finite, are errors. */
BWE_MUST_USE bwe_status bwe_audio_read(bwe_audio *audio, float *samples, size_t max, size_t *got,
                                       bwe_error *err);

/* Whether reading this many samples might wait for a pipe. */
bool bwe_audio_would_wait(const bwe_audio *audio, size_t count);

/* The length that the header claims, if seeking gives the very samples that reading does; else 0.
 */
uint64_t bwe_audio_seekable_length(const bwe_audio *audio);
BWE_MUST_USE bwe_status bwe_audio_seek(bwe_audio *audio, uint64_t position, bwe_error *err);

#endif
