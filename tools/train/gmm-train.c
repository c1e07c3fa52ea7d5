#include "train.h"

static int components = 64;
static bool full;
static const char *start_path;

static const cli_option options[] = {
    {'n', "N", "components", .integer = &components, .min = 1, .max = BWE_MAX_GAUSSIANS},
    {'F', NULL, "full covariances, which also predict y from x within a component", .flag = &full},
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
                   "and the coders, and measures mutual information in eval-mi.",
    .example = "gmm-train -n 64 train.feat > g64.model\n"
               "gmm-train -F -n 32 -t test.feat -o full32.model train.feat",
    .options = {options, cli_training_options, cli_feature_options},
};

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
    cli_train_mixture((bwe_mixture_shape){.components = (size_t)components, .full = full}, start);
    return 0;
}
