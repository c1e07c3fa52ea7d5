/* Parallel work. A pool stands for the threads of this process and, in a cluster job, for the other
 * processes too. Trainers and stream drivers take one, and give the same bytes for any number of
 * threads. Wherever a pool is asked for, NULL means the calling thread alone. */
#ifndef BWEKIT_PARALLEL_H
#define BWEKIT_PARALLEL_H

#include "bwekit/core.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct bwe_pool bwe_pool;

/* The processes of a cluster job, each of which holds a part of the training data. As in MPI, a
 * process is called a rank. The library knows nothing of MPI but the callback. */
typedef struct {
    int rank, ranks; /* the number of this process, from 0, and how many there are */
    /* Replaces values[count] by their sums over all ranks. Every rank must get the same bits. It is
     * called only on the thread that called the trainer. */
    void (*sum)(void *user, double *values, size_t count);
    void *user;
} bwe_cluster;

/* Returns the first number in OMP_NUM_THREADS if there is one, and otherwise the number of CPUs
 * that the affinity mask and the cgroup quota allow. */
int bwe_default_threads(void);

/* `threads` includes the calling thread. The others start when work first needs them, and sleep
 * when idle. Under RLIMIT_DATA there is at most one for each 8 MB. cluster may be NULL. Only one
 * thread at a time may give a pool work. */
BWE_MUST_USE bwe_status bwe_pool_create(bwe_pool **out, int threads, const bwe_cluster *cluster,
                                        bwe_error *err);
void bwe_pool_destroy(bwe_pool *pool);

#ifdef __cplusplus
}
#endif

#endif
