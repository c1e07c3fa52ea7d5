/* A tree reduction. Each inner node of the tree adds two adjacent ranges of blocks, and is numbered
 * by the first block of its right range. Whichever thread reaches a node first leaves its sum
 * there. The second adds the two, and goes on up the tree. */
#include "base/memory.h"
#include "parallel/parallel.h"

#include <pthread.h>
#include <string.h>

typedef struct {
    bwe_accumulator *accumulate;
    void *context;
    size_t blocks, width;
    pthread_mutex_t lock;
    bwe_arena *arena;
    double **waiting; /* [node]: the sum that reached it first, or NULL */
    double **spare;   /* [spares]: buffers that can be used again */
    size_t spares;
    double *total;
} reduction;

static double *take_buffer(reduction *job)
{
    pthread_mutex_lock(&job->lock);
    double *buffer =
        job->spares ? job->spare[--job->spares] : BWE_NEW(job->arena, job->width, double);
    pthread_mutex_unlock(&job->lock);
    return buffer ? memset(buffer, 0, job->width * sizeof *buffer) : NULL;
}

/* Returns the sum that waits at the node. If there is none, leaves this one and returns NULL. */
static double *arrive(reduction *job, size_t node, double *sums)
{
    pthread_mutex_lock(&job->lock);
    double *other = job->waiting[node];
    job->waiting[node] = sums;
    pthread_mutex_unlock(&job->lock);
    return other;
}

static void merge(reduction *job, double *restrict sums, double *restrict other)
{
    for (size_t i = 0; i < job->width; i++)
        sums[i] += other[i];
    pthread_mutex_lock(&job->lock);
    job->spare[job->spares++] = other;
    pthread_mutex_unlock(&job->lock);
}

static void reduce_block(void *context, size_t block, int worker)
{
    reduction *job = context;
    double *sums = take_buffer(job);
    if (!sums)
        return;
    job->accumulate(job->context, block, worker, sums);
    for (size_t span = 1; span < job->blocks; span *= 2) {
        const size_t node = block / (2 * span) * (2 * span) + span;
        if (node >= job->blocks)
            continue;
        double *other = arrive(job, node, sums);
        if (!other)
            return;
        merge(job, sums, other);
    }
    memcpy(job->total, sums, job->width * sizeof *sums);
}

bwe_status bwe_reduce(bwe_pool *pool, size_t blocks, bwe_accumulator *accumulate, void *context,
                      double *total, size_t width, bwe_error *err)
{
    BWE_SCRATCH(arena);
    reduction job = {.accumulate = accumulate,
                     .context = context,
                     .blocks = blocks,
                     .width = width,
                     .lock = PTHREAD_MUTEX_INITIALIZER,
                     .arena = &arena,
                     .waiting = BWE_NEW(&arena, blocks, double *),
                     .spare = BWE_NEW(&arena, blocks, double *),
                     .total = total};
    BWE_TRY(bwe_arena_check(&arena, err));
    if (blocks == 0)
        memset(total, 0, width * sizeof *total);
    bwe_parallel_for(pool, blocks, reduce_block, &job);
    BWE_TRY(bwe_arena_check(&arena, err));
    bwe_sum_ranks(pool, total, width);
    return BWE_OK;
}
