/* Strings of bits in memory, with the most significant bit of each byte first.
 *
 * A number of no fixed width has the exponential-Golomb code: n + 1 in binary, after one zero for
 * each of its digits but the first. So 0, 1, 2 and 3 are 1, 010, 011 and 00100. */
#ifndef BWEKIT_IO_NATIVE_BIT_STRING_H
#define BWEKIT_IO_NATIVE_BIT_STRING_H

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

enum {
    BWE_MOST_BITS_AT_ONCE = 24,
    BWE_SPARE_BYTES = 4, /* that must be readable after the end of a string that is read */
};

/* The caller sees to it that there is room. */
typedef struct {
    unsigned char *next;
    uint64_t pending; /* its low pending_bits bits do not yet fill a byte */
    unsigned pending_bits;
} bwe_bit_writer;

static inline void bwe_put_bits(bwe_bit_writer *to, uint32_t value, unsigned count)
{
    to->pending = to->pending << count | value;
    for (to->pending_bits += count; to->pending_bits >= 8; to->pending_bits -= 8)
        *to->next++ = (unsigned char)(to->pending >> (to->pending_bits - 8));
}

static inline void bwe_put_number(bwe_bit_writer *to, uint32_t number)
{
    const unsigned zeros = 31 - (unsigned)__builtin_clz(number + 1);
    bwe_put_bits(to, 0, zeros);
    bwe_put_bits(to, number + 1, zeros + 1);
}

/* Fills the last byte with zeros. */
static inline void bwe_pad_bits(bwe_bit_writer *to)
{
    bwe_put_bits(to, 0, -to->pending_bits % 8);
}

/* Reading past the end gives zeros, and sets `failed`. */
typedef struct {
    const unsigned char *bytes;
    size_t at, end; /* in bits */
    bool failed;
} bwe_bit_reader;

/* The bits from `at` on. The caller checks that they are there. */
static inline uint32_t bwe_bits_at(const unsigned char *bytes, size_t at, unsigned count)
{
    uint32_t window;
    memcpy(&window, bytes + at / 8, sizeof window);
    return (uint32_t)((uint64_t)(__builtin_bswap32(window) << at % 8) << count >> 32);
}

static inline uint32_t bwe_get_bits(bwe_bit_reader *from, unsigned count)
{
    from->failed |= from->at + count > from->end;
    if (from->failed)
        return 0;
    from->at += count;
    return bwe_bits_at(from->bytes, from->at - count, count);
}

static inline uint32_t bwe_get_number(bwe_bit_reader *from)
{
    unsigned zeros = 0;
    while (!bwe_get_bits(from, 1) && !from->failed)
        from->failed = ++zeros > BWE_MOST_BITS_AT_ONCE;
    return (1U << zeros | bwe_get_bits(from, zeros)) - 1;
}

#endif
