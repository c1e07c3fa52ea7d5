/* Whole streams to and from files, for the tests of src/io. */
#ifndef BWEKIT_TESTS_STREAM_FILES_H
#define BWEKIT_TESTS_STREAM_FILES_H

#include "streams.h"

/* Utterance u is called "uU", and value i of the whole stream is i + 0.25. */
static inline const char *write_stream(const char *name, bwe_format format, bwe_layout layout,
                                       const size_t *lengths, size_t utterances)
{
    const char *path = scratch_path(name);
    const size_t width = bwe_layout_width(&layout);
    size_t count = 0;
    for (size_t u = 0; u < utterances; u++)
        count += lengths[u] * width;
    float *values = test_memory(count, sizeof *values);
    for (size_t i = 0; i < count; i++)
        values[i] = (float)i + 0.25F;
    bwe_output *output;
    bwe_writer *writer;
    assert_ok(bwe_output_open(&output, path, &err));
    assert_ok(bwe_writer_open(&writer, output, format, &layout, &err));
    write_utterances(writer, output, values, width, lengths, utterances);
    return path;
}

typedef struct {
    bwe_layout layout;
    size_t count;
    float values[8192];
    char index[1024]; /* "NAME:FRAMES " for each utterance, less any directory */
} contents;

static inline bwe_status read_rest(bwe_reader *reader, contents *all)
{
    enum { STEP = 3 };
    *all = (contents){.layout = *bwe_reader_layout(reader)};
    const size_t width = bwe_layout_width(&all->layout);
    for (const char *name;;) {
        BWE_TRY(bwe_reader_next(reader, &name, &err));
        if (!name)
            return BWE_OK;
        size_t frames = 0;
        for (size_t got = STEP; got == STEP; frames += got, all->count += got * width) {
            assert_true(all->count + STEP * width <= BWE_COUNT(all->values));
            BWE_TRY(bwe_reader_read(reader, all->values + all->count, STEP, &got, &err));
        }
        const size_t used = strlen(all->index);
        snprintf(all->index + used, sizeof all->index - used, "%s:%zu ", basename(name), frames);
    }
}

static inline bwe_status read_files(const char *const *paths, size_t count, bwe_foreign foreign,
                                    contents *all)
{
    bwe_reader *reader;
    BWE_TRY(bwe_reader_open(&reader, paths, count, &foreign, &err));
    const bwe_status status = read_rest(reader, all);
    bwe_reader_destroy(reader);
    return status;
}

static inline bwe_status read_bytes(const void *bytes, size_t size, bwe_foreign foreign,
                                    contents *all)
{
    const char *path = scratch_file("in", bytes, size);
    return read_files(&path, 1, foreign, all);
}

static inline void assert_counting(const float *values, size_t count, size_t first)
{
    for (size_t i = 0; i < count; i++)
        assert_near(values[i], (double)(first + i) + 0.25, 0);
}

#endif
