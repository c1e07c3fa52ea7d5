/* Dividing work among the threads of a pool. Results must not depend on the number of threads. So
 * choose the blocks of work by the sizes of the data and the model alone, and use the number of the
 * worker only to choose scratch memory. */
#ifndef BWEKIT_PARALLEL_PARALLEL_H
#define BWEKIT_PARALLEL_PARALLEL_H

#include "base/tasks.h"
#include "bwekit/parallel.h"

int bwe_pool_threads(const bwe_pool *pool);
int bwe_pool_rank(const bwe_pool *pool);
int bwe_pool_ranks(const bwe_pool *pool);

/* The pool as an executor, which is the form in which the runtime takes it. NULL gives NULL. */
bwe_executor *bwe_pool_executor(bwe_pool *pool);

/* Runs the task for each index below count, starting them in order, and waits for all of them. The
 * number of a worker is below both count and the pool's number of threads. If a task gives the
 * same pool work of its own, its thread does all of that, as worker 0. */
void bwe_parallel_for(bwe_pool *pool, size_t count, bwe_task *task, void *context);

/* Replaces values[count] by their sums over the ranks. All ranks must make the same calls in the
 * same order, so a trainer must base every decision on values that have been summed. */
void bwe_sum_ranks(const bwe_pool *pool, double *values, size_t count);

/* Adds the statistics of one block to sums[width], which are zeroed and aligned to 64 bytes. */
typedef void bwe_accumulator(void *context, size_t block, int worker, double *sums);

/* Sets total[width] to the sum over all blocks of all ranks. The sums of the blocks are added along
 * a fixed binary tree, so the result does not depend on the threads or their timing. Each addition
 * is made as soon as both its operands are ready, which spreads the additions over the threads and
 * keeps few partial sums in memory. */
BWE_MUST_USE bwe_status bwe_reduce(bwe_pool *pool, size_t blocks, bwe_accumulator *accumulate,
                                   void *context, double *total, size_t width, bwe_error *err);

/* Returns the tightest CPU quota, rounded up, or 0 if there is none. It looks at the control groups
 * that the file `membership` lists, and at their ancestors, below the directory `mount`. */
int bwe_cgroup_cpus(const char *membership, const char *mount);

/* Likewise the tightest limit on memory, in bytes, or infinity. */
double bwe_cgroup_memory(const char *membership, const char *mount);

/* RLIMIT_DATA, which counts the heap and the stacks of threads, touched or not; or SIZE_MAX. */
size_t bwe_data_limit(void);

/* The bytes that this process may use, if so many processes share what the machine has available
 * and what their control group allows. */
size_t bwe_memory_limit(size_t processes);

#endif
