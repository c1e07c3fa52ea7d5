/* The threads, and the processes of a cluster job, that share one piece of work.
 * Wherever a team is asked for, NULL means the calling thread alone. */
#ifndef BWEKIT_TEAM_H
#define BWEKIT_TEAM_H

#include "bwekit/error.h"
#include <stddef.h>

typedef struct bwe_team bwe_team;

/* The processes that each hold a share of the training data. */
typedef struct {
    int rank, ranks;
    /* Replaces values[count] by their sums over all ranks, the same bits on every rank. */
    void (*sum)(double *values, size_t count);
} bwe_cluster;

/* The first number in OMP_NUM_THREADS, else the CPUs that affinity and cgroup quota allow. */
int bwe_default_threads(void);

/* Threads start when work first needs them, and sleep when idle. cluster may be NULL.
 * One thread at a time may give a team work. */
BWE_MUST_USE bwe_status bwe_team_create(bwe_team **out, int threads, const bwe_cluster *cluster,
                                        bwe_error *err);
void bwe_team_destroy(bwe_team *team);

int bwe_team_threads(const bwe_team *team);
int bwe_team_rank(const bwe_team *team);
int bwe_team_ranks(const bwe_team *team);

#endif
