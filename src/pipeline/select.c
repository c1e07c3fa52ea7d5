#include "pipeline/select.h"

#include "io/source.h"

#include <math.h>
#include <string.h>

enum { STEP_FRAMES = 64 };

/* Gives the source's columns from `first` on, and multiplies those of y by y_scale. */
typedef struct {
    bwe_reader reader;
    size_t first;
    double y_scale;
    float buffer[]; /* [STEP_FRAMES][the source's width] */
} view_reader;

static bwe_status view_read(bwe_reader *reader, float *frames, size_t max, size_t *got,
                            bwe_error *err)
{
    view_reader *self = (view_reader *)reader;
    const size_t width = bwe_layout_width(&reader->layout);
    const size_t stride = bwe_layout_width(&reader->source->layout);
    *got = 0;
    for (size_t count = STEP_FRAMES; count == STEP_FRAMES && *got < max; *got += count) {
        BWE_TRY(bwe_reader_read(reader->source, self->buffer, bwe_min(max - *got, STEP_FRAMES),
                                &count, err));
        for (size_t t = 0; t < count; t++, frames += width) {
            memcpy(frames, self->buffer + t * stride + self->first, width * sizeof *frames);
            for (size_t i = reader->layout.x.dim; self->y_scale != 1 && i < width; i++)
                frames[i] = (float)(frames[i] * self->y_scale);
        }
    }
    return BWE_OK;
}

static bwe_status open_view(bwe_reader **out, bwe_reader *source, const bwe_layout *layout,
                            size_t first, double y_scale, bwe_error *err)
{
    const size_t buffer_bytes = STEP_FRAMES * bwe_layout_width(&source->layout) * sizeof(float);
    BWE_TRY(bwe_reader_wrap(out, sizeof(view_reader) + buffer_bytes, source, err));
    view_reader *self = (view_reader *)*out;
    self->reader.layout = *layout;
    self->reader.read = view_read;
    self->first = first;
    self->y_scale = y_scale;
    return BWE_OK;
}

/* The part of a side that lies in columns first .. end - 1 of the frame, where the side itself
 * begins at column `start`. */
static bwe_side cut_side(bwe_side side, size_t start, size_t first, size_t end)
{
    first = bwe_max(first, start);
    end = bwe_min(end, start + side.dim);
    if (first >= end)
        return (bwe_side){0};
    side.first += (uint32_t)(first - start);
    side.dim = (uint32_t)(end - first);
    return side;
}

bwe_status bwe_select_columns(bwe_reader **out, bwe_reader *source, size_t first, size_t count,
                              bwe_error *err)
{
    *out = NULL;
    bwe_layout layout = source->layout;
    const size_t width = bwe_layout_width(&layout);
    if (count == 0 || first >= width || count > width - first)
        return bwe_fail(err, BWE_EMISMATCH, "%s (%s) lacks the columns asked for; it has 0-%zu",
                        bwe_reader_name(source), bwe_layout_describe(&layout).text, width - 1);
    layout.y = cut_side(layout.y, layout.x.dim, first, first + count);
    layout.x = cut_side(layout.x, 0, first, first + count);
    layout.residual_of = layout.y.dim ? layout.residual_of : 0;
    return open_view(out, source, &layout, first, 1, err);
}

bwe_status bwe_select_in_hz(bwe_reader **out, bwe_reader *source, bwe_error *err)
{
    *out = NULL;
    bwe_layout layout = source->layout;
    if (layout.y.kind != BWE_KIND_LSF)
        return bwe_fail(err, BWE_EMISMATCH, "%s (%s) holds no LSFs to give in Hz",
                        bwe_reader_name(source), bwe_layout_describe(&layout).text);
    const double scale = layout.y.rate / (2 * M_PI);
    layout.y = bwe_layout_foreign(0, layout.y.dim).y;
    return open_view(out, source, &layout, 0, scale, err);
}
