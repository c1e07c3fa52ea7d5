/* The options of the tools that train a network. */
#ifndef BWEKIT_TOOLS_NETWORK_H
#define BWEKIT_TOOLS_NETWORK_H

#include "train.h"

extern const char *cli_hidden_widths; /* set its default before cli_parse */
extern int cli_levels;
extern const char *const cli_levels_names[];

/* -n and -G, as rows for a tool's own option table. */
#define CLI_NETWORK_OPTIONS                                                                        \
    {'n', "N,N...", "units in each hidden layer", .text = &cli_hidden_widths},                     \
    {                                                                                              \
        'G', "WHEN",                                                                               \
            "the first columns of x and y are levels in dB, so ignore the recording gain",         \
            .choice = &cli_levels, .choices = cli_levels_names                                     \
    }

/* The network that those options describe. */
bwe_network_design cli_network_design(void);

/* Loads the container that -I names, which must be of this type, or returns NULL without -I. Since
 * it gives the network's shape, none of the options in `letters` may be given with it. */
const bwe_container *cli_load_start(const char *path, const char *type, const char *letters);

#endif
