/* Selecting and sorting floats that each carry a number, such as an index. The two are packed into
 * an integer key. Keys compare as their floats do, and for equal floats as their numbers do. */
#ifndef BWEKIT_VQ_RANK_H
#define BWEKIT_VQ_RANK_H

#include <stddef.h>
#include <stdint.h>
#include <string.h>

static inline uint64_t bwe_key(float value, size_t number)
{
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    /* Flip all bits of a negative float, and only the sign bit of a positive one. */
    bits ^= (0 - (bits >> 31)) | 1U << 31;
    return (uint64_t)bits << 32 | number;
}

static inline uint32_t bwe_key_number(uint64_t key)
{
    return (uint32_t)key;
}

static inline float bwe_key_value(uint64_t key)
{
    uint32_t bits = (uint32_t)(key >> 32);
    bits ^= ((bits >> 31) - 1) | 1U << 31;
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

/* Moves the `least` lowest of the distinct keys[count] to the front, in any order (quickselect). */
void bwe_keys_select(uint64_t *keys, size_t count, size_t least);

/* The number of the key that has `rank` lower ones among keys[count], which are reordered. */
uint32_t bwe_keys_ranked(uint64_t *keys, size_t count, size_t rank);

/* Sorts distinct keys, except that each run of `unit` keys is left in any order. */
void bwe_keys_sort(uint64_t *keys, size_t count, size_t unit);

#endif
