#include "cli/audio.h"

static bool lower_only;
static int rate;
static const char *edges, *counts, *model_path;

static const cli_option options[] = {
    {'x', NULL, "the lower band alone, which is all that 8 kHz audio has", .flag = &lower_only},
    {'r', "RATE", "sampling rate of the analysis", .integer = &rate, .min = BWE_MIN_MFCC_RATE,
     .max = BWE_MAX_MFCC_RATE},
    {'B', "LOW,SPLIT,HIGH", "band edges in Hz, up to half the rate; default: 50,3700,8000",
     .text = &edges},
    {'n', "X+Y", "cepstra of the lower and the upper band; default: 15+5", .text = &counts},
    {'m', "FILE", "take the settings of -r, -B, -n, -w and -p from this model or coder",
     .path = &model_path},
    {0},
};

static const cli_tool tool = {
    .name = "mfcc-extract",
    .summary = "turn speech into cepstra of its lower and upper band",
    .operands = "[AUDIO | DIRECTORY]...",
    .description = "Writes frames [x | y], where x holds the MFCCs of the band from LOW to SPLIT, "
                   "and y those from SPLIT to HIGH, both in dB. Each file is one utterance. "
                   "Directories are searched recursively, and audio at another rate is resampled.",
    .example = "mfcc-extract TIMIT/TRAIN > train.feat\n"
               "mfcc-extract -r 32000 -B 50,7400,16000 -n 20+6 speech/ > super.feat\n"
               "mfcc-extract -x -m super.model call.wav | bwe-predict -m super.model > y.feat",
    .options = {options, cli_extract_options, cli_audio_options},
};

static bwe_analyser *analyser_of_options(bwe_mfcc_settings settings)
{
    size_t hz[3] = {settings.low_hz, settings.split_hz, settings.high_hz};
    size_t cepstra[2] = {settings.lower, settings.upper};
    if (edges && cli_parse_numbers('B', edges, ',', 0, BWE_MAX_MFCC_RATE / 2, hz, 3) != 3)
        cli_usage_error("-B %s: takes three edges, as in 50,3700,8000", edges);
    if (counts && cli_parse_numbers('n', counts, '+', 0, BWE_MAX_MFCCS, cepstra, 2) != 2)
        cli_usage_error("-n %s: takes a count for each band, as in 15+5", counts);
    settings = (bwe_mfcc_settings){cli_window_ms,
                                   cli_hop_ms,
                                   rate,
                                   (int)hz[0],
                                   (int)hz[1],
                                   (int)hz[2],
                                   (int)cepstra[0],
                                   lower_only ? 0 : (int)cepstra[1]};
    bwe_analyser *analyser;
    cli_check(bwe_analyser_create_mfcc(&analyser, &settings, &cli_error));
    return analyser;
}

/* A side as its analysis made it, before any columns were cut off. */
static bwe_side uncut(bwe_side side)
{
    side.first = 0;
    side.dim = side.whole;
    return side;
}

/* Makes the sides that the model has, so a codebook of y alone gives frames without x. */
static bwe_analyser *analyser_of_model(void)
{
    for (const char *letter = "rBnwp"; *letter; letter++)
        if (cli_given(*letter))
            cli_usage_error("-m and -%c exclude each other, since -m gives all settings", *letter);
    const bwe_container *model = cli_load(model_path);
    const bwe_layout *recorded = bwe_container_layout(model);
    const bwe_layout needed = {uncut(recorded->x), lower_only ? (bwe_side){0} : uncut(recorded->y),
                               recorded->hop_ms};
    bwe_mfcc_settings settings = bwe_mfcc_settings_of(&needed);
    settings.lower *= needed.x.kind == BWE_KIND_LOWER_MFCC;
    settings.upper *= needed.y.kind == BWE_KIND_UPPER_MFCC;
    bwe_analyser *analyser;
    const bwe_status status = bwe_analyser_create_mfcc(&analyser, &settings, &cli_error);
    if (status != BWE_EINVAL)
        cli_check(status);
    if (!analyser || bwe_layout_match(bwe_analyser_layout(analyser), "", &needed, "",
                                      BWE_USES_X | BWE_USES_Y, NULL) != BWE_OK)
        cli_fail("%s (%s) does not record one analysis of %sMFCCs; give -r, -B and -n instead",
                 bwe_container_name(model), bwe_layout_describe(recorded).text,
                 lower_only ? "lower-band " : "");
    return analyser;
}

int main(int argc, char **argv)
{
    const bwe_mfcc_settings defaults = bwe_mfcc_defaults();
    cli_window_ms = defaults.window_ms;
    rate = defaults.rate;
    cli_parse(&tool, argc, argv);
    bwe_analyser *analyser = model_path ? analyser_of_model() : analyser_of_options(defaults);
    cli_extract(analyser);
    bwe_analyser_destroy(analyser);
    return 0;
}
