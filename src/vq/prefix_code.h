/* The canonical prefix code of one part of a variable-rate codebook. Codewords are numbered from
 * the shortest code to the longest, so the code is defined by counts[BWE_MAX_CODE_BITS]: how many
 * codes there are of 1 bit, of 2 bits, and so on. Index 0 has the code of all zeros. Each further
 * code is the one before plus 1, with zeros appended if it is longer. */
#ifndef BWEKIT_VQ_PREFIX_CODE_H
#define BWEKIT_VQ_PREFIX_CODE_H

#include "bwekit/quantizer.h"

/* Counts the part's lengths. Those that are out of range are left out. */
void bwe_prefix_count(const bwe_part *part, uint32_t *counts);

/* Whether there is a code for each of `size` codewords, and every string of bits begins with
 * exactly one of them: the Kraft sum is 1. A single codeword has the empty code, and no counts. */
bool bwe_prefix_is_complete(const uint32_t *counts, size_t size);

/* The code of an index, in the low *length bits of the result. */
static inline uint32_t bwe_prefix_encode(const uint32_t *counts, uint32_t index, unsigned *length)
{
    uint32_t first = 0; /* the first code of this length */
    for (unsigned bits = 1; bits <= BWE_MAX_CODE_BITS; bits++) {
        const uint32_t count = counts[bits - 1];
        if (index < count) {
            *length = bits;
            return first + index;
        }
        index -= count;
        first = (first + count) << 1;
    }
    *length = 0;
    return 0;
}

/* The index whose code lies in the high *length bits of the window. */
static inline uint32_t bwe_prefix_decode(const uint32_t *counts, uint32_t window, unsigned *length)
{
    uint32_t first = 0, shorter = 0;
    for (unsigned bits = 1; bits <= BWE_MAX_CODE_BITS; bits++) {
        const uint32_t count = counts[bits - 1], offset = (window >> (32 - bits)) - first;
        if (offset < count) {
            *length = bits;
            return shorter + offset;
        }
        shorter += count;
        first = (first + count) << 1;
    }
    *length = 0;
    return 0;
}

#endif
