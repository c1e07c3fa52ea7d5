#include "bwekit/coding.h"
#include "cli/cli.h"

#include <inttypes.h>

static const char *model_path;
static bool residual;

static const cli_option options[] = {
    {'m', "MODEL", "the predictor", .path = &model_path, .required = true},
    {'r', NULL, "write the residual, y minus the estimate", .flag = &residual},
    {0},
};

static const cli_tool tool = {
    .name = "bwe-predict",
    .summary = "estimate y from x",
    .operands = "[FEATURES...]",
    .description = "Writes a stream that holds the model's estimate of y for each frame. The input "
                   "needs only x, unless -r is given. A residual remembers its model, and so does "
                   "a codebook that is trained on it.",
    .example = "bwe-predict -m g64.model test.feat | eval-pg test.feat\n"
               "bwe-predict -m g64.model -r train.feat | lbg-train -b 8 > g64.cb",
    .options = {options, cli_feature_options},
};

int main(int argc, char **argv)
{
    cli_parse(&tool, argc, argv);
    const bwe_prediction what = residual ? BWE_RESIDUAL : BWE_ESTIMATE;
    bwe_model *model;
    cli_check(bwe_model_open(&model, cli_load(model_path), &cli_error));
    bwe_reader *reader = cli_read_operands();
    bwe_layout layout;
    cli_check(bwe_prediction_layout(model, reader, what, &layout, &cli_error));
    bwe_writer *writer = cli_write_features(BWE_FORMAT_FEAT, &layout);
    uint64_t frames;
    cli_check(bwe_predict_stream(model, reader, what, writer, cli_pool(), &frames, &cli_error));
    cli_finish();
    cli_note("%" PRIu64 " frames", frames);
    return 0;
}
