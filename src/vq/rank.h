/* Ranking numbered values. A key holds a float and its number, and keys compare as the floats do,
 * the lower number first among equals. */
#ifndef BWEKIT_VQ_RANK_H
#define BWEKIT_VQ_RANK_H

#include <stddef.h>
#include <stdint.h>
#include <string.h>

static inline uint64_t bwe_key(float value, size_t number)
{
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    bits ^= (0 - (bits >> 31)) | 1U << 31;
    return (uint64_t)bits << 32 | number;
}

static inline uint32_t bwe_key_number(uint64_t key)
{
    return (uint32_t)key;
}

/* Moves the `least` lowest of the distinct keys[count] to the front, in any order. */
void bwe_keys_select(uint64_t *keys, size_t count, size_t least);

/* Sorts distinct keys into runs of `unit`, leaving any order within a run. */
void bwe_keys_sort(uint64_t *keys, size_t count, size_t unit);

#endif
