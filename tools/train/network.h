/* The options of the tools that train a network. */
#ifndef BWEKIT_TOOLS_NETWORK_H
#define BWEKIT_TOOLS_NETWORK_H

#include "bwekit/training.h"
#include "train.h"

extern const char *cli_hidden_widths; /* set its default before cli_parse */
extern int cli_levels;
extern const char *const cli_levels_names[];

/* Rows for a tool's own table. */
#define CLI_NETWORK_OPTIONS                                                                        \
    {'n', "N,N...", "units in each hidden layer", .text = &cli_hidden_widths},                     \
    {                                                                                              \
        'G', "WHEN",                                                                               \
            "the first columns of x and y are levels in dB, so ignore the recording gain",         \
            .choice = &cli_levels, .choices = cli_levels_names                                     \
    }

bwe_network_design cli_network_design(void);

/* Loads the container of this type that -I names, if any. Since that gives the shape, none of the
 * options `letters` may stand beside it. */
const bwe_container *cli_load_start(const char *path, const char *type, const char *letters);

/* cli_load_corpus, with a check that the held-out frames are in order and at the same hop. */
cli_corpus cli_load_ordered_corpus(void);

#endif
