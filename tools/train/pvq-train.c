#include "bwekit/lbg.h"
#include "train.h"

/* What -i and -n are if they are not given. Each was the best for its time on held-out speakers. */
typedef struct {
    int epochs;
    const char *widths;
} defaults;
static const defaults usual = {14, "64,64,64,64,64"}, for_variable_rate = {32, "96,96,96,96,96"},
                      for_lsfs = {10, "96,96,96"}, for_few_lsfs = {16, "96,96,96"};
enum { ENOUGH_LSF_FRAMES = 150000 };

static const char *bits, *widths, *start_path;
static int survivors;

static const cli_option options[] = {
    {'b', "BITS", "6 is one full codebook, 4,4 a split one, 7+7+7 has stages, and 9+5,5 both [8]",
     .text = &bits},
    {'d', "WIDTHS", "columns of each split, as in lbg-train", .text = &widths},
    {'M', "N", "paths that a multistage search keeps [32]", .integer = &survivors, .min = 1,
     .max = BWE_MAX_SURVIVORS},
    CLI_NETWORK_OPTIONS,
    CLI_RATE_OPTION,
    CLI_NUMBERING_OPTION,
    {'I', "CODER", "go on from this coder, which gives -b, -d, -M, -n and -G", .path = &start_path},
    {0},
};

static const cli_tool tool = {
    .name = "pvq-train",
    .summary = "design a predictor and a quantizer together, in closed loop",
    .operands = "[FEATURES...] > CODER",
    .description =
        "A network predicts the mean and the covariance of y from x and from the y decoded so far, "
        "and the codebook is shifted and scaled by that prediction. With an empty x this is a "
        "predictive quantizer, such as for LSFs. Give the result to -c of pvq-encode and "
        "pvq-decode, without -m.\n"
        "An iteration is an epoch in closed loop, and training stops early as in mlp-train. LSFs "
        "default to -n 96,96,96 -i 10, or -i 16 under 150000 frames, and other data with -A to -n "
        "96,96,96,96,96 -i 32.\n"
        "If the network does not clearly beat the linear predictor with a codebook of the same "
        "structure, that pair is saved instead. The summary gives the saved coder's distortion: "
        "sd_db for LSFs, and otherwise dcep_db.",
    .example = "pvq-train -b 6 -t test.feat train.feat > six.pvq\n"
               "pvq-train -b 7+7+7 -o lsf21.pvq train.lsf",
    .options = {options, cli_training_options, cli_feature_options},
};

static defaults choose_defaults(const bwe_dataset *data, double mean_bits)
{
    if (bwe_layout_is_lsf(&data->layout))
        return data->frames < ENOUGH_LSF_FRAMES ? for_few_lsfs : for_lsfs;
    return mean_bits > 0 ? for_variable_rate : usual;
}

int main(int argc, char **argv)
{
    cli_hidden_widths = usual.widths;
    cli_training.iterations = usual.epochs;
    cli_training.tolerance = 1e-4;
    cli_parse(&tool, argc, argv);
    bwe_pvq_design design = {cli_network_design(), cli_parse_codebook(bits, NULL, widths)};
    const bwe_container *start = cli_load_start(start_path, "pvq", "bdMnG");
    if (survivors && design.codebook.structure != BWE_MULTISTAGE)
        cli_usage_error("-M is for a multistage codebook, such as -b 7+7+7");
    if (survivors)
        design.codebook.survivors = (size_t)survivors;
    bwe_coder *start_coder = NULL;
    if (start)
        cli_check(bwe_coder_open(&start_coder, start, NULL, &cli_error));
    design.start = start_coder;
    design.mean_bits = cli_checked_rate(start && bwe_coder_code(start_coder)->is_variable);
    const cli_corpus corpus = cli_load_corpus(0);
    const defaults chosen = choose_defaults(corpus.data, design.mean_bits);
    if (!cli_given('i'))
        cli_training.iterations = chosen.epochs;
    if (!cli_given('n'))
        cli_hidden_widths = chosen.widths;
    design.network = cli_network_design();
    cli_check_held_out(&corpus, BWE_USES_TIME, "the training data");
    if (corpus.data->layout.y.dim)
        cli_assign_columns(&design.codebook, widths, corpus.data->layout.y.dim);

    bwe_container *result;
    bwe_network_result use;
    cli_check(bwe_pvq_train(&result, corpus.data, &design, cli_start_training(&corpus, start), &use,
                            &cli_error));
    if (cli_bit_error_rate > 0)
        cli_check(bwe_pvq_renumber(&result, result, corpus.data, cli_bit_error_rate, &cli_training,
                                   &cli_error));
    cli_note("%s predictor %s%s", cli_describe_frames(&use).text,
             use.is_linear ? "linear" : "network", cli_describe_distortion(result, &corpus).text);
    cli_save(result);
    return 0;
}
