/* Joining a cluster job, and noticing when a launcher's tasks have not formed one. */
#include "train.h"

#include "base/memory.h"
#include "cli/internal.h"

#include <stdlib.h>

enum { LAUNCHERS = 3 }; /* Open MPI, MPICH and Slurm */

/* Returns the number in the first of these variables that is set, and sets *variable to its name.
 * mpirun may itself use srun, so its variables come first. */
static long count_tasks(const char *const names[LAUNCHERS], const char **variable)
{
    for (size_t i = 0; i < LAUNCHERS; i++) {
        *variable = names[i];
        const char *value = getenv(names[i]);
        if (value)
            return strtol(value, NULL, 10);
    }
    return 1;
}

size_t cli_tasks_on_node(void)
{
    static const char *const names[] = {"OMPI_COMM_WORLD_LOCAL_SIZE", "MPI_LOCALNRANKS",
                                        "SLURM_STEP_TASKS_PER_NODE"};
    const char *variable;
    const long tasks = count_tasks(names, &variable);
    return tasks > 1 ? (size_t)tasks : 1;
}

void cli_join_job(void)
{
    /* SLURM_NTASKS would not do: it is also set for a command that a batch script or a job array
     * runs just once. */
    static const char *const names[] = {"OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "SLURM_STEP_NUM_TASKS"};
    const char *variable;
    const long tasks = count_tasks(names, &variable);
    cli_cluster = cli_cluster_join();
    if (tasks <= 1 || (cli_cluster && cli_cluster->ranks > 1))
        return;
    if (cli_has_mpi)
        cli_fail("started as one of %ld tasks, but MPI finds it alone; use this MPI's own mpirun "
                 "or srun --mpi=pmix, or unset %s if the tasks are independent",
                 tasks, variable);
    /* Without MPI, the tasks can only be meant as independent, unless the wrong build was run. */
    cli_note("warning: started as one of %ld tasks, each of which trains on its own; to share one "
             "training, build %s with MPI=1",
             tasks, cli_this_tool->name);
}
