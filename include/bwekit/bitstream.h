/* Reading and writing bitstreams, which hold named utterances of packed codebook indices.
 * docs/bitstream.md defines the format.
 *
 * A bitstream is accessed through the readers and writers of bwekit/stream.h. Each frame then holds
 * one index for each part of the codebook, as a float. */
#ifndef BWEKIT_BITSTREAM_H
#define BWEKIT_BITSTREAM_H

#include "bwekit/codec.h"
#include "bwekit/stream.h"

#ifdef __cplusplus
extern "C" {
#endif

/* The layout of the frames of indices, as is needed to write them in a format such as text. */
bwe_layout bwe_code_indices(const bwe_code *code);

/* Reads paths[count] as bwe_reader_open does, and fills *code. Blocks are checked against their
 * checksums, but an index may be any number that its bits can hold. */
BWE_MUST_USE bwe_status bwe_bits_reader_open(bwe_reader **out, const char *const *paths,
                                             size_t count, bwe_code *code, bwe_error *err);

/* Reads indices in whichever form the first path has: bitstreams, or without a header as .npy, as a
 * directory, or in the format that `foreign` declares. *code points into the reader for bitstreams,
 * and is otherwise NULL. */
BWE_MUST_USE bwe_status bwe_indices_reader_open(bwe_reader **out, const char *const *paths,
                                                size_t count, const bwe_foreign *foreign,
                                                const bwe_code **code, bwe_error *err);

/* The output must outlive the writer, which refuses an index that is not below its part's size. */
BWE_MUST_USE bwe_status bwe_bits_writer_open(bwe_writer **out, bwe_output *output,
                                             const bwe_code *code, bwe_error *err);

/* The bits of all the indices that a finished writer from bwe_bits_writer_open has packed. */
uint64_t bwe_bits_written(const bwe_writer *writer);

#ifdef __cplusplus
}
#endif

#endif
