/* Audio is analysed in pieces, so that threads can share a long recording. A piece yields the
 * frames that start in it. It has its own resampler, and reads a margin on both sides, so its
 * frames are the same bits whoever makes them, from a file or a pipe. */
#ifndef BWEKIT_PIPELINE_CHUNK_H
#define BWEKIT_PIPELINE_CHUNK_H

#include "base/memory.h"
#include "bwekit/spectral.h"
#include "io/audio/resampler.h"

/* In samples at the rate of the audio: piece k reads from k length - before (or 0) up to
 * (k + 1) length + after. */
typedef struct {
    int rate;
    size_t length, before, after;
} bwe_cutting;

bwe_cutting bwe_cutting_for(const bwe_analyser *analyser, int rate);

typedef bwe_status bwe_frame_sink(void *context, const float *features, size_t frames,
                                  bwe_error *err);

typedef struct {
    const bwe_analyser *analyser;
    bwe_frame_sink *sink;
    void *context;
    bwe_resampler resampler;
    float *signal, *features, *scratch;
    size_t capacity, held;
    size_t next;        /* where in signal the next frame starts, which may be past `held` */
    size_t frames_left; /* that start in this piece */
} bwe_chunk;

/* Makes the buffers, which serve any number of pieces in turn. Stop the resampler when done. */
BWE_MUST_USE bwe_status bwe_chunk_prepare(bwe_chunk *piece, bwe_arena *arena,
                                          const bwe_analyser *analyser, bwe_frame_sink *sink,
                                          void *context, bwe_error *err);

BWE_MUST_USE bwe_status bwe_chunk_start(bwe_chunk *piece, const bwe_cutting *cutting,
                                        uint64_t number, bwe_error *err);

/* Takes the next samples, or NULL after the last. Frames go to the sink in batches. */
BWE_MUST_USE bwe_status bwe_chunk_push(bwe_chunk *piece, const float *samples, size_t count,
                                       bwe_error *err);

/* Gives the sink every frame that is complete. */
BWE_MUST_USE bwe_status bwe_chunk_flush(bwe_chunk *piece, bwe_error *err);

#endif
