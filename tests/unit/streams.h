/* Small feature streams in files, for the tests of what reads them. */
#ifndef BWEKIT_TESTS_STREAMS_H
#define BWEKIT_TESTS_STREAMS_H

#include "bwekit/stream.h"
#include "support.h"

#include <stdio.h>

/* Writes utterances "u0", "u1", ... of these lengths, then closes the writer and its output. */
static inline void write_utterances(bwe_writer *writer, bwe_output *output, const float *values,
                                    size_t width, const size_t *lengths, size_t utterances)
{
    for (size_t u = 0; u < utterances; values += lengths[u++] * width) {
        char name[32];
        snprintf(name, sizeof name, "u%zu", u);
        assert_ok(bwe_writer_begin(writer, name, &err));
        assert_ok(bwe_writer_write(writer, values, lengths[u], &err));
    }
    assert_ok(bwe_writer_finish(writer, &err));
    assert_ok(bwe_output_commit(output, &err));
    bwe_writer_destroy(writer);
    bwe_output_destroy(output);
}

static inline bwe_reader *read_stream(const char *path)
{
    const char **paths = test_memory(1, sizeof *paths);
    *paths = path;
    bwe_reader *reader;
    assert_ok(bwe_reader_open(&reader, paths, 1, NULL, &err));
    return reader;
}

static inline bwe_reader *stream_of(const char *name, bwe_layout layout, const float *values,
                                    const size_t *lengths, size_t utterances)
{
    bwe_output *output;
    bwe_writer *writer;
    assert_ok(bwe_output_open(&output, scratch_path(name), &err));
    assert_ok(bwe_writer_open(&writer, output, BWE_FORMAT_FEAT, &layout, &err));
    write_utterances(writer, output, values, bwe_layout_width(&layout), lengths, utterances);
    return read_stream(scratch_path(name));
}

/* Reads the whole stream, in steps that do not divide the size of any block. values must have room
 * for one step more than the stream holds. */
static inline bwe_status read_all(bwe_reader *reader, float *values, size_t *frames)
{
    enum { STEP = 77 };
    const size_t width = bwe_layout_width(bwe_reader_layout(reader));
    for (*frames = 0;;) {
        const char *name;
        BWE_TRY(bwe_reader_next(reader, &name, &err));
        if (!name)
            return BWE_OK;
        for (size_t got = STEP; got == STEP; *frames += got)
            BWE_TRY(bwe_reader_read(reader, values + *frames * width, STEP, &got, &err));
    }
}

#endif
