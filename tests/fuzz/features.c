/* The readers of features. FUZZ_FORMAT names the one to assume when the input has no magic. */
#include "harness.h"

#include "pipeline/select.h"
#include "train/dataset.h"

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
    bwe_reader *valid = NULL;
    uint64_t dropped = 0;
    if (foreign.pass_invalid)
        require(succeeds(bwe_select_valid(&valid, reader, &dropped, &err)));
    const uint32_t digest = read_to_end(valid ? valid : reader);
    bwe_reader_destroy(valid);
    bwe_reader_destroy(reader);
    return digest;
}

/* A data set locates its frames first, and reads them later. */
static uint32_t digest_of_dataset(const char *path, bwe_foreign foreign)
{
    bwe_reader *reader;
    foreign.may_read = is_our_archive;
    if (!succeeds(bwe_reader_open(&reader, &path, 1, &foreign, &err)))
        return 0;
    bwe_dataset *data;
    uint32_t digest = 0;
    if (succeeds(bwe_dataset_load(&data, reader, true, &err)))
        digest = 1 | bwe_values_crc32(0, data->values,
                                      data->frames * bwe_layout_width(&data->layout), NULL);
    bwe_dataset_destroy(data);
    bwe_reader_destroy(reader);
    return digest;
}

/* Reads the input in ways that guess its format. Its size chooses the declarations. */
static void read_guessing(const uint8_t *data, size_t size, bwe_format format)
{
    static const bwe_layout cut = {.y = {BWE_KIND_LSF, 2, 1, 10, .rate = 8000}};
    const bool is_raw = format == BWE_FORMAT_RAW;
    bwe_foreign foreign = {.x_dim = is_raw && size / 4 % 2,
                           .y_dim = is_raw ? 2 + size / 8 % 10 : 0,
                           .codebook_of = size % 3 ? NULL : &cut};
    digest_of(as_file(data, size), foreign);
    if (format == BWE_FORMAT_TEXT)
        digest_of(as_file(data, size), (bwe_foreign){BWE_FORMAT_CODEC2});
    foreign.lsf = true;
    foreign.lsf_unit = (bwe_lsf_unit)(size / 5 % BWE_LSF_UNIT_COUNT);
    foreign.lsf_rate = 8000;
    foreign.pass_invalid = size / 7 % 2;
    foreign.kept_first = size % 3;
    foreign.kept_end = size % 13;
    digest_of(as_file(data, size), foreign);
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
    /* The digest of no frames is 1, and they are no data set. */
    const uint32_t of_dataset = digest_of_dataset(as_file(copy, size), declared);
    require(of_dataset == of_file || (of_file == 1 && !of_dataset));
    read_guessing(copy, size, format);
    return 0;
}
