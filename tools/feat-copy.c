#include "bwekit/batch.h"
#include "cli/cli.h"

static const char *const formats[] = {"feat", "raw", "f64", "text", NULL};
static int output_format = BWE_FORMAT_FEAT, input_format = -1;

static const cli_option options[] = {
    {'f', "FORMAT", "output format", .choice = &output_format, .choices = formats},
    {'T', "FORMAT", "format of input that has no magic", .choice = &input_format,
     .choices = formats},
    {0},
};

static const cli_tool tool = {
    .name = "feat-copy",
    .summary = "convert and join features",
    .operands = "[FEATURES...]",
    .description = "Copies its inputs, one after another, into one output.",
    .example = "feat-copy -f text test.feat",
    .options = {options, cli_feature_options},
};

int main(int argc, char **argv)
{
    cli_parse(&tool, argc, argv);
    if (cli_given('T'))
        cli.foreign.format = (bwe_format)input_format;
    bwe_reader *reader = cli_read_operands();
    bwe_writer *writer = cli_write_features((bwe_format)output_format, bwe_reader_layout(reader));
    bwe_batch *batch;
    cli_check(bwe_batch_create(&batch, reader, 0, &cli_error));
    do {
        cli_check(bwe_batch_next(batch, &cli_error));
        cli_check(bwe_batch_write(batch, batch->values, writer, &cli_error));
    } while (batch->spans);
    cli_finish();
}
