#include "base/checksum.h"
#include "core/container.h"
#include "io/native/bitstream.h"
#include "io/native/name_code.h"
#include "vq/prefix_code.h"

enum {
    /* A block ends after the item that takes it to this size. Its size and its checksum then cost
     * under 0.05%. */
    FULL_BLOCK_BYTES = 1 << 14,
    MOST_RUN_BYTES = 1 << 15, /* of the frames of one item */
    SIZE_BYTES = sizeof(uint16_t),
};
_Static_assert((int)BWE_MOST_NAME_CODE_BYTES <= MOST_RUN_BYTES, "a name fits where frames do");

/* The record writer collects the frames of one item. */
typedef struct {
    bwe_record_writer records;
    bwe_packing plan;
    uint64_t bits_written;
    uint32_t checksum; /* of the blocks so far */
    bwe_bit_writer items;
    char name[BWE_MAX_NAME + 1];
    unsigned char block[SIZE_BYTES + UINT16_MAX];
} bits_writer;

static size_t bits_in_block(const bits_writer *self)
{
    return 8 * (size_t)(self->items.next - (self->block + SIZE_BYTES)) + self->items.pending_bits;
}

static bwe_status write_block(bits_writer *self, bwe_item last, bwe_error *err)
{
    bwe_put_bits(&self->items, last, BWE_ITEM_BITS);
    bwe_pad_bits(&self->items);
    const uint16_t size = (uint16_t)(bits_in_block(self) / 8);
    memcpy(self->block, &size, SIZE_BYTES);
    self->checksum = bwe_crc32(self->checksum, self->block, SIZE_BYTES + size);
    self->items.next = self->block + SIZE_BYTES;
    bwe_output *output = self->records.writer.output;
    BWE_TRY(bwe_output_write(output, self->block, SIZE_BYTES + size, err));
    return bwe_output_write(output, &self->checksum, sizeof self->checksum, err);
}

static bwe_status write_block_if_full(bits_writer *self, bwe_error *err)
{
    return bits_in_block(self) / 8 < FULL_BLOCK_BYTES ? BWE_OK
                                                      : write_block(self, BWE_ITEM_BLOCK_END, err);
}

static bwe_status put_name(bwe_writer *writer, const char *name, bwe_error *err)
{
    bits_writer *self = (bits_writer *)writer;
    bwe_put_bits(&self->items, BWE_ITEM_NAME, BWE_ITEM_BITS);
    bwe_put_name(&self->items, name, self->name);
    memcpy(self->name, name, strlen(name) + 1);
    return write_block_if_full(self, err);
}

static bwe_status put_frames(bwe_record_writer *records, bwe_error *err)
{
    bits_writer *self = (bits_writer *)records;
    const bwe_code *code = &self->plan.code;
    bwe_put_bits(&self->items, BWE_ITEM_FRAMES, BWE_ITEM_BITS);
    bwe_put_bits(&self->items, (uint32_t)records->buffered - 1, BWE_FRAME_COUNT_BITS);
    const size_t before = bits_in_block(self), parts = code->parts;
    const bool is_variable = code->is_variable;
    const float *index = records->block;
    bwe_bit_writer items = self->items; /* a copy, which the stores cannot alias */
    for (size_t t = 0; t < records->buffered; t++)
        for (size_t part = 0; part < parts; part++, index++) {
            if (!(*index >= 0 && *index < (float)code->size[part]))
                return bwe_fail(err, BWE_EINVAL, "%s: index %g is not one of the %u of part %zu",
                                bwe_output_name(records->writer.output), *index, code->size[part],
                                part + 1);
            uint32_t value = (uint32_t)*index;
            unsigned length = self->plan.bits[part];
            if (is_variable)
                value = bwe_prefix_encode(code->length_counts[part], value, &length);
            bwe_put_bits(&items, value, length);
        }
    self->items = items;
    self->bits_written += bits_in_block(self) - before;
    return write_block_if_full(self, err);
}

static bwe_status cut_block(bwe_writer *writer, bwe_error *err)
{
    bits_writer *self = (bits_writer *)writer;
    BWE_TRY(bwe_records_write_frames(writer, err));
    return bits_in_block(self) ? write_block(self, BWE_ITEM_BLOCK_END, err) : BWE_OK;
}

static bwe_status finish(bwe_writer *writer, bwe_error *err)
{
    return write_block((bits_writer *)writer, BWE_ITEM_STREAM_END, err);
}

bwe_status bwe_bits_writer_open(bwe_writer **out, bwe_output *output, const bwe_code *code,
                                bwe_error *err)
{
    *out = NULL;
    bwe_packing plan;
    BWE_TRY(bwe_layout_validate(&code->layout, bwe_output_name(output), err));
    BWE_TRY(bwe_packing_plan(&plan, code, bwe_output_name(output), err));
    bwe_stream_header header;
    bwe_header_from_code(&header, code);
    const bwe_layout indices = bwe_code_indices(code);
    const size_t run = bwe_min(1 << BWE_FRAME_COUNT_BITS,
                               8 * (size_t)MOST_RUN_BYTES / bwe_max(plan.frame_bits, 1));
    BWE_TRY(bwe_writer_keep_if_ok(
        out, bwe_records_create(out, sizeof(bits_writer), output, &indices, run, header, err)));
    bits_writer *self = (bits_writer *)*out;
    self->records.write_frames = put_frames;
    self->records.writer.begin = put_name;
    self->records.writer.cut_block = cut_block;
    self->records.writer.finish = finish;
    self->plan = plan;
    self->items.next = self->block + SIZE_BYTES;
    return BWE_OK;
}

uint64_t bwe_bits_written(const bwe_writer *writer)
{
    return ((const bits_writer *)writer)->bits_written;
}
