/* The option tables and the values that they fill. Parsing, help and the other files of this folder
 * all build on these. */
#include "base/memory.h"
#include "cli/internal.h"

#include <inttypes.h>
#include <stdio.h>

cli_arguments cli;
const cli_tool *cli_this_tool;
cli_option cli_options[CLI_LETTERS];
const char *cli_output_path, *cli_widths, *cli_kind;
int cli_threads;
const bwe_cluster *cli_cluster;

const char *const cli_lsf_units[BWE_LSF_UNIT_COUNT] = {
    [BWE_RADIANS] = ":rad", [BWE_HZ] = ":hz", [BWE_CYCLES] = ":cycles", [BWE_KHZ] = ":khz"};

const cli_option cli_feature_options[] = {
    {'l', "[X+]Y", "widths of foreign input; a file in no known format is then float32",
     .text = &cli_widths, .incidental = true},
    {'K', "lsf[:UNIT][:RATE]",
     "foreign vectors are LSFs, in rad, cycles, khz or hz; default: rad:8000", .text = &cli_kind,
     .incidental = true},
    {0},
};

const cli_option cli_pairing_options[] = {
    {'O', NULL, "pair utterances by order, whatever their names", .flag = &cli.by_order},
    {0},
};

/* -h and -V have no target, because the parser acts on them at once. */
static const cli_option common_options[] = {
    {'o', "FILE", "output, which appears whole or not at all; default: standard output",
     .text = &cli_output_path, .incidental = true},
    {'j', "N", "threads; default: OMP_NUM_THREADS, else the CPUs allowed", .integer = &cli_threads,
     .min = 1, .max = BWE_MAX_THREADS, .incidental = true},
    {'q', NULL, "print errors only", .flag = &cli.quiet, .incidental = true},
    {'v', NULL, "print more: a line per iteration", .flag = &cli.verbose, .incidental = true},
    {'h', NULL, "print this help", .incidental = true},
    {'V', NULL, "print the version", .incidental = true},
    {0},
};

void cli_set_tool(const cli_tool *tool)
{
    cli_this_tool = tool;
    const size_t tables = BWE_COUNT(tool->options);
    for (size_t table = 0, count = 0; table <= tables; table++) {
        const cli_option *option = table < tables ? tool->options[table] : common_options;
        for (; option && option->letter; option++)
            cli_options[count++] = *option;
    }
}

bool cli_option_allows(const cli_option *option, double value)
{
    return value >= option->min && value <= option->max;
}

bwe_string cli_option_value(const cli_option *option)
{
    bwe_string value = {""};
    const char *const *text = option->text ? option->text : option->path;
    if (option->integer && cli_option_allows(option, *option->integer))
        snprintf(value.text, sizeof value.text, "%d", *option->integer);
    else if (option->count && cli_option_allows(option, (double)*option->count))
        snprintf(value.text, sizeof value.text, "%" PRIu64, *option->count);
    else if (option->real && cli_option_allows(option, *option->real))
        snprintf(value.text, sizeof value.text, "%.15g", *option->real);
    else if (option->choice && *option->choice >= 0)
        snprintf(value.text, sizeof value.text, "%s", option->choices[*option->choice]);
    else if (text && *text)
        snprintf(value.text, sizeof value.text, "%s", *text);
    return value;
}

bwe_string cli_option_range(const cli_option *option)
{
    bwe_string range = {""};
    if (option->max > option->min)
        snprintf(range.text, sizeof range.text, "%.15g..%.15g", option->min, option->max);
    for (size_t i = 0, used = 0; option->choice && option->choices[i]; i++)
        used += (size_t)snprintf(range.text + used, sizeof range.text - used, "%s%s", i ? "|" : "",
                                 option->choices[i]);
    return range;
}

const char *cli_settings(void)
{
    static char text[32 * sizeof(bwe_string)];
    char *end = text + sprintf(text, "bwekit %s %s", BWE_VERSION, cli_this_tool->name);
    for (const cli_option *option = cli_options; option->letter; option++) {
        const bwe_string value = cli_option_value(option);
        if (option->incidental || !(option->flag ? *option->flag : value.text[0]))
            continue;
        end += sprintf(end, " -%c", option->letter);
        if (!option->flag && !option->path)
            end += sprintf(end, " %s", value.text);
    }
    return text;
}
