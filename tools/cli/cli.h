/* The command-line layer that all tools share. Its calls print "tool: message" and exit on
 * failure, so a tool's main is parse, open, call, close. What they return lives until exit. */
#ifndef BWEKIT_CLI_H
#define BWEKIT_CLI_H

#include "bwekit/core.h"
#include "bwekit/limits.h"
#include "bwekit/parallel.h"
#include "bwekit/stream.h"

/* One row gives an option's parsing, range check, help line and man page entry. It has exactly
 * one target, whose value before parsing is the default. A default out of range means unset. */
typedef struct {
    char letter;
    const char *arg, *help;
    bool *flag;
    int *integer;
    uint64_t *count;
    double *real;
    int *choice; /* an index into choices */
    const char **text;
    const char **path; /* a file that is read: the output may not be the same file */
    double min, max;
    const char *const *choices; /* ends with NULL */
    bool required;
    bool incidental; /* does not shape the result, so it is not recorded in it */
} cli_option;

typedef struct {
    const char *name, *summary;
    const char *operands;    /* as in the synopsis */
    const char *description; /* a paragraph or two; lines are wrapped when printed */
    const char *example;
    const cli_option *options[4]; /* tables that end with {0}: the tool's own, then shared ones */
    size_t min_operands, max_operands; /* a max of 0 means any number */
} cli_tool;

/* Every tool has -h, -V, -o, -j, -q and -v. This table adds -l and -K for foreign features. */
extern const cli_option cli_feature_options[];

/* The target of -K, which is parsed into cli.foreign. If it was given, cli_expect_lsfs fails unless
 * the file `name` holds such LSFs. */
extern const char *cli_kind;
void cli_expect_lsfs(const bwe_layout *layout, const char *name);

typedef struct {
    const char *const *operands;
    size_t operand_count;
    bool quiet, verbose;
    bwe_foreign foreign;
} cli_arguments;

extern cli_arguments cli;
extern bwe_error cli_error;

void cli_parse(const cli_tool *tool, int argc, char **argv);
bool cli_given(char letter);

/* Parses a list such as "15+5" or "4,6" given to option `letter`, and returns how many it has. */
size_t cli_parse_numbers(char letter, const char *text, char separator, size_t min, size_t max,
                         size_t *numbers, size_t room);

/* The tool, its version and the options that shape its result, to be recorded in that result. */
const char *cli_settings(void);

/* What to do about a library error, in terms of options and tools: "; use ..." or "". */
const char *cli_hint(const bwe_error *error);

/* Exits with cli_error's message unless status is BWE_OK: 2 for BWE_EINVAL, and otherwise 1. */
void cli_check(bwe_status status);
_Noreturn void cli_fail(const char *format, ...) __attribute__((format(printf, 1, 2)));
_Noreturn void cli_usage_error(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* A line on standard error, unless -q. */
void cli_note(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* An error that the tool goes on after, so -q does not hide it. */
void cli_warn(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* A progress bar, only on a terminal and without -q or -v. The next line printed replaces it. */
void cli_progress(double done, const char *format, ...) __attribute__((format(printf, 2, 3)));

bwe_pool *cli_pool(void);

/* Fails if the output is this file. Operands and path options have been checked already. */
void cli_protect_input(const char *path);

/* If path is standard input: fails where that is a terminal, or has been claimed before. */
void cli_claim_standard_input(const char *path);

/* For a tool that opens its operands itself: standard input is read once, and is no terminal. */
void cli_claim_operands(void);

/* The operands as one stream, or one named file. */
bwe_reader *cli_read_operands(void);
bwe_reader *cli_read_file(const char *const *path);

/* NULL if path is. */
const bwe_container *cli_load(const char *path);

typedef enum { CLI_TEXT, CLI_BINARY } cli_content;

/* Opens -o or standard output, the first time that it is called. */
bwe_output *cli_output(cli_content content);
bwe_writer *cli_write_features(bwe_format format, const bwe_layout *layout);

/* The same, but if -o ends in a slash or is a directory, a file for each utterance below it. */
bwe_writer *cli_write_features_or_files(bwe_format format, const char *extension,
                                        const bwe_layout *layout);

/* Writes the end mark of cli_write_features, if that was called, and commits the output. */
void cli_finish(void);

#endif
