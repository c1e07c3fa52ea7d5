/* An output file that appears whole or not at all. */
#ifndef BWEKIT_OUTPUT_H
#define BWEKIT_OUTPUT_H

#include "bwekit/error.h"
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct bwe_output bwe_output;

/* NULL or "-" is standard output. A device or FIFO is written through. A regular file, also one
 * behind a symlink, is written under a hidden name beside it until bwe_output_commit. */
BWE_MUST_USE bwe_status bwe_output_open(bwe_output **out, const char *path, bwe_error *err);

/* Removes whatever was not committed. */
void bwe_output_destroy(bwe_output *output);

BWE_MUST_USE bwe_status bwe_output_write(bwe_output *output, const void *bytes, size_t size,
                                         bwe_error *err);
BWE_MUST_USE bwe_status bwe_output_print(bwe_output *output, bwe_error *err, const char *format,
                                         ...) __attribute__((format(printf, 3, 4)));

/* Hands what is buffered to a reader that may be waiting on a pipe. */
BWE_MUST_USE bwe_status bwe_output_flush(bwe_output *output, bwe_error *err);

/* Overwrites bytes from `back` bytes before the end on. Does nothing where that is impossible: in
 * a pipe, or a file opened for appending. */
BWE_MUST_USE bwe_status bwe_output_amend(bwe_output *output, uint64_t back, const void *bytes,
                                         size_t size, bwe_error *err);

/* Flushes, closes and gives the file its name. Nothing may be written afterwards. */
BWE_MUST_USE bwe_status bwe_output_commit(bwe_output *output, bwe_error *err);

const char *bwe_output_name(const bwe_output *output);
bool bwe_output_is_terminal(const bwe_output *output);

/* The hidden file, for a signal handler to remove, or NULL if there is none. */
const char *bwe_output_draft(const bwe_output *output);

#endif
