#include "pipeline/join.h"

#include "io/source.h"
#include "io/values.h"
#include "pipeline/names.h"

#include <inttypes.h>

enum { STEP_FRAMES = 64 };

typedef struct {
    bwe_reader *reader;
    size_t width, offset, taken; /* columns offset .. offset + taken - 1 go into the join */
    const char *utterance;       /* the current one, or NULL at the end of the stream */
    float *buffer;               /* [STEP_FRAMES][width] */
} join_input;

typedef struct {
    bwe_reader reader;
    bwe_pairing pairing;
    join_input first, second;
    uint64_t utterances; /* pairs that have begun */
    uint64_t frames;     /* read of the current pair, or with `resegment` of all pairs */
    bool ended;          /* the current pair has no more frames */
    bwe_name_check names;
    float buffers[]; /* of both inputs */
} join_reader;

/* Reads the rest of the current utterance, and adds its length to *frames. */
static bwe_status skip_utterance(const join_input *input, uint64_t *frames, bwe_error *err)
{
    for (size_t got = STEP_FRAMES; got == STEP_FRAMES; *frames += got)
        BWE_TRY(bwe_reader_read(input->reader, input->buffer, STEP_FRAMES, &got, err));
    return BWE_OK;
}

/* One stream has ended before the other. The rest of the longer one is counted for the message. */
static bwe_status refuse_counts(join_reader *self, bwe_error *err)
{
    join_input *longer = self->first.utterance ? &self->first : &self->second;
    const join_input *shorter = self->first.utterance ? &self->second : &self->first;
    uint64_t count = self->utterances, frames = 0;
    for (; longer->utterance; count++) {
        BWE_TRY(skip_utterance(longer, &frames, err));
        BWE_TRY(bwe_reader_next(longer->reader, &longer->utterance, err));
    }
    return bwe_fail(err, BWE_EMISMATCH,
                    "%s has %" PRIu64 " utterances, but %s has %" PRIu64
                    "; they are paired by position, so make both from the same list",
                    bwe_reader_name(longer->reader), count, bwe_reader_name(shorter->reader),
                    self->utterances);
}

static bwe_status check_names(join_reader *self, bwe_error *err)
{
    const join_input *first = &self->first, *second = &self->second;
    if (self->pairing.by_order || !first->utterance || !second->utterance)
        return BWE_OK;
    return bwe_check_names(&self->names, bwe_utterance_of(first->reader, first->utterance),
                           bwe_utterance_of(second->reader, second->utterance), err);
}

/* Reads the second stream into its buffer, ignoring where its utterances end. */
static bwe_status read_across_utterances(join_reader *self, size_t wanted, size_t *got,
                                         bwe_error *err)
{
    join_input *second = &self->second;
    for (*got = 0; *got < wanted;) {
        size_t more = 0;
        if (second->utterance)
            BWE_TRY(bwe_reader_read(second->reader, second->buffer + *got * second->width,
                                    wanted - *got, &more, err));
        if ((*got += more) < wanted) {
            BWE_TRY(bwe_reader_next(second->reader, &second->utterance, err));
            BWE_TRY(check_names(self, err));
        }
        if (!second->utterance)
            break;
    }
    return BWE_OK;
}

static bwe_status refuse_totals(const join_input *shorter, const join_input *longer,
                                uint64_t frames, bwe_error *err)
{
    return bwe_fail(err, BWE_EMISMATCH,
                    "%s ends after %" PRIu64 " frames, but %s has more; they must be equally long",
                    bwe_reader_name(shorter->reader), frames, bwe_reader_name(longer->reader));
}

static bwe_status join_next(bwe_reader *reader, const char **name, bwe_error *err)
{
    join_reader *self = (join_reader *)reader;
    *name = NULL;
    BWE_TRY(bwe_reader_next(self->first.reader, &self->first.utterance, err));
    if (!self->pairing.resegment) {
        BWE_TRY(bwe_reader_next(self->second.reader, &self->second.utterance, err));
        if (!self->first.utterance != !self->second.utterance)
            return refuse_counts(self, err);
        BWE_TRY(check_names(self, err));
        self->frames = 0;
    } else if (!self->first.utterance) {
        size_t extra;
        BWE_TRY(read_across_utterances(self, 1, &extra, err));
        if (extra)
            return refuse_totals(&self->first, &self->second, self->frames, err);
    }
    self->utterances++;
    self->ended = false;
    const bool of_first = self->pairing.names_of_first || self->pairing.resegment;
    *name = of_first ? self->first.utterance : self->second.utterance;
    return BWE_OK;
}

/* One utterance of the pair has ended before the other. That is an error unless the difference is
 * within the tolerance. */
static bwe_status check_lengths(const join_reader *self, size_t first_got, size_t second_got,
                                bwe_error *err)
{
    const join_input *first = &self->first, *second = &self->second;
    uint64_t a = self->frames + first_got, b = self->frames + second_got;
    if (self->pairing.resegment)
        return refuse_totals(second, first, b, err);
    BWE_TRY(a > b ? skip_utterance(first, &a, err) : skip_utterance(second, &b, err));
    const uint64_t excess = a > b ? a - b : b - a;
    if (excess <= self->pairing.length_tolerance) {
        if (self->pairing.trimmed)
            *self->pairing.trimmed += excess;
        return BWE_OK;
    }
    return bwe_fail(err, BWE_EMISMATCH,
                    "utterance %" PRIu64 " has %" PRIu64 " frames in %s ('%s'), but %" PRIu64
                    " in %s ('%s'); both must come from the same speech, framed alike",
                    self->utterances, a, bwe_reader_name(first->reader), first->utterance, b,
                    bwe_reader_name(second->reader), second->utterance);
}

static void copy_columns(const join_input *input, size_t frames, float *to, size_t width)
{
    bwe_copy_columns(to, width, input->buffer + input->offset, input->width, input->taken, frames);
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
        BWE_TRY(self->pairing.resegment
                    ? read_across_utterances(self, a, &b, err)
                    : bwe_reader_read(self->second.reader, self->second.buffer, wanted, &b, err));
        if (a != b)
            BWE_TRY(check_lengths(self, a, b, err));
        const size_t count = bwe_min(a, b);
        copy_columns(&self->first, count, frames + *got * width, width);
        copy_columns(&self->second, count, frames + *got * width + self->first.taken, width);
        self->frames += count;
        self->ended = count < wanted;
        *got += count;
    }
    return BWE_OK;
}

static size_t join_ready(bwe_reader *reader, size_t wanted, int patience_ms)
{
    const join_reader *self = (join_reader *)reader;
    const size_t ready = bwe_reader_ready(self->first.reader, wanted, patience_ms);
    return ready ? bwe_reader_ready(self->second.reader, ready, patience_ms) : 0;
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
    BWE_TRY(
        bwe_layout_match(a, bwe_reader_name(first), b, bwe_reader_name(second), BWE_USES_HOP, err));
    const bwe_side sides[] = {[BWE_USES_X] = a->x,
                              [BWE_USES_Y] = a->y,
                              [BWE_USES_X | BWE_USES_Y] =
                                  bwe_layout_foreign(bwe_layout_width(a), 0).x};
    *joined = *b;
    joined->x = sides[take];
    if (b->hop_ms == 0 || (a->hop_ms > 0 && (a->x.window || a->y.window)))
        joined->hop_ms = a->hop_ms; /* our own analysis knows it more exactly than a foreign file */
    joined->sampled |= a->sampled;
    return BWE_OK;
}

bwe_status bwe_join_open(bwe_reader **out, bwe_reader *first, bwe_reader *second,
                         bwe_pairing pairing, bwe_error *err)
{
    *out = NULL;
    bwe_layout layout;
    BWE_TRY(join_layouts(&layout, first, second, pairing.take, err));
    const size_t first_width = bwe_layout_width(&first->layout),
                 second_width = bwe_layout_width(&second->layout);
    const size_t size =
        sizeof(join_reader) + STEP_FRAMES * (first_width + second_width) * sizeof(float);
    BWE_TRY(bwe_reader_wrap(out, size, pairing.names_of_first ? first : second, err));
    join_reader *self = (join_reader *)*out;
    self->reader.layout = layout;
    self->reader.next = join_next;
    self->reader.read = join_read;
    self->reader.ready = join_ready;
    self->pairing = pairing;
    const size_t offset = pairing.take == BWE_USES_Y ? first->layout.x.dim : 0;
    self->first = (join_input){first, first_width, offset, layout.x.dim, NULL, self->buffers};
    self->second =
        (join_input){second,       second_width, second->layout.x.dim,
                     layout.y.dim, NULL,         self->buffers + STEP_FRAMES * first_width};
    return BWE_OK;
}
