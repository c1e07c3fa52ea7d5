/* Parsing the command line from the option tables. */
#include "base/memory.h"
#include "cli/internal.h"
#include "kernels/isa.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

cli_arguments cli;
const cli_tool *cli_this_tool;
const char *cli_output_path, *cli_kind;
int cli_threads;

static bool given[128], wants_help, wants_version;
static const char *widths;

const cli_option cli_feature_options[] = {
    {'l', "[X+]Y", "widths of foreign input; a file in no known format is then float32",
     .text = &widths, .incidental = true},
    {'K', "lsf[:rad|hz][:RATE]", "foreign vectors are LSFs; radians and 8000 Hz unless given",
     .text = &cli_kind, .incidental = true},
    {0},
};

static const cli_option common_options[] = {
    {'o', "FILE", "output, which appears whole or not at all; default: standard output",
     .text = &cli_output_path, .incidental = true},
    {'j', "N", "threads; default: OMP_NUM_THREADS, else the CPUs allowed", .integer = &cli_threads,
     .min = 1, .max = BWE_MAX_THREADS, .incidental = true},
    {'q', NULL, "print errors only", .flag = &cli.quiet, .incidental = true},
    {'v', NULL, "print more: a line per iteration", .flag = &cli.verbose, .incidental = true},
    {'h', NULL, "print this help", .flag = &wants_help, .incidental = true},
    {'V', NULL, "print the version", .flag = &wants_version, .incidental = true},
    {0},
};

const cli_option *cli_option_at(size_t index)
{
    const size_t tables = BWE_COUNT(cli_this_tool->options);
    for (size_t table = 0; table <= tables; table++) {
        const cli_option *option = table < tables ? cli_this_tool->options[table] : common_options;
        for (; option && option->letter; option++)
            if (index-- == 0)
                return option;
    }
    return NULL;
}

static bool in_range(const cli_option *option, double value)
{
    return value >= option->min && value <= option->max;
}

bwe_string cli_option_value(const cli_option *option)
{
    bwe_string value = {""};
    const char *const *text = option->text ? option->text : option->path;
    if (option->integer && in_range(option, *option->integer))
        snprintf(value.text, sizeof value.text, "%d", *option->integer);
    else if (option->count && in_range(option, (double)*option->count))
        snprintf(value.text, sizeof value.text, "%" PRIu64, *option->count);
    else if (option->real && in_range(option, *option->real))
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

static bool read_whole_number(const char *text, char **end, uint64_t *number)
{
    errno = 0;
    *number = strtoull(text, end, 10);
    return isdigit((unsigned char)*text) && errno == 0;
}

static bool store(const cli_option *option, const char *text)
{
    char *end;
    uint64_t number;
    if (option->flag) {
        *option->flag = true;
    } else if (option->text || option->path) {
        *(option->text ? option->text : option->path) = text;
    } else if (option->choice) {
        for (*option->choice = 0; option->choices[*option->choice]; ++*option->choice)
            if (strcmp(text, option->choices[*option->choice]) == 0)
                return true;
        return false;
    } else if (option->real) {
        *option->real = strtod(text, &end);
        return end != text && !*end && in_range(option, *option->real);
    } else if (!read_whole_number(text, &end, &number) || *end ||
               !in_range(option, (double)number)) {
        return false;
    } else if (option->count) {
        *option->count = number;
    } else if (option->integer) {
        *option->integer = (int)number;
    }
    return true;
}

size_t cli_parse_numbers(char letter, const char *text, char separator, size_t min, size_t max,
                         size_t *numbers, size_t room)
{
    const char *next = text;
    for (size_t count = 0; count < room;) {
        char *end;
        uint64_t number;
        if (!read_whole_number(next, &end, &number) || number < min || number > max ||
            (*end && *end != separator))
            break;
        numbers[count++] = number;
        if (!*end)
            return count;
        next = end + 1;
    }
    cli_usage_error("-%c %s: takes up to %zu whole numbers in %zu..%zu, joined by '%c'", letter,
                    text, room, min, max, separator);
}

static void parse_widths(void)
{
    size_t dims[2] = {0};
    const bool has_x = cli_parse_numbers('l', widths, '+', 0, BWE_MAX_DIM, dims, 2) == 2;
    cli.foreign.x_dim = has_x ? dims[0] : 0;
    cli.foreign.y_dim = dims[has_x];
    if (dims[0] + dims[1] < 1 || dims[0] + dims[1] > BWE_MAX_DIM)
        cli_usage_error("-l %s: a frame has 1..%d columns", widths, BWE_MAX_DIM);
}

static bool skip(const char **text, const char *word)
{
    const bool found = strncmp(*text, word, strlen(word)) == 0;
    *text += found ? strlen(word) : 0;
    return found;
}

static void parse_kind(void)
{
    enum { LOWEST_RATE = 1000 };
    const char *rest = cli_kind;
    uint64_t rate = 8000;
    bool valid = skip(&rest, "lsf");
    cli.foreign.lsf_in_hz = !skip(&rest, ":rad") && skip(&rest, ":hz");
    if (skip(&rest, ":")) {
        char *end;
        valid &= read_whole_number(rest, &end, &rate);
        rest = end;
    }
    if (!valid || *rest || rate < LOWEST_RATE || rate > BWE_MAX_RATE)
        cli_usage_error("-K %s: takes lsf[:rad|hz][:RATE], with RATE in %d..%d", cli_kind,
                        LOWEST_RATE, BWE_MAX_RATE);
    cli.foreign.lsf = true;
    cli.foreign.lsf_rate = (uint32_t)rate;
}

void cli_expect_lsfs(const bwe_layout *layout, const char *name)
{
    const bool has_rate = strpbrk(cli_kind, "0123456789");
    if (layout->y.kind != BWE_KIND_LSF || (has_rate && layout->y.rate != cli.foreign.lsf_rate))
        cli_fail("%s (%s) has a header of its own, which -K contradicts", name,
                 bwe_layout_describe(layout).text);
}

static _Noreturn void print_and_exit(void (*print)(void))
{
    print();
    if (fflush(stdout) != 0)
        cli_fail("standard output: cannot write: %s", strerror(errno));
    exit(EXIT_SUCCESS);
}

static void print_version(void)
{
    printf("%s (bwekit) %s\nkernels: %s\n", cli_this_tool->name, BWE_VERSION,
           bwe_isa_name(bwe_isa_active()));
}

static void parse_long_option(const char *word)
{
    if (strcmp(word, "--help") == 0)
        print_and_exit(cli_print_help);
    if (strcmp(word, "--version") == 0)
        print_and_exit(print_version);
    if (strcmp(word, "--man") == 0)
        print_and_exit(cli_print_manual);
    cli_usage_error("unknown option %s", word);
}

static void take_option(int letter)
{
    if (letter == ':')
        cli_usage_error("-%c needs a value", optopt);
    const cli_option *option;
    for (size_t i = 0; (option = cli_option_at(i)) && option->letter != letter;)
        i++;
    if (!option)
        cli_usage_error("unknown option -%c", optopt);
    if (option->path && given[letter])
        cli_usage_error("-%c is given twice, but takes one file", letter);
    if (!store(option, optarg))
        cli_usage_error("-%c %s: takes %s %s", letter, optarg,
                        option->choice ? "one of"
                        : option->real ? "a number in"
                                       : "a whole number in",
                        cli_option_range(option).text);
    given[letter] = true;
    if (wants_help || wants_version)
        print_and_exit(wants_help ? cli_print_help : print_version);
}

static void parse_options(int argc, char **argv)
{
    char letters[256] = "+:", *end = letters + 2;
    const cli_option *option;
    for (size_t i = 0; (option = cli_option_at(i)); i++) {
        *end++ = option->letter;
        if (option->arg)
            *end++ = ':';
    }
    for (;;) {
        if (optind < argc && strncmp(argv[optind], "--", 2) == 0 && argv[optind][2])
            parse_long_option(argv[optind]);
        const int letter = getopt(argc, argv, letters);
        if (letter == -1)
            break;
        take_option(letter);
    }
    for (int i = optind; i < argc && strcmp(argv[optind - 1], "--") != 0; i++)
        if (argv[i][0] == '-' && argv[i][1])
            cli_usage_error("%s follows an operand; options come first", argv[i]);
    for (size_t i = 0; (option = cli_option_at(i)); i++)
        if (option->required && !cli_given(option->letter))
            cli_usage_error("-%c %s is required", option->letter, option->arg);
}

void cli_parse(const cli_tool *tool, int argc, char **argv)
{
    cli_this_tool = tool;
    parse_options(argc, argv);
    cli.operands = (const char *const *)argv + optind;
    cli.operand_count = (size_t)(argc - optind);
    if (cli.operand_count < tool->min_operands ||
        (tool->max_operands && cli.operand_count > tool->max_operands))
        cli_usage_error("its operands are %s", tool->operands);
    if (widths)
        parse_widths();
    if (cli_kind)
        parse_kind();
    cli_check(bwe_isa_check(&cli_error));
    cli_prepare_files();
}

bool cli_given(char letter)
{
    return given[(unsigned char)letter];
}

const char *cli_settings(void)
{
    static char text[32 * sizeof(bwe_string)];
    char *end = text + sprintf(text, "bwekit %s %s", BWE_VERSION, cli_this_tool->name);
    const cli_option *option;
    for (size_t i = 0; (option = cli_option_at(i)); i++) {
        const bwe_string value = cli_option_value(option);
        if (option->incidental || !(option->flag ? *option->flag : value.text[0]))
            continue;
        end += sprintf(end, " -%c", option->letter);
        if (!option->flag && !option->path)
            end += sprintf(end, " %s", value.text);
    }
    return text;
}
