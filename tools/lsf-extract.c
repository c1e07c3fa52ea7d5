#include "cli/audio.h"

static int order = 10, rate = 8000;

static const cli_option options[] = {
    {'n', "ORDER", "LSFs in a frame", .integer = &order, .min = BWE_MIN_LSF_ORDER,
     .max = BWE_MAX_LSF_ORDER},
    {'r', "RATE", "sampling rate of the analysis", .integer = &rate, .min = BWE_MIN_LSF_RATE,
     .max = BWE_MAX_LSF_RATE},
    {0},
};

static const cli_tool tool = {
    .name = "lsf-extract",
    .summary = "turn speech into line spectral frequencies",
    .operands = "[AUDIO | DIRECTORY]...",
    .description = "Writes frames [ | y], where y holds the LSFs of the linear predictor in "
                   "radians, strictly rising. Each file is one utterance. Directories are searched "
                   "recursively, and audio at a higher rate is resampled.",
    .example = "lsf-extract -r 16000 -n 16 speech/ > wideband.lsf",
    .options = {options, cli_extract_options, cli_audio_options},
};

int main(int argc, char **argv)
{
    cli_window_ms = 30;
    cli_parse(&tool, argc, argv);
    bwe_analyser *analyser;
    cli_check(
        bwe_analyser_create_lsf(&analyser, cli_window_ms, cli_hop_ms, rate, order, &cli_error));
    cli_extract(analyser);
    bwe_analyser_destroy(analyser);
    return 0;
}
