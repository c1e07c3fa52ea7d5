/* Everything that a tool says on standard error. */
#include "base/fail.h"
#include "cli/internal.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <unistd.h>

enum { EXIT_DATA = 1, EXIT_USAGE = 2, BAR_WIDTH = 24 };

bwe_error cli_error;
static bool bar_is_shown;

static void say(const char *format, va_list arguments, bool point_to_help)
{
    char text[sizeof cli_error.message], line[sizeof text], pointer[64] = "";
    vsnprintf(text, sizeof text, format, arguments);
    bwe_escape(line, sizeof line, text);
    if (point_to_help)
        snprintf(pointer, sizeof pointer, "; see %s -h", cli_this_tool->name);
    fprintf(stderr, "%s%s: %s%s\n", bar_is_shown ? "\r\033[K" : "", cli_this_tool->name, line,
            pointer);
    bar_is_shown = false;
}

#define SAY(format, point_to_help)                                                                 \
    do {                                                                                           \
        va_list arguments;                                                                         \
        va_start(arguments, format);                                                               \
        say(format, arguments, point_to_help);                                                     \
        va_end(arguments);                                                                         \
    } while (0)

void cli_fail(const char *format, ...)
{
    SAY(format, false);
    cli_abandon(EXIT_DATA);
}

void cli_usage_error(const char *format, ...)
{
    SAY(format, true);
    cli_abandon(EXIT_USAGE);
}

/* In a cluster job, rank 0 speaks for all, except about their errors. */
static bool is_silent(void)
{
    return cli.quiet || (cli_cluster && cli_cluster->rank > 0);
}

void cli_note(const char *format, ...)
{
    if (!is_silent())
        SAY(format, false);
}

void cli_warn(const char *format, ...)
{
    SAY(format, false);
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
