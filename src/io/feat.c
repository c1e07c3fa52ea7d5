/* Our own stream format. After the header come records, each a four-letter tag, a 32-bit size and
 * that many bytes: NAME starts an utterance, DATA holds whole frames, and END holds the count of
 * all frames. */
#include "base/checksum.h"
#include "bwekit/limits.h"
#include "io/magic.h"
#include "io/source.h"

#include <inttypes.h>
#include <string.h>

/* Short enough for a live pipe to flow, and long enough that the tags cost nothing. */
enum { BLOCK_FRAMES = 64 };

typedef struct {
    char magic[4];
    uint32_t version;
    bwe_layout layout;
    uint32_t reserved, checksum;
} header;

typedef struct {
    char tag[4];
    uint32_t size;
} record;

static uint32_t header_checksum(const header *head)
{
    return bwe_crc32(0, head, offsetof(header, checksum));
}

typedef struct {
    bwe_reader reader;
    bwe_input *input;
    record current; /* of a DATA record, size counts what is still unread */
    uint64_t frames;
    char name[BWE_MAX_NAME + 1];
} feat_reader;

static bool is_at(const feat_reader *self, const char *tag)
{
    return memcmp(self->current.tag, tag, sizeof self->current.tag) == 0;
}

static bwe_status damaged(const feat_reader *self, const char *cause, bwe_error *err)
{
    return bwe_fail(err, BWE_EDATA, "%s: damaged or cut before byte %" PRIu64 ": %s",
                    self->input->name, self->input->offset, cause);
}

static bwe_status read_record(feat_reader *self, bwe_error *err)
{
    BWE_TRY(bwe_input_need(self->input, &self->current, sizeof self->current, err));
    const size_t size = self->current.size;
    if ((is_at(self, "DATA") && size % (bwe_layout_width(&self->reader.layout) * 4) == 0) ||
        (is_at(self, "NAME") && size <= BWE_MAX_NAME) ||
        (is_at(self, "END ") && size == sizeof self->frames))
        return BWE_OK;
    return damaged(self, "no valid block starts there", err);
}

static bwe_status read_header(feat_reader *self, bwe_layout *layout, bwe_error *err)
{
    header head;
    BWE_TRY(bwe_input_need(self->input, &head, offsetof(header, layout), err));
    if (memcmp(head.magic, BWE_MAGIC_FEATURES, sizeof head.magic) != 0)
        return damaged(self, "something else follows the end mark", err);
    BWE_TRY(bwe_check_version(head.version, self->input->name, err));
    BWE_TRY(bwe_input_need(self->input, (char *)&head + offsetof(header, layout),
                           sizeof head - offsetof(header, layout), err));
    if (head.checksum != header_checksum(&head))
        return damaged(self, "the header's checksum is wrong", err);
    *layout = head.layout;
    self->frames = 0;
    self->current = (record){.tag = "HEAD"};
    return bwe_layout_validate(layout, self->input->name, err);
}

/* Checks the end mark, and goes on into the next stream if files were concatenated. */
static bwe_status pass_end_mark(feat_reader *self, bwe_error *err)
{
    uint64_t frames;
    BWE_TRY(bwe_input_need(self->input, &frames, sizeof frames, err));
    if (frames != self->frames)
        return damaged(self, "the end mark counts other frames than came before it", err);
    const unsigned char *bytes;
    size_t available;
    BWE_TRY(bwe_input_peek(self->input, 1, &bytes, &available, err));
    self->current = (record){.tag = "DONE"};
    if (!available)
        return BWE_OK;
    bwe_layout layout;
    BWE_TRY(read_header(self, &layout, err));
    if (bwe_layout_equal(&layout, &self->reader.layout))
        return BWE_OK;
    return bwe_fail(err, BWE_EMISMATCH, "%s: joins streams that differ: (%s), then (%s)",
                    self->input->name, bwe_layout_describe(&self->reader.layout).text,
                    bwe_layout_describe(&layout).text);
}

static bwe_status feat_next(bwe_reader *reader, const char **name, bwe_error *err)
{
    feat_reader *self = (feat_reader *)reader;
    *name = NULL;
    while (!is_at(self, "NAME")) {
        if (is_at(self, "DONE"))
            return BWE_OK;
        if (is_at(self, "DATA") && self->current.size)
            return damaged(self, "frames lie outside an utterance", err);
        BWE_TRY(is_at(self, "END ") ? pass_end_mark(self, err) : read_record(self, err));
    }
    BWE_TRY(bwe_input_need(self->input, self->name, self->current.size, err));
    self->name[self->current.size] = '\0';
    if (strlen(self->name) != self->current.size)
        return damaged(self, "a name holds a zero byte", err);
    self->current = (record){.tag = "DATA"};
    *name = self->name;
    return BWE_OK;
}

static bwe_status feat_read(bwe_reader *reader, float *frames, size_t max, size_t *got,
                            bwe_error *err)
{
    feat_reader *self = (feat_reader *)reader;
    const size_t width = bwe_layout_width(&reader->layout), frame_bytes = width * sizeof *frames;
    for (*got = 0; *got < max && is_at(self, "DATA");) {
        const size_t count = bwe_min(max - *got, self->current.size / frame_bytes);
        if (count == 0) {
            BWE_TRY(read_record(self, err));
            continue;
        }
        BWE_TRY(bwe_input_need(self->input, frames + *got * width, count * frame_bytes, err));
        self->current.size -= (uint32_t)(count * frame_bytes);
        self->frames += count;
        *got += count;
    }
    return BWE_OK;
}

bwe_status bwe_feat_reader_open(bwe_reader **out, bwe_input *input, const bwe_foreign *foreign,
                                bwe_error *err)
{
    (void)foreign;
    BWE_TRY(bwe_reader_new(out, sizeof(feat_reader), input, err));
    feat_reader *self = (feat_reader *)*out;
    self->input = input;
    self->reader.next = feat_next;
    self->reader.read = feat_read;
    return read_header(self, &self->reader.layout, err);
}

typedef struct {
    bwe_writer writer;
    uint64_t frames;
    size_t held;
    float block[];
} feat_writer;

static bwe_status write_record(bwe_writer *writer, const char *tag, const void *bytes, size_t size,
                               bwe_error *err)
{
    record start = {.size = (uint32_t)size};
    memcpy(start.tag, tag, sizeof start.tag);
    BWE_TRY(bwe_output_write(writer->output, &start, sizeof start, err));
    return bwe_output_write(writer->output, bytes, size, err);
}

static bwe_status feat_begin(bwe_writer *writer, const char *name, bwe_error *err)
{
    return write_record(writer, "NAME", name, strlen(name), err);
}

static bwe_status write_block(bwe_writer *writer, bwe_error *err)
{
    feat_writer *self = (feat_writer *)writer;
    const size_t size = self->held * bwe_layout_width(&writer->layout) * sizeof(float);
    self->frames += self->held;
    self->held = 0;
    return size ? write_record(writer, "DATA", self->block, size, err) : BWE_OK;
}

static bwe_status feat_write(bwe_writer *writer, const float *frames, size_t count, bwe_error *err)
{
    feat_writer *self = (feat_writer *)writer;
    const size_t width = bwe_layout_width(&writer->layout);
    for (size_t done = 0, taken; done < count; done += taken) {
        taken = bwe_min(count - done, BLOCK_FRAMES - self->held);
        memcpy(self->block + self->held * width, frames + done * width,
               taken * width * sizeof *frames);
        self->held += taken;
        if (self->held == BLOCK_FRAMES)
            BWE_TRY(write_block(writer, err));
    }
    return BWE_OK;
}

static bwe_status feat_finish(bwe_writer *writer, bwe_error *err)
{
    const feat_writer *self = (feat_writer *)writer;
    return write_record(writer, "END ", &self->frames, sizeof self->frames, err);
}

bwe_status bwe_feat_writer_open(bwe_writer **out, bwe_output *output, const bwe_layout *layout,
                                bwe_error *err)
{
    const size_t block_bytes = BLOCK_FRAMES * bwe_layout_width(layout) * sizeof(float);
    BWE_TRY(bwe_writer_new(out, sizeof(feat_writer) + block_bytes, output, layout, err));
    (*out)->begin = feat_begin;
    (*out)->write = feat_write;
    (*out)->end = write_block;
    (*out)->finish = feat_finish;
    header head = {.magic = BWE_MAGIC_FEATURES, .version = BWE_FORMAT_VERSION, .layout = *layout};
    head.checksum = header_checksum(&head);
    return bwe_output_write(output, &head, sizeof head, err);
}
