/* The readers of features. FUZZ_FORMAT names the one to assume when the input has no magic. */
#include "harness.h"

static bool is_our_archive(void *user, const char *path)
{
    (void)user;
    return strcmp(path, "a.ark") == 0;
}

static bwe_format chosen_format(void)
{
    static const char *const names[] = {"feat", "raw", "f64", "text", "npy", "htk", "ark", "scp"};
    const char *name = getenv("FUZZ_FORMAT");
    for (size_t i = 0; name && i < BWE_COUNT(names); i++)
        if (strcmp(name, names[i]) == 0)
            return (bwe_format)i;
    return BWE_FORMAT_FEAT;
}

static uint32_t digest_of(const char *path, bwe_foreign foreign)
{
    bwe_reader *reader;
    foreign.may_read = is_our_archive;
    if (!succeeds(bwe_reader_open(&reader, &path, 1, &foreign, &err)))
        return 0;
    const uint32_t digest = read_to_end(reader);
    bwe_reader_destroy(reader);
    return digest;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    uint8_t *copy = copy_of(data, size);
    repair_stream(copy, size);
    const bwe_format format = chosen_format();
    const bwe_foreign declared = {format == BWE_FORMAT_RAW && size % 8 == 0 ? BWE_FORMAT_F64
                                                                            : format,
                                  .y_dim = format == BWE_FORMAT_RAW ? 5 : 0};
    const uint32_t of_file = digest_of(as_file(copy, size), declared);
    const uint32_t of_pipe = digest_of(as_pipe(copy, size), declared);
    /* Only an HTK header is read in the light of the file's size. */
    require(of_file == of_pipe || format == BWE_FORMAT_HTK || format == BWE_FORMAT_FEAT);
    digest_of(as_file(copy, size), (bwe_foreign){BWE_FORMAT_FEAT, 1, 4, true, size % 2, 8000});
    return 0;
}
