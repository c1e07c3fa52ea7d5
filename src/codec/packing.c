#include "codec/packing.h"

#include "base/memory.h"
#include "vq/prefix_code.h"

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
    for (size_t part = 0; part < code->parts; part++) {
        uint32_t value = indices[part];
        unsigned count = bwe_index_bits(code->size[part]);
        if (code->is_variable)
            value = bwe_prefix_encode(code->length_counts[part], value, &count);
        put_bits(value, count, bytes, at);
    }
}

/* The index whose code starts at bit `at`, if zeros follow the end. */
static uint32_t peek_code(const uint32_t *counts, const uint8_t *bytes, size_t end, size_t at,
                          unsigned *length)
{
    const unsigned available = (unsigned)bwe_min(end - at, BWE_MAX_CODE_BITS);
    const uint64_t window = (uint64_t)get_bits(available, bytes, &at) << (32 - available);
    return bwe_prefix_decode(counts, (uint32_t)window, length);
}

bool bwe_unpack_frame(const bwe_code *code, const uint8_t *bytes, size_t end, size_t *at,
                      uint32_t *indices)
{
    for (size_t part = 0; part < code->parts; part++) {
        unsigned count = bwe_index_bits(code->size[part]);
        if (code->is_variable)
            indices[part] = peek_code(code->length_counts[part], bytes, end, *at, &count);
        if (*at + count > end) {
            *at = end;
            return false;
        }
        if (code->is_variable)
            *at += count;
        else
            indices[part] = get_bits(count, bytes, at);
    }
    return true;
}
