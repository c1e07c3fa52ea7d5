#include "../stream_files.h"

#include "bwekit/limits.h"
#include "bwekit/training.h"
#include "core/container.h"
#include "pipeline/batch.h"

#include <unistd.h>

static contents all;

static const bwe_layout mfcc = {{BWE_KIND_LOWER_MFCC, 2, 0, 2, 50, 3700, 16000, 320},
                                {BWE_KIND_UPPER_MFCC, 1, 0, 1, 3700, 8000, 16000, 320},
                                .hop_ms = 20};

static unsigned char *stream_bytes(bwe_layout layout, const size_t *lengths, size_t count,
                                   size_t *size)
{
    return read_whole_file(write_stream("made", BWE_FORMAT_FEAT, layout, lengths, count), size);
}

static bwe_status read_concatenation(bwe_layout second)
{
    size_t a_size, b_size;
    const unsigned char *a = stream_bytes(mfcc, (size_t[]){65, 0}, 2, &a_size);
    const unsigned char *b = stream_bytes(second, (size_t[]){64}, 1, &b_size);
    unsigned char *both = test_memory(a_size + b_size, 1);
    memcpy(mempcpy(both, a, a_size), b, b_size);
    return read_bytes(both, a_size + b_size, (bwe_foreign){0}, &all);
}

TEST(streams_concatenate_if_their_layouts_agree)
{
    assert_ok(read_concatenation(mfcc));
    assert_string_equal(all.index, "u0:65 u1:0 u0:64 ");
    assert_true(bwe_layout_equal(&all.layout, &mfcc));
    assert_counting(all.values + 65 * 3, 64 * 3, 0);
    bwe_layout other = mfcc;
    other.hop_ms = 10;
    assert_refused(read_concatenation(other), BWE_EMISMATCH, "hop 10 ms");
    const char *paths[] = {write_stream("a", BWE_FORMAT_FEAT, mfcc, (size_t[]){1}, 1),
                           write_stream("none", BWE_FORMAT_FEAT, mfcc, NULL, 0),
                           write_stream("b", BWE_FORMAT_FEAT, mfcc, (size_t[]){2}, 1),
                           write_stream("c", BWE_FORMAT_FEAT, other, (size_t[]){2}, 1)};
    assert_ok(read_files(paths, 3, (bwe_foreign){0}, &all));
    assert_string_equal(all.index, "u0:1 u0:2 ");
    assert_refused(read_files(paths, 4, (bwe_foreign){0}, &all), BWE_EMISMATCH, "does not match");
}

TEST(a_cut_or_damaged_stream_is_refused)
{
    size_t size;
    unsigned char *bytes = stream_bytes(mfcc, (size_t[]){2, 3}, 2, &size);
    const size_t header_bytes = 80, end_bytes = 16;
    for (size_t at = 0; at < size; at++) {
        assert_int_equal(read_bytes(bytes, at, (bwe_foreign){0}, &all), BWE_EDATA);
        bytes[at] ^= 0x10;
        if (at < header_bytes || at >= size - end_bytes)
            assert_int_equal(read_bytes(bytes, size, (bwe_foreign){0}, &all), BWE_EDATA);
        bytes[at] ^= 0x10;
    }
    assert_int_equal(read_bytes(bytes, size + 1, (bwe_foreign){0}, &all), BWE_EDATA);
    memcpy(bytes + size - end_bytes - sizeof(float), &(float){NAN}, sizeof(float));
    assert_refused(read_bytes(bytes, size, (bwe_foreign){0}, &all), BWE_EDATA, "'u1', frame 2");
    bytes[4] = BWE_FORMAT_VERSION + 1;
    assert_refused(read_bytes(bytes, size, (bwe_foreign){0}, &all), BWE_EDATA, "newer bwekit");
}

static bwe_status match(bwe_layout have, unsigned uses)
{
    return bwe_layout_match(&have, "stream", &mfcc, "model", uses, &err);
}

TEST(only_what_is_used_must_match)
{
    const unsigned everything = BWE_USES_X | BWE_USES_Y | BWE_USES_TIME;
    assert_ok(match(bwe_layout_foreign(2, 1), everything));
    assert_ok(match(bwe_layout_foreign(2, 0), BWE_USES_X));
    assert_refused(
        match(bwe_layout_only_y(&mfcc), BWE_USES_X), BWE_EMISMATCH,
        "stream ([ | 1 upper-band MFCCs of 3700-8000 Hz], window 20 ms, hop 20 ms) does not match");
    bwe_layout changed[] = {mfcc, mfcc, mfcc, mfcc, mfcc, mfcc, mfcc};
    const unsigned affected[] = {BWE_USES_X,    BWE_USES_Y, BWE_USES_Y, BWE_USES_TIME,
                                 BWE_USES_TIME, BWE_USES_X, BWE_USES_Y};
    changed[0].x.window = 400;
    changed[1].y.whole = 2;
    changed[2].residual_of = 7;
    changed[3].hop_ms = 10;
    changed[4].sampled = 1;
    changed[5].x.low_hz = 100;
    changed[6].y.high_hz = 7000;
    for (size_t i = 0; i < BWE_COUNT(changed); i++) {
        assert_ok(match(changed[i], everything & ~affected[i]));
        assert_int_equal(match(changed[i], affected[i]), BWE_EMISMATCH);
    }
    const bwe_layout lsf = {.y = {BWE_KIND_LSF, 10, 0, 10, .rate = 8000}},
                     plain = bwe_layout_foreign(0, 10);
    assert_refused(bwe_layout_match(&plain, "a", &lsf, "b", BWE_USES_Y, &err), BWE_EMISMATCH,
                   "does not match");
    assert_int_equal(err.cause, BWE_CAUSE_LSFS_UNDECLARED);
}

TEST(impossible_layouts_are_refused)
{
    const bwe_layout bad[] = {
        bwe_layout_foreign(0, 0),
        bwe_layout_foreign(BWE_MAX_DIM, 1),
        {.y = {BWE_KIND_COUNT, 1, 0, 1}},
        {.y = {BWE_KIND_FOREIGN, 2, UINT16_MAX, 2}},
        {.y = {BWE_KIND_LSF, 10, 0, 10}},
        {.y = {BWE_KIND_LSF, 33, 0, 33, .rate = 8000}},
        {.y = {BWE_KIND_LSF, 10, 0, 10, 50, 3700, 8000}},
        {.y = {BWE_KIND_UPPER_MFCC, 5, 0, 5, 8000, 3700}},
        {.x = {.rate = 1}, .y = mfcc.y},
        {.y = mfcc.y, .hop_ms = NAN},
    };
    for (size_t i = 0; i < BWE_COUNT(bad); i++)
        assert_int_equal(bwe_layout_validate(&bad[i], "file", &err), BWE_EDATA);
}

static void check_batches(const size_t *lengths, size_t utterances, size_t lookahead)
{
    const char *path = write_stream("long", BWE_FORMAT_FEAT, mfcc, lengths, utterances);
    bwe_reader *reader;
    bwe_batch *batch;
    assert_ok(bwe_reader_open(&reader, &path, 1, NULL, &err));
    assert_ok(bwe_batch_create(&batch, reader, lookahead, &err));
    size_t utterance = 0, position = 0, frames = 0, batches = 0;
    for (; assert_ok(bwe_batch_next(batch, &err)), batch->spans; batches++)
        for (const bwe_span *span = batch->span; span < batch->span + batch->spans; span++) {
            assert_int_equal(strtoul(span->name + 1, NULL, 10), utterance);
            assert_int_equal(span->position, position);
            assert_true(span->begins ? position == 0 : span == batch->span);
            assert_int_equal(span->ahead, span->ends ? 0 : lookahead);
            assert_counting(batch->values + 3 * span->first, 3 * (span->frames + span->ahead),
                            3 * frames);
            frames += span->frames;
            position += span->frames;
            if (span->ends) {
                assert_int_equal(position, lengths[utterance++]);
                position = 0;
            }
        }
    assert_int_equal(utterance, utterances);
    assert_int_equal(batch->total_utterances, utterances);
    assert_int_equal(batch->total_frames, frames);
    assert_true(batches > 1);
    bwe_batch_destroy(batch);
    bwe_reader_destroy(reader);
}

TEST(batches_hold_every_frame_once_with_its_look_ahead)
{
    size_t tiny[5000];
    for (size_t u = 0; u < BWE_COUNT(tiny); u++)
        tiny[u] = u % 3;
    for (size_t lookahead = 0; lookahead < 10; lookahead += 7) {
        check_batches((size_t[]){32768, 3, 0, 32760, 40000}, 5, lookahead);
        check_batches(tiny, BWE_COUNT(tiny), lookahead);
    }
}

TEST(a_batch_ends_when_a_pipe_has_no_more_data)
{
    size_t size;
    const unsigned char *bytes = stream_bytes(mfcc, (size_t[]){100}, 1, &size);
    const size_t last_part = 8 + 36 * 3 * sizeof(float) + 16;
    int ends[2];
    char name[32];
    assert_int_equal(pipe(ends), 0);
    snprintf(name, sizeof name, "/dev/fd/%d", ends[0]);
    assert_int_equal(write(ends[1], bytes, size - last_part), size - last_part);
    alarm(20); /* fails the test if the reader waits for more */
    const char *path = name;
    bwe_reader *reader;
    bwe_batch *batch;
    assert_ok(bwe_reader_open(&reader, &path, 1, NULL, &err));
    assert_ok(bwe_batch_create(&batch, reader, 4, &err));
    assert_ok(bwe_batch_next(batch, &err));
    assert_true(batch->frames == 60 && batch->span->ahead == 4 && !batch->span->ends);
    assert_int_equal(write(ends[1], bytes + size - last_part, last_part), last_part);
    close(ends[1]);
    assert_ok(bwe_batch_next(batch, &err));
    assert_true(batch->frames == 40 && batch->span->ends);
    assert_counting(batch->values, 40 * 3, 60 * 3);
    alarm(0);
    close(ends[0]);
    bwe_batch_destroy(batch);
    bwe_reader_destroy(reader);
}

static bwe_status load(bwe_dataset **data, bwe_layout layout, const size_t *lengths, bool keep_x)
{
    const char *path = write_stream("data", BWE_FORMAT_FEAT, layout, lengths, 3);
    bwe_reader *reader;
    assert_ok(bwe_reader_open(&reader, &path, 1, NULL, &err));
    const bwe_status status = bwe_dataset_load(data, reader, keep_x, &err);
    bwe_reader_destroy(reader);
    return status;
}

TEST(a_dataset_holds_the_frames_and_where_utterances_start)
{
    const size_t lengths[] = {12000, 0, 5};
    bwe_dataset *data;
    assert_ok(load(&data, mfcc, lengths, true));
    assert_int_equal(data->utterances, 3);
    assert_memory_equal(data->starts, ((size_t[]){0, 12000, 12000, 12005}), 4 * sizeof(size_t));
    assert_counting(data->values, 3 * data->frames, 0);
    bwe_dataset_destroy(data);
    assert_ok(load(&data, mfcc, lengths, false));
    assert_true(data->frames == 12005 && data->layout.x.dim == 0);
    for (size_t t = 0; t < data->frames; t++)
        assert_counting(data->values + t, 1, 3 * t + 2);
    bwe_dataset_destroy(data);
    assert_refused(load(&data, mfcc, (size_t[]){0, 0, 0}, true), BWE_EDATA, "holds no frames");
    assert_refused(load(&data, bwe_layout_foreign(2, 0), lengths, false), BWE_EDATA, "has no y");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(streams_concatenate_if_their_layouts_agree),
        cmocka_unit_test(a_cut_or_damaged_stream_is_refused),
        cmocka_unit_test(only_what_is_used_must_match),
        cmocka_unit_test(impossible_layouts_are_refused),
        cmocka_unit_test(batches_hold_every_frame_once_with_its_look_ahead),
        cmocka_unit_test(a_batch_ends_when_a_pipe_has_no_more_data),
        cmocka_unit_test(a_dataset_holds_the_frames_and_where_utterances_start),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
