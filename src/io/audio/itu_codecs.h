/* G.722 and G.729 have neither a header nor a sync word, and would be read as loud noise. They are
 * known by rules that their bytes never break, and that varied samples soon do:
 *
 *   G.722   the low 6 bits of a byte, which code the lower sub-band, are never under 4
 *   G.729   each frame of 10 bytes has a parity bit for the 6 high bits of its pitch delay
 *
 * The bytes are tested as they are read, so that a live pipe need not wait for the answer. */
#ifndef BWEKIT_IO_AUDIO_ITU_CODECS_H
#define BWEKIT_IO_AUDIO_ITU_CODECS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* A value counts only the first time, or a tone would repeat one chance agreement. */
typedef struct {
    bool is_broken;
    int distinct;
    bool seen[UINT8_MAX + 1];
} bwe_byte_rule;

/* Start it at all zeros. */
typedef struct {
    bwe_byte_rule g722, after_small_codes, g729;
    unsigned char previous;
} bwe_itu_test;

/* Takes the bytes from this position in the input on. Returns an error message once the input has
 * proved to be in one of these codings, and otherwise NULL. */
const char *bwe_itu_test_add(bwe_itu_test *test, uint64_t position, const unsigned char *bytes,
                             size_t size);

#endif
