#include "pipeline/select.h"

#include "bwekit/limits.h"
#include "io/external/lsf.h"
#include "io/values.h"

#include <inttypes.h>
#include <string.h>

enum { STEP_FRAMES = 64 };

/* Neighbouring columns of the source, which are copied together. */
typedef struct {
    size_t first, count;
} column_run;

typedef struct {
    bwe_reader reader;
    column_run runs[BWE_MAX_DIM];
    size_t run_count;
    float buffer[]; /* [STEP_FRAMES][the source's width] */
} column_reader;

static bwe_status columns_read(bwe_reader *reader, float *frames, size_t max, size_t *got,
                               bwe_error *err)
{
    column_reader *self = (column_reader *)reader;
    const size_t width = bwe_layout_width(&reader->layout);
    const size_t stride = bwe_layout_width(&reader->source->layout);
    *got = 0;
    for (size_t count = STEP_FRAMES; count == STEP_FRAMES && *got < max; *got += count) {
        BWE_TRY(bwe_reader_read(reader->source, self->buffer, bwe_min(max - *got, STEP_FRAMES),
                                &count, err));
        float *to = frames + *got * width;
        for (size_t r = 0; r < self->run_count; to += self->runs[r++].count)
            bwe_copy_columns(to, width, self->buffer + self->runs[r].first, stride,
                             self->runs[r].count, count);
    }
    return BWE_OK;
}

/* What is left of a side that begins at column `start` of the frame. */
static bwe_side cut_side(bwe_side side, size_t start, const size_t *columns, size_t count)
{
    if (count == 0)
        return (bwe_side){0};
    for (size_t i = 1; i < count; i++)
        if (columns[i] != columns[0] + i)
            return bwe_layout_foreign(0, count).y;
    side.first += (uint32_t)(columns[0] - start);
    side.dim = (uint32_t)count;
    return side;
}

static bwe_status cut_layout(bwe_layout *layout, const char *name, const size_t *columns,
                             size_t count, bwe_error *err)
{
    const size_t width = bwe_layout_width(layout), x_dim = layout->x.dim;
    bool all_there = count >= 1 && count <= BWE_MAX_DIM;
    size_t of_x = 0;
    for (size_t i = 0; i < count; i++) {
        all_there &= columns[i] < width;
        if (columns[i] < x_dim && of_x++ < i)
            return bwe_fail(err, BWE_EMISMATCH,
                            "%s (%s): column %zu belongs to x, so it cannot follow one of y", name,
                            bwe_layout_describe(layout).text, columns[i]);
    }
    if (!all_there)
        return bwe_fail(err, BWE_EMISMATCH, "%s (%s) lacks the columns asked for; it has 0-%zu",
                        name, bwe_layout_describe(layout).text, width - 1);
    layout->x = cut_side(layout->x, 0, columns, of_x);
    layout->y = cut_side(layout->y, x_dim, columns + of_x, count - of_x);
    layout->residual_of = layout->y.dim ? layout->residual_of : 0;
    return BWE_OK;
}

bwe_status bwe_select_columns(bwe_reader **out, bwe_reader *source, const size_t *columns,
                              size_t count, bwe_error *err)
{
    *out = NULL;
    bwe_layout layout = source->layout;
    BWE_TRY(cut_layout(&layout, bwe_reader_name(source), columns, count, err));
    const size_t buffer_bytes = STEP_FRAMES * bwe_layout_width(&source->layout) * sizeof(float);
    BWE_TRY(bwe_reader_wrap(out, sizeof(column_reader) + buffer_bytes, source, err));
    column_reader *self = (column_reader *)*out;
    self->reader.layout = layout;
    self->reader.read = columns_read;
    for (size_t i = 0; i < count; i++) {
        if (i == 0 || columns[i] != columns[i - 1] + 1)
            self->runs[self->run_count++].first = columns[i];
        self->runs[self->run_count - 1].count++;
    }
    return BWE_OK;
}

typedef struct {
    bwe_reader reader;
    double scale; /* of y */
} unit_reader;

static bwe_status unit_read(bwe_reader *reader, float *frames, size_t max, size_t *got,
                            bwe_error *err)
{
    const double scale = ((unit_reader *)reader)->scale;
    const size_t width = bwe_layout_width(&reader->layout);
    BWE_TRY(bwe_reader_read(reader->source, frames, max, got, err));
    for (size_t t = 0; t < *got; t++, frames += width)
        for (size_t i = reader->layout.x.dim; i < width; i++)
            frames[i] = (float)(frames[i] * scale);
    return BWE_OK;
}

bwe_status bwe_select_in_unit(bwe_reader **out, bwe_reader *source, bwe_lsf_unit unit,
                              bwe_error *err)
{
    *out = NULL;
    const bwe_side *y = &source->layout.y;
    if (y->kind != BWE_KIND_LSF)
        return bwe_fail(err, BWE_EMISMATCH, "%s (%s) holds no LSFs to give in %s",
                        bwe_reader_name(source), bwe_layout_describe(&source->layout).text,
                        bwe_lsf_unit_names[unit]);
    BWE_TRY(bwe_reader_wrap(out, sizeof(unit_reader), source, err));
    (*out)->layout.y = bwe_layout_foreign(0, y->dim).y;
    (*out)->read = unit_read;
    ((unit_reader *)*out)->scale = bwe_lsf_nyquist(unit, y->rate) / M_PI;
    return BWE_OK;
}

typedef struct {
    bwe_reader reader;
    uint64_t *dropped;
    bool kept_any;
} valid_reader;

static bwe_status valid_read(bwe_reader *reader, float *frames, size_t max, size_t *got,
                             bwe_error *err)
{
    valid_reader *self = (valid_reader *)reader;
    const size_t width = bwe_layout_width(&reader->layout);
    *got = 0;
    for (size_t wanted = 0, count = 0; count == wanted && *got < max;) {
        const float *frame = frames + *got * width;
        wanted = max - *got;
        BWE_TRY(bwe_reader_read(reader->source, frames + *got * width, wanted, &count, err));
        if (bwe_values_are_valid(frame, count * width)) {
            *got += count;
            continue;
        }
        for (size_t t = 0; t < count; t++, frame += width) {
            const bool is_valid = bwe_values_are_valid(frame, width);
            if (is_valid)
                memmove(frames + (*got)++ * width, frame, width * sizeof *frames);
            *self->dropped += !is_valid;
        }
    }
    self->kept_any |= *got > 0;
    return BWE_OK;
}

static bwe_status valid_next(bwe_reader *reader, const char **name, bwe_error *err)
{
    const valid_reader *self = (valid_reader *)reader;
    BWE_TRY(bwe_reader_next(reader->source, name, err));
    if (!*name && *self->dropped && !self->kept_any)
        return bwe_fail(err, BWE_EDATA, "%s: none of the %" PRIu64 " frames is valid",
                        bwe_reader_name(reader), *self->dropped);
    return BWE_OK;
}

bwe_status bwe_select_valid(bwe_reader **out, bwe_reader *source, uint64_t *dropped, bwe_error *err)
{
    BWE_TRY(bwe_reader_wrap(out, sizeof(valid_reader), source, err));
    (*out)->next = valid_next;
    (*out)->read = valid_read;
    ((valid_reader *)*out)->dropped = dropped;
    return BWE_OK;
}
