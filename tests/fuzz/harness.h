/* What the fuzzing harnesses share. */
#ifndef BWEKIT_TESTS_HARNESS_H
#define BWEKIT_TESTS_HARNESS_H

#include "base/memory.h"
#include "bwekit/stream.h"

#include <stdlib.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

extern bwe_error err;

#define require(condition) ((condition) ? (void)0 : abort())

/* Whether the call succeeded. A failure must be described, in one line. */
bool succeeds(bwe_status status);

/* These return memory and a path that last until they are called again. */
uint8_t *copy_of(const uint8_t *data, size_t size);
const char *as_file(const uint8_t *data, size_t size);
const char *as_pipe(const uint8_t *data, size_t size);

/* Makes the checksums of a feature stream or bitstream right, to let the fuzzer past them. */
void repair_stream(uint8_t *data, size_t size);

/* Reads all, checks that every value is in range, and returns a digest, or 0 on failure. */
uint32_t read_to_end(bwe_reader *reader);

#endif
