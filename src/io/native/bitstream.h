/* What the reader and the writer of bitstreams share. docs/bitstream.md defines the format.
 *
 * After a header as in records.h come blocks: a 16-bit size, that many bytes, and a checksum. A
 * block is a string of items with no gaps, and may hold many utterances, since a record for each
 * would be a large share of a stream of a few bits a frame. */
#ifndef BWEKIT_IO_NATIVE_BITSTREAM_H
#define BWEKIT_IO_NATIVE_BITSTREAM_H

#include "bwekit/bitstream.h"
#include "io/native/records.h"

typedef enum { BWE_ITEM_BLOCK_END, BWE_ITEM_FRAMES, BWE_ITEM_NAME, BWE_ITEM_STREAM_END } bwe_item;

enum { BWE_ITEM_BITS = 2, BWE_FRAME_COUNT_BITS = 12 };

typedef struct {
    bwe_code code;
    size_t frame_bits;            /* at a variable rate, the most bits */
    uint32_t bits[BWE_MAX_PARTS]; /* of an index at a fixed rate */
} bwe_packing;

/* Fails, naming this file, if no bitstream can have the code. */
BWE_MUST_USE bwe_status bwe_packing_plan(bwe_packing *plan, const bwe_code *code, const char *name,
                                         bwe_error *err);

/* The code must have passed bwe_packing_plan. */
void bwe_header_from_code(bwe_stream_header *header, const bwe_code *code);

/* If the header's words make no code, the result fails bwe_packing_plan. */
void bwe_code_from_header(bwe_code *code, const bwe_stream_header *header);

#endif
