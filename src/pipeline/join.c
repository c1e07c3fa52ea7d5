#include "pipeline/join.h"

#include "io/source.h"

#include <inttypes.h>
#include <string.h>

enum { STEP_FRAMES = 64 };

typedef struct {
    bwe_reader *reader;
    size_t width, offset, taken; /* columns offset .. offset + taken - 1 go into the join */
    const char *utterance;
    float *buffer; /* [STEP_FRAMES][width] */
} strand;

typedef struct {
    bwe_reader reader;
    bwe_pairing pairing;
    strand first, second;
    uint64_t utterances, frames; /* pairs begun; frames of this pair, or with recut of all */
    bool ended;
} join_reader;

static bwe_status advance(join_reader *self, strand *side, bwe_error *err)
{
    const bwe_status status = bwe_reader_next(side->reader, &side->utterance, err);
    /* A reader of several files may have closed the input that it showed before. */
    self->reader.input = (self->pairing.names_of_first ? self->first : self->second).reader->input;
    return status;
}

/* Adds the frames that are left of the current utterance to *frames. */
static bwe_status drain(const strand *side, uint64_t *frames, bwe_error *err)
{
    for (size_t got = STEP_FRAMES; got == STEP_FRAMES; *frames += got)
        BWE_TRY(bwe_reader_read(side->reader, side->buffer, STEP_FRAMES, &got, err));
    return BWE_OK;
}

static bwe_status refuse_counts(join_reader *self, bwe_error *err)
{
    strand *longer = self->first.utterance ? &self->first : &self->second;
    const strand *shorter = self->first.utterance ? &self->second : &self->first;
    uint64_t count = self->utterances, frames = 0;
    for (; longer->utterance; count++) {
        BWE_TRY(drain(longer, &frames, err));
        BWE_TRY(advance(self, longer, err));
    }
    return bwe_fail(err, BWE_EMISMATCH,
                    "%s has %" PRIu64 " utterances, but %s has %" PRIu64
                    "; they are paired by position, so make both from the same list",
                    bwe_reader_name(longer->reader), count, bwe_reader_name(shorter->reader),
                    self->utterances);
}

/* Reads the second stream across its utterances. */
static bwe_status read_run(join_reader *self, size_t wanted, size_t *got, bwe_error *err)
{
    strand *run = &self->second;
    for (*got = 0; *got < wanted;) {
        size_t more = 0;
        if (run->utterance)
            BWE_TRY(bwe_reader_read(run->reader, run->buffer + *got * run->width, wanted - *got,
                                    &more, err));
        if ((*got += more) < wanted)
            BWE_TRY(advance(self, run, err));
        if (!run->utterance)
            break;
    }
    return BWE_OK;
}

static bwe_status refuse_run(const strand *shorter, const strand *longer, uint64_t frames,
                             bwe_error *err)
{
    return bwe_fail(err, BWE_EMISMATCH,
                    "%s ends after %" PRIu64 " frames, but %s has more; they must be equally long",
                    bwe_reader_name(shorter->reader), frames, bwe_reader_name(longer->reader));
}

static bwe_status join_next(bwe_reader *reader, const char **name, bwe_error *err)
{
    join_reader *self = (join_reader *)reader;
    *name = NULL;
    BWE_TRY(advance(self, &self->first, err));
    if (!self->pairing.recut) {
        BWE_TRY(advance(self, &self->second, err));
        if (!self->first.utterance != !self->second.utterance)
            return refuse_counts(self, err);
        self->frames = 0;
    } else if (!self->first.utterance) {
        size_t extra;
        BWE_TRY(read_run(self, 1, &extra, err));
        if (extra)
            return refuse_run(&self->first, &self->second, self->frames, err);
    }
    self->utterances++;
    self->ended = false;
    const bool of_first = self->pairing.names_of_first || self->pairing.recut;
    *name = of_first ? self->first.utterance : self->second.utterance;
    return BWE_OK;
}

/* One utterance of the pair has ended before the other. */
static bwe_status settle_lengths(const join_reader *self, size_t first_got, size_t second_got,
                                 bwe_error *err)
{
    const strand *first = &self->first, *second = &self->second;
    uint64_t a = self->frames + first_got, b = self->frames + second_got;
    if (self->pairing.recut)
        return refuse_run(second, first, b, err);
    BWE_TRY(a > b ? drain(first, &a, err) : drain(second, &b, err));
    if ((a > b ? a - b : b - a) <= self->pairing.slack)
        return BWE_OK;
    return bwe_fail(err, BWE_EMISMATCH,
                    "utterance %" PRIu64 " has %" PRIu64 " frames in %s ('%s'), but %" PRIu64
                    " in %s ('%s'); both must come from the same speech, framed alike",
                    self->utterances, a, bwe_reader_name(first->reader), first->utterance, b,
                    bwe_reader_name(second->reader), second->utterance);
}

static void copy_columns(const strand *side, size_t frames, float *to, size_t width)
{
    for (size_t t = 0; t < frames; t++)
        memcpy(to + t * width, side->buffer + t * side->width + side->offset,
               side->taken * sizeof *to);
}

static bwe_status join_read(bwe_reader *reader, float *frames, size_t max, size_t *got,
                            bwe_error *err)
{
    join_reader *self = (join_reader *)reader;
    const size_t width = bwe_layout_width(&reader->layout);
    for (*got = 0; *got < max && !self->ended;) {
        const size_t wanted = bwe_min(max - *got, STEP_FRAMES);
        size_t a, b;
        BWE_TRY(bwe_reader_read(self->first.reader, self->first.buffer, wanted, &a, err));
        BWE_TRY(self->pairing.recut
                    ? read_run(self, a, &b, err)
                    : bwe_reader_read(self->second.reader, self->second.buffer, wanted, &b, err));
        if (a != b)
            BWE_TRY(settle_lengths(self, a, b, err));
        const size_t count = bwe_min(a, b);
        copy_columns(&self->first, count, frames + *got * width, width);
        copy_columns(&self->second, count, frames + *got * width + self->first.taken, width);
        self->frames += count;
        self->ended = count < wanted;
        *got += count;
    }
    return BWE_OK;
}

static bool join_would_wait(const bwe_reader *reader)
{
    const join_reader *self = (const join_reader *)reader;
    return bwe_reader_would_wait(self->first.reader) || bwe_reader_would_wait(self->second.reader);
}

static bwe_status require_sides(const bwe_reader *reader, unsigned sides, bwe_error *err)
{
    const bwe_layout *layout = &reader->layout;
    const bool lacks_x = (sides & BWE_USES_X) && !layout->x.dim;
    if (!lacks_x && !((sides & BWE_USES_Y) && !layout->y.dim))
        return BWE_OK;
    return bwe_fail(err, BWE_EMISMATCH, "%s (%s) has no %s", bwe_reader_name(reader),
                    bwe_layout_describe(layout).text, lacks_x ? "x" : "y");
}

static bwe_status join_layouts(bwe_layout *joined, const bwe_reader *first,
                               const bwe_reader *second, unsigned take, bwe_error *err)
{
    const bwe_layout *a = &first->layout, *b = &second->layout;
    BWE_TRY(require_sides(first, take, err));
    BWE_TRY(require_sides(second, BWE_USES_Y, err));
    if (a->hop_ms > 0 && b->hop_ms > 0 && a->hop_ms != b->hop_ms)
        return bwe_fail(err, BWE_EMISMATCH,
                        "%s (%s) does not match %s (%s); frames are paired, so hops must be equal",
                        bwe_reader_name(first), bwe_layout_describe(a).text,
                        bwe_reader_name(second), bwe_layout_describe(b).text);
    const bwe_side sides[] = {[BWE_USES_X] = a->x,
                              [BWE_USES_Y] = a->y,
                              [BWE_USES_X | BWE_USES_Y] =
                                  bwe_layout_foreign(bwe_layout_width(a), 0).x};
    *joined = *b;
    joined->x = sides[take];
    joined->hop_ms = b->hop_ms > 0 ? b->hop_ms : a->hop_ms;
    joined->sampled |= a->sampled;
    return BWE_OK;
}

static strand new_strand(bwe_arena *arena, bwe_reader *reader, size_t offset, size_t taken)
{
    const size_t width = bwe_layout_width(&reader->layout);
    return (strand){reader, width, offset, taken, NULL, BWE_NEW(arena, width * STEP_FRAMES, float)};
}

bwe_status bwe_join_open(bwe_reader **out, bwe_reader *first, bwe_reader *second,
                         bwe_pairing pairing, bwe_error *err)
{
    *out = NULL;
    bwe_layout layout;
    BWE_TRY(join_layouts(&layout, first, second, pairing.take, err));
    BWE_SCRATCH(arena);
    join_reader *self = BWE_NEW(&arena, 1, join_reader);
    const strand a = new_strand(&arena, first, pairing.take == BWE_USES_Y ? first->layout.x.dim : 0,
                                layout.x.dim);
    const strand b = new_strand(&arena, second, second->layout.x.dim, layout.y.dim);
    BWE_TRY(bwe_arena_check(&arena, err));
    *self = (join_reader){.reader = {.arena = bwe_arena_move(&arena),
                                     .layout = layout,
                                     .input = (pairing.names_of_first ? first : second)->input,
                                     .next = join_next,
                                     .read = join_read,
                                     .would_wait = join_would_wait},
                          .pairing = pairing,
                          .first = a,
                          .second = b};
    *out = &self->reader;
    return BWE_OK;
}
