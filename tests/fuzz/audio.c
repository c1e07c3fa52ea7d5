/* Our own reading of audio headers. libsndfile, which decodes the samples, is left out. */
#include "harness.h"

#include "io/audio/header.h"

static void read_header(const char *path)
{
    bwe_seekable tape = {0};
    bwe_audio_header header;
    if (succeeds(bwe_seekable_open(&tape, path, &err)) &&
        succeeds(bwe_audio_header_read(&header, &tape, &err)))
        succeeds(bwe_audio_header_check_end(&header, &tape, &err));
    bwe_seekable_close(&tape);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    read_header(as_file(data, size));
    read_header(as_pipe(data, size));
    return 0;
}
