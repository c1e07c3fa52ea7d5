/* The tab-separated tables that the eval tools print. */
#ifndef BWEKIT_TOOLS_TABLE_H
#define BWEKIT_TOOLS_TABLE_H

#include "bwekit/evaluate.h"
#include "cli/cli.h"

/* -u and -U */
extern const cli_option cli_table_options[];

typedef struct {
    const char *name;
    bool of_whole; /* only in the row of the whole stream */
} cli_column;

/* Prints `frames`, a column for each of the `count` figures, and last the place that a row stands
 * for, so that a figure keeps its position. The columns must outlive the report. */
const bwe_report *cli_table(const cli_column *columns, size_t count);

/* The operand at this position, or standard input if there is none. */
bwe_reader *cli_read_operand(size_t position);

#endif
