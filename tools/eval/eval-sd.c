#include "table.h"

static const cli_tool tool = {
    .name = "eval-sd",
    .summary = "measure the spectral distortion of quantized LSFs",
    .operands = "REFERENCE [QUANTIZED [RIVAL]]",
    .description =
        "A frame's distortion is the rms difference in dB between the two LPC envelopes, over "
        "100-3000 Hz for LSFs at 8 kHz, and 50-7000 Hz at 16 kHz. Prints a table: its mean, sd_db; "
        "the percentage of frames in each bin of 1 dB; and a 95% interval for sd_db, from "
        "resampling utterances or their groups. With a rival, a second quantized stream, it adds "
        "the rival's mean and diff_db, which is sd_db less that, with the interval of this paired "
        "difference.\n"
        "The quantized stream is standard input unless named. Utterances are paired by position, "
        "and must be equally long. If there are several, a pair must have the same name after its "
        "last slash.",
    .example = "pvq-encode -c lsf.cb test.lsf | pvq-decode -c lsf.cb | eval-sd test.lsf\n"
               "eval-sd -g utt2spk test.lsf split.lsf stages.lsf\n"
               "eval-sd -l 10 -K lsf:hz original.f32 quantized.f32",
    .options = {cli_table_options, cli_grouping_options, cli_pairing_options, cli_dropping_options,
                cli_feature_options},
    .min_operands = 1,
    .max_operands = 3,
};

static const cli_column columns[BWE_SD_FIGURES] = {
    {"sd_db"},
    {"pct_0_1"},
    {"pct_1_2"},
    {"pct_2_3"},
    {"pct_3_4"},
    {"pct_over_4"},
    [BWE_SD_LOW] = {"sd_low_db", .is_interval = true},
    [BWE_SD_HIGH] = {"sd_high_db", .is_interval = true},
    [BWE_RIVAL_SD] = {"rival_sd_db"},
    [BWE_SD_DIFF] = {"diff_db"},
    [BWE_SD_DIFF_LOW] = {"diff_low_db", .is_interval = true},
    [BWE_SD_DIFF_HIGH] = {"diff_high_db", .is_interval = true},
};

int main(int argc, char **argv)
{
    cli_parse(&tool, argc, argv);
    const bool has_rival = cli.operand_count == 3;
    const bwe_report table = cli_table(columns, has_rival ? BWE_SD_FIGURES : BWE_RIVAL_SD);
    bwe_reader *reference = cli_read_file(cli_operand(0));
    bwe_reader *quantized = cli_read_file(cli_operand(1));
    bwe_reader *rival = has_rival ? cli_read_file(cli_operand(2)) : NULL;
    cli_check(bwe_evaluate_distortion(reference, quantized, rival, cli_pool(), &table, &cli_error));
    cli_finish_table();
    return 0;
}
