/* Everything that a tool says on standard error. */
#include "base/fail.h"
#include "cli/internal.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <unistd.h>

enum { BAR_WIDTH = 24 };

bwe_error cli_error;
static bool bar_is_shown;

/* In a cluster job, only rank 0 prints notes and progress. Every rank prints its own errors. */
static bool is_silent(void)
{
    return cli.quiet || (cli_cluster && cli_cluster->rank > 0);
}

void cli_message(cli_message_kind kind, const char *format, ...)
{
    if (kind == CLI_NOTE && is_silent())
        return;
    char text[sizeof cli_error.message], line[sizeof text], see_help[64] = "";
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    bwe_escape(line, sizeof line, text);
    if (kind == CLI_USAGE_ERROR)
        snprintf(see_help, sizeof see_help, "; see %s -h", cli_this_tool->name);
    fprintf(stderr, "%s%s: %s%s\n", bar_is_shown ? "\r\033[K" : "", cli_this_tool->name, line,
            see_help);
    bar_is_shown = false;
}

void cli_check(bwe_status status)
{
    if (status == BWE_EINVAL)
        cli_usage_error("%s%s", cli_error.message, cli_hint(&cli_error));
    if (status != BWE_OK)
        cli_fail("%s%s", cli_error.message, cli_hint(&cli_error));
}

void cli_progress(double done, const char *format, ...)
{
    if (is_silent() || cli.verbose || !isatty(STDERR_FILENO))
        return;
    char text[36]; /* the line must not wrap, or the next one cannot replace it */
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    const int filled = (int)(BAR_WIDTH * fmin(fmax(done, 0), 1));
    fprintf(stderr, "\r%s: [%-*.*s] %s\033[K", cli_this_tool->name, BAR_WIDTH, filled,
            "########################", text);
    bar_is_shown = true;
}
