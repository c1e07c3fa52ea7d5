/* Leaving no partial output behind when a tool fails or is killed. */
#include "cli/internal.h"

#include <signal.h>
#include <unistd.h>

const char *volatile cli_temporary_path;
bwe_writer *cli_directory_writer;

void cli_remove_temporary(void)
{
    const char *path = cli_temporary_path; /* read once, since another thread may take a signal */
    if (path)
        unlink(path);
    cli_temporary_path = NULL;
}

static void end_by_signal(int number)
{
    cli_remove_temporary();
    signal(number, SIG_DFL);
    raise(number);
}

void cli_handle_signals(void)
{
    /* A closed pipe must end the tool quietly, even if its parent ignores SIGPIPE. */
    signal(SIGPIPE, end_by_signal);
    /* Passing the limit on file size then becomes an ordinary write error. */
    signal(SIGXFSZ, SIG_IGN);
    /* These stay ignored if they were, as under nohup. */
    static const int fatal[] = {SIGHUP, SIGINT, SIGTERM};
    for (size_t i = 0; i < sizeof fatal / sizeof *fatal; i++)
        if (signal(fatal[i], end_by_signal) == SIG_IGN)
            signal(fatal[i], SIG_IGN);
}

void cli_abort(int exit_status)
{
    cli_remove_temporary();
    bwe_writer_destroy(cli_directory_writer);
    cli_cluster_leave(exit_status);
    _exit(exit_status);
}
