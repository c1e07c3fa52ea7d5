/* A build without MPI: every process is on its own. */
#include "cli/internal.h"

const bwe_cluster *cli_cluster_join(void)
{
    return NULL;
}

void cli_cluster_leave(int exit_status)
{
    (void)exit_status;
}
