#include "cli/audio.h"
#include "table.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>

/* The delays that are found for one vocoder stay within this range. */
enum { USUAL_DELAY_RANGE_MS = 10 };

static bool keep_going;
static size_t skipped;

static const cli_option options[] = {
    {'k', NULL, "keep going past pairs that cannot be compared, naming each", .flag = &keep_going},
    {0},
};

static const cli_tool tool = {
    .name = "eval-audio",
    .summary = "measure decoded audio against its original",
    .operands = "REFERENCE [DECODED]",
    .description =
        "Finds the delay of the decoded audio, up to a second either way, and prints a table: "
        "delay_ms; lsd, the log-spectral distance, in bels; lower_db and upper_db, the same "
        "below and above 4 kHz, in dB; and sibilant_db, the error of the level above 4 kHz in "
        "sibilants, which is negative for a lisp. All audio is resampled to 16 kHz.\n"
        "Give two files, or two directories, whose files are paired by their relative names "
        "without the extension. The decoded audio is standard input unless named. -D gives its "
        "delay, which is then not searched for.",
    .example = "eval-audio original.wav decoded.wav\n"
               "eval-audio -u corpus/ decoded/",
    .options = {cli_table_options, options, cli_audio_options},
    .min_operands = 1,
    .max_operands = 2,
};

static const cli_column columns[BWE_AUDIO_FIGURES] = {
    [BWE_DELAY] = {"delay_ms"},       [BWE_LSD] = {"lsd"},
    [BWE_LSD_LOWER] = {"lower_db"},   [BWE_LSD_UPPER] = {"upper_db"},
    [BWE_SIBILANT] = {"sibilant_db"},
};

static void note_skip(void *user, const bwe_error *error)
{
    (void)user;
    skipped++;
    cli_warn("skipped %s%s", error->message, cli_hint(error));
}

/* Returns whether the path is a directory. */
static bool gather(bwe_corpus *corpus, const char *path)
{
    struct stat file;
    const bool exists = stat(path, &file) == 0;
    if (!exists && strcmp(path, "-") != 0)
        cli_fail("%s: cannot open: %s", path, strerror(errno));
    cli_claim_standard_input(path);
    cli_check(bwe_corpus_add(corpus, path, &cli_error));
    for (size_t i = 0; i < corpus->count; i++)
        cli_protect_input(corpus->recordings[i].path);
    cli_check(bwe_corpus_finish(corpus, &cli_error));
    return exists && S_ISDIR(file.st_mode);
}

int main(int argc, char **argv)
{
    cli_parse(&tool, argc, argv);
    static bwe_corpus reference, decoded;
    reference.options = decoded.options = cli_audio_settings();
    reference.options.skip = 0;
    const bool by_name = gather(&reference, *cli_operand(0));
    if (gather(&decoded, *cli_operand(1)) != by_name)
        cli_usage_error("%s is a directory and %s is not; give two files or two directories",
                        *cli_operand(!by_name), *cli_operand(by_name));

    const bwe_report table = cli_table(columns, BWE_AUDIO_FIGURES);
    const bwe_audio_comparison how = {&reference,     &decoded,   by_name,
                                      cli_given('D'), cli_pool(), keep_going ? note_skip : NULL};
    bwe_delay_range delays;
    cli_check(bwe_evaluate_audio(&how, &table, &delays, &cli_error));
    cli_finish_table();
    if (skipped)
        cli_note("%zu of %zu pairs skipped", skipped, reference.count);
    if (delays.most_ms - delays.least_ms > USUAL_DELAY_RANGE_MS)
        cli_note("the delays range from %.1f to %.1f ms; -u shows each", delays.least_ms,
                 delays.most_ms);
    return 0;
}
