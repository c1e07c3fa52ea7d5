#include "io/source.h"

#include "bwekit/limits.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

bwe_status bwe_reader_new(bwe_reader **out, size_t size, bwe_input *input, bwe_error *err)
{
    bwe_arena arena = {0};
    if (!(*out = bwe_arena_take(&arena, 1, size)))
        return bwe_fail_memory(err);
    **out = (bwe_reader){.arena = arena, .input = input};
    return BWE_OK;
}

bwe_status bwe_reader_wrap(bwe_reader **out, size_t size, bwe_reader *source, bwe_error *err)
{
    BWE_TRY(bwe_reader_new(out, size, NULL, err));
    (*out)->source = source;
    (*out)->layout = source->layout;
    (*out)->pool = source->pool;
    return BWE_OK;
}

bwe_status bwe_reader_keep_if_ok(bwe_reader **out, bwe_status status)
{
    if (status != BWE_OK) {
        bwe_reader_destroy(*out);
        *out = NULL;
    }
    return status;
}

size_t bwe_percent_encode(char *out, const char *name, const char *also)
{
    size_t length = 0;
    for (; *name; name++) {
        const unsigned char byte = (unsigned char)*name;
        if (byte < ' ' || byte == 0x7f || strchr(also, byte))
            length += (size_t)sprintf(out + length, "%%%02X", byte);
        else
            out[length++] = *name;
    }
    out[length] = '\0';
    return length;
}

bwe_status bwe_reader_next_single(bwe_reader *reader, const char **name, bwe_error *err)
{
    *name = NULL;
    if (reader->single_name)
        return BWE_OK;
    const char *path = reader->input->name, *slash = strrchr(path, '/'), *dot = strrchr(path, '.');
    const bool has_extension = dot && dot > (slash ? slash + 1 : path);
    const size_t length = has_extension ? (size_t)(dot - path) : strlen(path);
    char *copy = BWE_NEW(&reader->arena, length + 1, char);
    BWE_TRY(bwe_arena_check(&reader->arena, err));
    *name = reader->single_name = memcpy(copy, path, length);
    return BWE_OK;
}

bwe_status bwe_reader_set_width(bwe_reader *reader, uint64_t width, const bwe_foreign *foreign,
                                bwe_error *err)
{
    const size_t declared = foreign->x_dim + foreign->y_dim;
    if (width < 1 || width > BWE_MAX_DIM)
        return bwe_fail(err, BWE_EDATA,
                        "%s: frames of %" PRIu64
                        " columns; the limit is 1 to %d, and a frame is a row",
                        reader->input->name, width, BWE_MAX_DIM);
    /* One declaration may describe several inputs, of which an estimate holds y alone. */
    const bool only_y = width == foreign->y_dim;
    if (declared && declared != width && !only_y)
        return bwe_fail_because(err, BWE_EMISMATCH, BWE_CAUSE_WIDTH_WRONG,
                                "%s: has frames of %" PRIu64 " columns, but %zu were declared",
                                reader->input->name, width, declared);
    const size_t x_dim = only_y ? 0 : foreign->x_dim;
    reader->layout = bwe_layout_foreign(x_dim, width - x_dim);
    return BWE_OK;
}

void bwe_reader_destroy(bwe_reader *reader)
{
    if (!reader)
        return;
    if (reader->release)
        reader->release(reader);
    bwe_arena_release(&reader->arena);
}

void bwe_reader_use_pool(bwe_reader *reader, bwe_pool *pool)
{
    for (; reader; reader = reader->source)
        reader->pool = pool;
}

const bwe_layout *bwe_reader_layout(const bwe_reader *reader)
{
    return &reader->layout;
}

const char *bwe_reader_name(const bwe_reader *reader)
{
    return reader->source ? bwe_reader_name(reader->source) : reader->input->name;
}

bool bwe_reader_is_named_by_file(const bwe_reader *reader)
{
    return reader->source ? bwe_reader_is_named_by_file(reader->source)
                          : reader->single_name != NULL;
}

bwe_status bwe_reader_next(bwe_reader *reader, const char **name, bwe_error *err)
{
    return reader->next ? reader->next(reader, name, err)
                        : bwe_reader_next(reader->source, name, err);
}

bwe_status bwe_reader_read(bwe_reader *reader, float *frames, size_t max, size_t *got,
                           bwe_error *err)
{
    return reader->read ? reader->read(reader, frames, max, got, err)
                        : bwe_reader_read(reader->source, frames, max, got, err);
}

size_t bwe_reader_ready(bwe_reader *reader, size_t wanted, int patience_ms)
{
    return reader->ready ? bwe_min(reader->ready(reader, wanted, patience_ms), wanted)
                         : bwe_reader_ready(reader->source, wanted, patience_ms);
}

bwe_status bwe_writer_new(bwe_writer **out, size_t size, bwe_output *output,
                          const bwe_layout *layout, bwe_error *err)
{
    bwe_arena arena = {0};
    if (!(*out = bwe_arena_take(&arena, 1, size)))
        return bwe_fail_memory(err);
    **out = (bwe_writer){.arena = arena, .layout = *layout, .output = output};
    return BWE_OK;
}

bwe_status bwe_writer_keep_if_ok(bwe_writer **out, bwe_status status)
{
    if (status != BWE_OK) {
        bwe_writer_destroy(*out);
        *out = NULL;
    }
    return status;
}

void bwe_writer_destroy(bwe_writer *writer)
{
    if (!writer)
        return;
    if (writer->release)
        writer->release(writer);
    bwe_arena_release(&writer->arena);
}

static bwe_status end_utterance(bwe_writer *writer, bwe_error *err)
{
    const bool due = writer->in_utterance && writer->end;
    writer->in_utterance = false;
    return due ? writer->end(writer, err) : BWE_OK;
}

bwe_status bwe_writer_begin(bwe_writer *writer, const char *name, bwe_error *err)
{
    if (strlen(name) > BWE_MAX_NAME)
        return bwe_fail(err, BWE_EDATA, "utterance '%.40s...': its name is over %d bytes", name,
                        BWE_MAX_NAME);
    BWE_TRY(end_utterance(writer, err));
    writer->in_utterance = true;
    return writer->begin ? writer->begin(writer, name, err) : BWE_OK;
}

bwe_status bwe_writer_write(bwe_writer *writer, const float *frames, size_t count, bwe_error *err)
{
    if (!writer->in_utterance)
        return bwe_fail(err, BWE_EINVAL, "frames were written outside an utterance");
    return writer->write(writer, frames, count, err);
}

bwe_status bwe_writer_flush(bwe_writer *writer, bool ended, bwe_error *err)
{
    if (ended)
        BWE_TRY(end_utterance(writer, err));
    return writer->output ? bwe_output_flush(writer->output, err) : BWE_OK;
}

bool bwe_writer_may_cut_block(const bwe_writer *writer)
{
    return writer->cut_block && !bwe_output_is_file(writer->output);
}

bwe_status bwe_writer_cut_block(bwe_writer *writer, bwe_error *err)
{
    BWE_TRY(writer->cut_block(writer, err));
    return bwe_output_flush(writer->output, err);
}

bwe_status bwe_writer_finish(bwe_writer *writer, bwe_error *err)
{
    BWE_TRY(end_utterance(writer, err));
    return writer->finish ? writer->finish(writer, err) : BWE_OK;
}
