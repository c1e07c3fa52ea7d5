/* Feature streams, in the framing of records.h. The header has no further words, and a block holds
 * its frames as float32. */
#include "io/external/matrix.h"
#include "io/formats.h"
#include "io/magic.h"
#include "io/native/records.h"

/* Long enough that the tags cost nothing. */
enum { BLOCK_FRAMES = 64 };

static bwe_status feat_read(bwe_reader *reader, float *frames, size_t max, size_t *got,
                            bwe_error *err)
{
    bwe_record_reader *self = (bwe_record_reader *)reader;
    const size_t width = bwe_layout_width(&reader->layout), frame_bytes = width * sizeof *frames;
    for (*got = 0; *got < max;) {
        size_t size;
        BWE_TRY(bwe_records_data(self, &size, err));
        if (size == 0)
            break;
        if (size % frame_bytes)
            return bwe_records_damaged(self, "no valid block starts there", err);
        const size_t count = bwe_min(max - *got, size / frame_bytes);
        BWE_TRY(bwe_records_take(self, frames + *got * width, count * frame_bytes, err));
        self->frames += count;
        *got += count;
    }
    return BWE_OK;
}

/* The rest of a block is a matrix. If it is damaged, feat_read reports that. */
static bwe_status feat_locate(bwe_reader *reader, size_t max, bwe_extent *extent, bwe_error *err)
{
    bwe_record_reader *self = (bwe_record_reader *)reader;
    const size_t width = bwe_layout_width(&reader->layout), frame_bytes = width * sizeof(float);
    size_t size;
    BWE_TRY(bwe_records_data(self, &size, err));
    bwe_matrix block = {0};
    const size_t rows = size % frame_bytes ? 0 : size / frame_bytes;
    bwe_matrix_start(&block, reader->input, (bwe_shape){rows, width, BWE_F4});
    BWE_TRY(bwe_matrix_locate(&block, max, extent, err));
    self->current.size -= (uint32_t)(extent->frames * frame_bytes);
    self->frames += extent->frames;
    return BWE_OK;
}

static size_t feat_ready(bwe_reader *reader, size_t wanted, int patience_ms)
{
    (void)wanted;
    return bwe_records_ready((bwe_record_reader *)reader,
                             bwe_layout_width(&reader->layout) * sizeof(float), patience_ms);
}

bwe_status bwe_feat_reader_open(bwe_reader **out, bwe_input *input, const bwe_foreign *foreign,
                                bwe_error *err)
{
    (void)foreign;
    BWE_TRY(bwe_records_open(out, sizeof(bwe_record_reader), input, BWE_MAGIC_FEATURES, err));
    bwe_record_reader *self = (bwe_record_reader *)*out;
    self->reader.layout = self->header.layout;
    self->reader.read = feat_read;
    self->reader.locate = feat_locate;
    self->reader.ready = feat_ready;
    return BWE_OK;
}

bwe_status bwe_feat_writer_open(bwe_writer **out, bwe_output *output, const bwe_layout *layout,
                                bwe_error *err)
{
    const bwe_stream_header header = {.magic = BWE_MAGIC_FEATURES, .layout = *layout};
    return bwe_records_create(out, sizeof(bwe_record_writer), output, layout, BLOCK_FRAMES, header,
                              err);
}
