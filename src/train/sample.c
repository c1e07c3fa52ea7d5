#include "train/sample.h"

#include "base/random.h"
#include "parallel/parallel.h"

enum {
    BLOCK = 8192, /* vectors in one task */
    PREFETCH_AHEAD = 16,
};

bwe_vectors bwe_rows_gather(bwe_rows rows, size_t first, const bwe_vectors *from,
                            const size_t *order, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        const size_t ahead = order[bwe_min(i + PREFETCH_AHEAD, count - 1)];
        __builtin_prefetch(bwe_values_at(from, ahead));
        __builtin_prefetch(bwe_values_at(from, ahead) + rows.dim - 1);
        if (from->weights) {
            __builtin_prefetch(bwe_weights_at(from, ahead));
            __builtin_prefetch(bwe_weights_at(from, ahead) + rows.dim - 1);
        }
        bwe_rows_copy(rows, first + i, from, order[i]);
    }
    return bwe_rows_view(rows, first, count);
}

typedef struct {
    const bwe_vectors *source;
    bwe_rows rows;
    size_t count, step;
    uint64_t seed;
} sampling;

static void sample_block(void *context, size_t block, int worker)
{
    (void)worker;
    const sampling *job = context;
    bwe_random random = bwe_random_start(job->seed, block);
    const size_t first = block * BLOCK, count = bwe_min(BLOCK, job->count - first);
    size_t order[BLOCK];
    for (size_t i = 0, from = first * job->step; i < count; i++, from += job->step)
        order[i] = from + bwe_random_below(&random, bwe_min(job->step, job->source->count - from));
    bwe_rows_gather(job->rows, first, job->source, order, count);
}

bwe_vectors bwe_vectors_sample(bwe_arena *arena, bwe_pool *pool, const bwe_vectors *vectors,
                               size_t dim, size_t step, uint64_t seed)
{
    const size_t count = bwe_divide_up(vectors->count, step);
    sampling job = {vectors, bwe_rows_reserve(arena, vectors, count, dim), count, step, seed};
    if (arena->failed_bytes)
        return (bwe_vectors){0};
    bwe_parallel_for(pool, bwe_divide_up(count, BLOCK), sample_block, &job);
    return bwe_rows_view(job.rows, 0, count);
}
