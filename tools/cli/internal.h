/* What the files of the command-line layer share, and the training tools' own shared code. The
 * sections are in order: each file uses only those before it. */
#ifndef BWEKIT_CLI_INTERNAL_H
#define BWEKIT_CLI_INTERNAL_H

#include "cli/cli.h"

/* ---- options.c ---- */

extern const cli_tool *cli_this_tool;
extern const char *cli_output_path, *cli_widths; /* -o and -l, or NULL */
extern int cli_threads;                          /* -j, or 0 */
extern const bwe_cluster *cli_cluster; /* NULL unless a trainer has joined a cluster job */

/* The tool's options and then the common ones, as one table that ends with {0}. An option's letter
 * is an ASCII character, so there are fewer options than CLI_LETTERS. */
enum { CLI_LETTERS = 128 };
extern cli_option cli_options[CLI_LETTERS];

/* Sets cli_this_tool and cli_options. */
void cli_set_tool(const cli_tool *tool);

/* Whether a number lies in the option's range. */
bool cli_option_allows(const cli_option *option, double value);

/* The option's current value, or "" if it is unset or a flag. */
bwe_string cli_option_value(const cli_option *option);

/* The values that it takes, as in "1..64" or "none|pa|sd"; "" if it takes any text. */
bwe_string cli_option_range(const cli_option *option);

/* ---- cluster_mpi.c, or cluster_none.c in a build without MPI ---- */

extern const bool cli_has_mpi;

/* Joins the cluster job that this process was launched in, or returns NULL if there is none. */
const bwe_cluster *cli_cluster_join(void);

/* Leaves the job, if any. A status other than 0 ends all its ranks. */
void cli_cluster_leave(int exit_status);

/* ---- exit.c ---- */

/* Makes the signals that end a job remove its unfinished output first. */
void cli_handle_signals(void);

/* ---- files.c ---- */

/* Sets up signals and the standard streams, and refuses an output that is also an input. */
void cli_prepare_files(void);

/* Fails at once if the output could not be written later. It keeps no temporary file, which a job
 * that is killed during a long training would leave behind. */
void cli_try_output(void);

/* Fails if a trainer's checkpoint is the output or one of the inputs. `path` is the very string
 * that its option holds. */
void cli_protect_checkpoint(const char *path);

/* Whether this path leads to the output. */
bool cli_is_output(const char *path);

/* ---- help.c ---- */

void cli_print_help(void);
void cli_print_manual(void);

#endif
