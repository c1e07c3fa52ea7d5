#include "../stream_files.h"

#include "bwekit/limits.h"
#include "io/external/decimal.h"

static contents all;

static bwe_status read_text(const char *text)
{
    return read_bytes(text, strlen(text), (bwe_foreign){.format = BWE_FORMAT_TEXT}, &all);
}

static const char *written(float value)
{
    static char text[BWE_DECIMAL_BYTES];
    const char *end = bwe_decimal_write(text, value);
    assert_ptr_equal(end, strchr(text, '\0'));
    return text;
}

static void check_round_trip(float value)
{
    const char *text = written(value);
    float ours, theirs = strtof(text, NULL);
    assert_ptr_equal(bwe_decimal_read(text, '.', &ours), strchr(text, '\0'));
    assert_memory_equal(&ours, &value, sizeof value);
    assert_memory_equal(&theirs, &value, sizeof value);
}

TEST(any_float_reads_back_exactly)
{
    bwe_random random = bwe_random_start(1, 0);
    for (int i = 0; i < 100000; i++) {
        const uint32_t bits = (uint32_t)bwe_random_bits(&random);
        float value;
        memcpy(&value, &bits, sizeof value);
        check_round_trip(isfinite(value) ? value : 0);
    }
    for (int power = -149; power < 128; power++) {
        check_round_trip(ldexpf(1, power));
        check_round_trip(nextafterf(ldexpf(1, power), 0));
    }
}

TEST(numbers_are_written_short)
{
    static const char *const texts[] = {
        "0",         "-0",      "-1",      "1048575", "123456790528", "0.1",       "-12.0625",
        "1e-7",      "2.5e-30", "0.00012", "1e+20",   "3.1415927",    "99.9",      "1e-45",
        "8388607.5", "-inf",    "nan",     "1e-4",    "1e+15",        "2097152.7", "1.2621775e-29"};
    for (size_t i = 0; i < BWE_COUNT(texts); i++)
        assert_string_equal(written(strtof(texts[i], NULL)), texts[i]);
}

TEST(numbers_are_read_as_strtod_reads_them)
{
    bwe_random random = bwe_random_start(2, 0);
    for (int i = 0; i < 20000; i++) {
        char text[128];
        const double value = bwe_random_normal(&random) * pow(10, i % 41 - 25);
        snprintf(text, sizeof text, i % 2 ? "%+.*E" : "%.*f", i % 37, value);
        float ours;
        assert_ptr_equal(bwe_decimal_read(text, '.', &ours), strchr(text, '\0'));
        assert_near(ours, (float)strtod(text, NULL), 0);
    }
}

TEST(only_decimal_numbers_are_read)
{
    static const struct {
        const char *text;
        char mark;
        size_t length; /* of the number at its start */
        float value;
    } cases[] = {
        {"1,5;2", ',', 3, 1.5F}, {"1,5", '.', 1, 1}, {"25d-1", '.', 5, 2.5F}, {"2D", '.', 1, 2},
        {"0x10", '.', 1, 0},     {" 1", '.', 0, 0},  {"-.", '.', 0, 0},
    };
    for (size_t i = 0; i < BWE_COUNT(cases); i++) {
        float value = 0;
        assert_ptr_equal(bwe_decimal_read(cases[i].text, cases[i].mark, &value),
                         cases[i].length ? cases[i].text + cases[i].length : NULL);
        assert_near(value, cases[i].value, 0);
    }
}

TEST(tables_as_users_save_them_give_the_same_frames)
{
    static const char *const forms[] = {
        "1.5 -2\n3 4000.0\n",
        "  1.5\t-2  \r\n\r\n+3.\t4e3",
        "1.5,-2\r3,4.0D+03\r",
        "\ufeff1.5 , -2,\n\ufeff3, 4000,\n,,\n",
        "# made by Octave\n% or MATLAB\n1.5 -2;\n#9 9\n3 4000;\n",
        "LSF 1,LSF 2\n\"1.5\",\"-2\"\n\"3\",\"4000\"\n",
        "sep=;\nA title\n\nc0;c1\n1,5;-2\n3;4000,0\n",
        "A title,\n,\nc0,c1\n1.5,-2\n3,4000\n",
        "1.5\t-2\n3\t4000\n\t\n",
        "\"100\",\"200.5\"\n1.5,-2\n3,4000\n",
        "#Made by hand\n1.5 -2 # the first; of 2\n3 4000#Last one\n",
        ",0,1\n0,1.5,-2.0\n1,3.0,4000.0\n",
        "\t0\t1\n0\t1.5\t-2.0\n1\t3.0\t4000.0\n",
        "\"\",\"V1\",\"V2\"\n\"1\",1.5,-2\n\"2\",3,4000\n",
        "\"V1\" \"V2\"\n\"1\" 1.5 -2\n\"2\" 3 4000\n",
    };
    for (size_t i = 0; i < BWE_COUNT(forms); i++) {
        assert_ok(read_bytes(forms[i], strlen(forms[i]), (bwe_foreign){0}, &all));
        assert_string_equal(all.index, "in:2 ");
        assert_int_equal(all.layout.y.dim, 2);
        assert_memory_equal(all.values, ((float[]){1.5F, -2, 3, 4000}), 4 * sizeof(float));
    }
}

static bwe_status guess_text(const char *text)
{
    return read_bytes(text, strlen(text), (bwe_foreign){0}, &all);
}

TEST(a_first_frame_of_whole_numbers_is_kept)
{
    static const struct {
        const char *text;
        size_t values;
        float first;
    } cases[] = {
        {"0 1\n2.5 3\n", 4, 0},
        {"0 1 2 3 4\n5 6 7 8 9\n", 10, 0},
        {"0,1\n", 2, 0},
        {"0.0,1\n0.5,0.25\n", 4, 0},
        {"0,0;1,0\n2,5;3,5\n", 4, 0},
        {"\t0\t7\n\t2\t3\n", 4, 0},
        {"sine,cosine\n0,1\n0.6,0.8\n", 4, 0},
        {"a,b,c,d,e\n0,1,2,3,4\n0.5,0.5,0.5,0.5,0.5\n", 10, 0},
        {"0\n0.5\n1\n", 3, 0},
        {"0\n1\n2\n", 3, 0},
        {"1 2 3\n4.5 5.5 6.5\n", 6, 1},
        {"\"7\",\"8\"\n\"1.5\",\"2.5\"\n", 4, 7},
        {"\"7\",8\n1.5,2.5\n", 4, 7},
        /* These only begin like a Codec 2 codebook. */
        {"1 2\n3 4\n", 4, 1},
        {"1\n2\n3\n4\n", 4, 1},
        {"100\n120\n130.5\n", 3, 100},
        {"2 3\n0.5 0.25\n", 4, 2},
        {"2.0 1\n0.5 0.25\n", 4, 2},
        {"a,b\n2,1\n0.5,0.25\n", 4, 2},
    };
    for (size_t i = 0; i < BWE_COUNT(cases); i++) {
        assert_ok(guess_text(cases[i].text));
        assert_int_equal(all.count, cases[i].values);
        assert_near(all.values[0], cases[i].first, 0);
    }
}

TEST(the_column_numbers_of_a_wide_table_of_floats_are_skipped)
{
    static const char *const forms[] = {
        "0,1,2,3,4\n1.5,2.0,1e-05,-3.0,0.0\n",
        "A title\n0\t1\t2\t3\t4\n1.5\t2.0\t1e-05\t-3.0\t0.0\n",
        "0;1;2;3;4\n1,5;2,0;1e-05;-3,0;0,0\n",
        "\"0\",\"1\",\"2\",\"3\",\"4\"\n\"1.5\",\"2.0\",\"1e-05\",\"-3.0\",\"0.0\"\n",
    };
    for (size_t i = 0; i < BWE_COUNT(forms); i++) {
        assert_ok(guess_text(forms[i]));
        assert_string_equal(all.index, "in:1 ");
        assert_memory_equal(all.values, ((float[]){1.5F, 2, 1e-5F, -3, 0}), 5 * sizeof(float));
    }
}

TEST(a_row_that_may_be_a_header_or_a_frame_is_refused)
{
    static const char *const forms[] = {
        "0,1\n0.5,0.25\n3,4\n",
        "0,1\n1.5,-2.0\n",
        "0\t1\t2\n5\t6\t7\n",
        "0 1\n0.5 0.25\n",
        "0\n0.5\n0.25\n",
        "1,2,3\n0.5,0.25,0.125\n",
        "0,1,2,3,4\n0.5,0.5,0.5,0.5,0.5\n3,4,5,6,7\n",
        "0 1 2 3 4\n1.5 2.0 1e-05 -1.5e-07 0.5\n",
        "2 2\n0.5 0.25\n1.5 2.5\n",
        "2,1\n3,4\n",
        "1\n4\n25\n50\n75\n100\n",
    };
    for (size_t i = 0; i < BWE_COUNT(forms); i++)
        assert_refused(guess_text(forms[i]), BWE_EDATA, "is ambiguous");
}

TEST(a_damaged_table_is_refused_at_its_place)
{
    static const char *const cases[][2] = {
        {"1 2\r\n\r\n3\r\n", "line 3: has 1 values, but the first row has 2"},
        {"1 2x\n3 4\n", "line 1: value 2, '2x', is not a number"},
        {"x 2\n3 4\n", "line 1: value 1, 'x'"},
        {"NA,NA\n3,4\n", "line 1: value 1, 'NA'"},
        {"a,b\n#DIV/0!,2\n3,4\n", "line 2: value 1, '#DIV/0!'"},
        {"1\n#N/A\n3\n", "line 2: value 1, '#N/A'"},
        {"1,2\n,\n3,4\n", "line 3: follows a row of empty cells"},
        {"a\tb\n\t\n3\t4\n", "line 3: follows a row of empty cells"},
        {"1,,2\n", "value 2 is missing"},
        {"1\t\t2\n", "missing between two tabs"},
        {"a,b,c\n1,2,\n", "the header names 3 columns"},
        {"V1\tV2\n1\t0.5\t0.25\n", "line 2: has one value more than the header"},
        {" a b\n0 0.5 0.25\n", "start with a row number"},
        {",0,5\n1,2,3\n", "line 1: value 1 is missing"},
        {"\u22121.5\n2.5\n", "line 1: value 1"},
        {"a;b;c\n1,5;2,5;\n", "the header names 3 columns"},
        {"1,5 2,5\n", "decimal points"},
        {"1 2\n3 NaN\n", "frame 1: a value is NaN"},
        {"-Infinity\n", "frame 0: a value is NaN or infinite"},
        {"1e999999999999\n", "infinite"},
        {"1e16\n", "over 1e15"},
        {"a b\n", "no row of numbers"},
    };
    for (size_t i = 0; i < BWE_COUNT(cases); i++)
        assert_refused(read_text(cases[i][0]), BWE_EDATA, cases[i][1]);
}

TEST(lines_and_rows_have_limits)
{
    const size_t size = BWE_MAX_LINE + 2;
    char *line = test_memory(size + 1, 1);
    for (size_t i = 0; i < size; i++)
        line[i] = i % 2 ? ' ' : '7';
    assert_refused(read_text(line), BWE_EDATA, "over the limit");
    assert_refused(read_text(line + size - 2 * (BWE_MAX_DIM + 1)), BWE_EDATA, "4097 columns");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_float_reads_back_exactly),
        cmocka_unit_test(numbers_are_written_short),
        cmocka_unit_test(numbers_are_read_as_strtod_reads_them),
        cmocka_unit_test(only_decimal_numbers_are_read),
        cmocka_unit_test(tables_as_users_save_them_give_the_same_frames),
        cmocka_unit_test(a_first_frame_of_whole_numbers_is_kept),
        cmocka_unit_test(the_column_numbers_of_a_wide_table_of_floats_are_skipped),
        cmocka_unit_test(a_row_that_may_be_a_header_or_a_frame_is_refused),
        cmocka_unit_test(a_damaged_table_is_refused_at_its_place),
        cmocka_unit_test(lines_and_rows_have_limits),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
