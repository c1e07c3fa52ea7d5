#include "table.h"

#include <inttypes.h>
#include <math.h>

static bool per_utterance, per_frame;

const cli_option cli_table_options[] = {
    {'u', NULL, "a row per utterance", .flag = &per_utterance},
    {'U', NULL, "a row per frame", .flag = &per_frame},
    {0},
};

static const cli_column *columns;
static size_t column_count;

static bool is_shown(size_t column)
{
    return !(columns[column].whole_stream_only && (per_utterance || per_frame));
}

static void print_header(void)
{
    cli_print("frames");
    for (size_t i = 0; i < column_count; i++)
        if (is_shown(i))
            cli_print("\t%s", columns[i].name);
    cli_print("%s\n", per_frame ? "\tutterance\tframe" : per_utterance ? "\tutterance" : "");
}

/* Four decimals, or four significant digits if the value is under 0.1 or huge. */
static void print_figure(double value)
{
    if (isnan(value))
        cli_print("\tnan"); /* printf would show the sign of a NaN */
    else if (value != 0 && !(fabs(value) >= 0.1 && fabs(value) < 1e9))
        cli_print("\t%.4g", value);
    else {
        /* printf is several times faster with integers, which matters with a row per frame. */
        const long long scaled = llrint(fabs(value) * 1e4);
        cli_print(value < 0 ? "\t-%lld.%04lld" : "\t%lld.%04lld", scaled / 10000, scaled % 10000);
    }
}

static bwe_status print_row(void *user, bwe_frame_range range, const double *figures,
                            bwe_error *err)
{
    (void)user, (void)err;
    static uint64_t rows;
    if (rows++ == 0)
        print_header();
    cli_print("%" PRIu64, range.frames);
    for (size_t i = 0; i < column_count; i++)
        if (is_shown(i))
            print_figure(figures[i]);
    if (range.utterance)
        cli_print("\t%s", cli_escape(range.utterance));
    cli_print(per_frame ? "\t%" PRIu64 "\n" : "\n", range.first);
    return BWE_OK;
}

bwe_report cli_table(const cli_column *all_columns, size_t count)
{
    if (per_utterance && per_frame)
        cli_usage_error("-u and -U exclude each other");
    columns = all_columns;
    column_count = count;
    cli_output(CLI_TEXT); /* so that a bad -o fails before the work */
    return (bwe_report){per_frame       ? BWE_PER_FRAME
                        : per_utterance ? BWE_PER_UTTERANCE
                                        : BWE_PER_STREAM,
                        NULL, print_row};
}
