#include "codec/packing.h"

#include "base/memory.h"

static void put_bits(uint32_t value, unsigned count, uint8_t *bytes, size_t *at)
{
    const size_t used = *at % 8, first = *at / 8;
    const uint64_t window = (uint64_t)(used ? bytes[first] : 0) << 24 | (uint64_t)value
                                                                            << (32 - used - count);
    *at += count;
    for (size_t i = 0; 8 * i < used + count; i++)
        bytes[first + i] = (uint8_t)(window >> (24 - 8 * i));
}

static uint32_t get_bits(unsigned count, const uint8_t *bytes, size_t *at)
{
    uint32_t window = 0;
    for (size_t i = *at / 8; 8 * i < *at + count; i++)
        window = window << 8 | bytes[i];
    *at += count;
    return window >> (-*at % 8) & ((1U << count) - 1);
}

void bwe_pack_frame(const bwe_code *code, const uint32_t *indices, uint8_t *bytes, size_t *at)
{
    for (size_t part = 0; part < code->parts; part++)
        put_bits(indices[part], bwe_index_bits(code->size[part]), bytes, at);
}

bool bwe_unpack_frame(const bwe_code *code, const uint8_t *bytes, size_t end, size_t *at,
                      uint32_t *indices)
{
    for (size_t part = 0; part < code->parts; part++) {
        const unsigned count = bwe_index_bits(code->size[part]);
        if (*at + count > end) {
            *at = end;
            return false;
        }
        indices[part] = get_bits(count, bytes, at);
    }
    return true;
}
