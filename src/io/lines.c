#include "io/lines.h"

#include "base/memory.h"
#include "bwekit/limits.h"

#include <stdlib.h>
#include <string.h>

static size_t length_of_line(const unsigned char *bytes, size_t size)
{
    const unsigned char *end = memchr(bytes, '\n', size);
    size = end ? (size_t)(end - bytes) : size;
    end = memchr(bytes, '\r', size);
    return end ? (size_t)(end - bytes) : size;
}

/* Fills the buffer with a line, which may be blank. *more is false if the input ends with it. */
static bwe_status read_line(bwe_lines *lines, size_t *length, bool *more, bwe_error *err)
{
    lines->number++;
    for (*length = 0;;) {
        const unsigned char *bytes;
        size_t available;
        BWE_TRY(bwe_input_peek(lines->input, 1, &bytes, &available, err));
        const bool ends_last_line = lines->after_return && available && *bytes == '\n';
        lines->after_return = false;
        if (ends_last_line) {
            bwe_input_skip(lines->input, 1);
            continue;
        }
        const size_t taken = length_of_line(bytes, available);
        if (memchr(bytes, '\0', taken))
            return bwe_lines_fail(lines, err, "holds a zero byte, so it is not UTF-8 text");
        if (*length + taken > BWE_MAX_LINE)
            return bwe_lines_fail(lines, err, "is over the limit of %d bytes", BWE_MAX_LINE);
        BWE_TRY(bwe_reserve(&lines->buffer, &lines->capacity, *length + taken + 1, 1, err));
        memcpy(lines->buffer + *length, bytes, taken);
        *length += taken;
        *more = taken < available;
        lines->after_return = *more && bytes[taken] == '\r';
        bwe_input_skip(lines->input, taken + *more);
        if (*more || !available)
            return BWE_OK;
    }
}

bwe_status bwe_lines_next(bwe_lines *lines, char **line, bwe_error *err)
{
    lines->tabs = 0;
    for (bool more = true; more;) {
        size_t length;
        BWE_TRY(read_line(lines, &length, &more, err));
        lines->buffer[length] = '\0';
        if (length && strspn(lines->buffer, "\t") == length)
            lines->tabs = length;
        while (length && bwe_is_blank(lines->buffer[length - 1]))
            length--;
        lines->buffer[length] = '\0';
        /* Any line may have a byte order mark, because such files get concatenated. */
        const bool has_bom = length >= 3 && memcmp(lines->buffer, "\xef\xbb\xbf", 3) == 0;
        for (*line = lines->buffer + 3 * has_bom; bwe_is_blank(**line);)
            ++*line;
        if (**line)
            return BWE_OK;
    }
    *line = NULL;
    return BWE_OK;
}

bwe_status bwe_each_line(const char *path, bwe_line_visitor *visit, void *context, bwe_error *err)
{
    bwe_lines lines = {0};
    BWE_TRY(bwe_input_open(&lines.input, path, err));
    bwe_status status;
    char *line;
    do {
        status = bwe_lines_next(&lines, &line, err);
        if (status == BWE_OK && line)
            status = visit(context, line, &lines, err);
    } while (status == BWE_OK && line);
    free(lines.buffer);
    bwe_input_destroy(lines.input);
    return status;
}

static size_t count_lines(const bwe_input *input, const char *comment_marks, size_t most)
{
    const unsigned char *line = input->buffer + input->start, *end = input->buffer + input->end;
    size_t count = 0;
    for (size_t length; count < most; line += length + 1) {
        while (line < end && bwe_is_blank((char)*line))
            line++;
        length = length_of_line(line, (size_t)(end - line));
        if (line + length == end)
            break;
        count += length && !strchr(comment_marks, *line);
    }
    return count;
}

size_t bwe_lines_ready(bwe_lines *lines, const char *comment_marks, size_t wanted, int patience_ms)
{
    bwe_input *input = lines->input;
    const size_t count = count_lines(input, comment_marks, input->is_file ? 0 : wanted);
    if (count)
        return count;
    const size_t bytes = bwe_input_ready(input, input->end - input->start + 1, patience_ms);
    return bytes == SIZE_MAX ? wanted : count_lines(input, comment_marks, wanted);
}
