#include "cli/audio.h"
#include "pipeline/synthesis.h"

#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static const char *model_path, *codebook_path, *side_path;
static bwe_synthesis_settings settings = {.caution = 1};
static int format;
static const char *const extensions[] = {"wav", "flac", "aiff", "au",  "sph",
                                         "raw", "ogg",  "opus", "mp3", NULL};

static const cli_option options[] = {
    {'m', "MODEL", "predict the envelope with this model; by default, with the shipped one",
     .path = &model_path},
    {'a', "CAUTION",
     "lower a predicted band where the model is unsure, except in fricatives; 0 is its mean "
     "estimate",
     .real = &settings.caution, .max = BWE_MAX_CAUTION},
    {'y', "FILE", "take the envelope from the y of this stream, or with -c from this bitstream",
     .path = &side_path},
    {'c', "CODER",
     "the codebook or coder that made the bitstream; -m is then its predictor, if any",
     .path = &codebook_path},
    {'g', "DB", "gain of the added band", .real = &settings.gain_db, .min = -60, .max = 20},
    {'f', "FORMAT", "of the files in an output directory", .choice = &format,
     .choices = extensions},
    {0},
};

static const cli_tool tool = {
    .name = "bwe-synth",
    .summary = "turn narrowband speech into wideband speech",
    .operands = "[AUDIO | DIRECTORY]...",
    .description =
        "Keeps the lower band, makes an excitation for the upper band from it, and "
        "shapes that to an envelope of upper-band MFCCs: predicted blindly, or "
        "decoded from side information. The bands and the rate are those of the envelope: "
        "3.7-8 kHz at 16 kHz for the shipped models. The output is aligned with the input, "
        "and is WAV, or what the extension of -o names, such as .flac.\n"
        "With -o DIRECTORY/, each recording gets a file there, in the same tree, and -y "
        "holds an utterance for each. A blind estimate widens each channel.",
    .example = "bwe-synth -o wide.wav phone.wav\n"
               "bwe-synth -o wide/ calls/\n"
               "bwe-synth -c layer.pvq -y call.bits -o wide.flac phone.wav",
    .options = {options, cli_corpus_options, cli_audio_options, cli_pairing_options,
                cli_feature_options},
};

/* It is found from the program's own place, so an installed tree can be moved. */
static const char *shipped_model(void)
{
    static const char relative[] = "/../share/bwekit/models/wideband.model";
    static char path[PATH_MAX + sizeof relative];
    if (readlink("/proc/self/exe", path, PATH_MAX) <= 0)
        cli_fail("cannot find the shipped model without /proc; name a model with -m");
    memcpy(strrchr(path, '/'), relative, sizeof relative);
    if (access(path, F_OK) != 0)
        cli_fail("%s: the shipped model is missing; install again, or give -m or -y", path);
    cli_protect_input(path);
    return path;
}

static void read_settings(void)
{
    static bwe_code code;
    settings.codebook = cli_load(codebook_path);
    settings.model = cli_load(model_path || side_path ? model_path : shipped_model());
    if (codebook_path) {
        cli_claim_standard_input(side_path);
        cli_check(bwe_bits_reader_open(&settings.reader, &side_path, 1, &code, &cli_error));
        settings.code = &code;
    } else if (side_path) {
        settings.reader = cli_read_file(&side_path);
    }
}

static void show_progress(void *corpus, const bwe_recording *file,
                          const bwe_synthesis_totals *totals)
{
    if (cli.verbose)
        cli_note("%s: %.2f s so far", file->path, totals->seconds);
    cli_file_progress(totals->files + totals->skipped, corpus);
}

static void widen_corpus(bwe_corpus *corpus, bwe_synthesis_totals *totals)
{
    static bwe_staging directory;
    directory = (bwe_staging){cli_output_directory(), extensions[format], cli_is_not_an_input};
    cli_check(bwe_staging_open(&directory, &cli_error));
    const bwe_corpus_synthesis how = {&directory,          cli.by_order,  cli_pool(),
                                      cli_skip_callback(), show_progress, corpus};
    cli_check(bwe_synthesize_corpus(corpus, &settings, &how, totals, &cli_error));
    cli_check(bwe_staging_commit(&directory, &cli_error));
    bwe_staging_release(&directory);
}

static void widen_file(const bwe_corpus *corpus, bwe_synthesis_totals *totals)
{
    if (corpus->count > 1)
        cli_usage_error("there are %zu recordings; for a file each, use -o DIRECTORY/",
                        corpus->count);
    bwe_output *output = cli_output(CLI_BINARY);
    bwe_audio *audio;
    cli_check(bwe_audio_open(&audio, corpus->recordings->path, &corpus->options, &cli_error));
    cli_check(bwe_synthesize(audio, &settings, output, totals, &cli_error));
    cli_finish();
    bwe_audio_destroy(audio);
}

static void summarize(const bwe_corpus *corpus, const bwe_synthesis_totals *totals)
{
    char files[64] = "", rest[256] = "";
    if (corpus->count > 1)
        sprintf(files, "%zu file%s, ", totals->files, totals->files == 1 ? "" : "s");
    if (totals->replaced && corpus->count > 1)
        sprintf(rest, "; the input's own upper band was replaced in %zu file%s", totals->replaced,
                totals->replaced == 1 ? "" : "s");
    else if (totals->replaced)
        sprintf(rest, "; the input's own upper band was replaced");
    if (corpus->copies)
        sprintf(strchr(rest, '\0'), "; %zu left out as a copy of another", corpus->copies);
    if (totals->skipped)
        sprintf(strchr(rest, '\0'), "; %zu skipped", totals->skipped);
    cli_note("%s%.2f s with a %s upper band%s", files, totals->seconds,
             codebook_path ? "decoded"
             : side_path   ? "given"
                           : "predicted",
             rest);
}

int main(int argc, char **argv)
{
    cli_parse(&tool, argc, argv);
    if (codebook_path && !side_path)
        cli_usage_error("-c decodes a bitstream; give that with -y");
    if (model_path && side_path && !codebook_path)
        cli_usage_error("-m and -y both give the envelope; choose one");
    if (cli_given('a') && side_path)
        cli_usage_error("-a is for a blind estimate, and -y gives the envelope");
    if (cli_given('f') && !cli_output_directory())
        cli_usage_error("-f is for -o DIRECTORY/; a file's own extension chooses its format");
    bwe_corpus *corpus = cli_corpus(!side_path); /* side information describes one channel */
    read_settings();
    bwe_synthesis_totals totals;
    if (cli_output_directory())
        widen_corpus(corpus, &totals);
    else
        widen_file(corpus, &totals);
    summarize(corpus, &totals);
    return 0;
}
