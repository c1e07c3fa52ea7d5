/* A bounded window onto a stream: enough frames to share among threads, whether the stream has
 * one endless utterance or many tiny ones. Filters read, process and write a batch at a time. */
#ifndef BWEKIT_PIPELINE_BATCH_H
#define BWEKIT_PIPELINE_BATCH_H

#include "bwekit/stream.h"

/* The part of one utterance that lies in a batch. */
typedef struct {
    const char *name;
    size_t first, frames; /* within the batch */
    uint64_t position;    /* of its first frame within the utterance */
    bool begins, ends;    /* only a batch's first span may not begin, and only its last not end */
    size_t ahead; /* frames visible after these: the look-ahead, if the span does not end, else 0 */
} bwe_span;

typedef struct {
    size_t
        capacity; /* the most frames that it ever holds; may be lowered before it is first read */
    size_t frames, spans;
    const float *values; /* [frames][width] */
    const bwe_span *span;
} bwe_batch;

/* The reader must outlive the batch. */
BWE_MUST_USE bwe_status bwe_batch_create(bwe_batch **out, bwe_reader *reader, size_t lookahead,
                                         bwe_error *err);
void bwe_batch_destroy(bwe_batch *batch);

/* Reads on until the batch is full or a pipe runs dry. No spans means the end of the stream.
 * Where batches end depends on timing, so results must not. */
BWE_MUST_USE bwe_status bwe_batch_next(bwe_batch *batch, bwe_error *err);

/* Writes one frame of `results` for each of the batch's, under the same names, and flushes. */
BWE_MUST_USE bwe_status bwe_batch_write(const bwe_batch *batch, const float *results,
                                        bwe_writer *writer, bwe_error *err);

#endif
