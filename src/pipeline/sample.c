/* Reservoir sampling, which needs one pass over a stream of unknown length. The first `count` items
 * fill the reservoir. After that, item i (counted from 0) replaces a random one of them with
 * probability count / (i + 1). */
#include "pipeline/select.h"

#include "base/random.h"
#include "io/source.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum { STEP_FRAMES = 64 };

typedef struct {
    uint64_t position; /* in the source */
    char *name;
    float *values;
    size_t frames, capacity;
} utterance;

typedef struct {
    bwe_reader reader;
    bwe_random random;
    uint64_t wanted, seen; /* items: frames or utterances */
    /* When frames are drawn, the reservoir is one utterance, and its frames are the slots. */
    utterance *reservoir;
    size_t count, capacity;    /* of the reservoir, in utterances */
    size_t begun, frames_read; /* how far the sample has been read */
    float buffer[];            /* [STEP_FRAMES][width] */
} sample_reader;

/* The slot of the next item. The item is dropped unless that is below `wanted`. */
static uint64_t draw_slot(sample_reader *self)
{
    const uint64_t item = self->seen++;
    return item < self->wanted ? item : bwe_random_below(&self->random, item + 1);
}

/* Puts an empty utterance into a slot, in place of what was there. */
static bwe_status start_utterance(sample_reader *self, size_t slot, const char *name,
                                  bwe_error *err)
{
    BWE_TRY(bwe_reserve(&self->reservoir, &self->capacity, slot + 1, sizeof *self->reservoir, err));
    utterance *kept = &self->reservoir[slot];
    if (slot == self->count) {
        self->count++;
    } else {
        free(kept->name);
        free(kept->values);
    }
    *kept = (utterance){.position = self->seen, .name = strdup(name)};
    return kept->name ? BWE_OK : bwe_fail_memory(err);
}

static bwe_status put_frames(utterance *kept, size_t at, const float *frames, size_t count,
                             size_t width, bwe_error *err)
{
    if (at + count > kept->frames) {
        BWE_TRY(
            bwe_reserve(&kept->values, &kept->capacity, (at + count) * width, sizeof *frames, err));
        kept->frames = at + count;
    }
    memcpy(kept->values + at * width, frames, count * width * sizeof *frames);
    return BWE_OK;
}

/* Reads one utterance of the source, and keeps it, or those of its frames, that are drawn. */
static bwe_status sample_utterance(sample_reader *self, bool by_frames, const char *name,
                                   bwe_error *err)
{
    const size_t width = bwe_layout_width(&self->reader.layout);
    const uint64_t slot = by_frames ? self->wanted : draw_slot(self);
    if (slot < self->wanted)
        BWE_TRY(start_utterance(self, slot, name, err));
    for (size_t got = STEP_FRAMES; got == STEP_FRAMES;) {
        BWE_TRY(bwe_reader_read(self->reader.source, self->buffer, STEP_FRAMES, &got, err));
        if (slot < self->wanted && got)
            BWE_TRY(put_frames(&self->reservoir[slot], self->reservoir[slot].frames, self->buffer,
                               got, width, err));
        for (size_t t = 0; by_frames && t < got; t++) {
            const uint64_t row = draw_slot(self);
            if (row < self->wanted)
                BWE_TRY(put_frames(self->reservoir, row, self->buffer + t * width, 1, width, err));
        }
    }
    return BWE_OK;
}

static int by_position(const void *a, const void *b)
{
    const uint64_t p = ((const utterance *)a)->position, q = ((const utterance *)b)->position;
    return (p > q) - (p < q);
}

static bwe_status draw(sample_reader *self, bool by_frames, bwe_error *err)
{
    if (by_frames)
        BWE_TRY(start_utterance(self, 0, "sample", err));
    for (const char *name;;) {
        BWE_TRY(bwe_reader_next(self->reader.source, &name, err));
        if (!name)
            break;
        BWE_TRY(sample_utterance(self, by_frames, name, err));
    }
    if (self->seen < self->wanted)
        return bwe_fail(err, BWE_EDATA,
                        "%s: the input ends after %" PRIu64 " %s, so %" PRIu64
                        " cannot be drawn without replacement",
                        bwe_reader_name(self->reader.source), self->seen,
                        by_frames ? "frames" : "utterances", self->wanted);
    if (self->count)
        qsort(self->reservoir, self->count, sizeof *self->reservoir, by_position);
    return BWE_OK;
}

static bwe_status sample_next(bwe_reader *reader, const char **name, bwe_error *err)
{
    (void)err;
    sample_reader *self = (sample_reader *)reader;
    *name = self->begun < self->count ? self->reservoir[self->begun++].name : NULL;
    self->frames_read = 0;
    return BWE_OK;
}

static bwe_status sample_read(bwe_reader *reader, float *frames, size_t max, size_t *got,
                              bwe_error *err)
{
    (void)err;
    sample_reader *self = (sample_reader *)reader;
    const utterance *kept = &self->reservoir[self->begun - 1];
    const size_t width = bwe_layout_width(&reader->layout);
    if ((*got = bwe_min(max, kept->frames - self->frames_read)))
        memcpy(frames, kept->values + self->frames_read * width, *got * width * sizeof *frames);
    self->frames_read += *got;
    return BWE_OK;
}

static void sample_release(bwe_reader *reader)
{
    sample_reader *self = (sample_reader *)reader;
    for (size_t i = 0; i < self->count; i++) {
        free(self->reservoir[i].name);
        free(self->reservoir[i].values);
    }
    free(self->reservoir);
}

bwe_status bwe_sample_open(bwe_reader **out, bwe_reader *source, bwe_sample_unit unit,
                           uint64_t count, uint64_t seed, bwe_error *err)
{
    const bool by_frames = unit == BWE_SAMPLE_FRAMES;
    const size_t buffer_bytes = STEP_FRAMES * bwe_layout_width(&source->layout) * sizeof(float);
    BWE_TRY(bwe_reader_wrap(out, sizeof(sample_reader) + buffer_bytes, source, err));
    sample_reader *self = (sample_reader *)*out;
    self->reader.layout.sampled |= by_frames;
    self->reader.next = sample_next;
    self->reader.read = sample_read;
    self->reader.release = sample_release;
    self->random = bwe_random_start(seed, by_frames);
    self->wanted = count;
    return bwe_reader_keep_if_ok(out, draw(self, by_frames, err));
}
