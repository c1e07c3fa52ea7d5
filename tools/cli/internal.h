/* Shared among the files of the command-line layer, and not for tools. */
#ifndef BWEKIT_CLI_INTERNAL_H
#define BWEKIT_CLI_INTERNAL_H

#include "cli/cli.h"

extern const cli_tool *cli_this_tool;
extern const char *cli_output_path;
extern int cli_threads;

/* The tool's options and then the common ones; NULL past the last. */
const cli_option *cli_option_at(size_t index);

/* The option's current value, or "" if it is unset or a flag. */
bwe_string cli_option_value(const cli_option *option);

/* The values that it takes, as in "1..64" or "none|pa|sd"; "" if it takes any text. */
bwe_string cli_option_range(const cli_option *option);

void cli_print_help(void);
void cli_print_manual(void);

/* Sets up signals, and refuses an output that is also an input. */
void cli_prepare_files(void);

/* Fails now if the output could not be written later, but leaves no file for a kill to strand. */
void cli_try_output(void);

/* Drops an unfinished output, ends the other ranks of a cluster job, and exits. */
_Noreturn void cli_abandon(int exit_status);

bool cli_same_file(const char *a, const char *b);

/* Joins the cluster job that this process was launched in, or returns NULL if there is none. */
const bwe_cluster *cli_cluster_join(void);
void cli_cluster_leave(int exit_status);

/* Set by trainers that can share their work among ranks. */
extern const bwe_cluster *cli_cluster;

/* This rank's files among the operands, or NULL if it has none. *layout is that of all ranks. */
bwe_reader *cli_read_share(bwe_layout *layout);

#endif
