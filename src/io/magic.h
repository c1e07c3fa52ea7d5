/* How files of ours begin: four bytes of magic, then the format version. */
#ifndef BWEKIT_IO_MAGIC_H
#define BWEKIT_IO_MAGIC_H

#include "core/container.h"
#include "io/identify.h"
#include "io/input.h"

#define BWE_MAGIC_FEATURES "BWEF"
#define BWE_MAGIC_BITS "BWEB"

/* Whether bytes that were declared to be float64 are evidently pairs of floats. */
bool bwe_looks_like_float32(const unsigned char *bytes, size_t size);

/* Looks at the start of the input without consuming it. */
BWE_MUST_USE bwe_status bwe_input_identify(bwe_input *input, bwe_content *content, bwe_error *err);

/* Fails, saying what the input seems to be, unless it is `wanted`. */
BWE_MUST_USE bwe_status bwe_input_expect(bwe_input *input, bwe_content wanted, bwe_error *err);

#endif
