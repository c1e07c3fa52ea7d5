/* Joining a cluster job, and noticing when a launcher's tasks have not formed one. */
#include "train.h"

#include "base/memory.h"
#include "cli/internal.h"

#include <stdlib.h>

/* Returns how many tasks were launched with this one, and sets *variable to the one that says so.
 * mpirun may itself use srun, so its variables come first. SLURM_NTASKS would not do: it is also
 * set for a command that a batch script or a job array runs just once. */
static long launched_tasks(const char **variable)
{
    static const char *const names[] = {"OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "SLURM_STEP_NUM_TASKS"};
    for (size_t i = 0; i < BWE_COUNT(names); i++) {
        *variable = names[i];
        const char *value = getenv(names[i]);
        if (value)
            return strtol(value, NULL, 10);
    }
    return 1;
}

void cli_join_job(void)
{
    const char *variable;
    const long tasks = launched_tasks(&variable);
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
