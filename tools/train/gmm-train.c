#include "train.h"

#include <stdio.h>

static int components = 64;
static bool full, for_prediction;
static const char *start_path;

static const cli_option options[] = {
    {'n', "N", "components", .integer = &components, .min = 1, .max = BWE_MAX_GAUSSIANS},
    {'F', NULL, "full covariances, which also predict y from x within a component", .flag = &full},
    {'P', NULL, "after EM, train for the error of the estimate of y; not with -F",
     .flag = &for_prediction},
    {'I', "MODEL", "start from this GMM, which gives -n and -F, and not from LBG",
     .path = &start_path},
    {0},
};

static const cli_tool tool = {
    .name = "gmm-train",
    .summary = "train a Gaussian mixture on [x | y]",
    .operands = "[FEATURES...]",
    .description = "Runs EM from an LBG codebook. The closing summary gives the saved model's "
                   "log-likelihood in nats per frame. The model predicts y from x in bwe-predict "
                   "and the coders, and measures mutual information in eval-mi.\n"
                   "With -P it predicts far better at the same cost, and the summary gives its "
                   "gain. But it is then no density, so eval-mi refuses it.",
    .example = "gmm-train -n 64 train.feat > g64.model\n"
               "gmm-train -P -n 8 train.feat > p8.model\n"
               "gmm-train -F -n 32 -t test.feat -o full32.model train.feat",
    .options = {options, cli_training_options, cli_feature_options},
};

static double gain_on(const bwe_container *result, const bwe_dataset *data)
{
    bwe_model *model;
    double pg_db;
    cli_check(bwe_model_open(&model, result, &cli_error));
    cli_check(bwe_model_gain(model, data, cli_pool(), &pg_db, &cli_error));
    bwe_model_destroy(model);
    return pg_db;
}

static void train_for_prediction(const bwe_container *start)
{
    if (full)
        cli_usage_error("-P trains diagonal covariances, and %s full ones",
                        cli_given('F') ? "-F asks for" : "the model of -I has");
    const cli_corpus corpus = cli_load_corpus(CLI_OVER_RANKS);
    bwe_container *result;
    bwe_network_result use;
    cli_check(bwe_gmm_train_for_prediction(&result, corpus.data, (size_t)components, start,
                                           cli_start_training(&corpus, start), &use, &cli_error));
    char held_out[64] = "";
    if (corpus.held_out)
        snprintf(held_out, sizeof held_out, " held_out_pg_db %.6g",
                 gain_on(result, corpus.held_out));
    const double pg_db = gain_on(result, corpus.data);
    cli_save(result);
    cli_note("%s pg_db %.6g%s", cli_describe_frames(&use).text, pg_db, held_out);
}

int main(int argc, char **argv)
{
    cli_training.iterations = 100;
    cli_training.tolerance = 5e-5;
    cli_parse(&tool, argc, argv);
    const bwe_container *start = cli_load(start_path);
    if (start) {
        bwe_mixture_shape given;
        cli_check(bwe_mixture_shape_of(start, &given, &cli_error));
        components = cli_given('n') ? components : (int)given.components;
        full |= given.full;
    }
    if (for_prediction)
        train_for_prediction(start);
    else
        cli_train_mixture((bwe_mixture_shape){.components = (size_t)components, .full = full},
                          start);
    return 0;
}
