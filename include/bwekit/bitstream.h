/* Bitstreams: named utterances of packed indices. They are read and written as streams whose frames
 * hold one index for each part, as floats, so that all that serves features serves them too. */
#ifndef BWEKIT_BITSTREAM_H
#define BWEKIT_BITSTREAM_H

#include "bwekit/codec.h"
#include "bwekit/stream.h"

#ifdef __cplusplus
extern "C" {
#endif

/* The layout of a stream of these indices. */
bwe_layout bwe_code_indices(const bwe_code *code);

/* Reads paths[count] as bwe_reader_open does, and fills *code. Blocks are checked against their
 * checksums, but an index may be any number that its bits can hold. */
BWE_MUST_USE bwe_status bwe_bits_reader_open(bwe_reader **out, const char *const *paths,
                                             size_t count, bwe_code *code, bwe_error *err);

/* The output must outlive the writer, which refuses an index that is not below its part's size. */
BWE_MUST_USE bwe_status bwe_bits_writer_open(bwe_writer **out, bwe_output *output,
                                             const bwe_code *code, bwe_error *err);

#ifdef __cplusplus
}
#endif

#endif
