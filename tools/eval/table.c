#include "table.h"

#include "base/fail.h"
#include "eval/row.h"
#include "io/external/decimal.h"
#include "io/output.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

static bool per_utterance, per_frame;
static const char *group_file, *phone_directory;
static uint64_t seed = 1;

const cli_option cli_table_options[] = {
    {'u', NULL, "a row per utterance", .flag = &per_utterance},
    {'U', NULL, "a row per frame", .flag = &per_frame},
    {0},
};

const cli_option cli_grouping_options[] = {
    {'g', "FILE",
     "lines of an utterance and its group, such as its speaker: intervals resample the groups, and "
     "-u gives a row per group",
     .path = &group_file},
    {'G', "DIR", "a row per sound class and per phone, by the .PHN files below this directory",
     .path = &phone_directory},
    {'s', "SEED", "seed of the resampling", .count = &seed, .min = 0, .max = UINT32_MAX},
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

/* The output remembers a failure, and reports it at the first row. */
#define PRINT(...) bwe_output_print(output, NULL, __VA_ARGS__)

static bool is_shown(size_t column)
{
    return !(columns[column].is_interval && (per_utterance || per_frame));
}

/* Four decimals, or four significant digits if the value is under 0.1 or huge. */
static char *write_figure(char *text, double value)
{
    if (isnan(value))
        return stpcpy(text, "nan"); /* printf would show the sign of a NaN */
    if (value != 0 && !(fabs(value) >= 0.1 && fabs(value) < 1e9))
        return text + snprintf(text, BWE_DECIMAL_BYTES, "%.4g", value);
    *text = '-';
    return bwe_decimal_write_fixed(text + (value < 0), llrint(fabs(value) * 1e4), 4);
}

static bwe_status print_row(void *user, bwe_frame_range range, const double *figures,
                            bwe_error *err)
{
    (void)user;
    static char name[4 * BWE_MAX_NAME + 1];
    if (range.label || (range.utterance && range.first == 0))
        bwe_escape(name, sizeof name, range.label ? range.label : range.utterance);
    char row[(BWE_MAX_FIGURES + 3) * BWE_DECIMAL_BYTES + sizeof name];
    char *end = bwe_decimal_write_fixed(row, range.frames, 0);
    for (size_t i = 0; i < column_count; i++)
        if (is_shown(i))
            end = write_figure(stpcpy(end, "\t"), figures[i]);
    if (phone_directory)
        end = stpcpy(end, range.is_class ? "\tclass" : "\tphone");
    if (per_frame || per_utterance || phone_directory)
        end = stpcpy(stpcpy(end, "\t"), name);
    if (per_frame)
        end = bwe_decimal_write_fixed(stpcpy(end, "\t"), range.first, 0);
    *end++ = '\n';
    return bwe_output_write(output, row, (size_t)(end - row), err);
}

static bwe_status flush_rows(void *user, bwe_error *err)
{
    (void)user;
    return per_frame || (per_utterance && !group_file) ? bwe_output_flush(output, err) : BWE_OK;
}

static bwe_detail chosen_detail(void)
{
    if (per_utterance && per_frame)
        cli_usage_error("-u and -U exclude each other");
    if (phone_directory && (per_utterance || per_frame))
        cli_usage_error("-G and -%c exclude each other", per_frame ? 'U' : 'u');
    if (per_utterance)
        return group_file ? BWE_PER_GROUP : BWE_PER_UTTERANCE;
    return per_frame ? BWE_PER_FRAME : phone_directory ? BWE_PER_PHONE : BWE_PER_STREAM;
}

bwe_report cli_table(const cli_column *all_columns, size_t count)
{
    static const char *const last_columns[] = {
        [BWE_PER_STREAM] = "",
        [BWE_PER_UTTERANCE] = "\tutterance",
        [BWE_PER_FRAME] = "\tutterance\tframe",
        [BWE_PER_GROUP] = "\tgroup",
        [BWE_PER_PHONE] = "\tkind\tlabel",
    };
    const bwe_detail detail = chosen_detail();
    if (group_file)
        cli_claim_standard_input(group_file);
    columns = all_columns;
    column_count = count;
    output = cli_output(CLI_TEXT);
    /* The header stays in the output's buffer, so a tool that refuses its input prints none. */
    PRINT("frames");
    for (size_t i = 0; i < count; i++)
        if (is_shown(i))
            PRINT("\t%s", columns[i].name);
    PRINT("%s\n", last_columns[detail]);
    return (bwe_report){.detail = detail,
                        .row = print_row,
                        .dropped = cli.foreign.pass_invalid ? &dropped : NULL,
                        .by_order = cli.by_order,
                        .flush = flush_rows,
                        .seed = seed,
                        .group_file = group_file,
                        .phone_directory = phone_directory,
                        .may_read = cli.foreign.may_read};
}

void cli_finish_table(void)
{
    cli_finish();
    if (cli.foreign.pass_invalid)
        cli_note("%" PRIu64 " dropped as not valid", dropped);
}
