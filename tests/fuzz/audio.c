/* Our own reading of audio headers. The libraries that decode the samples are left out. */
#include "harness.h"

#include "io/audio/header.h"

static void read_header(const char *path)
{
    bwe_seekable source = {0};
    bwe_audio_header header;
    if (succeeds(bwe_seekable_open(&source, path, &err)) &&
        succeeds(bwe_audio_header_read(&header, &source, &err)))
        succeeds(bwe_audio_header_check_end(&header, &source, &err));
    bwe_seekable_close(&source);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    read_header(as_file(data, size));
    read_header(as_pipe(data, size));
    return 0;
}
