/* Reading audio, and turning a corpus of it into features. */
#ifndef BWEKIT_AUDIO_H
#define BWEKIT_AUDIO_H

#include "bwekit/parallel.h"
#include "bwekit/spectral.h"
#include "bwekit/stream.h"

#ifdef __cplusplus
extern "C" {
#endif

/* One channel of an audio file or pipe, as floats with full scale 1. The format is judged by
 * content. Programs that use this link with libsndfile. */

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

/* The audio files of a job, in order, gathered from paths, directories and lists. */

typedef struct {
    char *path, *name;
    uint64_t bytes; /* 0 if it is no regular file, or is missing */
    bool is_stream; /* standard input, a FIFO or a device: it can be read only once */
} bwe_recording;

typedef struct {
    bwe_audio_options options;
    bwe_recording *recordings;
    size_t count, capacity;
    size_t copies; /* files left out because another holds the same utterance */
} bwe_corpus;

/* Start from a corpus that is all zeros but for its options, and release it when done. */
void bwe_corpus_release(bwe_corpus *corpus);

/* Adds a file ("-" is standard input), or all audio below a directory in sorted order. A file
 * that is missing or damaged is added too, so that whoever reads it may choose to go on. */
BWE_MUST_USE bwe_status bwe_corpus_add(bwe_corpus *corpus, const char *path, bwe_error *err);

/* Adds what a text file names: on each line a path, or an utterance's name and a path. */
BWE_MUST_USE bwe_status bwe_corpus_add_list(bwe_corpus *corpus, const char *list, bwe_error *err);

/* Call it after the last addition. Leaves out X.WAV.wav where X.WAV is there too. */
BWE_MUST_USE bwe_status bwe_corpus_finish(bwe_corpus *corpus, bwe_error *err);

/* A corpus of audio to a feature stream. Programs that use this link with libsndfile and libsoxr.
 */

typedef struct {
    size_t utterances, too_short; /* those shorter than a frame count in both */
    size_t resampled, skipped;
    uint64_t frames;
} bwe_extract_totals;

/* The callbacks may be NULL. They are called in the corpus's order, by one thread at a time. */
typedef struct {
    bwe_pool *pool;
    /* If given, a bad file is left out, and its error comes here. */
    void (*skip)(void *user, const bwe_error *error);
    /* After each recording. */
    void (*report)(void *user, const bwe_corpus *corpus, const bwe_extract_totals *totals);
    void *user;
} bwe_extraction;

/* Writes an utterance for each recording, in order, but no end mark. The bytes do not depend on
 * the pool, and the memory used does not depend on the recordings' lengths. */
BWE_MUST_USE bwe_status bwe_extract(const bwe_corpus *corpus, const bwe_analyser *analyser,
                                    const bwe_extraction *how, bwe_writer *writer,
                                    bwe_extract_totals *totals, bwe_error *err);

#ifdef __cplusplus
}
#endif

#endif
