/* Dividing a network's data into training frames, validation frames and outliers. */
#include "../network_support.h"
#include "train/split.h"

enum { TRAINING = 1, VALIDATION = 2 };

/* The side of each frame, or 0 for none. No frame may be on both, and no segment may cross the end
 * of an utterance. */
static const char *sides_of(const bwe_dataset *data, bwe_split *split)
{
    BWE_SCRATCH(arena);
    assert_ok(bwe_split_data(split, data, NULL, &arena, &err));
    char *sides = test_memory(data->frames, 1);
    for (int side = TRAINING; side <= VALIDATION; side++) {
        const bwe_segments *set = side == TRAINING ? &split->training : &split->validation;
        size_t frames = 0;
        for (size_t s = 0, u = 0; s < set->count; s++) {
            while (data->starts[u + 1] <= set->segment[s].first)
                u++;
            assert_true(set->segment[s].end <= data->starts[u + 1]);
            for (size_t t = set->segment[s].first; t < set->segment[s].end; t++, frames++) {
                assert_int_equal(sides[t], 0);
                assert_int_equal(split->is_training[t], side == TRAINING);
                sides[t] = (char)side;
            }
        }
        assert_int_equal(frames, set->frames);
    }
    assert_int_equal(split->training.frames + split->validation.frames + split->outliers.count,
                     data->frames);
    return sides;
}

static void copy_y(bwe_dataset *data, size_t to, size_t from, size_t frames)
{
    for (size_t t = 0; t < frames; t++)
        memmove(data->values + (to + t) * WIDTH + X, data->values + (from + t) * WIDTH + X,
                Y * sizeof(float));
}

/* Lengths are even or vary a thousandfold, some utterances are empty, and all may begin alike. */
TEST(one_frame_in_16_is_held_out_whatever_the_utterances)
{
    bwe_random random = bwe_random_start(1, 0);
    for (size_t trial = 0; trial < 60; trial++) {
        const size_t utterances = 1 + bwe_random_below(&random, trial % 2 ? 4 : 300);
        bwe_dataset data = toy_speech(utterances, 1 + (200 << trial % 7) / utterances);
        for (size_t u = utterances - 1; trial % 3 == 0 && u > 0; u--)
            data.starts[u] =
                bwe_min(data.starts[u + 1],
                        (size_t)(data.starts[u] * pow(bwe_random_uniform(&random), 0.1)));
        for (size_t u = 1; trial % 5 < 3 && u < utterances; u++)
            copy_y(&data, data.starts[u], 0,
                   bwe_min(data.starts[1], (data.starts[u + 1] - data.starts[u]) * 3 / 4));
        bwe_split split;
        sides_of(&data, &split);
        assert_near((double)split.validation.frames / (double)data.frames, 1.0 / 16, 1.0 / 32);
        if (data.frames > 12000)
            assert_near((double)split.validation.frames / (double)data.frames, 1.0 / 16, 1.0 / 150);
    }
}

TEST(copies_of_a_recording_are_divided_alike_though_one_ends_early)
{
    static const size_t shapes[][2] = {{41, 60}, {1, 2000}, {3, 900}};
    for (size_t s = 0; s < BWE_COUNT(shapes); s++) {
        const size_t recordings = shapes[s][0], length = shapes[s][1], once = recordings * length;
        bwe_dataset data = toy_speech(3 * recordings, length);
        copy_y(&data, once, 0, once);
        copy_y(&data, 2 * once, 0, once);
        data.frames = data.starts[data.utterances] -= 3;
        bwe_split split;
        const char *sides = sides_of(&data, &split);
        assert_near(split.validation.frames, data.frames / 16.0, data.frames / 64.0);
        for (size_t t = once; t < data.frames; t++)
            assert_int_equal(sides[t], sides[t % once]);
    }
}

TEST(a_few_wild_values_are_left_out_and_many_are_data)
{
    bwe_dataset data = toy_speech(50, 100);
    bwe_split split;
    sides_of(&data, &split);
    assert_int_equal(split.outliers.count, 0);
    data.values[70 * WIDTH + X] = 300; /* hidden by the next one at first */
    data.values[900 * WIDTH + X] = 1e12F;
    data.values[4999 * WIDTH + 1] = -9999;
    const char *sides = sides_of(&data, &split);
    assert_true(split.outliers.count == 3 && split.outliers.first == 70);
    assert_true(!sides[70] && !sides[900] && !sides[4999]);
    data = toy_speech(50, 100);
    for (size_t t = 0; t < data.frames; t += 300)
        data.values[t * WIDTH + X] = -9999;
    sides_of(&data, &split);
    assert_int_equal(split.outliers.count, 0);
}

/* With no epochs the network is its linear start, whose output layer shows what it was fitted to.
 */
TEST(the_start_of_a_network_has_not_seen_the_validation_frames)
{
    bwe_dataset data = toy_speech(20, 100);
    bwe_split split;
    const char *sides = sides_of(&data, &split);
    uint32_t ids[2];
    for (size_t run = 0; run < 2; run++) {
        bwe_container *model;
        bwe_network_result result;
        assert_ok(bwe_mlp_train(&model, &data, &(bwe_mlp_design){{1, {4}, BWE_LEVELS_NO}},
                                &(bwe_training){0}, &result, &err));
        assert_true(result.trained == split.training.frames &&
                    result.validated == split.validation.frames);
        ids[run] = bwe_container_id(model);
        bwe_container_destroy(model);
        for (size_t t = 0; t < data.frames; t++)
            data.values[t * WIDTH + X] += sides[t] == VALIDATION ? 5 : 0;
    }
    assert_int_equal(ids[0], ids[1]);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(one_frame_in_16_is_held_out_whatever_the_utterances),
        cmocka_unit_test(copies_of_a_recording_are_divided_alike_though_one_ends_early),
        cmocka_unit_test(a_few_wild_values_are_left_out_and_many_are_data),
        cmocka_unit_test(the_start_of_a_network_has_not_seen_the_validation_frames),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
