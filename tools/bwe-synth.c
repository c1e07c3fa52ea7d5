#include "cli/audio.h"
#include "pipeline/synthesis.h"

#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static const char *model_path, *envelope_path;

static const cli_option options[] = {
    {'m', "MODEL", "predict the envelope with this model; by default, with the shipped one",
     .path = &model_path},
    {'y', "FILE", "take the envelope from the y of this stream, as pvq-decode writes it",
     .path = &envelope_path},
    {0},
};

static const cli_tool tool = {
    .name = "bwe-synth",
    .summary = "turn narrowband speech into wideband speech",
    .operands = "[AUDIO]",
    .description = "Keeps the band below 4 kHz, makes an excitation for 3.7-8 kHz from it, and "
                   "shapes that to an envelope of 5 upper-band MFCCs: predicted blindly, or "
                   "decoded from side information. Writes 16 kHz audio, aligned with the input: "
                   "WAV, or what the extension of -o names, such as .flac.",
    .example = "bwe-synth -o wide.wav phone.wav",
    .options = {options, cli_audio_options, cli_feature_options},
    .max_operands = 1,
};

/* It is found from the program's own place, so an installed tree can be moved. */
static const char *shipped_model(void)
{
    static const char relative[] = "/../share/bwekit/models/blind.model";
    static char path[PATH_MAX + sizeof relative];
    if (readlink("/proc/self/exe", path, PATH_MAX) <= 0)
        cli_fail("cannot find the shipped model without /proc; name a model with -m");
    memcpy(strrchr(path, '/'), relative, sizeof relative);
    if (access(path, F_OK) != 0)
        cli_fail("%s: the shipped model is missing; install again, or give -m or -y", path);
    cli_protect_input(path);
    return path;
}

int main(int argc, char **argv)
{
    cli_parse(&tool, argc, argv);
    if (model_path && envelope_path)
        cli_usage_error("-m and -y both give the envelope; choose one");
    const bwe_audio_options audio_options = cli_audio_settings();
    const char *path = cli.operand_count ? cli.operands[0] : "-";
    cli_claim_standard_input(path);
    bwe_output *output = cli_output(CLI_BINARY);
    bwe_reader *reader = envelope_path ? cli_read_file(&envelope_path) : NULL;
    const bwe_synthesis_settings settings = {
        .model = reader ? NULL : cli_load(model_path ? model_path : shipped_model()),
        .reader = reader};
    bwe_audio *audio;
    cli_check(bwe_audio_open(&audio, path, &audio_options, &cli_error));
    double seconds;
    cli_check(bwe_synthesize(audio, &settings, output, &seconds, &cli_error));
    cli_finish();
    cli_note("%.2f s with a %s upper band%s", seconds, reader ? "given" : "predicted",
             bwe_audio_rate(audio) > BWE_NARROW_RATE ? ", in place of what was above 4 kHz" : "");
    bwe_audio_destroy(audio);
    return 0;
}
