#include "cli/audio.h"

static bool lower_only;

static const cli_option options[] = {
    {'x', NULL, "the lower band alone, which is all that 8 kHz audio has", .flag = &lower_only},
    {0},
};

static const cli_tool tool = {
    .name = "mfcc-extract",
    .summary = "turn speech into cepstra of its lower and upper band",
    .operands = "[AUDIO | DIRECTORY]...",
    .description = "Writes frames [x | y] at 16 kHz: x is 15 MFCCs of 50-3700 Hz, and y is 5 of "
                   "3700-8000 Hz, both in dB. Each file is one utterance. Directories are "
                   "searched recursively, and audio at another rate is resampled.",
    .example = "mfcc-extract TIMIT/TRAIN > train.feat",
    .options = {options, cli_extract_options, cli_audio_options},
};

int main(int argc, char **argv)
{
    cli_window_ms = 20;
    cli_parse(&tool, argc, argv);
    bwe_mfcc_settings settings = bwe_mfcc_defaults();
    settings.window_ms = cli_window_ms;
    settings.hop_ms = cli_hop_ms;
    settings.upper *= !lower_only;
    bwe_analyser *analyser;
    cli_check(bwe_analyser_create_mfcc(&analyser, &settings, &cli_error));
    cli_extract(analyser);
    bwe_analyser_destroy(analyser);
    return 0;
}
