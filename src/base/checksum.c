#include "base/checksum.h"

#include <string.h>

/* This is the slicing-by-8 method, which takes eight bytes at each step. */
enum { SLICES = 8 };

/* tables[n][b] is the CRC of byte b followed by n zero bytes. */
static uint32_t tables[SLICES][256];

/* Runs before main, and with this priority also before the constructors of a C++ program. */
__attribute__((constructor(101))) static void fill_tables(void)
{
    for (uint32_t byte = 0; byte < 256; byte++) {
        uint32_t crc = byte;
        for (int bit = 0; bit < 8; bit++)
            crc = (crc >> 1) ^ (crc & 1 ? 0xedb88320U : 0);
        tables[0][byte] = crc;
    }
    for (int n = 1; n < SLICES; n++)
        for (int byte = 0; byte < 256; byte++)
            tables[n][byte] = (tables[n - 1][byte] >> 8) ^ tables[0][tables[n - 1][byte] & 0xff];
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
