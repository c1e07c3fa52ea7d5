#include "bwekit/lbg.h"
#include "train.h"

static const char *bits, *sizes, *widths, *start_paths[BWE_MAX_PARTS + 1];
static int weights = -1, survivors;

static const cli_option options[] = {
    {'b', "BITS",
     "12 is one full codebook, 12,12 a split one, 8+8+8 has stages, and 9+9,9 both [8]",
     .text = &bits},
    {'n', "SIZE", "the same in codewords, which need not be a power of two", .text = &sizes},
    {'d', "WIDTHS",
     "columns of each split, or 'interleaved' [4,6 or 3,3,4 of ten, and otherwise even widths]",
     .text = &widths},
    {'W', "KIND", "weights in training and search [sd for LSFs, and otherwise none]",
     .choice = &weights, .choices = bwe_weighting_names},
    {'w', "FILE", "train under these weights instead, a frame of them for each frame of y",
     .path = &cli_weights_path},
    {'M', "N", "paths that a multistage search keeps [32]", .integer = &survivors, .min = 1,
     .max = BWE_MAX_SURVIVORS},
    {'I', "FILE",
     "start from this codebook, these vectors or this Codec 2 codebook; repeat it for more parts",
     .path = start_paths, .repeats = BWE_MAX_PARTS},
    CLI_RATE_OPTION,
    CLI_NUMBERING_OPTION,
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
        "Lloyd iterations, and -i 0 keeps the start. The files of several -I are the parts in "
        "order, and a stage ends when its parts are as wide as y.\n"
        "The summary gives beta, the training vectors per codeword of the largest part, and the "
        "distortion of the saved codebook: sd_db for LSFs, and otherwise dcep_db. For a full "
        "codebook with a beta under 32, the default of -i is 10.",
    .example =
        "lbg-train -b 8+8+8 -t test.lsf train.lsf > lsf24.cb\n"
        "lbg-train -K lsf -I vq1.txt -I vq2.txt -I vq3.txt -d interleaved train.lsf > new.cb",
    .options = {options, cli_training_options, cli_pairing_options, cli_feature_options},
};

/* What -b, -n and -d say must be true of the start. */
static void check_start(const bwe_codebook *start)
{
    bwe_codebook asked = bits || sizes ? cli_parse_codebook(bits, sizes, NULL) : *start;
    bool same = start->parts == asked.parts;
    for (size_t p = 0; same && p < start->parts; p++) {
        same = start->part[p].size == asked.part[p].size &&
               !start->part[p].first == !asked.part[p].first;
        asked.part[p].width = 0;
    }
    if (!same)
        cli_usage_error("-I %s has another shape than -%c asks for; leave that out", *start_paths,
                        bits ? 'b' : 'n');
    if (!widths)
        return;
    cli_parse_widths(&asked, widths);
    cli_assign_columns(&asked, widths, start->dim);
    for (size_t p = 0; p < start->parts; p++)
        if (start->part[p].width != asked.part[p].width || start->part[p].gap != asked.part[p].gap)
            cli_usage_error("-I %s has another shape than -d asks for", *start_paths);
}

/* Loads what -I names. That gives *codebook, and also the weights unless -W does. */
static const bwe_container *load_start(bwe_codebook *codebook, const bwe_layout *layout)
{
    bwe_container *start;
    bwe_quantizer *quantizer;
    size_t count = 0;
    while (start_paths[count])
        count++;
    const bwe_split_order order = !widths                   ? BWE_ORDER_UNKNOWN
                                  : cli_interleaves(widths) ? BWE_INTERLEAVED
                                                            : BWE_SIDE_BY_SIDE;
    cli_check(
        bwe_lbg_load_parts(&start, start_paths, count, order, &cli.foreign, layout, &cli_error));
    cli_check(bwe_quantizer_open(&quantizer, start, &cli_error));
    *codebook = *bwe_quantizer_codebook(quantizer);
    check_start(codebook);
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
    if (!*start_paths || cli_training.iterations > 0)
        cli_check_training_ratio(shape, frames, corpus->data->layout.hop_ms);
    cli_note("frames %.0f beta %.6g%s", frames, bwe_codebook_beta(shape, frames), distortion.text);
}

int main(int argc, char **argv)
{
    cli_training.iterations = BWE_LBG_ITERATIONS;
    cli_training.tolerance = BWE_LBG_TOLERANCE;
    cli_parse(&tool, argc, argv);
    bwe_codebook codebook = cli_parse_codebook(bits, sizes, *start_paths ? NULL : widths);
    for (const char **path = start_paths; *path; path++)
        cli_claim_standard_input(*path);
    const cli_corpus corpus = cli_load_corpus(CLI_ONLY_Y | CLI_OVER_RANKS);
    const bwe_layout *layout = &corpus.data->layout;

    const bwe_container *start = *start_paths ? load_start(&codebook, layout) : NULL;
    if (!start)
        cli_assign_columns(&codebook, widths, layout->y.dim);
    if (survivors && codebook.structure != BWE_MULTISTAGE)
        cli_usage_error("-M is for a multistage codebook, such as -b 8+8+8");
    if (survivors)
        codebook.survivors = (size_t)survivors;
    if (weights < 0)
        weights = bwe_default_weighting(layout);
    if (!cli_given('i'))
        cli_training.iterations = bwe_default_iterations(&codebook, (double)corpus.frames);
    const double mean_bits = cli_checked_rate(codebook.part[0].lengths);

    const bwe_training *training = cli_start_training(&corpus, start);
    bwe_container *result;
    const bwe_lbg_design design = {codebook, weights, corpus.weights, cli_bit_error_rate,
                                   mean_bits};
    cli_check(bwe_lbg_train_design(&result, training, corpus.data, &design, &cli_error));
    save_and_summarize(result, &codebook, &corpus);
    return 0;
}
