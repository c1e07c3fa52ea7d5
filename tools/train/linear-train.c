#include "train.h"

static bool through_origin;

static const cli_option options[] = {
    {'z', NULL, "no intercept, as in Song and Hahn's paper", .flag = &through_origin},
    {0},
};

static const cli_tool tool = {
    .name = "linear-train",
    .summary = "fit a linear predictor of y from x",
    .operands = "[FEATURES...]",
    .description = "Finds the matrix H and the intercept c for which H'x + c has the least squared "
                   "error from y.",
    .example = "linear-train train.feat > linear.model",
    .options = {options, cli_feature_options},
};

int main(int argc, char **argv)
{
    cli_parse(&tool, argc, argv);
    const cli_corpus corpus = cli_load_corpus(0);
    bwe_container *model;
    bwe_network_result use;
    cli_check(bwe_linear_train_robustly(&model, corpus.data, !through_origin,
                                        cli_start_training(&corpus, NULL), &use, &cli_error));
    cli_warn_of_outliers(use.outliers, use.first_outlier);
    cli_save(model);
    return 0;
}
