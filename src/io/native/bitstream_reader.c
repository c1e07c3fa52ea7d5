/* Reads bitstreams of both versions. Version 1 has the records of a feature stream, and a DATA
 * record there holds a checksum of the rest, a count of frames, and their indices. */
#include "base/checksum.h"
#include "codec/packing.h"
#include "io/formats.h"
#include "io/magic.h"
#include "io/native/bitstream.h"
#include "io/native/name_code.h"

enum { MOST_RECORD_FRAMES = 512 };

typedef struct {
    bwe_record_reader records;
    bwe_packing plan;
    bwe_bit_reader bits; /* in the block */
    size_t frames_left;  /* that lie next in those bits */
    bwe_item item;       /* the last that was read; a name is then still to be returned */
    uint32_t checksum;   /* of the blocks so far */
    bool has_ended;      /* whether the end of the stream has been returned */
    char next_name[BWE_MAX_NAME + 1];
    unsigned char block[UINT16_MAX + BWE_SPARE_BYTES];
} bits_reader;

static bool has_records(const bits_reader *self)
{
    return self->records.header.version == 1;
}

static bwe_status wrong_checksum(const bits_reader *self, bwe_error *err)
{
    return bwe_records_damaged(&self->records, "the block's checksum is wrong", err);
}

static bwe_status wrong_size(const bits_reader *self, bwe_error *err)
{
    return bwe_records_damaged(&self->records, "the block's size does not fit its contents", err);
}

/* At the end of the utterance, it leaves no frames. */
static bwe_status load_record(bits_reader *self, bwe_error *err)
{
    struct {
        uint32_t checksum, frames;
    } start;
    size_t size;
    BWE_TRY(bwe_records_data(&self->records, &size, err));
    if (size == 0)
        return BWE_OK;
    if (size < sizeof start || size > UINT16_MAX)
        return bwe_records_damaged(&self->records, "no valid block starts there", err);
    size -= sizeof start;
    BWE_TRY(bwe_records_take(&self->records, &start, sizeof start, err));
    BWE_TRY(bwe_records_take(&self->records, self->block, size, err));
    if (start.checksum !=
        bwe_crc32(bwe_crc32(0, &start.frames, sizeof start.frames), self->block, size))
        return wrong_checksum(self, err);
    if (start.frames < 1 || start.frames > MOST_RECORD_FRAMES ||
        size != bwe_divide_up(start.frames * self->plan.frame_bits, 8))
        return wrong_size(self, err);
    self->records.frames += self->frames_left = start.frames;
    self->bits = (bwe_bit_reader){self->block, 0, 8 * size};
    return BWE_OK;
}

static bwe_status load_block(bits_reader *self, bwe_error *err)
{
    bwe_input *input = self->records.reader.input;
    uint16_t size;
    uint32_t checksum;
    BWE_TRY(bwe_input_need(input, &size, sizeof size, err));
    BWE_TRY(bwe_input_need(input, self->block, size, err));
    BWE_TRY(bwe_input_need(input, &checksum, sizeof checksum, err));
    self->checksum = bwe_crc32(bwe_crc32(self->checksum, &size, sizeof size), self->block, size);
    self->bits = (bwe_bit_reader){self->block, 0, 8 * (size_t)size};
    return checksum == self->checksum ? BWE_OK : wrong_checksum(self, err);
}

static bwe_status read_name(bits_reader *self, bwe_error *err)
{
    bwe_get_name(&self->bits, self->next_name, self->records.name);
    if (self->bits.failed)
        return bwe_records_damaged(&self->records, "the block holds a name that is not valid", err);

    return BWE_OK;
}

/* Reads on until there are frames, a name or the end of the stream. */
static bwe_status read_items(bits_reader *self, bwe_error *err)
{
    bwe_bit_reader *bits = &self->bits;
    while (self->item == BWE_ITEM_BLOCK_END ||
           (self->item == BWE_ITEM_FRAMES && !self->frames_left)) {
        if (self->item == BWE_ITEM_BLOCK_END)
            BWE_TRY(load_block(self, err));
        self->item = bwe_get_bits(bits, BWE_ITEM_BITS);
        if (self->item == BWE_ITEM_FRAMES)
            self->frames_left = 1 + bwe_get_bits(bits, BWE_FRAME_COUNT_BITS);
        else if (self->item == BWE_ITEM_NAME)
            BWE_TRY(read_name(self, err));
        else
            bits->failed |= bits->end - bits->at >= 8;
        if (bits->failed)
            return wrong_size(self, err);
    }
    return BWE_OK;
}

/* Returns false if the frames go past the end of the block. */
static bool unpack(bits_reader *self, size_t frames, float *restrict indices)
{
    const bwe_packing *plan = &self->plan;
    const size_t parts = plan->code.parts, end = self->bits.end;
    size_t at = self->bits.at;
    if (plan->code.is_variable) {
        for (size_t t = 0; t < frames; t++) {
            uint32_t frame[BWE_MAX_PARTS];
            if (!bwe_unpack_frame(&plan->code, self->block, end, &at, frame))
                return false;
            for (size_t part = 0; part < parts; part++)
                *indices++ = (float)frame[part];
        }
    } else {
        if (at + frames * plan->frame_bits > end)
            return false;
        for (size_t t = 0; t < frames; t++)
            for (size_t part = 0; part < parts; at += plan->bits[part++])
                *indices++ = (float)(int32_t)bwe_bits_at(self->block, at, plan->bits[part]);
    }
    self->bits.at = at;
    self->frames_left -= frames;
    return true;
}

static bwe_status bits_read(bwe_reader *reader, float *frames, size_t max, size_t *got,
                            bwe_error *err)
{
    bits_reader *self = (bits_reader *)reader;
    for (*got = 0; *got < max;) {
        if (!self->frames_left)
            BWE_TRY(has_records(self) ? load_record(self, err) : read_items(self, err));
        const size_t count = bwe_min(max - *got, self->frames_left);
        if (count == 0)
            break;
        if (!unpack(self, count, frames + *got * self->plan.code.parts))
            return wrong_size(self, err);
        *got += count;
    }
    return BWE_OK;
}

static bwe_status next_in_stream(bwe_record_reader *records, const char **name, bwe_error *err)
{
    bits_reader *self = (bits_reader *)records;
    if (has_records(self))
        return bwe_records_next_in_stream(records, name, err);
    if (self->has_ended) { /* so this is the stream that follows it */
        self->item = BWE_ITEM_BLOCK_END;
        self->checksum = 0;
    }
    BWE_TRY(read_items(self, err));
    self->has_ended = self->item == BWE_ITEM_STREAM_END;
    if (self->item == BWE_ITEM_FRAMES)
        return bwe_records_damaged(records, "frames lie outside an utterance", err);
    if (self->item == BWE_ITEM_NAME) {
        *name = memcpy(records->name, self->next_name, strlen(self->next_name) + 1);
        self->item = BWE_ITEM_FRAMES;
    }
    return BWE_OK;
}

static bool has_whole_block(bwe_input *input, int patience_ms)
{
    uint16_t size;
    const size_t bytes = bwe_input_ready(input, sizeof size, patience_ms);
    if (bytes == SIZE_MAX || bytes < sizeof size)
        return bytes == SIZE_MAX;
    memcpy(&size, input->buffer + input->start, sizeof size);
    const size_t whole = bwe_min(sizeof size + size + sizeof(uint32_t), BWE_INPUT_BUFFER);
    return bwe_input_ready(input, whole, patience_ms) >= whole;
}

static size_t bits_ready(bwe_reader *reader, size_t wanted, int patience_ms)
{
    (void)wanted;
    bits_reader *self = (bits_reader *)reader;
    if (self->frames_left)
        return self->frames_left;
    if (has_records(self))
        return bwe_records_ready(&self->records, 0, patience_ms);
    if (self->item == BWE_ITEM_STREAM_END)
        return bwe_input_ready(reader->input, 1, patience_ms) > 0;
    bwe_bit_reader ahead = self->bits;
    return bwe_get_bits(&ahead, BWE_ITEM_BITS) != BWE_ITEM_BLOCK_END ||
           has_whole_block(reader->input, patience_ms);
}

bwe_status bwe_bits_reader_on(bwe_reader **out, bwe_input *input, bwe_code *code, bwe_error *err)
{
    bwe_content content;
    BWE_TRY(bwe_input_identify(input, &content, err));
    if (content == BWE_CONTENT_TEXT)
        return bwe_fail_because(err, BWE_EDATA, BWE_CAUSE_TEXT_AS_BITS,
                                "%s: seems to be text, where a bitstream belongs", input->name);
    BWE_TRY(bwe_input_expect(input, BWE_CONTENT_BITS, err));
    BWE_TRY(bwe_records_open(out, sizeof(bits_reader), input, BWE_MAGIC_BITS, err));
    bits_reader *self = (bits_reader *)*out;
    bwe_code_from_header(code, &self->records.header);
    (*out)->layout = bwe_code_indices(code);
    (*out)->read = bits_read;
    (*out)->ready = bits_ready;
    self->records.next_in_stream = next_in_stream;
    return bwe_packing_plan(&self->plan, code, input->name, err);
}
