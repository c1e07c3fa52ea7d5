#include "cli/audio.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

double cli_window_ms, cli_hop_ms = 20;
static bwe_audio_options audio;
static const char *raw_format, *list;
static bool keep_going;

const cli_option cli_audio_options[] = {
    {'C', "CHANNEL", "the channel to read, from 1; needed only if the channels differ",
     .integer = &audio.channel, .min = 1, .max = BWE_MAX_CHANNELS},
    {'R', "RATE[:CODING]",
     "input with no header is mono at this rate: 16-bit little-endian PCM, or ulaw, alaw or gsm; "
     "not needed for .ul .ulaw .al .alaw .gsm .sln .sln16",
     .text = &raw_format},
    {'D', "SAMPLES", "a codec's delay: samples to drop from the start, at the audio's own rate",
     .count = &audio.skip, .max = 1e12},
    {0},
};

#define LIST_OPTION                                                                                \
    {                                                                                              \
        'L', "LIST", "also read the files in this list: a path a line, or Kaldi's wav.scp",        \
            .path = &list                                                                          \
    }
#define KEEP_GOING_OPTION                                                                          \
    {                                                                                              \
        'k', NULL, "keep going past bad files, naming each", .flag = &keep_going                   \
    }

const cli_option cli_corpus_options[] = {LIST_OPTION, KEEP_GOING_OPTION, {0}};

const cli_option cli_extract_options[] = {
    {'w', "MS", "window", .real = &cli_window_ms, .min = BWE_MIN_WINDOW_MS,
     .max = BWE_MAX_WINDOW_MS},
    {'p', "MS", "hop, rounded to whole samples", .real = &cli_hop_ms, .min = 0.0625,
     .max = BWE_MAX_HOP_MS},
    LIST_OPTION,
    KEEP_GOING_OPTION,
    {0},
};

bwe_audio_options cli_audio_settings(void)
{
    static const char *const codings[] = {[BWE_RAW_PCM16] = "",
                                          [BWE_RAW_ULAW] = ":ulaw",
                                          [BWE_RAW_ALAW] = ":alaw",
                                          [BWE_RAW_GSM] = ":gsm"};
    if (!raw_format)
        return audio;
    char *coding;
    const long rate = strtol(raw_format, &coding, 10);
    for (size_t i = 0; i < sizeof codings / sizeof *codings; i++)
        if (rate >= BWE_MIN_LSF_RATE && rate <= BWE_MAX_RATE && strcmp(coding, codings[i]) == 0) {
            audio.raw_rate = (int)rate;
            audio.raw_coding = (bwe_raw_coding)i;
            return audio;
        }
    cli_usage_error("-R %s: takes a rate in %d..%d, which :ulaw, :alaw or :gsm may follow",
                    raw_format, BWE_MIN_LSF_RATE, BWE_MAX_RATE);
}

static void note_skip(void *user, const bwe_error *error)
{
    (void)user;
    cli_warn("skipped %s%s", error->message, cli_hint(error));
}

cli_skip *cli_skip_callback(void)
{
    return keep_going ? note_skip : NULL;
}

void cli_file_progress(size_t done, const bwe_corpus *corpus)
{
    if (done % (corpus->count / 100 + 1) == 0)
        cli_progress((double)done / (double)corpus->count, "%zu of %zu files", done, corpus->count);
}

static void show_progress(void *user, const bwe_corpus *corpus, const bwe_extract_totals *totals)
{
    (void)user;
    const size_t done = totals->utterances + totals->skipped;
    if (cli.verbose)
        cli_note("%s: %" PRIu64 " frames so far", corpus->recordings[done - 1].path,
                 totals->frames);
    cli_file_progress(done, corpus);
}

static void summarize(const bwe_corpus *corpus, const bwe_extract_totals *totals)
{
    const struct {
        size_t count;
        const char *what;
    } counts[] = {{totals->too_short, "shorter than a frame"},
                  {totals->resampled, "resampled"},
                  {corpus->copies, "left out as a copy of another"},
                  {totals->skipped, "skipped"}};
    char text[256 + BWE_MAX_NAME] = "";
    for (size_t i = 0; i < sizeof counts / sizeof *counts; i++)
        if (counts[i].count)
            sprintf(strchr(text, '\0'), "; %zu %s", counts[i].count, counts[i].what);
    if (totals->narrowband)
        sprintf(strchr(text, '\0'),
                "; %zu with almost no sound above %d kHz, as if upsampled (%s%.*s)",
                totals->narrowband, totals->band_limit_hz / 1000,
                totals->narrowband > 1 ? "the first is " : "", BWE_MAX_NAME,
                strcmp(totals->first_narrowband->path, "-") == 0 ? "standard input"
                                                                 : totals->first_narrowband->path);
    cli_note("%zu utterance%s, %" PRIu64 " frames%s", totals->utterances,
             totals->utterances == 1 ? "" : "s", totals->frames, text);
}

bwe_corpus *cli_corpus(bool all_channels)
{
    static bwe_corpus gathered;
    bwe_corpus *corpus = &gathered;
    corpus->options = cli_audio_settings();
    corpus->options.all_channels = all_channels;
    if (!cli.operand_count && !list)
        cli_check(bwe_corpus_add(corpus, "-", &cli_error));
    for (size_t i = 0; i < cli.operand_count; i++)
        cli_check(bwe_corpus_add(corpus, cli.operands[i], &cli_error));
    if (list) {
        cli_claim_standard_input(list);
        cli_check(bwe_corpus_add_list(corpus, list, &cli_error));
    }
    for (size_t i = 0; i < corpus->count; i++) {
        cli_claim_standard_input(corpus->recordings[i].path);
        cli_protect_input(corpus->recordings[i].path);
    }
    cli_check(bwe_corpus_finish(corpus, &cli_error));
    return corpus;
}

void cli_extract(const bwe_analyser *analyser)
{
    const bwe_corpus *corpus = cli_corpus(false);
    bwe_writer *writer = cli_write_features(BWE_FORMAT_FEAT, bwe_analyser_layout(analyser));
    const bwe_extraction how = {cli_pool(), cli_skip_callback(), show_progress};
    bwe_extract_totals totals;
    cli_check(bwe_extract(corpus, analyser, &how, writer, &totals, &cli_error));
    cli_finish();
    summarize(corpus, &totals);
}
