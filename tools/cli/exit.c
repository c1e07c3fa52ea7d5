/* Leaving no partial output behind when a tool fails or is killed. */
#include "base/memory.h"
#include "cli/internal.h"
#include "io/temporary.h"

#include <signal.h>
#include <unistd.h>

static void end_by_signal(int number)
{
    bwe_remove_temporaries();
    signal(number, SIG_DFL);
    raise(number);
}

void cli_handle_signals(void)
{
    struct sigaction action = {.sa_handler = end_by_signal}, before;
    sigfillset(&action.sa_mask);
    /* A closed pipe must end the tool quietly, even if its parent ignores SIGPIPE. */
    sigaction(SIGPIPE, &action, NULL);
    /* Passing the limit on file size then becomes an ordinary write error. */
    signal(SIGXFSZ, SIG_IGN);
    /* Terminals, limits and batch systems end a job with these. They stay ignored if they were, as
     * under nohup. */
    static const int fatal[] = {SIGHUP,  SIGINT,  SIGQUIT, SIGTERM,
                                SIGXCPU, SIGALRM, SIGUSR1, SIGUSR2};
    for (size_t i = 0; i < BWE_COUNT(fatal); i++)
        if (sigaction(fatal[i], NULL, &before) == 0 && before.sa_handler != SIG_IGN)
            sigaction(fatal[i], &action, NULL);
}

void cli_abort(int exit_status)
{
    bwe_remove_temporaries();
    cli_cluster_leave(exit_status);
    _exit(exit_status);
}
