#include "harness.h"

#include "bwekit/bitstream.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    uint8_t *copy = copy_of(data, size);
    repair_stream(copy, size);
    const char *path = as_file(copy, size), *twice[] = {path, path};
    bwe_reader *reader;
    bwe_code code;
    if (succeeds(bwe_bits_reader_open(&reader, twice, 2, &code, &err)))
        read_to_end(reader);
    bwe_reader_destroy(reader);
    return 0;
}
