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

/* Leaves in keys[] the `wanted` lowest of the errors at the places list[count], numbered by place,
 * and returns how many. That is at least one: place 0 stands in if every error has overflowed. */
size_t bwe_keys_rank(const float *errors, const uint32_t *list, size_t count, size_t wanted,
                     uint64_t *keys);

/* Sorts distinct keys into runs of `unit`, leaving any order within a run. */
void bwe_keys_sort(uint64_t *keys, size_t count, size_t unit);

#endif
