/* The names of a bitstream's utterances, each coded by how it differs from the one before. Written
 * out, a corpus's names would add a tenth to a stream of 4 bits a frame. docs/bitstream.md defines
 * the code. */
#ifndef BWEKIT_IO_NATIVE_NAME_CODE_H
#define BWEKIT_IO_NATIVE_NAME_CODE_H

#include "bwekit/limits.h"
#include "io/native/bit_string.h"

/* The worst name alternates single digits and letters, at 13 bits a character. */
enum { BWE_MOST_NAME_CODE_BYTES = 2 * BWE_MAX_NAME };

void bwe_put_name(bwe_bit_writer *to, const char *name, const char *previous);

/* Writes name[BWE_MAX_NAME + 1], and sets from->failed if the bits hold no valid name. */
void bwe_get_name(bwe_bit_reader *from, char *name, const char *previous);

#endif
