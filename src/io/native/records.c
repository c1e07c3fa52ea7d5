#include "io/native/records.h"

#include "base/checksum.h"
#include "io/magic.h"

#include <inttypes.h>
#include <string.h>

static size_t stored_bytes(const bwe_stream_header *header)
{
    return offsetof(bwe_stream_header, word) + header->words * sizeof *header->word;
}

static bool is_at(const bwe_record_reader *self, const char *tag)
{
    return memcmp(self->current.tag, tag, sizeof self->current.tag) == 0;
}

bwe_status bwe_records_damaged(const bwe_record_reader *self, const char *cause, bwe_error *err)
{
    return bwe_fail(err, BWE_EDATA, "%s: damaged or cut before byte %" PRIu64 ": %s",
                    self->reader.input->name, self->reader.input->offset, cause);
}

static bwe_status read_record(bwe_record_reader *self, bwe_error *err)
{
    BWE_TRY(bwe_input_need(self->reader.input, &self->current, sizeof self->current, err));
    const size_t size = self->current.size;
    if (is_at(self, "DATA") || (is_at(self, "NAME") && size <= BWE_MAX_NAME) ||
        (is_at(self, "END ") && size == sizeof self->frames))
        return BWE_OK;
    return bwe_records_damaged(self, "no valid block starts there", err);
}

static bwe_status read_header(bwe_record_reader *self, const char *magic, bwe_stream_header *header,
                              bwe_error *err)
{
    const size_t layout_at = offsetof(bwe_stream_header, layout);
    *header = (bwe_stream_header){0};
    BWE_TRY(bwe_input_need(self->reader.input, header, layout_at, err));
    if (memcmp(header->magic, magic, sizeof header->magic) != 0)
        return bwe_records_damaged(self, "something else follows the end mark", err);
    BWE_TRY(bwe_check_version(header->version, self->reader.input->name, err));
    BWE_TRY(bwe_input_need(self->reader.input, (char *)header + layout_at,
                           offsetof(bwe_stream_header, word) - layout_at, err));
    if (header->words > BWE_MAX_HEADER_WORDS)
        return bwe_records_damaged(self, "the header is too long", err);
    uint32_t checksum;
    BWE_TRY(bwe_input_need(self->reader.input, header->word, header->words * sizeof *header->word,
                           err));
    BWE_TRY(bwe_input_need(self->reader.input, &checksum, sizeof checksum, err));
    if (checksum != bwe_crc32(0, header, stored_bytes(header)))
        return bwe_records_damaged(self, "the header's checksum is wrong", err);
    self->frames = 0;
    self->name[0] = '\0';
    self->current = (bwe_record){.tag = "HEAD"};
    return bwe_layout_upgrade(&header->layout, header->version, self->reader.input->name, err);
}

bwe_status bwe_records_match(const bwe_stream_header *first, const bwe_stream_header *next,
                             const char *name, bwe_error *err)
{
    if (!bwe_layout_equal(&next->layout, &first->layout))
        return bwe_fail(err, BWE_EMISMATCH, "%s: joins streams that differ: (%s), then (%s)", name,
                        bwe_layout_describe(&first->layout).text,
                        bwe_layout_describe(&next->layout).text);
    if (next->words != first->words || memcmp(next->word, first->word, sizeof next->word) != 0)
        return bwe_fail(err, BWE_EMISMATCH,
                        "%s: joins streams that differ: of codebook %08x, then of codebook %08x",
                        name, first->word[0], next->word[0]);
    return BWE_OK;
}

static bwe_status read_end_mark(bwe_record_reader *self, bwe_error *err)
{
    uint64_t frames;
    BWE_TRY(bwe_input_need(self->reader.input, &frames, sizeof frames, err));
    if (frames != self->frames)
        return bwe_records_damaged(self, "the end mark counts other frames than came before it",
                                   err);
    return BWE_OK;
}

/* After an end mark, goes on into the next stream if files were concatenated. */
static bwe_status enter_next_stream(bwe_record_reader *self, bwe_error *err)
{
    const unsigned char *bytes;
    size_t available;
    BWE_TRY(bwe_input_peek(self->reader.input, 1, &bytes, &available, err));
    self->current = (bwe_record){.tag = "DONE"};
    if (!available)
        return BWE_OK;
    bwe_stream_header next;
    BWE_TRY(read_header(self, self->header.magic, &next, err));
    self->header.version = next.version;
    return bwe_records_match(&self->header, &next, self->reader.input->name, err);
}

bwe_status bwe_records_next_in_stream(bwe_record_reader *self, const char **name, bwe_error *err)
{
    while (!is_at(self, "NAME")) {
        if (is_at(self, "END "))
            return read_end_mark(self, err);
        if (is_at(self, "DATA") && self->current.size)
            return bwe_records_damaged(self, "frames lie outside an utterance", err);
        BWE_TRY(read_record(self, err));
    }
    BWE_TRY(bwe_input_need(self->reader.input, self->name, self->current.size, err));
    self->name[self->current.size] = '\0';
    if (strlen(self->name) != self->current.size)
        return bwe_records_damaged(self, "a name holds a zero byte", err);
    self->current = (bwe_record){.tag = "DATA"};
    *name = self->name;
    return BWE_OK;
}

static bwe_status records_next(bwe_reader *reader, const char **name, bwe_error *err)
{
    bwe_record_reader *self = (bwe_record_reader *)reader;
    for (*name = NULL; !*name && !is_at(self, "DONE");) {
        BWE_TRY(self->next_in_stream(self, name, err));
        if (!*name)
            BWE_TRY(enter_next_stream(self, err));
    }
    return BWE_OK;
}

bwe_status bwe_records_data(bwe_record_reader *self, size_t *size, bwe_error *err)
{
    while (is_at(self, "DATA") && self->current.size == 0)
        BWE_TRY(read_record(self, err));
    *size = is_at(self, "DATA") ? self->current.size : 0;
    return BWE_OK;
}

bwe_status bwe_records_take(bwe_record_reader *self, void *bytes, size_t size, bwe_error *err)
{
    self->current.size -= (uint32_t)size;
    return bwe_input_need(self->reader.input, bytes, size, err);
}

size_t bwe_records_ready(bwe_record_reader *self, size_t frame_bytes, int patience_ms)
{
    bwe_input *input = self->reader.input;
    bwe_record block = self->current;
    if (!is_at(self, "DATA")) /* between utterances, something must follow the current record */
        return bwe_input_ready(input, (size_t)block.size + 1, patience_ms) > block.size;
    const size_t start = block.size ? 0 : sizeof block;
    size_t bytes = bwe_input_ready(input, start + 1, patience_ms);
    if (bytes == SIZE_MAX || bytes < start)
        return bytes == SIZE_MAX ? SIZE_MAX : 0;
    memcpy(&block, input->buffer + input->start, start);
    if (memcmp(block.tag, "DATA", sizeof block.tag) != 0)
        return 1;
    const size_t unit = frame_bytes ? frame_bytes : bwe_max(block.size, 1);
    bytes = bwe_input_ready(input, start + unit, patience_ms);
    return bwe_min(bytes - start, block.size) / unit;
}

bwe_status bwe_records_open(bwe_reader **out, size_t size, bwe_input *input, const char *magic,
                            bwe_error *err)
{
    BWE_TRY(bwe_reader_new(out, size, input, err));
    bwe_record_reader *self = (bwe_record_reader *)*out;
    self->reader.next = records_next;
    self->next_in_stream = bwe_records_next_in_stream;
    return read_header(self, magic, &self->header, err);
}

static bwe_status write_record(bwe_writer *writer, const char *tag, const void *bytes, size_t size,
                               bwe_error *err)
{
    bwe_record start = {.size = (uint32_t)size};
    memcpy(start.tag, tag, sizeof start.tag);
    BWE_TRY(bwe_output_write(writer->output, &start, sizeof start, err));
    return bwe_output_write(writer->output, bytes, size, err);
}

static bwe_status write_name(bwe_writer *writer, const char *name, bwe_error *err)
{
    return write_record(writer, "NAME", name, strlen(name), err);
}

bwe_status bwe_records_write_frames(bwe_writer *writer, bwe_error *err)
{
    bwe_record_writer *self = (bwe_record_writer *)writer;
    const size_t bytes = self->buffered * bwe_layout_width(&writer->layout) * sizeof(float);
    if (self->buffered)
        BWE_TRY(self->write_frames ? self->write_frames(self, err)
                                   : write_record(writer, "DATA", self->block, bytes, err));
    self->frames += self->buffered;
    self->buffered = 0;
    return BWE_OK;
}

static bwe_status buffer_frames(bwe_writer *writer, const float *frames, size_t count,
                                bwe_error *err)
{
    bwe_record_writer *self = (bwe_record_writer *)writer;
    const size_t width = bwe_layout_width(&writer->layout);
    for (size_t done = 0, taken; done < count; done += taken) {
        taken = bwe_min(count - done, self->block_frames - self->buffered);
        memcpy(self->block + self->buffered * width, frames + done * width,
               taken * width * sizeof *frames);
        self->buffered += taken;
        if (self->buffered == self->block_frames)
            BWE_TRY(bwe_records_write_frames(writer, err));
    }
    return BWE_OK;
}

static bwe_status write_end_mark(bwe_writer *writer, bwe_error *err)
{
    const bwe_record_writer *self = (bwe_record_writer *)writer;
    return write_record(writer, "END ", &self->frames, sizeof self->frames, err);
}

bwe_status bwe_records_create(bwe_writer **out, size_t size, bwe_output *output,
                              const bwe_layout *frames, size_t block_frames,
                              bwe_stream_header header, bwe_error *err)
{
    BWE_TRY(bwe_writer_new(out, size, output, frames, err));
    bwe_record_writer *self = (bwe_record_writer *)*out;
    self->writer.begin = write_name;
    self->writer.write = buffer_frames;
    self->writer.end = self->writer.cut_block = bwe_records_write_frames;
    self->writer.finish = write_end_mark;
    self->block_frames = block_frames;
    self->block = BWE_NEW(&self->writer.arena, bwe_layout_width(frames) * block_frames, float);
    BWE_TRY(bwe_arena_check(&self->writer.arena, err));
    header.version = BWE_FORMAT_VERSION;
    const uint32_t checksum = bwe_crc32(0, &header, stored_bytes(&header));
    BWE_TRY(bwe_output_write(output, &header, stored_bytes(&header), err));
    return bwe_output_write(output, &checksum, sizeof checksum, err);
}
