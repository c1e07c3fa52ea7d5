#include "train.h"

#include <stdio.h>

static const char *size = "64x1", *start_path;

static const cli_option options[] = {
    {'n', "S[xL]", "S states, each with L diagonal Gaussians", .text = &size},
    {'I', "MODEL",
     "start from this HMM, which gives -n, or from a diagonal GMM of S times L components",
     .path = &start_path},
    {0},
};

static const cli_tool tool = {
    .name = "hmm-train",
    .summary = "train an ergodic hidden Markov model on [x | y]",
    .operands = "[FEATURES...]",
    .description = "Runs Baum-Welch from an LBG codebook, on utterances cut into equal segments of "
                   "at most 512 frames. The closing summary gives the saved model's log-likelihood "
                   "of those segments in nats per frame.",
    .example = "hmm-train -n 16x4 train.feat > h16x4.model",
    .options = {options, cli_training_options, cli_feature_options},
};

int main(int argc, char **argv)
{
    cli_training.iterations = 16;
    cli_training.tolerance = 5e-5;
    cli_parse(&tool, argc, argv);
    size_t sizes[2] = {1, 1};
    cli_parse_numbers('n', size, 'x', 1, BWE_MAX_GAUSSIANS, sizes, 2);
    if (sizes[0] > BWE_MAX_STATES || sizes[0] * sizes[1] > BWE_MAX_GAUSSIANS)
        cli_usage_error("-n %s: takes 1..%d states, and 1..%d Gaussians in all", size,
                        BWE_MAX_STATES, BWE_MAX_GAUSSIANS);
    bwe_mixture_shape shape = {sizes[0], sizes[1]};
    const bwe_container *start = cli_load(start_path);
    if (start && !cli_given('n')) {
        cli_check(bwe_mixture_shape_of(start, &shape, &cli_error));
        shape = shape.states ? shape : (bwe_mixture_shape){shape.components, 1};
    }
    /* The model records the size in full, however it was given. */
    static char recorded_size[48];
    snprintf(recorded_size, sizeof recorded_size, "%zux%zu", shape.states, shape.components);
    size = recorded_size;
    cli_train_mixture(shape, start);
    return 0;
}
