#ifndef BWEKIT_BASE_CHECKSUM_H
#define BWEKIT_BASE_CHECKSUM_H

#include <stddef.h>
#include <stdint.h>

/* CRC-32, as in zlib and PNG. Start with crc = 0, and pass each result in with the next bytes. */
uint32_t bwe_crc32(uint32_t crc, const void *bytes, size_t size);

#endif
