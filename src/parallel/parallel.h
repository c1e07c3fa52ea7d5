/* Work shared among a pool. Results must not depend on the number of threads, so cut work into
 * pieces by the sizes of data and model alone, and use `worker` only to choose scratch. */
#ifndef BWEKIT_PARALLEL_PARALLEL_H
#define BWEKIT_PARALLEL_PARALLEL_H

#include "base/tasks.h"
#include "bwekit/parallel.h"

/* The pool as the runtime takes it. NULL gives NULL. */
bwe_executor *bwe_pool_executor(bwe_pool *pool);

/* Runs task for each index below count, starting them in order, and waits for all. worker is
 * below both count and the pool's threads. A task gives the pool no work of its own. */
void bwe_parallel_for(bwe_pool *pool, size_t count, bwe_task *task, void *context);

/* Replaces values[count] by their sums over the ranks. Every rank must call it in the same order,
 * so whatever steers a trainer must come from summed values. */
void bwe_sum_ranks(const bwe_pool *pool, double *values, size_t count);

/* Adds the statistics of one block to sums[width], which start at zero and are aligned to 64. */
typedef void bwe_accumulator(void *context, size_t block, int worker, double *sums);

/* The one reduction: total[width] becomes the sum over all blocks of all ranks. Blocks merge
 * along a fixed binary tree as they finish, so the bits do not depend on threads or timing, no
 * merging is left to one thread, and few partial sums are alive at once. */
BWE_MUST_USE bwe_status bwe_reduce(bwe_pool *pool, size_t blocks, bwe_accumulator *accumulate,
                                   void *context, double *total, size_t width, bwe_error *err);

#endif
