#include "../streams.h"
#include "base/checksum.h"
#include "bwekit/bitstream.h"

enum { ROOM = 5000 };

static float indices[ROOM * BWE_MAX_PARTS], read_back[2 * ROOM * BWE_MAX_PARTS];

static const char *write_bits(const char *name, const bwe_code *code, const size_t *lengths,
                              size_t utterances)
{
    bwe_output *output;
    bwe_writer *writer;
    assert_ok(bwe_output_open(&output, scratch_path(name), &err));
    assert_ok(bwe_bits_writer_open(&writer, output, code, &err));
    write_utterances(writer, output, indices, code->parts, lengths, utterances);
    return scratch_path(name);
}

static bwe_status read_bits(const char *const *paths, size_t count, bwe_code *code, size_t *frames)
{
    bwe_reader *reader;
    BWE_TRY(bwe_bits_reader_open(&reader, paths, count, code, &err));
    const bwe_status status = read_all(reader, read_back, frames);
    bwe_reader_destroy(reader);
    return status;
}

static bwe_status read_bytes(const unsigned char *bytes, size_t size)
{
    const char *path = scratch_file("changed.bits", bytes, size);
    return read_bits(&path, 1, &(bwe_code){0}, &(size_t){0});
}

/* Two frames of 3 + 0 + 10 bits, in utterance "u0". */
enum { HEADER = 100, ITEMS = HEADER + 2 };

static unsigned char *small_stream(size_t *size)
{
    const bwe_code code = {bwe_layout_foreign(0, 4), 7, 9, 3, {5, 1, 1024}};
    memcpy(indices, (float[]){4, 0, 0x301, 1, 0, 0x0ff}, 6 * sizeof(float));
    return read_whole_file(write_bits("small.bits", &code, (size_t[]){2}, 1), size);
}

/* The small stream with other items, given as digits among spaces, and with a right checksum. */
static unsigned char *stream_with_items(const char *digits, size_t *size)
{
    unsigned char *bytes = memcpy(test_memory(200, 1), small_stream(size), HEADER);
    size_t at = 0;
    for (; *digits; digits++)
        if (*digits != ' ')
            bytes[ITEMS + at / 8] |= (*digits == '1') << (7 - at % 8), at++;
    const size_t item_bytes = bytes[HEADER] = (at + 7) / 8;
    memcpy(bytes + ITEMS + item_bytes, &(uint32_t){bwe_crc32(0, bytes + HEADER, 2 + item_bytes)},
           4);
    *size = ITEMS + item_bytes + 4;
    return bytes;
}

#define NAME_U0 "10  00110 1 01110101  00100 001 0000  1 "
#define TWO_FRAMES "100 1100000001  001 0011111111 "

TEST(a_block_holds_the_bits_that_the_manual_defines)
{
    size_t size, expected_size;
    const unsigned char *bytes = small_stream(&size);
    const unsigned char *expected =
        stream_with_items(NAME_U0 "01 000000000001 " TWO_FRAMES "11", &expected_size);
    assert_int_equal(size, expected_size);
    assert_memory_equal(bytes, expected, size);
}

TEST(any_sizes_come_back_from_several_files)
{
    const size_t lengths[] = {4096, 0, 1, 700}, frames = 4797;
    bwe_random random = bwe_random_start(1, 0);
    for (uint32_t parts = 1; parts <= BWE_MAX_PARTS; parts++) {
        bwe_code code = {bwe_layout_foreign(0, 40), 1, 2, parts}, found;
        for (size_t part = 0; part < parts; part++) {
            const uint32_t most = 1U << bwe_random_below(&random, BWE_MAX_BITS + 1);
            code.size[part] = parts == 1               ? 1
                              : parts == BWE_MAX_PARTS ? 1U << BWE_MAX_BITS
                                                       : most - bwe_random_below(&random, most);
        }
        for (size_t i = 0; i < frames * parts; i++)
            indices[i] = (float)bwe_random_below(&random, code.size[i % parts]);
        const char *path = write_bits("random.bits", &code, lengths, BWE_COUNT(lengths));
        size_t got = 0;
        assert_ok(read_bits((const char *[]){path, path}, 2, &found, &got));
        assert_int_equal(got, 2 * frames);
        assert_memory_equal(&found, &code, offsetof(bwe_code, size) + sizeof code.size);
        assert_memory_equal(read_back, indices, frames * parts * sizeof(float));
        assert_memory_equal(read_back + frames * parts, indices, frames * parts * sizeof(float));
    }
}

TEST(any_names_come_back)
{
    enum { NAMES = 600 };
    static const char *const pieces[] = {"0", "1", "9", "99", "0099", "1234567", "/", "ab", "\xff"};
    static char names[NAMES][BWE_MAX_NAME + 1];
    bwe_random random = bwe_random_start(2, 0);
    for (size_t n = 0; n < NAMES; n++) {
        const size_t kept = n ? bwe_random_below(&random, strlen(names[n - 1]) % 40 + 1) : 0;
        char *end = mempcpy(names[n], names[n - !!n], kept);
        for (size_t left = bwe_random_below(&random, n % 7 ? 3 : 40); left > 0; left--)
            end = stpcpy(end, pieces[bwe_random_below(&random, BWE_COUNT(pieces))]);
        for (; n % 100 == 99 && end < names[n] + BWE_MAX_NAME; end++) /* the longest code */
            *end = (char)(((end - names[n]) % 2 ? '0' : 'a') + bwe_random_below(&random, 10));
    }
    bwe_code code = {bwe_layout_foreign(0, 1), 1, 0, 1, {2}};
    const char *path = scratch_path("names.bits"), *name;
    bwe_output *output;
    bwe_writer *writer;
    assert_ok(bwe_output_open(&output, path, &err));
    assert_ok(bwe_bits_writer_open(&writer, output, &code, &err));
    for (size_t n = 0; n < NAMES; n++)
        assert_ok(bwe_writer_begin(writer, names[n], &err));
    write_utterances(writer, output, NULL, 1, NULL, 0);
    bwe_reader *reader;
    assert_ok(bwe_bits_reader_open(&reader, &path, 1, &code, &err));
    for (size_t n = 0; n < NAMES; n++) {
        assert_ok(bwe_reader_next(reader, &name, &err));
        assert_string_equal(name, names[n]);
    }
    bwe_reader_destroy(reader);
}

TEST(a_missing_block_is_an_error)
{
    const bwe_code code = {bwe_layout_foreign(0, 4), 7, 9, 3, {1 << 20, 1 << 20, 1 << 20}};
    memset(indices, 0, sizeof indices);
    size_t size;
    unsigned char *bytes =
        read_whole_file(write_bits("long.bits", &code, (size_t[]){2400, 2400, 9}, 3), &size);
    const size_t second = ITEMS + bytes[HEADER] + 256 * bytes[HEADER + 1] + 4;
    const size_t third = second + 2 + bytes[second] + 256 * bytes[second + 1] + 4;
    assert_true(third < size);
    memmove(bytes + second, bytes + third, size - third);
    assert_refused(read_bytes(bytes, second + size - third), BWE_EDATA, "checksum");
}

TEST(a_cut_or_a_flipped_bit_is_an_error)
{
    size_t size;
    unsigned char *bytes = small_stream(&size);
    for (size_t at = 0; at < size; at++) {
        assert_int_equal(read_bytes(bytes, at), BWE_EDATA);
        bytes[at] ^= 1 << at % 8;
        assert_int_equal(read_bytes(bytes, size), BWE_EDATA);
        bytes[at] ^= 1 << at % 8;
    }
}

static void forge(unsigned char *bytes, size_t at, uint32_t value)
{
    memcpy(bytes + at, &value, sizeof value);
    const uint32_t header = bwe_crc32(0, bytes, HEADER - 4);
    memcpy(bytes + HEADER - 4, &header, sizeof header);
}

TEST(impossible_fields_behind_a_right_checksum_are_refused)
{
    static const struct {
        size_t at;
        uint32_t value;
        const char *words;
    } forgeries[] = {
        {4, BWE_FORMAT_VERSION + 1, "newer bwekit"},
        {72, 3 + BWE_MAX_PARTS * (1 + BWE_MAX_CODE_BITS), "too long"},
        {84, 0, "codewords"},
        {84, (1 << BWE_MAX_BITS) + 1, "codewords"},
        {84, 1U << 31 | 3, "codewords"},
        {84, 1U << 31 | (BWE_MAX_PARTS + 1), "parts"},
    };
    for (size_t i = 0, size; i < BWE_COUNT(forgeries); i++) {
        unsigned char *bytes = small_stream(&size);
        forge(bytes, forgeries[i].at, forgeries[i].value);
        assert_refused(read_bytes(bytes, size), BWE_EDATA, forgeries[i].words);
    }
}

TEST(impossible_items_behind_a_right_checksum_are_refused)
{
    static const char *const forgeries[][2] = {
        {NAME_U0 "01 000000000010 " TWO_FRAMES "11", "does not fit"},
        {NAME_U0 "11 00000000", "does not fit"},
        {"", "does not fit"},
        {"01 000000000001 " TWO_FRAMES "11", "outside an utterance"},
        {"10  010 0000  1 11", "name"},         /* no number lies above, to give the width */
        {"10  00101  1 11", "name"},            /* nor one to count on from */
        {"10  011  1 11", "name"},              /* nothing to copy */
        {"10  00100 001 1010  1 11", "name"},   /* 10 in one digit */
        {"10  00110 1 00000000  1 11", "name"}, /* a zero byte */
        {"10  00110 0000000000001000000000001", "name"}, /* too long */
    };
    for (size_t i = 0, size; i < BWE_COUNT(forgeries); i++) {
        const unsigned char *bytes = stream_with_items(forgeries[i][0], &size);
        assert_refused(read_bytes(bytes, size), BWE_EDATA, forgeries[i][1]);
    }
}

TEST(streams_of_two_codebooks_do_not_join)
{
    bwe_code code = {bwe_layout_foreign(0, 1), 0xa, 0, 1, {2}};
    indices[0] = 1;
    const char *first = write_bits("a.bits", &code, (size_t[]){1}, 1);
    code.codebook_id = 0xb;
    const char *paths[] = {first, write_bits("b.bits", &code, (size_t[]){1}, 1)};
    assert_refused(read_bits(paths, 2, &code, &(size_t){0}), BWE_EMISMATCH,
                   "0000000a, then of codebook 0000000b");
}

TEST(an_index_out_of_range_is_not_written)
{
    bwe_output *output;
    bwe_writer *writer;
    bwe_code code = {bwe_layout_foreign(0, 1), 1, 0, 0, {3}};
    assert_ok(bwe_output_open(&output, scratch_path("bad.bits"), &err));
    assert_refused(bwe_bits_writer_open(&writer, output, &code, &err), BWE_EDATA, "parts");
    code.parts = 1;
    assert_ok(bwe_bits_writer_open(&writer, output, &code, &err));
    assert_ok(bwe_writer_begin(writer, "u", &err));
    assert_ok(bwe_writer_write(writer, (float[]){3}, 1, &err));
    assert_refused(bwe_writer_finish(writer, &err), BWE_EINVAL, "index 3");
    bwe_writer_destroy(writer);
    bwe_output_destroy(output);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_block_holds_the_bits_that_the_manual_defines),
        cmocka_unit_test(any_sizes_come_back_from_several_files),
        cmocka_unit_test(any_names_come_back),
        cmocka_unit_test(a_missing_block_is_an_error),
        cmocka_unit_test(a_cut_or_a_flipped_bit_is_an_error),
        cmocka_unit_test(impossible_fields_behind_a_right_checksum_are_refused),
        cmocka_unit_test(impossible_items_behind_a_right_checksum_are_refused),
        cmocka_unit_test(streams_of_two_codebooks_do_not_join),
        cmocka_unit_test(an_index_out_of_range_is_not_written),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
