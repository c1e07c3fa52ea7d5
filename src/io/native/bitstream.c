/* Bitstreams, in the framing of records.h. The header's words are the codebook's id, the model's id
 * and the size of each part. At a variable rate, the first size is marked, and the length counts of
 * each part follow. A block holds a checksum of the rest of the block, a count of frames,
 * and their indices packed with the most significant bit first. */
#include "base/checksum.h"
#include "codec/packing.h"
#include "io/formats.h"
#include "io/magic.h"
#include "io/native/records.h"
#include "vq/prefix_code.h"

#include <string.h>

enum { BLOCK_FRAMES = 512 };
enum { CODEBOOK_WORD, MODEL_WORD, FIRST_SIZE_WORD };
static const uint32_t variable_mark = 1U << 31;

typedef struct {
    uint32_t checksum, frames;
    /* The spare bytes at the end let unpacking load four bytes at any position. */
    unsigned char packed[BLOCK_FRAMES * BWE_MAX_PARTS * BWE_MAX_CODE_BITS / 8 + sizeof(uint32_t)];
} block;

typedef struct {
    bwe_code code;
    size_t parts, frame_bits;     /* at a variable rate, the most bits */
    uint32_t bits[BWE_MAX_PARTS]; /* of an index at a fixed rate */
} packing;

bwe_layout bwe_code_indices(const bwe_code *code)
{
    bwe_layout layout = bwe_layout_foreign(0, code->parts);
    layout.hop_ms = code->layout.hop_ms;
    layout.sampled = code->layout.sampled;
    return layout;
}

static bwe_status plan_packing(packing *plan, const bwe_code *code, const char *name,
                               bwe_error *err)
{
    bool possible = code->parts >= 1 && code->parts <= BWE_MAX_PARTS && !code->layout.x.dim;
    for (size_t part = 0; possible && part < code->parts; part++) {
        plan->bits[part] = bwe_index_bits(code->size[part]);
        possible = code->size[part] >= 1 && plan->bits[part] <= BWE_MAX_BITS;
    }
    if (!possible)
        return bwe_fail(err, BWE_EDATA,
                        "%s: a bitstream codes y alone, in 1 to %d parts of 1 to 2^%d codewords",
                        name, BWE_MAX_PARTS, BWE_MAX_BITS);
    for (size_t part = 0; code->is_variable && part < code->parts; part++)
        if (!bwe_prefix_is_complete(code->length_counts[part], code->size[part]))
            return bwe_fail(err, BWE_EDATA,
                            "%s: the lengths of part %zu are not those of a complete prefix code",
                            name, part + 1);
    plan->code = *code;
    plan->parts = code->parts;
    plan->frame_bits = bwe_code_bits(code);
    return BWE_OK;
}

static size_t block_bytes(size_t bits)
{
    return offsetof(block, packed) + bwe_divide_up(bits, 8);
}

static uint32_t block_checksum(const block *stored, size_t bytes)
{
    return bwe_crc32(0, (const char *)stored + offsetof(block, frames),
                     bytes - offsetof(block, frames));
}

typedef struct {
    bwe_record_reader records;
    packing plan;
    size_t unpacked; /* frames of the block that have been returned */
    block stored;
    float *decoded; /* [BLOCK_FRAMES][parts], only at a variable rate */
} bits_reader;

/* At a variable rate, only decoding a block shows how many bits its frames take. Returns that
 * number, or if they go past the end, one that does so too. */
static size_t decode_block(bits_reader *self, size_t size)
{
    const size_t end = 8 * (size - block_bytes(0)), parts = self->plan.parts;
    size_t at = 0;
    for (size_t t = 0; t < self->stored.frames; t++) {
        uint32_t indices[BWE_MAX_PARTS];
        if (!bwe_unpack_frame(&self->plan.code, self->stored.packed, end, &at, indices))
            return end + 1;
        for (size_t part = 0; part < parts; part++)
            self->decoded[t * parts + part] = (float)indices[part];
    }
    return at;
}

/* Reads and checks the next block. At the end of the utterance, it leaves a block of no frames. */
static bwe_status load_block(bits_reader *self, bwe_error *err)
{
    bwe_record_reader *records = &self->records;
    block *stored = &self->stored;
    size_t size;
    self->unpacked = stored->frames = 0;
    BWE_TRY(bwe_records_data(records, &size, err));
    if (size == 0)
        return BWE_OK;
    if (size < block_bytes(0) || size > block_bytes(BLOCK_FRAMES * self->plan.frame_bits))
        return bwe_records_damaged(records, "no valid block starts there", err);
    BWE_TRY(bwe_records_take(records, stored, size, err));
    if (stored->checksum != block_checksum(stored, size))
        return bwe_records_damaged(records, "the block's checksum is wrong", err);
    if (stored->frames < 1 || stored->frames > BLOCK_FRAMES ||
        size != block_bytes(self->decoded ? decode_block(self, size)
                                          : stored->frames * self->plan.frame_bits))
        return bwe_records_damaged(records, "the block's size does not fit its frames", err);
    records->frames += stored->frames;
    return BWE_OK;
}

static void unpack(const packing *plan, const block *stored, size_t first, size_t frames,
                   float *indices)
{
    for (size_t t = 0, at = first * plan->frame_bits; t < frames; t++)
        for (size_t part = 0; part < plan->parts; at += plan->bits[part++]) {
            uint32_t window;
            memcpy(&window, stored->packed + at / 8, sizeof window);
            window = __builtin_bswap32(window) << at % 8;
            *indices++ = (float)(int32_t)((uint64_t)window << plan->bits[part] >> 32);
        }
}

static bwe_status bits_read(bwe_reader *reader, float *frames, size_t max, size_t *got,
                            bwe_error *err)
{
    bits_reader *self = (bits_reader *)reader;
    for (*got = 0; *got < max;) {
        if (self->unpacked == self->stored.frames)
            BWE_TRY(load_block(self, err));
        const size_t count = bwe_min(max - *got, self->stored.frames - self->unpacked);
        if (count == 0)
            break;
        const size_t parts = self->plan.parts;
        if (self->decoded)
            memcpy(frames + *got * parts, self->decoded + self->unpacked * parts,
                   count * parts * sizeof *frames);
        else
            unpack(&self->plan, &self->stored, self->unpacked, count, frames + *got * parts);
        self->unpacked += count;
        *got += count;
    }
    return BWE_OK;
}

static size_t bits_ready(bwe_reader *reader, size_t wanted, int patience_ms)
{
    (void)wanted;
    bits_reader *self = (bits_reader *)reader;
    const size_t loaded = self->stored.frames - self->unpacked;
    return loaded ? loaded : bwe_records_ready(&self->records, 0, patience_ms);
}

/* If the words make no code, it has a number of parts that is out of range. */
static void read_code(const bwe_stream_header *header, bwe_code *code)
{
    const uint32_t *sizes = header->word + FIRST_SIZE_WORD, words = header->words - FIRST_SIZE_WORD;
    const bool is_variable = header->version > 1 && *sizes & variable_mark;
    const uint32_t part_words = is_variable ? 1 + BWE_MAX_CODE_BITS : 1;
    *code = (bwe_code){header->layout, header->word[CODEBOOK_WORD], header->word[MODEL_WORD],
                       words % part_words ? 0 : words / part_words, .is_variable = is_variable};
    if (code->parts > BWE_MAX_PARTS)
        return;
    memcpy(code->size, sizes, code->parts * sizeof *sizes);
    if (is_variable) {
        code->size[0] &= ~variable_mark;
        memcpy(code->length_counts, sizes + code->parts, code->parts * sizeof *code->length_counts);
    }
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
    read_code(&self->records.header, code);
    (*out)->layout = bwe_code_indices(code);
    (*out)->read = bits_read;
    (*out)->ready = bits_ready;
    BWE_TRY(plan_packing(&self->plan, code, input->name, err));
    if (code->is_variable)
        self->decoded = BWE_NEW(&(*out)->arena, BLOCK_FRAMES * self->plan.parts, float);
    return bwe_arena_check(&(*out)->arena, err);
}

typedef struct {
    bwe_record_writer records;
    packing plan;
    uint64_t bits_written;
    block stored;
} bits_writer;

static bwe_status write_block(bwe_record_writer *records, bwe_error *err)
{
    bits_writer *self = (bits_writer *)records;
    const bwe_code *code = &self->plan.code;
    const bool is_variable = code->is_variable;
    const float *index = records->block;
    unsigned char *next = self->stored.packed;
    uint64_t pending = 0;
    unsigned pending_bits = 0;
    for (size_t t = 0; t < records->buffered; t++)
        for (size_t part = 0; part < self->plan.parts; part++, index++) {
            if (!(*index >= 0 && *index < (float)code->size[part]))
                return bwe_fail(err, BWE_EINVAL, "%s: index %g is not one of the %u of part %zu",
                                bwe_output_name(records->writer.output), *index, code->size[part],
                                part + 1);
            uint32_t value = (uint32_t)*index;
            unsigned length = self->plan.bits[part];
            if (is_variable)
                value = bwe_prefix_encode(code->length_counts[part], value, &length);
            pending = pending << length | value;
            for (pending_bits += length; pending_bits >= 8; pending_bits -= 8)
                *next++ = (unsigned char)(pending >> (pending_bits - 8));
        }
    *next = (unsigned char)(pending << (8 - pending_bits));
    const size_t bits = 8 * (size_t)(next - self->stored.packed) + pending_bits;
    const size_t size = block_bytes(bits);
    self->bits_written += bits;
    self->stored.frames = (uint32_t)records->buffered;
    self->stored.checksum = block_checksum(&self->stored, size);
    return bwe_records_write(&records->writer, "DATA", &self->stored, size, err);
}

bwe_status bwe_bits_writer_open(bwe_writer **out, bwe_output *output, const bwe_code *code,
                                bwe_error *err)
{
    *out = NULL;
    packing plan;
    BWE_TRY(bwe_layout_validate(&code->layout, bwe_output_name(output), err));
    BWE_TRY(plan_packing(&plan, code, bwe_output_name(output), err));
    bwe_stream_header header = {
        .magic = BWE_MAGIC_BITS,
        .layout = code->layout,
        .words = FIRST_SIZE_WORD + code->parts,
        .word = {[CODEBOOK_WORD] = code->codebook_id, [MODEL_WORD] = code->model_id}};
    memcpy(header.word + FIRST_SIZE_WORD, code->size, code->parts * sizeof *code->size);
    if (code->is_variable) {
        header.word[FIRST_SIZE_WORD] |= variable_mark;
        memcpy(header.word + header.words, code->length_counts,
               code->parts * sizeof *code->length_counts);
        header.words += code->parts * BWE_MAX_CODE_BITS;
    }
    const bwe_layout indices = bwe_code_indices(code);
    BWE_TRY(bwe_writer_keep_if_ok(out, bwe_records_create(out, sizeof(bits_writer), output,
                                                          &indices, BLOCK_FRAMES, header, err)));
    bits_writer *self = (bits_writer *)*out;
    self->records.write_block = write_block;
    self->plan = plan;
    return BWE_OK;
}

uint64_t bwe_bits_written(const bwe_writer *writer)
{
    return ((const bits_writer *)writer)->bits_written;
}
