#include "bwekit/lbg.h"
#include "train.h"

static const char *bits, *sizes, *widths, *start_path;
static int weights = -1, survivors;

static const cli_option options[] = {
    {'b', "BITS", "12 is one full codebook, 12,12 a split one and 8+8+8 a multistage one [8]",
     .text = &bits},
    {'n', "SIZE", "the same in codewords, which need not be a power of two", .text = &sizes},
    {'d', "WIDTHS", "columns of each split [4,6 or 3,3,4 of ten, and otherwise even widths]",
     .text = &widths},
    {'W', "KIND", "weights in training and search [sd for LSFs, and otherwise none]",
     .choice = &weights, .choices = bwe_weighting_names},
    {'M', "N", "paths that a multistage search keeps [32]", .integer = &survivors, .min = 1,
     .max = BWE_MAX_SURVIVORS},
    {'I', "FILE",
     "start from this codebook, or take these vectors or this Codec 2 codebook as the codewords",
     .path = &start_path},
    {0},
};

static const cli_tool tool = {
    .name = "lbg-train",
    .summary = "train a codebook for y",
    .operands = "[FEATURES...] > CODEBOOK",
    .description =
        "Grows a codebook by splitting cells, at first on a sample, and then iterates over all "
        "the vectors, moving the least useful codewords to where they gain most. The "
        "stages of a multistage codebook are then refined together. With -I, -e 0 runs plain "
        "Lloyd iterations, and -i 0 keeps the start.\n"
        "The summary gives beta, the training vectors per codeword of the largest part, and the "
        "distortion of the saved codebook: sd_db for LSFs, and otherwise dcep_db. For a full "
        "codebook with a beta under 32, the default of -i is 10.",
    .example = "lbg-train -b 8+8+8 -t test.lsf train.lsf > lsf24.cb",
    .options = {options, cli_training_options, cli_feature_options},
};

static void check_start(const bwe_codebook *start, const bwe_codebook *asked)
{
    bool same = start->structure == asked->structure && start->parts == asked->parts;
    for (size_t p = 0; same && p < start->parts; p++)
        same = start->part[p].size == asked->part[p].size &&
               (!widths || start->part[p].width == asked->part[p].width);
    if (!same)
        cli_usage_error("-I %s has another shape than -%c asks for; leave that out", start_path,
                        bits ? 'b' : 'n');
}

/* Loads what -I names. That replaces *codebook, and also gives the weights unless -W does. */
static const bwe_container *load_start(bwe_codebook *codebook, const bwe_layout *layout)
{
    bwe_container *start;
    bwe_quantizer *quantizer;
    cli_check(bwe_lbg_load_start(&start, start_path, &cli.foreign, layout, &cli_error));
    cli_check(bwe_quantizer_open(&quantizer, start, &cli_error));
    if (bits || sizes)
        check_start(bwe_quantizer_codebook(quantizer), codebook);
    *codebook = *bwe_quantizer_codebook(quantizer);
    if (weights < 0)
        weights = bwe_quantizer_weighting(quantizer);
    return start;
}

/* Scoring needs all ranks, so it comes before saving, which leaves the cluster job. */
static void save_and_summarize(const bwe_container *result, const bwe_codebook *shape,
                               const cli_corpus *corpus)
{
    const bwe_string distortion = cli_describe_distortion(result, corpus);
    cli_save(result);
    const double frames = (double)corpus->frames;
    if (!start_path || cli_training.iterations > 0)
        cli_check_training_ratio(shape, frames, corpus->data->layout.hop_ms);
    cli_note("frames %.0f beta %.6g%s", frames, bwe_codebook_beta(shape, frames), distortion.text);
}

int main(int argc, char **argv)
{
    cli_training.iterations = BWE_LBG_ITERATIONS;
    cli_training.tolerance = BWE_LBG_TOLERANCE;
    cli_parse(&tool, argc, argv);
    bwe_codebook codebook = cli_parse_codebook(bits, sizes, widths);
    if (start_path)
        cli_claim_standard_input(start_path);
    const cli_corpus corpus = cli_load_corpus(CLI_ONLY_Y | CLI_OVER_RANKS);
    const bwe_layout *layout = &corpus.data->layout;

    const bwe_container *start = start_path ? load_start(&codebook, layout) : NULL;
    if (!start_path)
        cli_assign_columns(&codebook, widths, layout->y.dim);
    if (survivors && codebook.structure != BWE_MULTISTAGE)
        cli_usage_error("-M is for a multistage codebook, such as -b 8+8+8");
    if (survivors)
        codebook.survivors = (size_t)survivors;
    if (weights < 0)
        weights = bwe_default_weighting(layout);
    if (!cli_given('i'))
        cli_training.iterations = bwe_default_iterations(&codebook, (double)corpus.frames);

    const bwe_training *training = cli_start_training(&corpus, start);
    bwe_container *result;
    cli_check(bwe_lbg_train(&result, training, corpus.data, &codebook, weights, &cli_error));
    save_and_summarize(result, &codebook, &corpus);
    return 0;
}
