#include "../support.h"

#include "base/checksum.h"
#include "bwekit/stream.h"

static const float means[] = {1, 2, 3, 4, 5, 6};

static bwe_container *example(void)
{
    const bwe_layout layout = bwe_layout_foreign(2, 1);
    bwe_container *container;
    assert_ok(bwe_container_create(&container, "toy", &layout, "-n 2", &err));
    assert_ok(bwe_container_add(container, (bwe_array){"odd", BWE_BYTE, 1, 3, "abc"}, &err));
    assert_ok(bwe_container_add(container, (bwe_array){"means", BWE_FLOAT32, 2, 3, means}, &err));
    return container;
}

static unsigned char *saved(bwe_container *container, size_t *size)
{
    bwe_output *output;
    assert_ok(bwe_output_open(&output, scratch_path("saved"), &err));
    assert_ok(bwe_container_write(container, output, &err));
    assert_ok(bwe_output_commit(output, &err));
    bwe_output_destroy(output);
    bwe_container_destroy(container);
    return read_whole_file(scratch_path("saved"), size);
}

/* Opens the bytes both from a file and from memory, which must agree. */
static bwe_status load(const unsigned char *bytes, size_t size)
{
    bwe_container *from_memory, *from_file;
    const bwe_status status = bwe_container_open(&from_memory, bytes, size, "memory", &err);
    assert_int_equal(bwe_container_load(&from_file, scratch_file("in", bytes, size), &err), status);
    assert_int_equal(from_memory != NULL, status == BWE_OK);
    assert_int_equal(from_file != NULL, status == BWE_OK);
    bwe_container_destroy(from_memory);
    bwe_container_destroy(from_file);
    return status;
}

TEST(a_container_comes_back_as_it_was_made)
{
    bwe_container *container = example();
    const uint32_t id = bwe_container_id(container);
    size_t size;
    saved(container, &size);
    assert_ok(bwe_container_load(&container, scratch_path("saved"), &err));
    assert_int_equal(bwe_container_id(container), id);
    assert_string_equal(bwe_container_type(container), "toy");
    assert_string_equal(bwe_container_settings(container), "-n 2");
    assert_int_equal(bwe_container_layout(container)->x.dim, 2);
    assert_int_equal(bwe_container_arrays(container), 2);
    assert_string_equal(bwe_container_array(container, 0).name, "odd");
    assert_true(bwe_container_has(container, "odd") && !bwe_container_has(container, "even"));
    bwe_array array = {"means", BWE_FLOAT32, .columns = 3};
    assert_ok(bwe_container_get(container, &array, &err));
    assert_int_equal(array.rows, 2);
    assert_memory_equal(array.values, means, sizeof means);
    bwe_array wrong[] = {{"mean", BWE_FLOAT32}, {"means", BWE_INT32}, {"means", BWE_FLOAT32, 3}};
    for (size_t i = 0; i < BWE_COUNT(wrong); i++)
        assert_refused(bwe_container_get(container, &wrong[i], &err), BWE_EDATA, "misshapen");
    assert_ok(bwe_container_add(container, (bwe_array){"more", BWE_BYTE}, &err));
    assert_int_not_equal(bwe_container_id(container), id);
    bwe_container_destroy(container);
}

TEST(what_could_not_be_loaded_is_not_stored)
{
    bwe_container *container = example();
    const bwe_array bad_name = {"a*/", BWE_BYTE}, huge = {"a", BWE_FLOAT64, 1U << 31, 1U << 31};
    const bwe_array infinite = {"a", BWE_FLOAT64, 1, 1, &(double){INFINITY}};
    assert_refused(bwe_container_add(container, bad_name, &err), BWE_EINVAL, "cannot be stored");
    assert_refused(bwe_container_add(container, huge, &err), BWE_EINVAL, "cannot be stored");
    assert_refused(bwe_container_add(container, infinite, &err), BWE_EDATA, "not finite");
    bwe_container_destroy(container);
}

TEST(any_cut_or_flipped_byte_is_refused)
{
    size_t size;
    unsigned char *bytes = saved(example(), &size);
    for (size_t at = 0; at < size; at++) {
        assert_int_equal(load(bytes, at), BWE_EDATA);
        bytes[at] ^= 1 << at % 8;
        assert_int_equal(load(bytes, size), BWE_EDATA);
        bytes[at] ^= 1 << at % 8;
    }
    assert_ok(load(bytes, size));
    assert_refused(load(bytes, size + 1), BWE_EDATA, "follows its end");
}

TEST(a_right_checksum_does_not_excuse_a_wrong_content)
{
    enum { VERSION = 4, TYPE = 16, SETTINGS = 96, ELEMENT = 32, ROWS = 40, LAST_VALUE = 300 };
    static const struct {
        size_t at;
        uint32_t word;
        const char *cause;
    } cases[] = {
        {VERSION, 3, "format version 3"},
        {TYPE, '*', "no type"},
        {SETTINGS + ELEMENT, 4, "impossible"},
        {SETTINGS + ROWS, UINT32_MAX, "impossible"},
        {SETTINGS + ROWS + 8, 4, "lacks its settings"},
        {LAST_VALUE, 0x7fc00000, "not finite"},
    };
    for (size_t i = 0; i < BWE_COUNT(cases); i++) {
        size_t size;
        unsigned char *bytes = saved(example(), &size);
        memcpy(bytes + cases[i].at, &cases[i].word, 4);
        memcpy(bytes + size - 4, &(uint32_t){bwe_crc32(0, bytes, size - 4)}, 4);
        assert_refused(load(bytes, size), BWE_EDATA, cases[i].cause);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_container_comes_back_as_it_was_made),
        cmocka_unit_test(what_could_not_be_loaded_is_not_stored),
        cmocka_unit_test(any_cut_or_flipped_byte_is_refused),
        cmocka_unit_test(a_right_checksum_does_not_excuse_a_wrong_content),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
