/* Audio from its header to its end, as a file and on a pipe. */
#include "harness.h"

#include "bwekit/audio.h"
#include "bwekit/limits.h"

#include <math.h>

/* libsndfile does not free the Vorbis decoder of a file that it fails to open. */
// NOLINTBEGIN(bugprone-reserved-identifier): the sanitizer looks for this name
const char *__lsan_default_suppressions(void);
const char *__lsan_default_suppressions(void)
{
    return "leak:libvorbis\n";
}
// NOLINTEND(bugprone-reserved-identifier)

static void read_audio(const char *path, bwe_raw_coding coding)
{
    /* A few bytes can hold hours of silence. */
    enum { STEP = 1000, MAX_STEPS = 100 };
    const bwe_audio_options options = {16000, 1, .raw_coding = coding, .measure_bands = true};
    bwe_audio *audio;
    if (!succeeds(bwe_audio_open(&audio, path, &options, &err)))
        return;
    float samples[STEP];
    size_t got = STEP;
    for (int step = 0; step < MAX_STEPS && got == STEP &&
                       succeeds(bwe_audio_read(audio, samples, STEP, &got, &err));
         step++)
        require(!got || fabsf(samples[got - 1]) <= BWE_MAX_SAMPLE);
    bwe_audio_destroy(audio);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const bwe_raw_coding coding = (bwe_raw_coding)(size / 2 % (BWE_RAW_GSM + 1));
    read_audio(as_file(data, size), coding);
    read_audio(as_pipe(data, size), coding);
    return 0;
}
