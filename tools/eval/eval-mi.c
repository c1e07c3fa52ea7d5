#include "table.h"

static const char *model_path;

static const cli_option options[] = {
    {'m', "GMM", "a model of [x | y] from gmm-train", .path = &model_path, .required = true},
    {0},
};

static const cli_tool tool = {
    .name = "eval-mi",
    .summary = "measure the mutual information of x and y",
    .operands = "[FEATURES...]",
    .description = "Prints a table: mi_bits is the mean over frames of log2 p(x, y) / (p(x) p(y)), "
                   "with all three densities from the one GMM. On the model's own training data it "
                   "is too high, and the more so the larger the model.",
    .example = "eval-mi -m g64.model test.feat",
    .options = {options, cli_table_options, cli_feature_options},
};

static const cli_column columns[] = {{"mi_bits"}};

int main(int argc, char **argv)
{
    cli_parse(&tool, argc, argv);
    const bwe_report table = cli_table(columns, 1);
    const bwe_container *gmm = cli_load(model_path);
    cli_check(bwe_evaluate_information(gmm, cli_read_operands(), cli_pool(), &table, &cli_error));
    cli_finish_table();
    return 0;
}
