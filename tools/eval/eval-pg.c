#include "table.h"

static const cli_tool tool = {
    .name = "eval-pg",
    .summary = "measure the prediction gain of an estimate of y",
    .operands = "REFERENCE [ESTIMATE [RIVAL]]",
    .description =
        "Prints a table: pg_db, the variance of y over the error, in dB; pg_raw_db, the same "
        "without removing the mean; dcep_db, the rms error; and a 95% interval for pg_db, from "
        "resampling utterances or their groups. With a rival, a second estimate, it adds the "
        "rival's gain and "
        "diff_db, by how much the estimate beats it, with the interval of that paired difference.\n"
        "The estimate is standard input unless named. Utterances are paired by position, and must "
        "be equally long. If there are several, a pair must have the same name after its last "
        "slash.",
    .example = "bwe-predict -m g64.model test.feat | eval-pg test.feat\n"
               "eval-pg test.feat gmm.feat linear.feat\n"
               "eval-pg -g utt2spk -G timit test.feat gmm.feat",
    .options = {cli_table_options, cli_grouping_options, cli_pairing_options, cli_dropping_options,
                cli_feature_options},
    .min_operands = 1,
    .max_operands = 3,
};

static const cli_column columns[BWE_GAIN_FIGURES] = {
    [BWE_PG] = {"pg_db"},
    [BWE_PG_RAW] = {"pg_raw_db"},
    [BWE_DCEP] = {"dcep_db"},
    [BWE_PG_LOW] = {"pg_low_db", .is_interval = true},
    [BWE_PG_HIGH] = {"pg_high_db", .is_interval = true},
    [BWE_RIVAL_PG] = {"rival_pg_db"},
    [BWE_PG_DIFF] = {"diff_db"},
    [BWE_PG_DIFF_LOW] = {"diff_low_db", .is_interval = true},
    [BWE_PG_DIFF_HIGH] = {"diff_high_db", .is_interval = true},
};

int main(int argc, char **argv)
{
    cli_parse(&tool, argc, argv);
    const bool has_rival = cli.operand_count == 3;
    const bwe_report table = cli_table(columns, has_rival ? BWE_GAIN_FIGURES : BWE_RIVAL_PG);
    bwe_reader *reference = cli_read_file(cli_operand(0));
    bwe_reader *estimate = cli_read_file(cli_operand(1));
    bwe_reader *rival = has_rival ? cli_read_file(cli_operand(2)) : NULL;
    cli_check(bwe_evaluate_gain(reference, estimate, rival, &table, &cli_error));
    cli_finish_table();
    return 0;
}
