#include "base/checksum.h"

#include <string.h>

/* This is the slicing-by-8 method, which takes eight bytes at each step. */
enum { SLICES = 8 };

/* tables[n][b] is the CRC of byte b followed by n zero bytes. */
static uint32_t tables[SLICES][256];

static uint32_t times_x(uint32_t crc)
{
    return (crc >> 1) ^ (crc & 1 ? 0xedb88320U : 0);
}

/* Runs before main, and with this priority also before the constructors of a C++ program. */
__attribute__((constructor(101))) static void fill_tables(void)
{
    for (uint32_t byte = 0; byte < 256; byte++) {
        uint32_t crc = byte;
        for (int bit = 0; bit < 8; bit++)
            crc = times_x(crc);
        tables[0][byte] = crc;
    }
    for (int n = 1; n < SLICES; n++)
        for (int byte = 0; byte < 256; byte++)
            tables[n][byte] = (tables[n - 1][byte] >> 8) ^ tables[0][tables[n - 1][byte] & 0xff];
}

/* The product of two polynomials modulo that of the CRC. The highest bit stands for x^0. */
static uint32_t multiply(uint32_t a, uint32_t b)
{
    uint32_t product = 0;
    for (; a; a <<= 1, b = times_x(b))
        product ^= a >> 31 ? b : 0;
    return product;
}

/* Each byte that follows multiplies the first CRC by x^8. */
uint32_t bwe_crc32_combine(uint32_t first, uint32_t second, size_t second_size)
{
    for (uint32_t power = 1U << (31 - 8); second_size; second_size /= 2) {
        first = second_size % 2 ? multiply(first, power) : first;
        power = multiply(power, power);
    }
    return first ^ second;
}

uint32_t bwe_crc32(uint32_t crc, const void *bytes, size_t size)
{
    const unsigned char *next = bytes;
    crc = ~crc;
    for (; size >= SLICES; size -= SLICES, next += SLICES) {
        uint64_t word;
        memcpy(&word, next, sizeof word);
        word ^= crc;
        crc = 0;
#pragma GCC unroll 8
        for (int n = 0; n < SLICES; n++)
            crc ^= tables[SLICES - 1 - n][(word >> (8 * n)) & 0xff];
    }
    for (; size; size--)
        crc = (crc >> 8) ^ tables[0][(crc ^ *next++) & 0xff];
    return ~crc;
}
