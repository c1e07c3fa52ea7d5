/* Reservoir sampling: item i, counted from 0, replaces a random one of the `count` that are held
 * with probability count / (i + 1). One pass serves a pipe of unknown length. */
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
    bwe_reader *source;
    bwe_random random;
    uint64_t wanted, seen;
    utterance *held;
    size_t count, capacity, begun, frames_served;
    float buffer[]; /* [STEP_FRAMES][width] */
} sample_reader;

/* Where the next item goes: it is dropped unless this is below `wanted`. */
static uint64_t draw_slot(sample_reader *self)
{
    const uint64_t item = self->seen++;
    return item < self->wanted ? item : bwe_random_below(&self->random, item + 1);
}

static bwe_status hold(sample_reader *self, size_t slot, const char *name, bwe_error *err)
{
    BWE_TRY(bwe_reserve(&self->held, &self->capacity, slot + 1, sizeof *self->held, err));
    utterance *held = &self->held[slot];
    if (slot == self->count) {
        self->count++;
    } else {
        free(held->name);
        free(held->values);
    }
    *held = (utterance){.position = self->seen, .name = strdup(name)};
    return held->name ? BWE_OK : bwe_fail_memory(err);
}

static bwe_status put_frames(utterance *held, size_t at, const float *frames, size_t count,
                             size_t width, bwe_error *err)
{
    if (at + count > held->frames) {
        BWE_TRY(
            bwe_reserve(&held->values, &held->capacity, (at + count) * width, sizeof *frames, err));
        held->frames = at + count;
    }
    memcpy(held->values + at * width, frames, count * width * sizeof *frames);
    return BWE_OK;
}

static bwe_status offer_frames(sample_reader *self, const char *name, bwe_error *err)
{
    (void)name;
    const size_t width = bwe_layout_width(&self->reader.layout);
    if (self->count == 0)
        BWE_TRY(hold(self, 0, "sample", err));
    for (size_t got = STEP_FRAMES; got == STEP_FRAMES;) {
        BWE_TRY(bwe_reader_read(self->source, self->buffer, STEP_FRAMES, &got, err));
        for (size_t t = 0; t < got; t++) {
            const uint64_t slot = draw_slot(self);
            if (slot < self->wanted)
                BWE_TRY(put_frames(self->held, slot, self->buffer + t * width, 1, width, err));
        }
    }
    return BWE_OK;
}

static bwe_status offer_utterance(sample_reader *self, const char *name, bwe_error *err)
{
    const uint64_t slot = draw_slot(self);
    if (slot < self->wanted)
        BWE_TRY(hold(self, slot, name, err));
    for (size_t got = STEP_FRAMES; got == STEP_FRAMES;) {
        BWE_TRY(bwe_reader_read(self->source, self->buffer, STEP_FRAMES, &got, err));
        if (slot < self->wanted && got)
            BWE_TRY(put_frames(&self->held[slot], self->held[slot].frames, self->buffer, got,
                               bwe_layout_width(&self->reader.layout), err));
    }
    return BWE_OK;
}

static int by_position(const void *a, const void *b)
{
    const uint64_t p = ((const utterance *)a)->position, q = ((const utterance *)b)->position;
    return (p > q) - (p < q);
}

static bwe_status draw(sample_reader *self, bool frames, bwe_error *err)
{
    for (const char *name;;) {
        BWE_TRY(bwe_reader_next(self->source, &name, err));
        if (!name)
            break;
        BWE_TRY((frames ? offer_frames : offer_utterance)(self, name, err));
    }
    self->reader.input = self->source->input;
    if (self->seen < self->wanted)
        return bwe_fail(err, BWE_EDATA,
                        "%s: the input ends after %" PRIu64 " %s, so %" PRIu64
                        " cannot be drawn without replacement",
                        bwe_reader_name(self->source), self->seen, frames ? "frames" : "utterances",
                        self->wanted);
    if (self->count)
        qsort(self->held, self->count, sizeof *self->held, by_position);
    return BWE_OK;
}

static bwe_status sample_next(bwe_reader *reader, const char **name, bwe_error *err)
{
    (void)err;
    sample_reader *self = (sample_reader *)reader;
    *name = self->begun < self->count ? self->held[self->begun++].name : NULL;
    self->frames_served = 0;
    return BWE_OK;
}

static bwe_status sample_read(bwe_reader *reader, float *frames, size_t max, size_t *got,
                              bwe_error *err)
{
    (void)err;
    sample_reader *self = (sample_reader *)reader;
    const utterance *held = &self->held[self->begun - 1];
    const size_t width = bwe_layout_width(&reader->layout);
    if ((*got = bwe_min(max, held->frames - self->frames_served)))
        memcpy(frames, held->values + self->frames_served * width, *got * width * sizeof *frames);
    self->frames_served += *got;
    return BWE_OK;
}

static bool never(const bwe_reader *reader)
{
    (void)reader;
    return false;
}

static void sample_release(bwe_reader *reader)
{
    sample_reader *self = (sample_reader *)reader;
    for (size_t i = 0; i < self->count; i++) {
        free(self->held[i].name);
        free(self->held[i].values);
    }
    free(self->held);
}

static bwe_status open_sample(bwe_reader **out, bwe_reader *source, uint64_t count, uint64_t seed,
                              bool frames, bwe_error *err)
{
    const size_t buffer_bytes = STEP_FRAMES * bwe_layout_width(&source->layout) * sizeof(float);
    BWE_TRY(bwe_reader_new(out, sizeof(sample_reader) + buffer_bytes, source->input, err));
    sample_reader *self = (sample_reader *)*out;
    self->reader.layout = source->layout;
    self->reader.layout.sampled |= frames;
    self->reader.next = sample_next;
    self->reader.read = sample_read;
    self->reader.release = sample_release;
    self->reader.would_wait = never;
    self->source = source;
    self->random = bwe_random_start(seed, frames);
    self->wanted = count;
    return bwe_reader_keep_if_ok(out, draw(self, frames, err));
}

bwe_status bwe_sample_frames(bwe_reader **out, bwe_reader *source, uint64_t count, uint64_t seed,
                             bwe_error *err)
{
    return open_sample(out, source, count, seed, true, err);
}

bwe_status bwe_sample_utterances(bwe_reader **out, bwe_reader *source, uint64_t count,
                                 uint64_t seed, bwe_error *err)
{
    return open_sample(out, source, count, seed, false, err);
}
