/* Audio is analysed in chunks, so that threads can share a long recording. A chunk yields the
 * frames that start within it. It is resampled on its own, with a margin on both sides in which the
 * filter settles. The boundaries depend only on the sampling rates, so the frames are the same bits
 * on any number of threads, and from a file or a pipe. */
#ifndef BWEKIT_PIPELINE_CHUNK_H
#define BWEKIT_PIPELINE_CHUNK_H

#include "io/audio/resampler.h"
#include "pipeline/reorder.h"

/* Reads the chunks of one recording in turn. In samples at the recording's own rate, chunk k reads
 * from k length - before (or 0) up to (k + 1) length + after, so neighbours overlap. */
typedef struct {
    uint64_t chunk; /* the number of the next one to read */
    bwe_audio *audio;
    size_t length, before, after;
    uint64_t position; /* of the next sample that `audio` gives */
    float *overlap;    /* [before + after]: the start of the next chunk, as far as it was read */
} bwe_chunk_reader;

/* *reader must be all zeros but for `chunk`, which says where to start. Close it even if this
 * fails. Closing makes it all zeros. */
BWE_MUST_USE bwe_status bwe_chunk_reader_open(bwe_chunk_reader *reader, const char *path,
                                              const bwe_audio_options *options,
                                              const bwe_analyser *analyser, bwe_error *err);
void bwe_chunk_reader_close(bwe_chunk_reader *reader);

/* One thread's workspace, which serves any number of chunks in turn. Samples go from `input`
 * through the resampler to `signal`, and their frames go to the slot. */
typedef struct {
    const bwe_analyser *analyser;
    bwe_slot *slot; /* the caller sets it for each job */
    bwe_resampler resampler;
    float *input, *signal, *scratch;
    size_t input_count, input_capacity, signal_count, signal_capacity;
    size_t next_frame;  /* where it starts in `signal`, which may be beyond signal_count */
    size_t frames_left; /* of those that start in this chunk */
} bwe_chunk;

/* Check the arena afterwards. When done, stop the resampler and free `input`. */
bwe_chunk bwe_chunk_workspace(bwe_arena *arena, const bwe_analyser *analyser);

/* Reads the reader's next chunk, and sets *is_last. A reader that is not yet open is opened on the
 * slot's recording. A file is analysed as it is read. The samples of a stream are only stored, so
 * that another thread can have the reader as soon as possible. But whenever a pipe is empty, the
 * time is used to analyse and write what has come. */
BWE_MUST_USE bwe_status bwe_chunk_read(bwe_chunk *chunk, bwe_chunk_reader *reader, bool *is_last,
                                       bwe_error *err);

/* Analyses what bwe_chunk_read has left. */
BWE_MUST_USE bwe_status bwe_chunk_finish(bwe_chunk *chunk, bwe_error *err);

#endif
