/* Parsing the command line from the option tables. */
#include "base/isa.h"
#include "cli/internal.h"

#include <ctype.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static bool given[CLI_LETTERS];

static bool read_whole_number(const char *text, char **end, uint64_t *number)
{
    errno = 0;
    *number = strtoull(text, end, 10);
    return isdigit((unsigned char)*text) && errno == 0;
}

/* Parses an option's value into its target. Returns false if the value is not valid. */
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
        return end != text && !*end && cli_option_allows(option, *option->real);
    } else if (!read_whole_number(text, &end, &number) || *end ||
               !cli_option_allows(option, (double)number)) {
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
    const bool has_x = cli_parse_numbers('l', cli_widths, '+', 0, BWE_MAX_DIM, dims, 2) == 2;
    cli.foreign.x_dim = has_x ? dims[0] : 0;
    cli.foreign.y_dim = dims[has_x];
    if (dims[0] + dims[1] < 1 || dims[0] + dims[1] > BWE_MAX_DIM)
        cli_usage_error("-l %s: a frame has 1..%d columns", cli_widths, BWE_MAX_DIM);
}

/* Moves past `word` if the text starts with it. */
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
    uint64_t rate = CLI_DEFAULT_LSF_RATE;
    bool valid = skip(&rest, "lsf");
    for (size_t unit = 0; unit < BWE_LSF_UNIT_COUNT; unit++)
        if (skip(&rest, cli_lsf_units[unit])) {
            cli.foreign.lsf_unit = (bwe_lsf_unit)unit;
            break;
        }
    if (skip(&rest, ":")) {
        char *end;
        valid &= read_whole_number(rest, &end, &rate);
        rest = end;
    }
    if (!valid || *rest || rate < LOWEST_RATE || rate > BWE_MAX_RATE)
        cli_usage_error("-K %s: takes lsf[:rad|cycles|khz|hz][:RATE], with RATE in %d..%d",
                        cli_kind, LOWEST_RATE, BWE_MAX_RATE);
    cli.foreign.lsf = true;
    cli.foreign.lsf_rate = (uint32_t)rate;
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

static void take_long_option(const char *word)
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
    if (letter == 'h' || letter == 'V')
        print_and_exit(letter == 'h' ? cli_print_help : print_version);
    if (letter == ':')
        cli_usage_error("-%c needs a value", optopt);
    const cli_option *option = cli_options;
    while (option->letter && option->letter != letter)
        option++;
    if (!option->letter)
        cli_usage_error("unknown option -%c", optopt);
    if (option->repeats) {
        size_t count = 0;
        while (option->path[count])
            count++;
        if (count == option->repeats)
            cli_usage_error("-%c takes at most %zu files", letter, count);
        option->path[count] = optarg;
        given[letter] = true;
        return;
    }
    if (option->path && given[letter])
        cli_usage_error("-%c is given twice, but takes one file", letter);
    if (!store(option, optarg))
        cli_usage_error("-%c %s: takes %s %s", letter, optarg,
                        option->choice ? "one of"
                        : option->real ? "a number in"
                                       : "a whole number in",
                        cli_option_range(option).text);
    given[letter] = true;
}

static void parse_options(int argc, char **argv)
{
    /* For getopt, '+' stops at the first operand, and ':' leaves the error messages to us. */
    char letters[2 * CLI_LETTERS + 2] = "+:", *end = letters + 2;
    for (const cli_option *option = cli_options; option->letter; option++) {
        *end++ = option->letter;
        if (option->arg)
            *end++ = ':';
    }
    for (;;) {
        if (optind < argc && strncmp(argv[optind], "--", 2) == 0 && argv[optind][2])
            take_long_option(argv[optind]);
        const int letter = getopt(argc, argv, letters);
        if (letter == -1)
            break;
        take_option(letter);
    }
    for (int i = optind; i < argc && strcmp(argv[optind - 1], "--") != 0; i++)
        if (argv[i][0] == '-' && argv[i][1])
            cli_usage_error("%s follows an operand; options come first", argv[i]);
    for (const cli_option *option = cli_options; option->letter; option++)
        if (option->required && !cli_given(option->letter))
            cli_usage_error("-%c %s is required", option->letter, option->arg);
}

void cli_parse(const cli_tool *tool, int argc, char **argv)
{
    cli_set_tool(tool);
    parse_options(argc, argv);
    cli.operands = (const char *const *)argv + optind;
    cli.operand_count = (size_t)(argc - optind);
    if (cli.operand_count < tool->min_operands ||
        (tool->max_operands && cli.operand_count > tool->max_operands))
        cli_usage_error("its operands are %s", tool->operands);
    if (cli_widths)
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
