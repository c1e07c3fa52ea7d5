#include "../streams.h"
#include "io/source.h"
#include "pipeline/join.h"

enum { ROOM = 400 };

typedef struct {
    size_t count, length[3];
} segmentation;

static float *first_values, *second_values, joined[ROOM * 8];
static size_t joined_frames;

/* Joins a [2 | 3] stream to a [1 | 2] one. */
static bwe_status join(segmentation a, segmentation b, bwe_pairing pairing)
{
    bwe_random random = bwe_random_start(1, 0);
    first_values = random_floats(&random, ROOM * 5);
    second_values = random_floats(&random, ROOM * 3);
    bwe_reader *first = stream_of("a", bwe_layout_foreign(2, 3), first_values, a.length, a.count);
    bwe_reader *second = stream_of("b", bwe_layout_foreign(1, 2), second_values, b.length, b.count);
    bwe_reader *both;
    assert_ok(bwe_join_open(&both, first, second, pairing, &err));
    assert_int_equal(bwe_reader_ready(both, 1, 0), 1);
    const bwe_status status = read_all(both, joined, &joined_frames);
    bwe_reader_destroy(both);
    bwe_reader_destroy(second);
    bwe_reader_destroy(first);
    return status;
}

TEST(the_chosen_side_lies_before_the_second_y)
{
    const segmentation lengths = {3, {128, 0, 141}};
    const size_t offsets[] = {0, 0, 2, 0}, widths[] = {0, 2, 3, 5};
    for (unsigned take = 0; take < 4; take++) {
        assert_ok(join(lengths, lengths, (bwe_pairing){take}));
        assert_int_equal(joined_frames, 269);
        for (size_t t = 0; t < joined_frames; t++) {
            const float *frame = joined + t * (widths[take] + 2);
            assert_memory_equal(frame, first_values + t * 5 + offsets[take], widths[take] * 4);
            assert_memory_equal(frame + widths[take], second_values + t * 3 + 1, 2 * 4);
        }
    }
}

TEST(the_length_tolerance_drops_only_trailing_frames)
{
    assert_ok(join((segmentation){2, {65, 10}}, (segmentation){2, {63, 12}},
                   (bwe_pairing){BWE_USES_X, .length_tolerance = 2}));
    assert_int_equal(joined_frames, 73);
    assert_near(joined[63 * 4], first_values[65 * 5], 0);
    assert_near(joined[63 * 4 + 2], second_values[63 * 3 + 1], 0);
    assert_refused(join((segmentation){1, {66}}, (segmentation){1, {63}},
                        (bwe_pairing){BWE_USES_X, .length_tolerance = 2}),
                   BWE_EMISMATCH, "has 66 frames");
}

TEST(different_lengths_and_counts_are_refused)
{
    const bwe_pairing strict = {BWE_USES_X};
    assert_refused(join((segmentation){2, {5, 64}}, (segmentation){2, {5, 300}}, strict),
                   BWE_EMISMATCH, "('u1'), but 300 in");
    assert_refused(join((segmentation){1, {5}}, (segmentation){3, {5, 200, 0}}, strict),
                   BWE_EMISMATCH, "b has 3 utterances");
    assert_refused(join((segmentation){2, {5, 0}}, (segmentation){1, {5}}, strict), BWE_EMISMATCH,
                   "a has 2 utterances");
}

TEST(resegmenting_gives_the_second_stream_the_utterances_of_the_first)
{
    const bwe_pairing resegment = {BWE_USES_X, .resegment = true, .by_order = true};
    assert_ok(join((segmentation){3, {100, 0, 50}}, (segmentation){2, {3, 147}}, resegment));
    assert_int_equal(joined_frames, 150);
    for (size_t t = 0; t < joined_frames; t++)
        assert_near(joined[t * 4 + 3], second_values[t * 3 + 2], 0);
    assert_refused(join((segmentation){2, {100, 50}}, (segmentation){1, {149}}, resegment),
                   BWE_EMISMATCH, "b ends after 149 frames");
    assert_refused(join((segmentation){2, {100, 50}}, (segmentation){2, {150, 1}}, resegment),
                   BWE_EMISMATCH, "a ends after 150 frames");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_chosen_side_lies_before_the_second_y),
        cmocka_unit_test(the_length_tolerance_drops_only_trailing_frames),
        cmocka_unit_test(different_lengths_and_counts_are_refused),
        cmocka_unit_test(resegmenting_gives_the_second_stream_the_utterances_of_the_first),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
