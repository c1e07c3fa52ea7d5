#include "vq/rank.h"

#include "base/memory.h"

/* Moves the keys that are below a pivot in front of it, and returns its position. No branch depends
 * on the keys, so none is mispredicted. */
static size_t partition(uint64_t *keys, size_t count, uint64_t *seed)
{
    /* The pivot is drawn at random, so that no order of the input is slow. */
    *seed = *seed * 6364136223846793005U + 1442695040888963407U;
    const size_t drawn = (size_t)((*seed >> 32) * count >> 32);
    const uint64_t pivot = keys[drawn];
    keys[drawn] = keys[count - 1];
    size_t lower = 0;
    for (size_t i = 0; i < count - 1; i++) {
        const uint64_t key = keys[i];
        keys[i] = keys[lower];
        keys[lower] = key;
        lower += key < pivot;
    }
    keys[count - 1] = keys[lower];
    keys[lower] = pivot;
    return lower;
}

void bwe_keys_select(uint64_t *keys, size_t count, size_t least)
{
    for (uint64_t seed = count; least > 0 && least < count;) {
        const size_t position = partition(keys, count, &seed);
        if (position < least) {
            keys += position + 1;
            count -= position + 1;
            least -= position + 1;
        } else {
            count = position;
        }
    }
}

uint32_t bwe_keys_ranked(uint64_t *keys, size_t count, size_t rank)
{
    bwe_keys_select(keys, count, rank);
    bwe_keys_select(keys + rank, count - rank, 1);
    return bwe_key_number(keys[rank]);
}

void bwe_keys_sort(uint64_t *keys, size_t count, size_t unit)
{
    if (count <= unit)
        return;
    const size_t half = bwe_divide_up(count, unit) / 2 * unit;
    bwe_keys_select(keys, count, half);
    bwe_keys_sort(keys, half, unit);
    bwe_keys_sort(keys + half, count - half, unit);
}
