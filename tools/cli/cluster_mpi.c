/* The only file that uses MPI. Its calls are not checked, because by default an MPI error aborts
 * the whole job. */
#include "base/memory.h"
#include "cli/internal.h"

#include <mpi.h>
#include <stdlib.h>
#include <unistd.h>

enum { VALUES_PER_CALL = 1 << 26 }; /* MPI counts in ints */

const bool cli_has_mpi = true;
static bwe_cluster cluster;

/* MPI_Allreduce does not promise every rank the same bits, so rank 0 sums and then broadcasts. */
static void sum(void *user, double *values, size_t count)
{
    (void)user;
    for (size_t done = 0; done < count; done += VALUES_PER_CALL) {
        const int size = (int)bwe_min(VALUES_PER_CALL, count - done);
        MPI_Reduce(cluster.rank == 0 ? MPI_IN_PLACE : values + done,
                   cluster.rank == 0 ? values + done : NULL, size, MPI_DOUBLE, MPI_SUM, 0,
                   MPI_COMM_WORLD);
        MPI_Bcast(values + done, size, MPI_DOUBLE, 0, MPI_COMM_WORLD);
    }
}

/* Divides the node's CPUs among the ranks on it. Otherwise, ranks that are not bound to cores of
 * their own would each start a thread for every CPU. */
static void divide_node_cpus(void)
{
    MPI_Comm node;
    int neighbours;
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node);
    MPI_Comm_size(node, &neighbours);
    MPI_Comm_free(&node);
    const size_t share = bwe_max((size_t)(sysconf(_SC_NPROCESSORS_ONLN) / neighbours), 1);
    if (!cli_threads && !getenv("OMP_NUM_THREADS"))
        cli_threads = (int)bwe_min(share, (size_t)bwe_default_threads());
}

const bwe_cluster *cli_cluster_join(void)
{
    /* Without a launcher, MPI_Init would spend longer starting a daemon than most jobs take. */
    if (!getenv("PMIX_RANK") && !getenv("PMI_RANK"))
        return NULL;
    int support;
    MPI_Init_thread(NULL, NULL, MPI_THREAD_FUNNELED, &support);
    cluster.sum = sum;
    MPI_Comm_rank(MPI_COMM_WORLD, &cluster.rank);
    MPI_Comm_size(MPI_COMM_WORLD, &cluster.ranks);
    if (support < MPI_THREAD_FUNNELED)
        cli_threads = 1;
    divide_node_cpus();
    return &cluster;
}

void cli_cluster_leave(int exit_status)
{
    if (!cluster.sum)
        return;
    cluster.sum = NULL;
    if (exit_status == EXIT_SUCCESS)
        MPI_Finalize();
    else
        MPI_Abort(MPI_COMM_WORLD, exit_status);
}
