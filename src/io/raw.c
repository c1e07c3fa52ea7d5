/* Headerless vectors, as SPTK and Codec 2 keep them. A file is one utterance. */
#include "io/source.h"

#include <inttypes.h>

typedef struct {
    bwe_reader reader;
    bwe_input *input;
    bool started;
} raw_reader;

static bwe_status raw_next(bwe_reader *reader, const char **name, bwe_error *err)
{
    (void)err;
    raw_reader *self = (raw_reader *)reader;
    *name = self->started ? NULL : self->input->name;
    self->started = true;
    return BWE_OK;
}

static bwe_status raw_read(bwe_reader *reader, float *frames, size_t max, size_t *got,
                           bwe_error *err)
{
    bwe_input *input = ((raw_reader *)reader)->input;
    const size_t width = bwe_layout_width(&reader->layout), frame_bytes = width * sizeof *frames;
    size_t bytes;
    BWE_TRY(bwe_input_read(input, frames, max * frame_bytes, &bytes, err));
    *got = bytes / frame_bytes;
    if (bytes % frame_bytes == 0)
        return BWE_OK;
    return bwe_fail(err, BWE_EDATA,
                    "%s: %" PRIu64 " bytes end in a partial vector of %zu floats; check -l",
                    input->name, input->offset, width);
}

bwe_status bwe_raw_reader_open(bwe_reader **out, bwe_input *input, const bwe_foreign *foreign,
                               bwe_error *err)
{
    BWE_TRY(bwe_reader_new(out, sizeof(raw_reader), input, err));
    ((raw_reader *)*out)->input = input;
    (*out)->layout = bwe_layout_foreign(foreign->x_dim, foreign->y_dim);
    (*out)->next = raw_next;
    (*out)->read = raw_read;
    return BWE_OK;
}

static bwe_status raw_write(bwe_writer *writer, const float *frames, size_t count, bwe_error *err)
{
    const size_t values = count * bwe_layout_width(&writer->layout);
    return bwe_output_write(writer->output, frames, values * sizeof *frames, err);
}

bwe_status bwe_raw_writer_open(bwe_writer **out, bwe_output *output, const bwe_layout *layout,
                               bwe_error *err)
{
    BWE_TRY(bwe_writer_new(out, sizeof(bwe_writer), output, layout, err));
    (*out)->write = raw_write;
    return BWE_OK;
}
