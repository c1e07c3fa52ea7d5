#include "../streams.h"
#include "base/checksum.h"
#include "bwekit/bitstream.h"

enum { ROOM = 1300 };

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
enum { HEADER = 100, BLOCK = HEADER + 8 + 2 + 8, BLOCK_BYTES = 8 + 4 };

static unsigned char *small_stream(size_t *size)
{
    const bwe_code code = {bwe_layout_foreign(0, 4), 7, 9, 3, {5, 1, 1024}};
    memcpy(indices, (float[]){4, 0, 0x301, 1, 0, 0x0ff}, 6 * sizeof(float));
    return read_whole_file(write_bits("small.bits", &code, (size_t[]){2}, 1), size);
}

TEST(indices_are_packed_with_the_top_bit_first)
{
    size_t size;
    const unsigned char *bytes = small_stream(&size);
    assert_int_equal(size, BLOCK + BLOCK_BYTES + 16);
    /* 100 1100000001, 001 0011111111, and zeros to fill the byte */
    assert_memory_equal(bytes + BLOCK + 4, "\2\0\0\0\x98\x09\x3f\xc0", 8);
}

TEST(any_sizes_come_back_from_several_files)
{
    const size_t lengths[] = {512, 0, 1, 700}, frames = 1213;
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

TEST(a_cut_or_a_flipped_bit_is_an_error_outside_a_name)
{
    size_t size;
    unsigned char *bytes = small_stream(&size);
    for (size_t at = 0; at < size; at++) {
        assert_int_equal(read_bytes(bytes, at), BWE_EDATA);
        bytes[at] ^= 1 << at % 8;
        const bool in_name = at == HEADER + 8 || at == HEADER + 9;
        assert_int_equal(read_bytes(bytes, size), in_name ? BWE_OK : BWE_EDATA);
        bytes[at] ^= 1 << at % 8;
    }
}

static void forge(unsigned char *bytes, size_t at, uint32_t value)
{
    memcpy(bytes + at, &value, sizeof value);
    const uint32_t header = bwe_crc32(0, bytes, HEADER - 4);
    const uint32_t block = bwe_crc32(0, bytes + BLOCK + 4, BLOCK_BYTES - 4);
    memcpy(bytes + HEADER - 4, &header, sizeof header);
    memcpy(bytes + BLOCK, &block, sizeof block);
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
        {BLOCK + 4, 0, "does not fit"},
        {BLOCK + 4, 3, "does not fit"},
        {BLOCK - 4, UINT32_MAX, "no valid block"},
    };
    for (size_t i = 0, size; i < BWE_COUNT(forgeries); i++) {
        unsigned char *bytes = small_stream(&size);
        forge(bytes, forgeries[i].at, forgeries[i].value);
        assert_refused(read_bytes(bytes, size), BWE_EDATA, forgeries[i].words);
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
        cmocka_unit_test(indices_are_packed_with_the_top_bit_first),
        cmocka_unit_test(any_sizes_come_back_from_several_files),
        cmocka_unit_test(a_cut_or_a_flipped_bit_is_an_error_outside_a_name),
        cmocka_unit_test(impossible_fields_behind_a_right_checksum_are_refused),
        cmocka_unit_test(streams_of_two_codebooks_do_not_join),
        cmocka_unit_test(an_index_out_of_range_is_not_written),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
