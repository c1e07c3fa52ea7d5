/* What the library's own code and the tools need of an output, beyond bwekit/stream.h. */
#ifndef BWEKIT_IO_OUTPUT_H
#define BWEKIT_IO_OUTPUT_H

#include "bwekit/stream.h"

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

/* The temporary file, for a signal handler to remove, or NULL if there is none. */
const char *bwe_output_temporary_path(const bwe_output *output);

#endif
