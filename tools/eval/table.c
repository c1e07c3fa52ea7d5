#include "table.h"

#include "base/fail.h"
#include "io/output.h"

#include <inttypes.h>
#include <math.h>

static bool per_utterance, per_frame;

const cli_option cli_table_options[] = {
    {'u', NULL, "a row per utterance", .flag = &per_utterance},
    {'U', NULL, "a row per frame", .flag = &per_frame},
    {0},
};

const cli_option cli_dropping_options[] = {
    {'k', NULL, "leave out and count the frames that are not valid in one of the streams",
     .flag = &cli.foreign.pass_invalid},
    {0},
};

static uint64_t dropped;
static const cli_column *columns;
static size_t column_count;
static bwe_output *output;

/* The output remembers a failure, so only the last print of a row is checked. */
#define PRINT(...) bwe_output_print(output, NULL, __VA_ARGS__)

static bool is_shown(size_t column)
{
    return !(columns[column].whole_stream_only && (per_utterance || per_frame));
}

/* Four decimals, or four significant digits if the value is under 0.1 or huge. */
static void print_figure(double value)
{
    if (isnan(value))
        PRINT("\tnan"); /* printf would show the sign of a NaN */
    else if (value != 0 && !(fabs(value) >= 0.1 && fabs(value) < 1e9))
        PRINT("\t%.4g", value);
    else {
        /* printf is several times faster with integers, which matters with a row per frame. */
        const long long scaled = llrint(fabs(value) * 1e4);
        PRINT(value < 0 ? "\t-%lld.%04lld" : "\t%lld.%04lld", scaled / 10000, scaled % 10000);
    }
}

static bwe_status print_row(void *user, bwe_frame_range range, const double *figures,
                            bwe_error *err)
{
    (void)user;
    PRINT("%" PRIu64, range.frames);
    for (size_t i = 0; i < column_count; i++)
        if (is_shown(i))
            print_figure(figures[i]);
    static char name[4 * BWE_MAX_NAME + 1];
    if (range.utterance && range.first == 0)
        bwe_escape(name, sizeof name, range.utterance);
    return bwe_output_print(output, err,
                            per_frame       ? "\t%s\t%" PRIu64 "\n"
                            : per_utterance ? "\t%s\n"
                                            : "\n",
                            name, range.first);
}

static bwe_status flush_rows(void *user, bwe_error *err)
{
    (void)user;
    return per_frame || per_utterance ? bwe_output_flush(output, err) : BWE_OK;
}

bwe_report cli_table(const cli_column *all_columns, size_t count)
{
    if (per_utterance && per_frame)
        cli_usage_error("-u and -U exclude each other");
    columns = all_columns;
    column_count = count;
    output = cli_output(CLI_TEXT);
    /* The header stays in the output's buffer, so a tool that refuses its input prints none. */
    PRINT("frames");
    for (size_t i = 0; i < count; i++)
        if (is_shown(i))
            PRINT("\t%s", columns[i].name);
    PRINT("%s\n", per_frame ? "\tutterance\tframe" : per_utterance ? "\tutterance" : "");
    return (bwe_report){per_frame       ? BWE_PER_FRAME
                        : per_utterance ? BWE_PER_UTTERANCE
                                        : BWE_PER_STREAM,
                        NULL,
                        print_row,
                        cli.foreign.pass_invalid ? &dropped : NULL,
                        cli.by_order,
                        .flush = flush_rows};
}

void cli_finish_table(void)
{
    cli_finish();
    if (cli.foreign.pass_invalid)
        cli_note("%" PRIu64 " dropped as not valid", dropped);
}
