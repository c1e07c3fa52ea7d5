/* The audio files of a job, in order, gathered from paths, directories and lists. */
#ifndef BWEKIT_CORPUS_H
#define BWEKIT_CORPUS_H

#include "bwekit/audio.h"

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

#endif
