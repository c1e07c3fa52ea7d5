/* Lines of text, whether they end in LF, CRLF or CR. */
#ifndef BWEKIT_IO_LINES_H
#define BWEKIT_IO_LINES_H

#include "base/fail.h"
#include "io/input.h"

#include <inttypes.h>

/* Start with {.input = input}, and free `buffer` when done. */
typedef struct {
    bwe_input *input;
    uint64_t number; /* of the line that was returned last, counted from 1 */
    /* If a line of nothing but tabs was skipped just before that line, their number, and otherwise
     * 0. In a tab-separated table, such a line is a row of empty cells. */
    size_t tabs;
    char *buffer;
    size_t capacity;
    bool after_return; /* the last line ended in CR, so an LF that follows belongs to it */
} bwe_lines;

/* Gives the next line that is not blank, or NULL at the end of the input. A byte order mark, and
 * blanks at either end, are removed. The caller may change the line, which is valid until the next
 * call. */
BWE_MUST_USE bwe_status bwe_lines_next(bwe_lines *lines, char **line, bwe_error *err);

typedef bwe_status bwe_line_visitor(void *context, char *line, const bwe_lines *lines,
                                    bwe_error *err);

/* Opens the file, and visits each line that bwe_lines_next gives, until a visit fails. */
BWE_MUST_USE bwe_status bwe_each_line(const char *path, bwe_line_visitor *visit, void *context,
                                      bwe_error *err);

/* How many of the next `wanted` lines have arrived whole, after a wait as in bwe_input_ready. Blank
 * lines do not count, nor those that start with one of the comment marks. */
size_t bwe_lines_ready(bwe_lines *lines, const char *comment_marks, size_t wanted, int patience_ms);

/* As bwe_fail with BWE_EDATA, but the message starts with "file: line N: ". */
#define bwe_lines_fail_because(lines, err, cause, format, ...)                                     \
    bwe_fail_because(err, BWE_EDATA, cause, "%s: line %" PRIu64 ": " format, (lines)->input->name, \
                     (lines)->number, ##__VA_ARGS__)
#define bwe_lines_fail(lines, err, ...)                                                            \
    bwe_lines_fail_because(lines, err, BWE_CAUSE_OTHER, __VA_ARGS__)

static inline bool bwe_is_blank(char c)
{
    return c == ' ' || c == '\t';
}

#endif
