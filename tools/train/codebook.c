/* A codebook's shape from the options, and what the summary says about it. */
#include "train.h"

#include "base/memory.h"
#include "bwekit/lbg.h"
#include "train/segments.h"
#include "vq/codebook.h"

#include <ctype.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { DEFAULT_BITS = 8 };

double cli_bit_error_rate = -1, cli_mean_bits = -1;

double cli_checked_rate(bool start_is_variable)
{
    if (cli_mean_bits > 0 && cli_bit_error_rate > 0)
        cli_usage_error(
            "-B is for a fixed rate; with -A, a flipped bit also shifts the bits after it");
    if (cli_mean_bits < 0 && start_is_variable)
        cli_usage_error("-I has a variable rate; give its mean with -A");
    return fmax(cli_mean_bits, 0);
}

/* Parses numbers in min..max that are joined by + between stages and by commas within one. Sets
 * begins[i] if number i is the first of its stage, and returns how many there are. */
static size_t parse_stages(char letter, const char *text, size_t min, size_t max, size_t *numbers,
                           bool *begins)
{
    const char *next = text;
    for (size_t count = 0; count < BWE_MAX_PARTS && isdigit((unsigned char)*next); next++) {
        char *end;
        begins[count] = next == text || next[-1] == '+';
        numbers[count] = strtoul(next, &end, 10);
        if (numbers[count] < min || numbers[count++] > max || !strchr("+,", *end))
            break;
        if (!*(next = end))
            return count;
    }
    cli_usage_error("-%c %s: takes up to %d whole numbers in %zu..%zu, joined by '+' or ','",
                    letter, text, BWE_MAX_PARTS, min, max);
}

bool cli_interleaves(const char *widths)
{
    return widths && strcmp(widths, "interleaved") == 0;
}

void cli_parse_widths(bwe_codebook *codebook, const char *widths)
{
    size_t split[BWE_MAX_PARTS], splits = 0, numbers[BWE_MAX_PARTS];
    bool begins[BWE_MAX_PARTS];
    for (size_t p = 0; p < codebook->parts; p++)
        if (codebook->part[p].first || bwe_stage_parts(codebook, p) > 1)
            split[splits++] = p;
    if (splits && cli_interleaves(widths))
        return;
    const size_t count = splits ? parse_stages('d', widths, 1, BWE_MAX_DIM, numbers, begins) : 0;
    if (!splits || (count != splits && count != codebook->parts))
        cli_usage_error("-d %s: takes 'interleaved', or one width for each part of a split such as "
                        "-b 12,12 or -b 9+9,9",
                        widths);
    for (size_t i = 0; i < count; i++)
        codebook->part[count == splits ? split[i] : i].width = numbers[i];
}

bwe_codebook cli_parse_codebook(const char *bits, const char *sizes, const char *widths)
{
    if (bits && sizes)
        cli_usage_error("-b and -n both give the size; use one");
    const char *text = bits ? bits : sizes;
    const bool staged = text && strchr(text, '+');
    size_t numbers[BWE_MAX_PARTS] = {DEFAULT_BITS};
    bool begins[BWE_MAX_PARTS] = {true};
    bwe_codebook codebook = {.parts = 1, .survivors = 1};
    if (text)
        codebook.parts = parse_stages(bits ? 'b' : 'n', text, bits ? 0 : 1,
                                      bits ? BWE_MAX_BITS : 1 << BWE_MAX_BITS, numbers, begins);
    codebook.structure = staged ? BWE_MULTISTAGE : codebook.parts > 1 ? BWE_SPLIT : BWE_FULL;
    /* Until the columns are assigned, `first` only shows where stages begin. */
    for (size_t p = 0; p < codebook.parts; p++)
        codebook.part[p] =
            (bwe_part){.size = sizes ? numbers[p] : (size_t)1 << numbers[p], .first = !begins[p]};
    codebook.survivors = bwe_default_survivors(&codebook);
    if (widths)
        cli_parse_widths(&codebook, widths);
    return codebook;
}

void cli_assign_columns(bwe_codebook *codebook, const char *widths, size_t dim)
{
    codebook->dim = dim;
    for (size_t p = 0, count; p < codebook->parts; p += count) {
        bwe_part *parts = &codebook->part[p];
        size_t covered = 0;
        count = bwe_stage_parts(codebook, p);
        for (size_t k = 0; k < count; covered += parts[k++].width) {
            const size_t customary[] = {4, 6}; /* the split of ten LSFs */
            if (!parts[k].width)
                parts[k].width = dim == 10 && count == 2 ? customary[k] : (dim + k) / count;
        }
        if (covered != dim || count > dim)
            cli_usage_error("the %zu parts%s%s do not fit the %zu columns of y", count,
                            widths ? " of -d " : "", widths ? widths : "", dim);
        bwe_stage_place(parts, count, dim, cli_interleaves(widths));
    }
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
        cli_check(
            bwe_segments_distortion(result, sets[i], NULL, &cli_training, &distortion, &cli_error));
        sprintf(strchr(summary.text, '\0'), " %s%s %.6g", i ? "held_out_" : "", measure,
                distortion);
    }
    return summary;
}
