#include "pipeline/batch.h"

#include "bwekit/limits.h"
#include "io/gather.h"
#include "parallel/parallel.h"

#include <string.h>

enum {
    BATCH_VALUES = 1 << 19,
    MAX_SPANS = 4096,
    NAME_BYTES = 1 << 18,
    STEP_FRAMES = 64,   /* the most that are read at once; one block of a feature stream */
    BURST_VALUES = 512, /* a pipe that gives this many without a pause is busy, and not live */
};

/* With WIDE columns or more, BATCH_VALUES would give each thread too few frames. Such a batch
 * therefore grows with the number of threads, and they also share its reading. */
enum {
    WIDE = 128,
    WIDE_VALUES_PER_THREAD = 1 << 20,
    MAX_WIDE_VALUES = 1 << 25,
    READ_TASK_BYTES = 1 << 18,
};

typedef struct {
    bwe_batch batch;
    bwe_gather gather;
    bwe_arena arena;
    bwe_reader *reader;
    size_t width, lookahead, names_used;
    size_t burst; /* values read since the pipe was last empty */
    bwe_span span[MAX_SPANS];
    char names[NAME_BYTES]; /* those of the spans, one after another */
} batch_reader;

bwe_status bwe_batch_create(bwe_batch **out, bwe_reader *reader, size_t lookahead, bwe_error *err)
{
    *out = NULL;
    BWE_SCRATCH(arena);
    const size_t width = bwe_layout_width(bwe_reader_layout(reader));
    const size_t threads = (size_t)bwe_pool_threads(reader->pool);
    const size_t most = width < WIDE || threads == 1
                            ? BATCH_VALUES
                            : bwe_min(threads * WIDE_VALUES_PER_THREAD, MAX_WIDE_VALUES);
    const size_t capacity = bwe_min(BWE_BATCH_FRAMES, most / width) + lookahead;
    batch_reader *self = BWE_NEW(&arena, 1, batch_reader);
    float *values = BWE_NEW(&arena, capacity * width, float);
    BWE_TRY(bwe_arena_check(&arena, err));
    self->batch = (bwe_batch){.capacity = capacity, .values = values, .span = self->span};
    self->arena = bwe_arena_move(&arena);
    self->reader = reader;
    self->width = width;
    self->lookahead = lookahead;
    *out = &self->batch;
    return BWE_OK;
}

void bwe_batch_destroy(bwe_batch *batch)
{
    if (!batch)
        return;
    bwe_gather_release(&((batch_reader *)batch)->gather);
    bwe_arena_release(&((batch_reader *)batch)->arena);
}

static bwe_span *add_span(batch_reader *self, const char *name)
{
    const size_t size = strlen(name) + 1;
    bwe_span *span = &self->batch.span[self->batch.spans++];
    *span = (bwe_span){.name = memmove(self->names + self->names_used, name, size),
                       .first = self->batch.frames};
    self->names_used += size;
    return span;
}

/* Empties the batch. If its last utterance was unfinished, this returns a first span that continues
 * it, and that starts with its look-ahead frames. */
static bwe_span *carry_over(batch_reader *self)
{
    const bwe_span last =
        self->batch.spans ? self->batch.span[self->batch.spans - 1] : (bwe_span){.ends = true};
    self->batch.frames = self->batch.spans = self->names_used = 0;
    if (last.ends)
        return NULL;
    bwe_span *span = add_span(self, last.name);
    span->position = last.position + last.frames;
    span->seen = span->frames = self->batch.frames = last.ahead;
    memmove(self->batch.values, self->batch.values + (last.first + last.frames) * self->width,
            last.ahead * self->width * sizeof(float));
    return span;
}

static bool has_room_for_span(const batch_reader *self)
{
    return self->batch.spans < MAX_SPANS && self->names_used + BWE_MAX_NAME < NAME_BYTES &&
           self->batch.frames + self->lookahead < self->batch.capacity;
}

/* A busy pipe is given time to fill again, since threads need large batches. */
static size_t frames_ready(batch_reader *self, size_t wanted)
{
    const size_t ready = bwe_reader_ready(self->reader, wanted, 0);
    if (ready)
        return ready;
    const bool is_busy = self->burst >= BURST_VALUES;
    self->burst = 0;
    return is_busy ? bwe_reader_ready(self->reader, wanted, BWE_PATIENCE_MS) : 0;
}

/* Reads frames into the span until the utterance ends, the batch is full, or the pipe is empty. It
 * blocks only while the batch has nothing to pass on. */
static bwe_status fill_span(batch_reader *self, bwe_span *span, bwe_error *err)
{
    bwe_batch *batch = &self->batch;
    while (!span->ends && batch->frames < batch->capacity) {
        size_t located = 0;
        if (self->width >= WIDE)
            BWE_TRY(bwe_gather_add(&self->gather, self->reader, batch->frames,
                                   batch->capacity - batch->frames, &located, err));
        span->frames += located;
        batch->frames += located;
        if (located)
            continue;
        const size_t step = STEP_FRAMES - (span->position + span->frames) % STEP_FRAMES;
        const size_t ready = frames_ready(self, bwe_min(step, batch->capacity - batch->frames));
        if (!ready && (batch->spans > 1 || span->frames > self->lookahead))
            break;
        const size_t wanted = bwe_max(ready, 1);
        size_t got;
        BWE_TRY(bwe_reader_read(self->reader, self->batch.values + batch->frames * self->width,
                                wanted, &got, err));
        span->frames += got;
        batch->frames += got;
        self->burst += got * self->width;
        span->ends = got < wanted;
    }
    span->ahead = span->ends ? 0 : bwe_min(self->lookahead, span->frames);
    span->frames -= span->ahead;
    batch->frames -= span->ahead;
    batch->total_frames += span->frames;
    return BWE_OK;
}

static bwe_status fill_spans(batch_reader *self, bwe_error *err)
{
    for (bwe_span *span = carry_over(self);; span = NULL) {
        if (!span) {
            const char *name;
            BWE_TRY(bwe_reader_next(self->reader, &name, err));
            if (!name)
                return BWE_OK;
            span = add_span(self, name);
            span->begins = true;
            self->batch.total_utterances++;
        }
        BWE_TRY(fill_span(self, span, err));
        if (!span->ends || !has_room_for_span(self) || !frames_ready(self, 1))
            return BWE_OK;
    }
}

bwe_status bwe_batch_next(bwe_batch *batch, bwe_error *err)
{
    batch_reader *self = (batch_reader *)batch;
    const bwe_status status = fill_spans(self, err);
    BWE_TRY(bwe_gather_run(&self->gather, batch->values, self->width, READ_TASK_BYTES,
                           self->reader->pool, err));
    return status;
}

bwe_status bwe_batch_write(const bwe_batch *batch, const float *results, bwe_writer *writer,
                           bwe_error *err)
{
    const size_t width = bwe_layout_width(&writer->layout);
    for (const bwe_span *span = batch->span; span < batch->span + batch->spans; span++) {
        if (span->begins)
            BWE_TRY(bwe_writer_begin(writer, span->name, err));
        BWE_TRY(bwe_writer_write(writer, results + span->first * width, span->frames, err));
    }
    const bool unfinished = batch->spans && !batch->span[batch->spans - 1].ends;
    BWE_TRY(bwe_writer_flush(writer, batch->spans && !unfinished, err));
    const bool is_live =
        batch->spans && bwe_writer_may_cut_block(writer) &&
        !bwe_reader_ready(((const batch_reader *)batch)->reader, 1, BWE_PATIENCE_MS);
    return is_live ? bwe_writer_cut_block(writer, err) : BWE_OK;
}
