#include "bwekit/training.h"
#include "codebook.h"
#include "network.h"

#include <inttypes.h>
#include <stdio.h>

enum { DEFAULT_SURVIVORS = 16 };

static const char *bits, *widths, *start_path;
static int survivors;

static const cli_option options[] = {
    {'b', "BITS", "6 is one full codebook, 4,4 a split one and 7+7+7 a multistage one [8]",
     .text = &bits},
    {'d', "WIDTHS", "columns of each split, as in lbg-train", .text = &widths},
    {'M', "N", "paths that a multistage search keeps [16]", .integer = &survivors, .min = 1,
     .max = BWE_MAX_SURVIVORS},
    CLI_NETWORK_OPTIONS,
    {'I', "CODER", "go on from this coder, which gives -b, -d, -M, -n and -G", .path = &start_path},
    CLI_HELD_OUT_OPTION,
    {0},
};

static const cli_tool tool = {
    .name = "pvq-train",
    .summary = "design a predictor and a quantizer together, in closed loop",
    .operands = "[FEATURES...] > CODER",
    .description =
        "A network predicts y and its spread from x and from the y decoded so far, and the "
        "codebook moves and stretches with that prediction. With an empty x this is a predictive "
        "quantizer, such as for LSFs. Give the result to -c of pvq-encode and pvq-decode, without "
        "-m.\n"
        "An iteration is an epoch in closed loop, and training stops early as in mlp-train. The "
        "summary gives the saved coder's distortion: sd_db for LSFs, and otherwise dcep_db.",
    .example = "pvq-train -b 6 -t test.feat train.feat > six.pvq\n"
               "pvq-train -b 7+7+7 -o lsf21.pvq train.lsf",
    .options = {options, cli_training_options, cli_feature_options},
};

static bwe_coder *open_coder(const bwe_container *container)
{
    bwe_coder *coder;
    cli_check(bwe_coder_open(&coder, container, NULL, &cli_error));
    return coder;
}

static void summarize(const bwe_container *coder, const cli_corpus *corpus)
{
    const char *measure = bwe_layout_is_lsf(&corpus->data->layout) ? "sd_db" : "dcep_db";
    double score;
    char held_out[64] = "";
    if (corpus->held_out) {
        cli_check(bwe_coding_distortion(coder, corpus->held_out, cli_pool(), &score, &cli_error));
        snprintf(held_out, sizeof held_out, " held_out_%s %.6g", measure, score);
    }
    cli_check(bwe_coding_distortion(coder, corpus->data, cli_pool(), &score, &cli_error));
    cli_note("frames %" PRIu64 " %s %.6g%s", corpus->frames, measure, score, held_out);
}

int main(int argc, char **argv)
{
    cli_hidden_widths = "96,96,96";
    cli_training.iterations = 16;
    cli_training.tolerance = 1e-4;
    cli_parse(&tool, argc, argv);
    bwe_pvq_design design = {cli_network_design(),
                             cli_parse_codebook(bits, NULL, widths, DEFAULT_SURVIVORS)};
    const bwe_container *start = cli_load_start(start_path, "pvq", "bdMnG");
    if (survivors && design.codebook.structure != BWE_MULTISTAGE)
        cli_usage_error("-M is for a multistage codebook, such as -b 7+7+7");
    if (survivors)
        design.codebook.survivors = (size_t)survivors;
    design.start = start ? open_coder(start) : NULL;
    const cli_corpus corpus = cli_load_ordered_corpus();
    if (corpus.data->layout.y.dim)
        cli_share_columns(&design.codebook, widths, corpus.data->layout.y.dim);

    bwe_container *result;
    cli_check(
        bwe_pvq_train(&result, corpus.data, &design, cli_train_from(&corpus, start), &cli_error));
    if (!cli.quiet)
        summarize(result, &corpus);
    cli_save(result);
    return 0;
}
