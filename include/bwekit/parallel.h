/* The threads, and the processes of a cluster job, that share one piece of work.
 * Wherever a pool is asked for, NULL means the calling thread alone. */
#ifndef BWEKIT_PARALLEL_H
#define BWEKIT_PARALLEL_H

#include "bwekit/core.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct bwe_pool bwe_pool;

/* The processes that each hold a share of the training data. */
typedef struct {
    int rank, ranks;
    /* Replaces values[count] by their sums over all ranks, the same bits on every rank. */
    void (*sum)(void *user, double *values, size_t count);
    void *user;
} bwe_cluster;

/* The first number in OMP_NUM_THREADS, else the CPUs that affinity and cgroup quota allow. */
int bwe_default_threads(void);

/* Threads start when work first needs them, and sleep when idle. cluster may be NULL.
 * One thread at a time may give a pool work. */
BWE_MUST_USE bwe_status bwe_pool_create(bwe_pool **out, int threads, const bwe_cluster *cluster,
                                        bwe_error *err);
void bwe_pool_destroy(bwe_pool *pool);

int bwe_pool_threads(const bwe_pool *pool);
int bwe_pool_rank(const bwe_pool *pool);
int bwe_pool_ranks(const bwe_pool *pool);

#ifdef __cplusplus
}
#endif

#endif
