/* scalar-codebook RATE CODEBOOK < TABLE
 * Makes the codebook of a scalar LSF quantizer from a line of levels in Hz for each LSF. Other
 * lines are comments. This serves the build, and is not installed. */
#include "base/fail.h"
#include "bwekit/lbg.h"
#include "core/container.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { MAX_LEVELS = 256 };

static float levels[BWE_MAX_LSF_ORDER][MAX_LEVELS], mean[BWE_MAX_LSF_ORDER];

static bwe_codebook read_table(double rate)
{
    bwe_codebook codebook = {.structure = BWE_SPLIT, .survivors = 1};
    for (char line[4096]; codebook.dim < BWE_MAX_LSF_ORDER && fgets(line, sizeof line, stdin);) {
        size_t count = 0;
        double sum = 0;
        for (char *next = line; count < MAX_LEVELS; count++) {
            const double hz = strtod(next, &next);
            if (hz == 0)
                break;
            sum += levels[codebook.dim][count] = (float)(2 * M_PI * hz / rate);
        }
        if (count == 0)
            continue;
        mean[codebook.dim] = (float)(sum / (double)count);
        codebook.part[codebook.parts++] = (bwe_part){count, codebook.dim, 1, levels[codebook.dim]};
        codebook.dim++;
    }
    return codebook;
}

static bwe_status convert(uint32_t rate, const char *path, bwe_output **output,
                          bwe_container **container, bwe_error *err)
{
    const bwe_codebook codebook = read_table(rate);
    const uint32_t order = (uint32_t)codebook.dim;
    const bwe_layout layout = {.y = {BWE_KIND_LSF, .dim = order, .whole = order, .rate = rate}};
    BWE_TRY(bwe_layout_validate(&layout, "the table", err));
    BWE_TRY(bwe_codebook_store(container, &codebook, &layout, BWE_WEIGHTS_NONE, mean,
                               "scalar quantizer from a table of levels", err));
    BWE_TRY(bwe_output_open(output, path, err));
    BWE_TRY(bwe_container_write(*container, *output, err));
    return bwe_output_commit(*output, err);
}

int main(int argc, char **argv)
{
    bwe_error err = {"usage: scalar-codebook RATE CODEBOOK < TABLE"};
    bwe_output *output = NULL;
    bwe_container *container = NULL;
    const bool done = argc == 3 && convert((uint32_t)strtoul(argv[1], NULL, 10), argv[2], &output,
                                           &container, &err) == BWE_OK;
    if (!done)
        fprintf(stderr, "scalar-codebook: %s\n", err.message);
    bwe_output_destroy(output);
    bwe_container_destroy(container);
    return !done;
}
