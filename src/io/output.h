/* What the library's own code and the tools need of an output, beyond bwekit/stream.h. */
#ifndef BWEKIT_IO_OUTPUT_H
#define BWEKIT_IO_OUTPUT_H

#include "bwekit/stream.h"

/* Overwrites bytes from `back` bytes before the end on. Does nothing where that is impossible: in
 * a pipe, or a file opened for appending. */
BWE_MUST_USE bwe_status bwe_output_amend(bwe_output *output, uint64_t back, const void *bytes,
                                         size_t size, bwe_error *err);

const char *bwe_output_name(const bwe_output *output);
bool bwe_output_is_terminal(const bwe_output *output);

/* The temporary file, for a signal handler to remove, or NULL if there is none. */
const char *bwe_output_temporary_path(const bwe_output *output);

#endif
