#include "pipeline/weights.h"

#include "bwekit/limits.h"
#include "io/source.h"
#include "pipeline/join.h"

#include <inttypes.h>
#include <string.h>

/* Its source is the join, which it owns. */
typedef struct {
    bwe_reader reader;
    const bwe_reader *weights;
    const char *utterance;
    uint64_t frame; /* within the utterance */
} weights_reader;

static bwe_status weights_next(bwe_reader *reader, const char **name, bwe_error *err)
{
    weights_reader *self = (weights_reader *)reader;
    BWE_TRY(bwe_reader_next(reader->source, name, err));
    self->utterance = *name;
    self->frame = 0;
    return BWE_OK;
}

/* Gives the single weight of each frame to all its columns. The frames grow, so the last moves
 * first. */
static void repeat_weight(const bwe_layout *layout, float *frames, size_t count)
{
    const size_t before = layout->x.dim, width = bwe_layout_width(layout);
    for (size_t t = count; t-- > 0;) {
        const float *from = frames + t * (before + 1), weight = from[before];
        memmove(frames + t * width, from, before * sizeof *frames);
        for (size_t j = before; j < width; j++)
            frames[t * width + j] = weight;
    }
}

static bwe_status weights_read(bwe_reader *reader, float *frames, size_t max, size_t *got,
                               bwe_error *err)
{
    weights_reader *self = (weights_reader *)reader;
    const size_t width = bwe_layout_width(&reader->layout);
    BWE_TRY(bwe_reader_read(reader->source, frames, max, got, err));
    if (reader->source->layout.y.dim < reader->layout.y.dim)
        repeat_weight(&reader->layout, frames, *got);
    for (size_t t = 0; t < *got; t++, self->frame++, frames += width)
        for (size_t j = reader->layout.x.dim; j < width; j++)
            if (frames[j] < 1 / BWE_MAX_VALUE)
                return bwe_fail(err, BWE_EDATA,
                                "%s: has the weight %g for utterance '%s', frame %" PRIu64
                                "; weights must be positive, and at least %g",
                                bwe_reader_name(self->weights), frames[j], self->utterance,
                                self->frame, 1 / BWE_MAX_VALUE);
    return BWE_OK;
}

static void weights_release(bwe_reader *reader)
{
    bwe_reader_destroy(reader->source);
}

bwe_status bwe_weights_join(bwe_reader **out, bwe_reader *features, unsigned take,
                            bwe_reader *weights, bool by_order, bwe_error *err)
{
    *out = NULL;
    const size_t dim = features->layout.y.dim, given = bwe_layout_width(&weights->layout);
    if (dim && (weights->layout.x.dim || (given != dim && given != 1)))
        return bwe_fail(err, BWE_EMISMATCH,
                        "%s (%s) must hold a weight for each of the %zu columns of y in %s, or one "
                        "for each frame",
                        bwe_reader_name(weights), bwe_layout_describe(&weights->layout).text, dim,
                        bwe_reader_name(features));
    /* The formats that record no hop mostly have no utterances either. */
    const bwe_pairing pairing = {.take = take,
                                 .names_of_first = true,
                                 .resegment = weights->layout.hop_ms == 0,
                                 .by_order = by_order};
    BWE_SCOPED_READER *joined = NULL;
    BWE_TRY(bwe_join_open(&joined, features, weights, pairing, err));
    BWE_TRY(bwe_reader_wrap(out, sizeof(weights_reader), joined, err));
    joined = NULL;
    weights_reader *self = (weights_reader *)*out;
    self->reader.layout.y = bwe_layout_foreign(0, dim).y;
    self->reader.next = weights_next;
    self->reader.read = weights_read;
    self->reader.release = weights_release;
    self->weights = weights;
    return BWE_OK;
}
