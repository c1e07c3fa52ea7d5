/* One frame a line. We write numbers and spaces only, and read what NumPy, pandas, R, Octave and
 * spreadsheets save. A file is one utterance. */
#include "io/text.h"

#include "bwekit/limits.h"
#include "io/decimal.h"
#include "io/source.h"

#include <stdlib.h>
#include <string.h>

static const char *skip_blanks(const char *text)
{
    while (bwe_is_blank(*text))
        text++;
    return text;
}

/* The end of a field that holds a number, which may be quoted, or else NULL. */
static const char *read_field(const char *text, char mark, float *value)
{
    const bool quoted = *text == '"';
    const char *end = bwe_decimal_read(text + quoted, mark, value);
    if (!end || (quoted && *end++ != '"'))
        return NULL;
    return bwe_is_blank(*end) || !*end || *end == ',' || *end == ';' ? end : NULL;
}

static bwe_status refuse_field(const bwe_lines *lines, const char *field, size_t column,
                               bwe_error *err)
{
    const int length = (int)bwe_min(strcspn(field, *field == '"' ? " \t;" : " \t,;"), 40);
    if (length == 0)
        return bwe_lines_fail(lines, err, "value %zu is missing", column + 1);
    return bwe_lines_fail(lines, err, "value %zu, '%.*s', is not a number", column + 1, length,
                          field);
}

bwe_status bwe_text_row(const bwe_lines *lines, const char *text, float *values, size_t room,
                        size_t *count, bwe_error *err)
{
    /* Spreadsheets separate with semicolons where the comma is the decimal mark. */
    const char *semicolon = strchr(text, ';');
    const bool by_semicolons = semicolon && semicolon[1];
    const char separator = by_semicolons ? ';' : ',', mark = by_semicolons ? ',' : '.';
    size_t found = 0, separators = 0;
    bool has_empty_cell = false;
    for (text = skip_blanks(text); *text && !(*text == ';' && !text[1]); found++) {
        float value;
        const char *end = read_field(text, mark, &value);
        if (!end)
            return refuse_field(lines, text, found, err);
        if (found < room)
            values[found] = value;
        has_empty_cell |= end[0] == '\t' && end[1] == '\t';
        text = skip_blanks(end);
        if (*text == separator) {
            text = skip_blanks(text + 1);
            separators += *text != '\0';
        }
    }
    *count = found;
    if (separators && separators + 1 != found)
        return bwe_lines_fail(lines, err,
                              "both '%c' and blanks lie between numbers; save it with decimal "
                              "points and no thousands separator",
                              separator);
    if (has_empty_cell)
        return bwe_lines_fail(lines, err, "a value is missing between two tabs");
    return BWE_OK;
}

typedef struct {
    bwe_reader reader;
    bwe_lines lines;
    bool labelled;       /* each row starts with a label, as pandas and R write by default */
    size_t held, served; /* rows that were read to find the width and the header */
    float rows[2][BWE_MAX_DIM];
} text_reader;

static bwe_status next_line(text_reader *self, char **line, bwe_error *err)
{
    do
        BWE_TRY(bwe_lines_next(&self->lines, line, err));
    while (*line && (**line == '#' || **line == '%' || !(*line)[strspn(*line, ",;")]));
    return BWE_OK;
}

static const char *after_field(const char *text)
{
    const char *quote = *text == '"' ? strchr(text + 1, '"') : NULL;
    text = quote ? quote + 1 : text;
    text = skip_blanks(text + strcspn(text, " \t,;"));
    return skip_blanks(text + (*text == ',' || *text == ';'));
}

static bwe_status parse_row(text_reader *self, const char *line, float *values, size_t room,
                            size_t *count, bwe_error *err)
{
    return bwe_text_row(&self->lines, self->labelled ? after_field(line) : line, values, room,
                        count, err);
}

static bwe_status parse_frame(text_reader *self, const char *line, float *frame, size_t width,
                              bwe_error *err)
{
    size_t count;
    BWE_TRY(parse_row(self, line, frame, width, &count, err));
    if (count != width)
        return bwe_lines_fail(&self->lines, err, "has %zu values, but the first row has %zu", count,
                              width);
    return BWE_OK;
}

/* A damaged row of numbers must not pass for a header, so a header starts with a name and holds no
 * fraction. Returns its count of fields, or 0 for any other line. */
static size_t header_fields(const char *line)
{
    size_t fields = 0;
    if (strchr("0123456789+-.", line[*line == '"']))
        return 0;
    for (float value; *line; line = after_field(line), fields++) {
        const char *end = read_field(line, '.', &value);
        if (end && (fields == 0 || memchr(line, '.', (size_t)(end - line))))
            return 0;
    }
    return fields;
}

static bwe_status skip_header(text_reader *self, char **line, bwe_error *err)
{
    const size_t fields = *line ? header_fields(*line) : 0;
    const bool after_tab = *line && *line > self->lines.buffer && (*line)[-1] == '\t';
    if (!fields && !(after_tab && strncmp(*line, "0\t1", 3) == 0))
        return BWE_OK;
    const char *start = *line + 2 * (strncmp(*line, "\"\"", 2) == 0);
    self->labelled = after_tab || *start == ',' || *start == ';';
    BWE_TRY(next_line(self, line, err));
    size_t columns = 0;
    for (const char *field = *line; field && *field; field = after_field(field))
        columns++;
    self->labelled |= *line && **line == '"' && columns == fields + 1;
    return BWE_OK;
}

/* pandas names the columns of an array 0, 1, 2 and so on, and gives every value a point. */
static bool counts_columns(const char *line, const float *row, size_t width)
{
    for (size_t i = 0; i < width; i++)
        if (row[i] != (float)i)
            return false;
    return width > 1 && !strpbrk(line, ". ");
}

static bwe_status read_first_rows(text_reader *self, size_t *width, bwe_error *err)
{
    char *line;
    BWE_TRY(next_line(self, &line, err));
    BWE_TRY(skip_header(self, &line, err));
    if (!line)
        return bwe_fail(err, BWE_EDATA, "%s: seems to be text, but has no row of numbers",
                        self->lines.input->name);
    BWE_TRY(parse_row(self, line, self->rows[0], BWE_MAX_DIM, width, err));
    self->held = 1;
    if (*width > BWE_MAX_DIM || !counts_columns(line, self->rows[0], *width))
        return BWE_OK;
    BWE_TRY(next_line(self, &line, err));
    if (!line)
        return BWE_OK;
    self->held = 2;
    self->served = strchr(line, '.') != NULL;
    return parse_frame(self, line, self->rows[1], *width, err);
}

static bwe_status text_read(bwe_reader *reader, float *frames, size_t max, size_t *got,
                            bwe_error *err)
{
    text_reader *self = (text_reader *)reader;
    const size_t width = bwe_layout_width(&reader->layout);
    for (*got = 0; *got < max && self->served < self->held; ++*got)
        memcpy(frames + *got * width, self->rows[self->served++], width * sizeof *frames);
    for (char *line; *got < max; ++*got) {
        BWE_TRY(next_line(self, &line, err));
        if (!line)
            break;
        BWE_TRY(parse_frame(self, line, frames + *got * width, width, err));
    }
    return BWE_OK;
}

static void text_release(bwe_reader *reader)
{
    free(((text_reader *)reader)->lines.buffer);
}

bwe_status bwe_text_reader_open(bwe_reader **out, bwe_input *input, const bwe_foreign *foreign,
                                bwe_error *err)
{
    BWE_TRY(bwe_reader_new(out, sizeof(text_reader), input, err));
    text_reader *self = (text_reader *)*out;
    self->lines.input = input;
    self->reader.next = bwe_reader_next_only;
    self->reader.read = text_read;
    self->reader.release = text_release;
    size_t width;
    BWE_TRY(read_first_rows(self, &width, err));
    return bwe_reader_split(*out, width, foreign, err);
}

static bwe_status text_write(bwe_writer *writer, const float *frames, size_t count, bwe_error *err)
{
    const size_t width = bwe_layout_width(&writer->layout);
    char text[8192], *end = text;
    for (size_t t = 0; t < count; t++)
        for (size_t i = 0; i < width; i++) {
            end = bwe_decimal_write(end, frames[t * width + i]);
            *end++ = i + 1 < width ? ' ' : '\n';
            if (end + BWE_DECIMAL_ROOM < text + sizeof text)
                continue;
            BWE_TRY(bwe_output_write(writer->output, text, (size_t)(end - text), err));
            end = text;
        }
    return bwe_output_write(writer->output, text, (size_t)(end - text), err);
}

bwe_status bwe_text_writer_open(bwe_writer **out, bwe_output *output, const bwe_layout *layout,
                                bwe_error *err)
{
    BWE_TRY(bwe_writer_new(out, sizeof(bwe_writer), output, layout, err));
    (*out)->write = text_write;
    return BWE_OK;
}
