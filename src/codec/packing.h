/* The indices of a frame as bits, in a packet or in a block of a bitstream. They follow each other
 * part by part with no gaps, most significant bit first. *at counts bits from the start of the
 * bytes, and is moved past the frame. At a variable rate an index is sent as its prefix code, which
 * depends on no other frame. */
#ifndef BWEKIT_CODEC_PACKING_H
#define BWEKIT_CODEC_PACKING_H

#include "bwekit/codec.h"

/* Fills the rest of the last byte with zeros. */
void bwe_pack_frame(const bwe_code *code, const uint32_t *indices, uint8_t *bytes, size_t *at);

/* Returns false if the frame would go past bit `end`, and then moves *at there. */
bool bwe_unpack_frame(const bwe_code *code, const uint8_t *bytes, size_t end, size_t *at,
                      uint32_t *indices);

#endif
