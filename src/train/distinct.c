#include "train/distinct.h"

#include "base/memory.h"
#include "base/random.h"
#include "parallel/parallel.h"

#include <string.h>

/* A hash set with open addressing, which is kept at most half full. Ranks can exchange nothing but
 * sums of doubles, so the hashes are integers of 53 bits that are held in doubles. */
typedef struct {
    double *slots; /* [2 * enough]; 0 marks a free slot */
    size_t enough, count;
} hash_set;

static double hash_of(const float *vector, size_t dim)
{
    uint64_t hash = 0;
    for (size_t j = 0; j < dim; j++) {
        const float value = vector[j] + 0.0F; /* this turns -0 into 0 */
        uint32_t bits;
        memcpy(&bits, &value, sizeof bits);
        hash = bwe_random_bits(&(bwe_random){hash ^ bits});
    }
    return (double)(hash >> 11) + 1;
}

static void insert(hash_set *set, double hash)
{
    size_t slot = (uint64_t)hash % (2 * set->enough);
    while (set->slots[slot] != 0 && set->slots[slot] != hash)
        slot = (slot + 1) % (2 * set->enough);
    set->count += set->slots[slot] == 0;
    set->slots[slot] = hash;
}

bwe_status bwe_require_distinct(const bwe_pool *pool, const bwe_vectors *vectors, size_t dim,
                                size_t size, const char *things, bwe_error *err)
{
    BWE_SCRATCH(arena);
    const size_t slots = 2 * size;
    hash_set own = {BWE_NEW(&arena, slots, double), size};
    hash_set all = {BWE_NEW(&arena, slots, double), size};
    double *shared = BWE_NEW(&arena, slots, double);
    BWE_TRY(bwe_arena_check(&arena, err));
    for (size_t i = 0; i < vectors->count && own.count < size; i++)
        insert(&own, hash_of(bwe_values_at(vectors, i), dim));
    /* Each rank in turn broadcasts its set, by a sum to which the others add zeros. */
    for (int rank = 0; rank < bwe_pool_ranks(pool) && all.count < size; rank++) {
        for (size_t slot = 0; slot < slots; slot++)
            shared[slot] = rank == bwe_pool_rank(pool) ? own.slots[slot] : 0;
        bwe_sum_ranks(pool, shared, slots);
        for (size_t slot = 0; slot < slots && all.count < size; slot++)
            if (shared[slot] != 0)
                insert(&all, shared[slot]);
    }
    if (all.count < size)
        return bwe_fail(err, BWE_EDATA,
                        "the training data: only %zu distinct vector%s for %zu %s; use more data "
                        "or a smaller size",
                        all.count, all.count == 1 ? "" : "s", size, things);
    return BWE_OK;
}
