#ifndef BWEKIT_IO_NATIVE_BITSTREAM_H
#define BWEKIT_IO_NATIVE_BITSTREAM_H

#include "bwekit/bitstream.h"
#include "io/input.h"

/* bwe_bits_reader_open for one input that is already open, and that must outlive the reader. */
BWE_MUST_USE bwe_status bwe_bits_reader_on(bwe_reader **out, bwe_input *input, bwe_code *code,
                                           bwe_error *err);

#endif
