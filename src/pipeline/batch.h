/* Reading a stream in batches of bounded size. A batch holds enough frames to share among threads,
 * whether the stream has one endless utterance or many tiny ones. Filters read, process and write
 * one batch at a time. */
#ifndef BWEKIT_PIPELINE_BATCH_H
#define BWEKIT_PIPELINE_BATCH_H

#include "bwekit/stream.h"

/* The most frames in a batch, not counting its look-ahead. */
enum { BWE_BATCH_FRAMES = 1 << 15 };

/* The part of one utterance that lies in a batch. */
typedef struct {
    const char *name;
    size_t first, frames; /* within the batch */
    uint64_t position;    /* of its first frame within the utterance */
    /* Whether the utterance begins, and whether it ends, in this span. Only the first span of a
     * batch can continue an utterance, and only the last can leave one unfinished. */
    bool begins, ends;
    /* The look-ahead frames that follow an unfinished span in the batch's values, and otherwise 0.
     * The next batch starts with them. They are fewer than the look-ahead only if no more of the
     * utterance has arrived. */
    size_t ahead;
    size_t seen; /* the `ahead` of the span that this one continues, or 0 */
} bwe_span;

typedef struct {
    size_t capacity; /* in frames; the caller may lower it before the first bwe_batch_next */
    size_t frames, spans;
    float *values; /* [frames][width] */
    bwe_span *span;
    uint64_t total_frames, total_utterances; /* in this batch and all before it */
} bwe_batch;

/* The reader must outlive the batch. */
BWE_MUST_USE bwe_status bwe_batch_create(bwe_batch **out, bwe_reader *reader, size_t lookahead,
                                         bwe_error *err);
void bwe_batch_destroy(bwe_batch *batch);

/* Reads the next batch, until it is full or a pipe has no more data for now. A batch of no spans is
 * the end of the stream. Where batches end depends on timing, so results must not depend on it. */
BWE_MUST_USE bwe_status bwe_batch_next(bwe_batch *batch, bwe_error *err);

/* Writes one frame of `results` for each of the batch's, under the same names, and flushes. If
 * the reader is a live pipe, the writer's last block goes out too. */
BWE_MUST_USE bwe_status bwe_batch_write(const bwe_batch *batch, const float *results,
                                        bwe_writer *writer, bwe_error *err);

#endif
