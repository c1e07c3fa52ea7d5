#include "vq/prefix_code.h"

#include <string.h>

void bwe_prefix_count(const bwe_part *part, uint32_t *counts)
{
    memset(counts, 0, BWE_MAX_CODE_BITS * sizeof *counts);
    for (size_t k = 0; k < part->size; k++)
        if (part->lengths[k] >= 1 && part->lengths[k] <= BWE_MAX_CODE_BITS)
            counts[part->lengths[k] - 1]++;
}

bool bwe_prefix_is_complete(const uint32_t *counts, size_t size)
{
    uint64_t codes = 0, kraft_sum = 0; /* the latter in units of the longest code's share */
    for (size_t i = 0; i < BWE_MAX_CODE_BITS; i++) {
        codes += counts[i];
        kraft_sum = 2 * kraft_sum + counts[i];
    }
    return size == 1 ? codes == 0 : codes == size && kraft_sum == 1U << BWE_MAX_CODE_BITS;
}
