/* A codebook's shape from the options, and what the summary says about it. */
#include "train.h"

#include "base/memory.h"
#include "bwekit/lbg.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

enum { DEFAULT_BITS = 8 };

bwe_codebook cli_parse_codebook(const char *bits, const char *sizes, const char *widths)
{
    if (bits && sizes)
        cli_usage_error("-b and -n both give the size; use one");
    const char *text = bits ? bits : sizes;
    const bool staged = text && strchr(text, '+');
    size_t numbers[BWE_MAX_PARTS] = {DEFAULT_BITS};
    bwe_codebook codebook = {.parts = 1, .survivors = 1};
    if (text)
        codebook.parts =
            cli_parse_numbers(bits ? 'b' : 'n', text, staged ? '+' : ',', bits ? 0 : 1,
                              bits ? BWE_MAX_BITS : 1 << BWE_MAX_BITS, numbers, BWE_MAX_PARTS);
    codebook.structure = staged ? BWE_MULTISTAGE : codebook.parts > 1 ? BWE_SPLIT : BWE_FULL;
    for (size_t p = 0; p < codebook.parts; p++)
        codebook.part[p].size = sizes ? numbers[p] : (size_t)1 << numbers[p];
    if (staged)
        codebook.survivors =
            bwe_min(BWE_DEFAULT_SURVIVORS, BWE_MAX_PATHS / bwe_largest_part(&codebook));
    if (widths) {
        if (codebook.structure != BWE_SPLIT ||
            cli_parse_numbers('d', widths, ',', 1, BWE_MAX_DIM, numbers, BWE_MAX_PARTS) !=
                codebook.parts)
            cli_usage_error("-d %s: takes one width for each part of a split such as -b 12,12",
                            widths);
        for (size_t p = 0; p < codebook.parts; p++)
            codebook.part[p].width = numbers[p];
    }
    return codebook;
}

void cli_assign_columns(bwe_codebook *codebook, const char *widths, size_t dim)
{
    size_t covered = 0;
    for (size_t p = 0; p < codebook->parts; p++) {
        bwe_part *part = &codebook->part[p];
        if (codebook->structure != BWE_SPLIT)
            part->width = dim;
        else if (!widths && dim == 10 && codebook->parts == 2)
            part->width = p ? 6 : 4; /* the customary split of ten LSFs */
        else if (!widths)
            part->width = (dim + p) / codebook->parts;
        part->first = codebook->structure == BWE_SPLIT ? covered : 0;
        covered = part->first + part->width;
    }
    codebook->dim = dim;
    if (covered != dim || codebook->part[0].width == 0)
        cli_usage_error("the %zu parts%s%s do not fit the %zu columns of y", codebook->parts,
                        widths ? " of -d " : "", widths ? widths : "", dim);
}

void cli_check_training_ratio(const bwe_codebook *codebook, double frames, double hop_ms)
{
    const double beta = bwe_codebook_beta(codebook, frames);
    const double advised = bwe_advised_beta(codebook->structure);
    if (beta >= advised)
        return;
    const double lacking = frames / beta * advised - frames;
    const int fitting = (int)floor(log2(frames / advised));
    char speech[64] = "", smaller[96] = "";
    if (hop_ms > 0)
        snprintf(speech, sizeof speech, " (%.1f minutes of speech)", lacking * hop_ms / 60000);
    if (fitting > 0)
        snprintf(smaller, sizeof smaller, ", or use %s of at most %d bit%s",
                 codebook->structure == BWE_SPLIT ? "splits" : "stages", fitting,
                 fitting > 1 ? "s" : "");
    cli_note("warning: under %.0f vectors per codeword, other speech will be coded worse than the "
             "training data; add %.0f vectors%s%s",
             advised, lacking, speech, smaller);
}

bwe_string cli_describe_distortion(const bwe_container *result, const cli_corpus *corpus)
{
    const char *measure = bwe_layout_is_lsf(&corpus->data->layout) ? "sd_db" : "dcep_db";
    const bwe_dataset *const sets[] = {corpus->data, corpus->held_out};
    bwe_string summary = {""};
    for (size_t i = 0; i < BWE_COUNT(sets) && sets[i] && !cli.quiet; i++) {
        double distortion;
        cli_check(bwe_coding_distortion(result, sets[i], cli_pool(), &distortion, &cli_error));
        sprintf(strchr(summary.text, '\0'), " %s%s %.6g", i ? "held_out_" : "", measure,
                distortion);
    }
    return summary;
}
