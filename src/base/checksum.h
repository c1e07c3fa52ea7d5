#ifndef BWEKIT_BASE_CHECKSUM_H
#define BWEKIT_BASE_CHECKSUM_H

#include <stddef.h>
#include <stdint.h>

/* CRC-32, as in zlib and PNG. Start with crc = 0, and pass each result in with the next bytes. */
uint32_t bwe_crc32(uint32_t crc, const void *bytes, size_t size);

/* The CRC of two runs of bytes, one after the other, from the CRC of each. */
uint32_t bwe_crc32_combine(uint32_t first, uint32_t second, size_t second_size);

#endif
