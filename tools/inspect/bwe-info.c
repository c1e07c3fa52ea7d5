#include "cli/cli.h"
#include "inspect/info.h"

static bool list_utterances;

static const cli_option options[] = {
    {'u', NULL, "list the utterances and their lengths in frames instead",
     .flag = &list_utterances},
    {0},
};

static const cli_tool tool = {
    .name = "bwe-info",
    .summary = "describe a stream, bitstream, model, codebook or checkpoint",
    .operands = "[FILE...]",
    .description =
        "Prints lines of a name, a tab and a value, for each file in turn. It reads and checks the "
        "whole file. A model shows its multiplications per frame. A bitstream shows its bit rate, "
        "the ids of the codebook and model that it needs, and for each part the efficiency (the "
        "share of codewords used) and the entropy of its indices.",
    .example = "bwe-info g64.model\n"
               "pvq-encode -c lsf.cb test.lsf | bwe-info",
    .options = {options, cli_feature_options},
};

int main(int argc, char **argv)
{
    cli_parse(&tool, argc, argv);
    cli_claim_operands();
    const bwe_info what = list_utterances ? BWE_INFO_UTTERANCES : BWE_INFO_SUMMARY;
    for (size_t i = 0; i == 0 || i < cli.operand_count; i++)
        cli_check(
            bwe_info_print(*cli_operand(i), &cli.foreign, what, cli_output(CLI_TEXT), &cli_error));
    cli_finish();
    return 0;
}
