/* Buffered reading of a file or a pipe. Unlike stdio, it can look ahead, and tell whether it would
 * have to wait. */
#ifndef BWEKIT_IO_INPUT_H
#define BWEKIT_IO_INPUT_H

#include "bwekit/core.h"

enum { BWE_INPUT_BUFFER = 1 << 16 };

typedef struct {
    const char *name; /* for messages: the path, or "standard input" */
    int descriptor;
    bool is_file;      /* a regular file: its size is known, and reading never blocks */
    bool ended;        /* a pipe's writer has closed it */
    bool has_path;     /* a regular file that can be opened again by its name */
    bool has_jumped;   /* the last move was far, so the next may be too */
    uint64_t stamp;    /* of such a file; it changes if the file is replaced or its size changes */
    uint64_t size;     /* of a regular file, from where reading began */
    uint64_t offset;   /* bytes consumed */
    size_t start, end; /* the bytes in the buffer that have not been consumed */
    unsigned char buffer[BWE_INPUT_BUFFER];
} bwe_input;

/* "-" is standard input. path must outlive the input. */
BWE_MUST_USE bwe_status bwe_input_open(bwe_input **out, const char *path, bwe_error *err);
void bwe_input_destroy(bwe_input *input);

/* What messages call the input at this path. */
const char *bwe_input_name(const char *path);

/* Shows the next bytes without consuming them: all that are buffered, and at least `wanted`
 * (at most BWE_INPUT_BUFFER) unless the input ends first. */
BWE_MUST_USE bwe_status bwe_input_peek(bwe_input *input, size_t wanted, const unsigned char **bytes,
                                       size_t *available, bwe_error *err);

/* Consumes bytes that the last peek showed. */
void bwe_input_skip(bwe_input *input, size_t size);

/* *got < size only at the end of the input. */
BWE_MUST_USE bwe_status bwe_input_read(bwe_input *input, void *bytes, size_t size, size_t *got,
                                       bwe_error *err);

/* Fails, saying that the input is cut short, unless all of size is there. */
BWE_MUST_USE bwe_status bwe_input_need(bwe_input *input, void *bytes, size_t size, bwe_error *err);

/* Goes to this offset in a regular file. */
BWE_MUST_USE bwe_status bwe_input_seek(bwe_input *input, uint64_t offset, bwe_error *err);

/* Fails if any bytes are left, as when a file is longer than its header says. */
BWE_MUST_USE bwe_status bwe_input_expect_end(bwe_input *input, bwe_error *err);

/* How many bytes can be read without blocking. If fewer than `wanted` are buffered, it waits up to
 * patience_ms for a pipe to hold more, and takes what it then holds. It returns SIZE_MAX
 * for a file, and for a pipe that has ended or failed. Like a peek, it may move the buffer's bytes.
 */
size_t bwe_input_ready(bwe_input *input, size_t wanted, int patience_ms);

#endif
