#include "table.h"

static const char *model_path;

static const cli_option options[] = {
    {'m', "GMM", "a model of [x | y] from gmm-train without -P", .path = &model_path,
     .required = true},
    {0},
};

static const cli_tool tool = {
    .name = "eval-mi",
    .summary = "measure the mutual information of x and y",
    .operands = "[FEATURES...]",
    .description =
        "Prints a table: mi_bits is the mean over frames of log2 p(x, y) / (p(x) p(y)), "
        "with all three densities from the one GMM. A 95% interval follows, from resampling "
        "utterances or their groups. On the model's own training data the figure "
        "is too high, and the more so the larger the model.",
    .example = "eval-mi -m g64.model test.feat\n"
               "eval-mi -m g64.model -G timit test.feat",
    .options = {options, cli_table_options, cli_grouping_options, cli_feature_options},
};

static const cli_column columns[BWE_MI_FIGURES] = {
    [BWE_MI] = {"mi_bits"},
    [BWE_MI_LOW] = {"mi_low_bits", .is_interval = true},
    [BWE_MI_HIGH] = {"mi_high_bits", .is_interval = true},
};

int main(int argc, char **argv)
{
    cli_parse(&tool, argc, argv);
    const bwe_report table = cli_table(columns, BWE_MI_FIGURES);
    const bwe_container *gmm = cli_load(model_path);
    cli_check(bwe_evaluate_information(gmm, cli_read_operands(), cli_pool(), &table, &cli_error));
    cli_finish_table();
    return 0;
}
