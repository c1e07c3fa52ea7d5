/* The tab-separated tables that the eval tools print. */
#ifndef BWEKIT_TOOLS_TABLE_H
#define BWEKIT_TOOLS_TABLE_H

#include "bwekit/evaluate.h"
#include "cli/cli.h"

/* -u and -U */
extern const cli_option cli_table_options[];

/* -g, -G and -s, for a tool that reads features */
extern const cli_option cli_grouping_options[];

/* -k, for a tool that compares streams */
extern const cli_option cli_dropping_options[];

typedef struct {
    const char *name;
    bool is_interval; /* left out with -u and -U */
} cli_column;

/* Returns a report that prints a table. A row holds the number of frames and then `count` figures.
 * What the row stands for comes last, so that the main figures keep their columns in every form of
 * the table. The columns must outlive the report. */
bwe_report cli_table(const cli_column *columns, size_t count);

/* Commits the table, and says how many frames -k has dropped. */
void cli_finish_table(void);

#endif
