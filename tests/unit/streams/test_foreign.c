#include "../stream_files.h"

#include "io/directory.h"
#include "io/identify.h"
#include "pipeline/select.h"

#include <unistd.h>

static contents all;

#define BYTES(literal) literal, sizeof(literal) - 1

TEST(each_format_keeps_the_values)
{
    static const size_t lengths[] = {0, 70, 0, 1};
    for (bwe_format format = BWE_FORMAT_FEAT; format <= BWE_FORMAT_ARK; format++) {
        const bool single = format == BWE_FORMAT_HTK;
        const bool named = format == BWE_FORMAT_FEAT || format == BWE_FORMAT_ARK;
        const char *path = write_stream("all.x", format, bwe_layout_foreign(2, 3), lengths + single,
                                        single ? 1 : 4);
        const bwe_foreign foreign = {format == BWE_FORMAT_F64 ? format : BWE_FORMAT_FEAT, 2, 3};
        assert_ok(read_files(&path, 1, foreign, &all));
        assert_string_equal(all.index, named    ? "u0:0 u1:70 u2:0 u3:1 "
                                       : single ? "all:70 "
                                                : "all:71 ");
        assert_int_equal(all.layout.x.dim, 2);
        assert_counting(all.values, all.count, 0);
    }
}

TEST(a_file_cut_at_any_byte_is_refused)
{
    for (bwe_format format = BWE_FORMAT_FEAT; format <= BWE_FORMAT_ARK; format++) {
        if (format == BWE_FORMAT_TEXT)
            continue; /* any part of it is text too */
        const bool headerless = format == BWE_FORMAT_RAW || format == BWE_FORMAT_F64;
        const size_t frames = headerless ? 1 : 4;
        size_t size;
        const unsigned char *bytes = read_whole_file(
            write_stream("whole", format, bwe_layout_foreign(0, 3), &frames, 1), &size);
        for (size_t cut = 0; cut <= size; cut++)
            assert_int_equal(read_bytes(bytes, cut, (bwe_foreign){format, 0, 3}, &all),
                             cut < size ? BWE_EDATA : BWE_OK);
    }
}

TEST(kaldi_matrices_are_decoded)
{
    /* The compressed matrices have a minimum of 1 and a step of 1. */
    static const struct {
        const char *bytes;
        size_t size;
        float values[4];
    } cases[] = {
        {BYTES("k \0BCM3 \0\0\x80\x3f\0\0\x7f\x43\2\0\0\0\2\0\0\0\0\1\2\xff"), {1, 2, 3, 256}},
        {BYTES("k \0BCM2 \0\0\x80\x3f\0\xff\x7f\x47\2\0\0\0\2\0\0\0\0\0\1\0\0\1\xff\xff"),
         {1, 2, 257, 65536}},
        {BYTES("k \0BCM \0\0\x80\x3f\0\xff\x7f\x47\2\0\0\0\2\0\0\0"
               "\0\0\x08\0\x10\0\x20\0\x10\0\x20\0\x30\0\x40\0\x20\x80\xc0\xff"),
         {5, 49, 13, 65}},
        {BYTES("k \0BFV \4\4\0\0\0\0\0\x80\x3f\0\0\0\x40\0\0\0\0\0\0\0\xc0"), {1, 2, 0, -2}},
        {BYTES("k  [\r\n  1 2 \r\n  3 4\r\n ]"), {1, 2, 3, 4}},
    };
    for (size_t i = 0; i < BWE_COUNT(cases); i++) {
        const bwe_foreign foreign = {BWE_FORMAT_ARK};
        for (size_t cut = 0; cut < cases[i].size; cut++)
            assert_int_equal(read_bytes(cases[i].bytes, cut, foreign, &all), BWE_EDATA);
        assert_ok(read_bytes(cases[i].bytes, cases[i].size, (bwe_foreign){0}, &all));
        assert_int_equal(all.count, 4);
        assert_memory_equal(all.values, cases[i].values, sizeof cases[i].values);
    }
}

TEST(impossible_headers_are_refused)
{
    static const struct {
        const char *bytes;
        size_t size;
        const char *words;
    } cases[] = {
        {BYTES("k \0BFM \4\xff\xff\xff\x7f\4\xff\xff\xff\x7f"), "the limit is 4096 columns"},
        {BYTES("k \0BFM \4\xff\xff\xff\x7f\4\1\0\0\0"), "after 0 of 2147483647 frames"},
        {BYTES("k \0BCM \0\0\0\0\0\0\0\0\xff\xff\xff\x7f\1\0\0\0quartile"), "cut short"},
        {BYTES("k \0B\4\1\0\0\0\4\1\0\0\0"), "such as an alignment"},
        {BYTES("k \0BFP \4\1\0\0\0"), "no matrix of a kind"},
        {BYTES("k [ 1 2 ]\nl [ 1 ]\n"), "utterance 'l' has 1 columns"},
        {BYTES("k [ 1 2\n 1 ]\n"), "line 2: has 1 values"},
        {BYTES("k [ ]\n"), "holds no frames"},
        {BYTES("\x93NUMPY\4\0"), "version 4"},
        {BYTES("\x93NUMPY\2\0\xff\xff\xff\xff"), "no plain array"},
        {BYTES("\x93NUMPY\1\0\2\0{}"), "header is damaged"},
        {BYTES("\0\0\0\1\0\1\x86\xa0\0\2\0\0\0\0"), "HTK's audio"},
        {BYTES("\0\0\0\2\0\1\x86\xa0\0\4\0\x09\0\0\0\0"), "needs 20 bytes, but it has 16"},
    };
    for (size_t i = 0; i < BWE_COUNT(cases); i++) {
        const bwe_status status = read_bytes(cases[i].bytes, cases[i].size, (bwe_foreign){0}, &all);
        assert_refused(status, status == BWE_EMISMATCH ? status : BWE_EDATA, cases[i].words);
    }
}

static bwe_status read_list(const char *archive, const char *ending)
{
    char list[1024];
    const int size =
        snprintf(list, sizeof list, "b\t%s:37%s\r\n\r\na %s:3\n", archive, ending, archive);
    return read_bytes(list, (size_t)size, (bwe_foreign){BWE_FORMAT_SCP}, &all);
}

TEST(a_script_file_picks_matrices_and_rows)
{
    const char *archive =
        write_stream("my feats.ark", BWE_FORMAT_ARK, bwe_layout_foreign(0, 1), (size_t[]){4, 9}, 2);
    assert_refused(read_list(archive, "0"), BWE_EDATA, "has no byte 370");
    assert_ok(read_list(archive, "[5:6]"));
    assert_string_equal(all.index, "b:2 a:4 ");
    assert_counting(all.values, 2, 9);
    assert_counting(all.values + 2, 4, 0);
    assert_ok(read_list(archive, "[0:11]"));
    assert_string_equal(all.index, "b:9 a:4 ");
    assert_refused(read_list(archive, "[0:12]"), BWE_EDATA, "line 1: the range passes");
    assert_refused(read_list(archive, "[9:9]"), BWE_EDATA, "the range passes");
    assert_refused(read_list(archive, "[0:1,0:0]"), BWE_EDATA, "[FIRST:LAST] rows");
    assert_refused(read_list("-", ""), BWE_EDATA, "may not be read");
}

static bool deny_and_count(void *user, const char *path)
{
    (void)path;
    ++*(int *)user;
    return false;
}

TEST(the_caller_may_refuse_a_file_that_a_script_file_names)
{
    int calls = 0;
    const bwe_foreign foreign = {.may_read = deny_and_count, .user = &calls};
    assert_refused(read_bytes(BYTES("key secret.ark:4\n"), foreign, &all), BWE_EDATA,
                   "'secret.ark' may not be read");
    assert_int_equal(calls, 1);
}

TEST(valid_floats_are_taken_for_nothing_else)
{
    bwe_random random = bwe_random_start(3, 0);
    for (int trial = 0; trial < 30000; trial++) {
        float values[BWE_IDENTIFY_BYTES / 4];
        const size_t count = 2 + bwe_random_below(&random, trial % 2 ? 12 : BWE_COUNT(values) - 1);
        for (size_t i = 0; i < count; i++) {
            const double value = bwe_random_uniform(&random) * pow(10, trial % 5 - 1);
            const double forms[] = {value, round(value), round(value * 100) / 100,
                                    i ? values[0] : value};
            values[i] = (float)forms[trial / 2 % 4];
        }
        assert_int_equal(bwe_identify((unsigned char *)values, 4 * count), BWE_CONTENT_UNKNOWN);
    }
    assert_int_equal(bwe_identify((const unsigned char *)"fLaC\1\0\x80\x3f", 8),
                     BWE_CONTENT_UNKNOWN);
    assert_int_equal(bwe_identify((const unsigned char *)"BWEB\1\0\x80\x3f", 8),
                     BWE_CONTENT_UNKNOWN);
}

TEST(every_frame_and_utterance_is_drawn_equally_often)
{
    enum { ITEMS = 6, DRAWN = 2, TRIALS = 900 };
    const char *path = write_stream("six", BWE_FORMAT_FEAT, bwe_layout_foreign(1, 1),
                                    (size_t[]){1, 1, 1, 1, 1, 1}, ITEMS);
    for (int frames = 0; frames < 2; frames++) {
        size_t drawn[ITEMS] = {0};
        for (uint64_t seed = 0; seed < TRIALS; seed++) {
            bwe_reader *file, *column, *sample;
            assert_ok(bwe_reader_open(&file, &path, 1, NULL, &err));
            assert_ok(bwe_select_columns(&column, file, (size_t[]){1}, 1, &err));
            assert_ok(bwe_sample_open(&sample, column,
                                      frames ? BWE_SAMPLE_FRAMES : BWE_SAMPLE_UTTERANCES, DRAWN,
                                      seed, &err));
            assert_ok(read_rest(sample, &all));
            assert_int_equal(all.count, DRAWN);
            assert_int_equal(all.layout.sampled, frames);
            assert_true(frames ? all.values[0] != all.values[1] : all.values[0] < all.values[1]);
            for (size_t i = 0; i < DRAWN; i++)
                drawn[(size_t)all.values[i] / 2]++;
            bwe_reader_destroy(sample);
            bwe_reader_destroy(column);
            bwe_reader_destroy(file);
        }
        for (size_t i = 0; i < ITEMS; i++)
            assert_near(drawn[i], 300, 50); /* 3.5 standard deviations */
    }
}

TEST(a_directory_appears_only_when_finished)
{
    const bwe_layout layout = bwe_layout_foreign(0, 1);
    const bwe_directory directory = {scratch_path("tree"), BWE_FORMAT_NPY, "npy"};
    for (int finished = 0; finished < 2; finished++) {
        bwe_writer *writer;
        assert_ok(bwe_directory_writer_open(&writer, directory, &layout, &err));
        assert_ok(bwe_writer_begin(writer, "/../a b\n", &err));
        assert_ok(bwe_writer_write(writer, (float[]){0.25F}, 1, &err));
        assert_ok(bwe_writer_begin(writer, "", &err));
        if (finished)
            assert_ok(bwe_writer_finish(writer, &err));
        bwe_writer_destroy(writer);
        assert_int_equal(access(directory.path, F_OK) == 0, finished);
    }
    const char *paths[] = {scratch_path("tree/%2E%2E/a b%0A.npy"), scratch_path("tree/_.npy")};
    assert_ok(read_files(paths, 2, (bwe_foreign){0}, &all));
    assert_string_equal(all.index, "a b%0A:1 _:0 ");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_format_keeps_the_values),
        cmocka_unit_test(a_file_cut_at_any_byte_is_refused),
        cmocka_unit_test(kaldi_matrices_are_decoded),
        cmocka_unit_test(impossible_headers_are_refused),
        cmocka_unit_test(a_script_file_picks_matrices_and_rows),
        cmocka_unit_test(the_caller_may_refuse_a_file_that_a_script_file_names),
        cmocka_unit_test(valid_floats_are_taken_for_nothing_else),
        cmocka_unit_test(every_frame_and_utterance_is_drawn_equally_often),
        cmocka_unit_test(a_directory_appears_only_when_finished),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
