/* The command-line layer that all tools share. Its calls print "tool: message" and exit on
 * failure, so a tool's main is parse, open, call, close. What they return lives until exit. */
#ifndef BWEKIT_CLI_H
#define BWEKIT_CLI_H

#include "bwekit/limits.h"
#include "bwekit/parallel.h"
#include "bwekit/stream.h"

/* ---- Options ---- */

/* One row gives an option's parsing, range check, help line and man page entry. Exactly one of the
 * pointers from `flag` to `path` is set, and the value that it points to before parsing is the
 * default. A default outside min..max means that the option is unset. */
typedef struct {
    char letter;
    const char *arg; /* the name of its value in the help, or NULL for a flag */
    const char *help;
    bool *flag;
    int *integer;
    uint64_t *count;
    double *real;
    int *choice; /* an index into choices */
    const char **text;
    const char **path; /* a file that is read: the output may not be the same file */
    size_t repeats;    /* unless 0, `path` is an array for this many uses, and then a NULL */
    double min, max;
    const char *const *choices; /* ends with NULL */
    bool required;
    bool incidental; /* it does not affect the result, so cli_settings leaves it out */
} cli_option;

typedef struct {
    const char *name, *summary;
    const char *operands;    /* as in the synopsis */
    const char *description; /* a paragraph or two; lines are wrapped when printed */
    const char *example;
    const cli_option *options[5]; /* tables that end with {0}: the tool's own, then shared ones */
    size_t min_operands, max_operands; /* a max of 0 means any number */
} cli_tool;

/* Every tool has -h, -V, -o, -j, -q and -v. This table adds -l and -K for foreign features. */
extern const cli_option cli_feature_options[];

/* This table adds -O, for a tool that pairs the utterances of two streams. */
extern const cli_option cli_pairing_options[];

/* The text of -K, or NULL, which is parsed into cli.foreign. If -K was given, cli_expect_lsfs fails
 * unless the file `name` holds LSFs as it describes them. */
extern const char *cli_kind;
extern const char
    *const cli_lsf_units[BWE_LSF_UNIT_COUNT]; /* as -K spells them: ":rad" and so on */
enum { CLI_DEFAULT_LSF_RATE = 8000 };
void cli_expect_lsfs(const bwe_layout *layout, const char *name);

typedef struct {
    const char *const *operands;
    size_t operand_count;
    bool quiet, verbose;
    bool by_order; /* -O */
    bwe_foreign foreign;
} cli_arguments;

extern cli_arguments cli;

void cli_parse(const cli_tool *tool, int argc, char **argv);
bool cli_given(char letter);

/* Parses a list such as "15+5" or "4,6" given to option `letter`, and returns how many it has. */
size_t cli_parse_numbers(char letter, const char *text, char separator, size_t min, size_t max,
                         size_t *numbers, size_t room);

/* The tool, its version and the options that shape its result, to be recorded in that result. */
const char *cli_settings(void);

/* ---- Messages ---- */

/* The error that a tool passes to every library call. */
extern bwe_error cli_error;

/* What to do about a library error, in terms of options and tools: "; use ..." or "". The text is
 * valid until the next call on the same thread. */
const char *cli_hint(const bwe_error *error);

/* Exits with cli_error's message unless status is BWE_OK: 2 for BWE_EINVAL, and otherwise 1. */
void cli_check(bwe_status status);

/* Prints "tool: message" as one line on standard error. -q hides a note, and a usage error also
 * points to -h. */
typedef enum { CLI_NOTE, CLI_ERROR, CLI_USAGE_ERROR } cli_message_kind;
void cli_message(cli_message_kind kind, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* Removes any unfinished output, ends the other ranks of a cluster job, and exits. */
_Noreturn void cli_abort(int exit_status);

/* These take the arguments of printf. cli_warn is for an error that the tool goes on after. */
#define cli_note(...) cli_message(CLI_NOTE, __VA_ARGS__)
#define cli_warn(...) cli_message(CLI_ERROR, __VA_ARGS__)
#define cli_fail(...) (cli_message(CLI_ERROR, __VA_ARGS__), cli_abort(1))
#define cli_usage_error(...) (cli_message(CLI_USAGE_ERROR, __VA_ARGS__), cli_abort(2))

/* A progress bar, only on a terminal and without -q or -v. The next line printed replaces it. */
void cli_progress(double done, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* ---- Threads, inputs and the output ---- */

/* The thread pool, of the size that -j gives. */
bwe_pool *cli_pool(void);

/* Fails if the output is this file. Operands and path options have been checked already. */
void cli_protect_input(const char *path);

/* Call this before opening a path. If it is standard input, this fails when that is a terminal or
 * has been claimed before. */
void cli_claim_standard_input(const char *path);

/* Points to the operand at this position, or to "-" if there is none. */
const char *const *cli_operand(size_t position);

/* cli_claim_standard_input for all operands, for a tool that opens them itself. */
void cli_claim_operands(void);

/* Opens the operands as one stream, or one file. *path must outlive the reader. */
bwe_reader *cli_read_operands(void);
bwe_reader *cli_read_file(const char *const *path);

/* Opens a file of weights for the y of these features. -K does not apply to it. */
bwe_reader *cli_read_weights(const char *const *path, const bwe_reader *features);

/* Loads a model or codebook. Returns NULL if the path is NULL. */
const bwe_container *cli_load(const char *path);

typedef enum { CLI_TEXT, CLI_BINARY } cli_content;

/* Opens -o or standard output, the first time that it is called. Binary content may not go to a
 * terminal. */
bwe_output *cli_output(cli_content content);

/* Opens a writer on that output, which cli_finish finishes. */
bwe_writer *cli_write_features(bwe_format format, const bwe_layout *layout);

/* -o if that ends in a slash or is a directory, and otherwise NULL. A file below it may be replaced
 * only if it is not an input. */
const char *cli_output_directory(void);
bool cli_is_not_an_input(const char *path);

/* cli_write_features, but for such a directory a file for each utterance below it. */
bwe_writer *cli_write_features_or_files(bwe_format format, const char *extension,
                                        const bwe_layout *layout);

/* Writes the end mark of cli_write_features, if that was called, and commits the output. */
void cli_finish(void);

#endif
