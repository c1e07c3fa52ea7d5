/* What the library's own code and the tools need of an output, beyond bwekit/stream.h. */
#ifndef BWEKIT_IO_OUTPUT_H
#define BWEKIT_IO_OUTPUT_H

#include "bwekit/stream.h"

#include <sys/stat.h>

/* Creates the file `path`, which must not exist, and writes it directly. That is for a caller that
 * moves it into place itself, as `name`. It takes the permissions of `old`, unless that is NULL. */
BWE_MUST_USE bwe_status bwe_output_create(bwe_output **out, const char *path, const char *name,
                                          const struct stat *old, bwe_error *err);

/* Makes bwe_output_commit wait until the file is on the disk, and then its name too, so that a
 * crash of the machine leaves either the old file or the new one. That takes milliseconds, so it is
 * for what is costly to make again. */
void bwe_output_make_durable(bwe_output *output);

/* printf to the output. An output remembers its first failure, and every later call reports it,
 * bwe_output_commit included. So the caller need not check each of a run of prints. */
bwe_status bwe_output_print(bwe_output *output, bwe_error *err, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* Writes out what is buffered, for a program that may be waiting at the other end of a pipe. */
BWE_MUST_USE bwe_status bwe_output_flush(bwe_output *output, bwe_error *err);

/* Overwrites bytes that start `back` bytes before the end of what has been written, such as the
 * length in a header. It does nothing where that is impossible: in a pipe, or in a file that was
 * opened for appending. */
BWE_MUST_USE bwe_status bwe_output_amend(bwe_output *output, uint64_t back, const void *bytes,
                                         size_t size, bwe_error *err);

const char *bwe_output_name(const bwe_output *output);
bool bwe_output_is_terminal(const bwe_output *output);
bool bwe_output_is_file(const bwe_output *output); /* a regular one */

/* Whether it is written under a temporary name until it is committed. */
bool bwe_output_is_temporary(const bwe_output *output);

#endif
