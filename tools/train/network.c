/* The options that describe a network. */
#include "train.h"

#include <stdio.h>
#include <string.h>

const char *cli_hidden_widths;
int cli_levels = BWE_LEVELS_AUTO;
const char *const cli_levels_names[] = {"auto", "yes", "no", NULL};

bwe_network_design cli_network_design(void)
{
    bwe_network_design design = {.levels = (bwe_levels)cli_levels};
    design.layers = cli_parse_numbers('n', cli_hidden_widths, ',', 1, BWE_MAX_UNITS, design.widths,
                                      BWE_MAX_LAYERS);
    return design;
}

void cli_warn_of_outliers(size_t count, size_t first)
{
    char example[80] = "";
    if (first != SIZE_MAX)
        snprintf(example, sizeof example, ", such as frame %zu of the training data", first);
    if (count)
        cli_note("warning: left out %zu frame%s with a value far from all others%s", count,
                 count > 1 ? "s" : "", example);
}

bwe_string cli_describe_frames(const bwe_network_result *result)
{
    bwe_string text;
    cli_warn_of_outliers(result->outliers, result->first_outlier);
    snprintf(text.text, sizeof text.text, "frames %zu validation_frames %zu", result->trained,
             result->validated);
    return text;
}

const bwe_container *cli_load_start(const char *path, const char *type, const char *letters)
{
    for (; path && *letters; letters++)
        if (cli_given(*letters))
            cli_usage_error("-I gives the shape, so leave out -%c", *letters);
    const bwe_container *start = cli_load(path);
    if (start && strcmp(bwe_container_type(start), type) != 0)
        cli_fail("%s: is of type %s, and -I takes type %s", path, bwe_container_type(start), type);
    return start;
}
