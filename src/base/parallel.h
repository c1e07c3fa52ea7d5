/* Work shared among a team. Results must not depend on the number of threads, so cut work into
 * pieces by the sizes of data and model alone, and use `worker` only to choose scratch. */
#ifndef BWEKIT_BASE_PARALLEL_H
#define BWEKIT_BASE_PARALLEL_H

#include "bwekit/team.h"

typedef void bwe_task(void *context, size_t index, int worker);

/* Runs task for each index below count, starting them in order, and waits for all. worker is
 * below both count and the team's threads. A task gives the team no work of its own. */
void bwe_parallel_for(bwe_team *team, size_t count, bwe_task *task, void *context);

/* Replaces values[count] by their sums over the ranks. Every rank must call it in the same order,
 * so whatever steers a trainer must come from summed values. */
void bwe_sum_ranks(const bwe_team *team, double *values, size_t count);

/* Adds the statistics of one block to sums[width], which start at zero and are aligned to 64. */
typedef void bwe_accumulator(void *context, size_t block, int worker, double *sums);

/* The one reduction: total[width] becomes the sum over all blocks of all ranks. Blocks merge
 * along a fixed binary tree as they finish, so the bits do not depend on threads or timing, no
 * merging is left to one thread, and few partial sums are alive at once. */
BWE_MUST_USE bwe_status bwe_reduce(bwe_team *team, size_t blocks, bwe_accumulator *accumulate,
                                   void *context, double *total, size_t width, bwe_error *err);

#endif
