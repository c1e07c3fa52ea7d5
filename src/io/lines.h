/* Lines of text, whether they end in LF, CRLF or CR. */
#ifndef BWEKIT_IO_LINES_H
#define BWEKIT_IO_LINES_H

#include "io/input.h"

/* Start with {.input = input}, and free `buffer` when done. */
typedef struct {
    bwe_input *input;
    uint64_t number; /* of the last line given, from 1 */
    size_t tabs;     /* the length of a line of tabs alone that was skipped just before it, or 0 */
    char *buffer;
    size_t capacity;
    bool after_return;
} bwe_lines;

/* The next line that is not blank, less a byte order mark and the blanks around it, or NULL at the
 * end. The caller may change it, and it is valid until the next call. */
BWE_MUST_USE bwe_status bwe_lines_next(bwe_lines *lines, char **line, bwe_error *err);

/* Describes a fault as "file: line N: ...". */
void bwe_lines_describe(const bwe_lines *lines, bwe_error *err, bwe_cause cause, const char *format,
                        ...) __attribute__((format(printf, 4, 5)));
#define bwe_lines_fail_because(...) (bwe_lines_describe(__VA_ARGS__), BWE_EDATA)
#define bwe_lines_fail(lines, err, ...)                                                            \
    bwe_lines_fail_because(lines, err, BWE_CAUSE_OTHER, __VA_ARGS__)

static inline bool bwe_is_blank(char c)
{
    return c == ' ' || c == '\t';
}

#endif
