/* A build without MPI: every process is on its own. */
#include "cli/internal.h"

const bool cli_has_mpi = false;

const bwe_cluster *cli_cluster_join(void)
{
    return NULL;
}

void cli_cluster_leave(int exit_status)
{
    (void)exit_status;
}
