#include "../network_support.h"
#include "train/network/minibatch.h"

enum { LENGTH = 120, AHEAD = 3 };

static bwe_dataset data;

static bwe_status train_ahead(bwe_container **out, const bwe_training *training)
{
    return bwe_mlp_train(out, &data, &(bwe_mlp_design){{1, {9}, BWE_LEVELS_YES}, AHEAD}, training,
                         &(bwe_network_result){0}, &err);
}

static bwe_container *ahead, *causal;

static int train_both(void **state)
{
    (void)state;
    data = toy_speech(20, LENGTH);
    assert_ok(train_ahead(&ahead, &(bwe_training){.seed = 1, .iterations = 2}));
    assert_ok(bwe_mlp_train(&causal, &data, &(bwe_mlp_design){{1, {16}, BWE_LEVELS_NO}},
                            &(bwe_training){.seed = 1, .iterations = 10}, &(bwe_network_result){0},
                            &err));
    return 0;
}

static int destroy_both(void **state)
{
    (void)state;
    bwe_container_destroy(ahead);
    bwe_container_destroy(causal);
    return 0;
}

/* Pushes the frames in runs of `run`, after another utterance that must leave no trace. */
static float *predict(const bwe_container *container, const float *x, size_t frames, size_t run)
{
    bwe_model *model;
    bwe_predictor *predictor;
    assert_ok(bwe_model_open(&model, container, &err));
    assert_ok(bwe_predictor_create(&predictor, model, &err));
    float *y = test_memory((frames + run) * Y, sizeof(float));
    assert_int_equal(bwe_predictor_flush(predictor, y), 0);
    bwe_predictor_push(predictor, data.values + 500 * WIDTH, WIDTH, run, y);
    bwe_predictor_flush(predictor, y);
    size_t written = 0;
    for (size_t t = 0; t < frames; t += run) {
        const size_t end = bwe_min(t + run, frames);
        written += bwe_predictor_push(predictor, x + t * WIDTH, WIDTH, end - t, y + written * Y);
        assert_int_equal(written, end - bwe_min(end, bwe_model_delay(model)));
    }
    assert_int_equal(written + bwe_predictor_flush(predictor, y + written * Y), frames);
    bwe_predictor_destroy(predictor);
    bwe_model_destroy(model);
    return y;
}

static float *first_utterance(void)
{
    return memcpy(test_memory(LENGTH * WIDTH, sizeof(float)), data.values,
                  LENGTH * WIDTH * sizeof(float));
}

TEST(it_learns_from_context_and_reports_the_true_gain)
{
    double error = 0, sums[Y] = {0}, variation = 0, pg_db;
    for (size_t u = 0; u < data.utterances; u++) {
        const float *frames = data.values + u * LENGTH * WIDTH;
        const float *y = predict(causal, frames, LENGTH, LENGTH);
        for (size_t i = 0; i < LENGTH * Y; i++) {
            const double truth = frames[i / Y * WIDTH + X + i % Y];
            error += (truth - y[i]) * (truth - y[i]);
            sums[i % Y] += truth;
            variation += truth * truth;
        }
    }
    variation -= (sums[0] * sums[0] + sums[1] * sums[1]) / (double)data.frames;
    /* The noise is 0.18. A linear map would leave 0.9, and a network without context 1.2. */
    assert_true(error / (double)data.frames < 0.7);
    bwe_model *model;
    assert_ok(bwe_model_open(&model, causal, &err));
    assert_ok(bwe_model_gain(model, &data, NULL, &pg_db, &err));
    assert_near(pg_db, 10 * log10(variation / error), 1e-4);
    assert_false(bwe_mlp_ignores_gain(model));
    bwe_model_destroy(model);
}

TEST(estimates_are_the_same_bits_however_frames_are_divided)
{
    static const size_t lengths[] = {1, AHEAD, AHEAD + 1, LENGTH}, runs[] = {1, 2, 49};
    for (size_t l = 0; l < BWE_COUNT(lengths); l++)
        for (size_t r = 0; r < 2 * BWE_COUNT(runs); r++) {
            const bwe_container *model = r % 2 ? ahead : causal;
            assert_memory_equal(predict(model, data.values, lengths[l], runs[r / 2]),
                                predict(model, data.values, lengths[l], LENGTH),
                                lengths[l] * Y * sizeof(float));
        }
}

TEST(an_estimate_sees_exactly_as_far_as_the_look_ahead)
{
    enum { CHANGED = 60 };
    float *changed = first_utterance();
    changed[CHANGED * WIDTH + 1] += 1;
    for (size_t delay = 0; delay <= AHEAD; delay += AHEAD) {
        const float *a = predict(delay ? ahead : causal, data.values, LENGTH, 7);
        const float *b = predict(delay ? ahead : causal, changed, LENGTH, 7);
        assert_memory_equal(a, b, (CHANGED - delay) * Y * sizeof(float));
        assert_true(a[(CHANGED - delay) * Y] != b[(CHANGED - delay) * Y]);
    }
}

TEST(gain_moves_the_level_alone_and_wild_input_stays_finite)
{
    float *louder = first_utterance();
    for (size_t t = 0; t < LENGTH; t++)
        louder[t * WIDTH] += 20;
    const float *a = predict(ahead, data.values, LENGTH, 9), *b = predict(ahead, louder, LENGTH, 9);
    for (size_t i = 0; i < LENGTH * Y; i++)
        assert_near(b[i], a[i] + (i % Y ? 0.0 : 20.0), 1e-3);
    for (size_t i = 0; i < LENGTH * WIDTH; i += 7)
        louder[i] = i % 2 ? BWE_MAX_VALUE : -BWE_MAX_VALUE;
    b = predict(ahead, louder, LENGTH, 9);
    for (size_t i = 0; i < LENGTH * Y; i++)
        assert_true(fabsf(b[i]) < BWE_MAX_VALUE);
}

TEST(stopping_and_threads_change_nothing)
{
    assert_int_equal(check_resuming(train_ahead, 2, 1, ahead), 2);
}

TEST(a_lane_visits_all_frames_alike)
{
    enum { FRAMES = 12, VISITS = 3000 };
    BWE_SCRATCH(arena);
    const bwe_segments segments = {(bwe_segment[]){{0, 1}, {1, 4}, {4, FRAMES}}, 3};
    bwe_minibatch batch = {&data, &segments, &(bwe_context){0}};
    bwe_minibatch_start(&batch, 1, 0, &arena);
    const bwe_cursor *cursor = batch.cursors;
    int visits[FRAMES] = {0};
    for (size_t step = 0; step < FRAMES * VISITS; step++) {
        const size_t before = cursor->at;
        if (!bwe_lane_advance(&batch, 0))
            assert_true(cursor->at == before + 1 && cursor->at != 1 && cursor->at != 4);
        visits[cursor->at]++;
    }
    for (size_t t = 0; t < FRAMES; t++)
        assert_near(visits[t], VISITS, 0.07 * VISITS);
}

TEST(a_damaged_model_is_refused)
{
    const float zeros[WIDTH] = {0};
    const struct {
        bwe_array array;
        const char *words;
    } cases[] = {
        {{"context", BWE_INT32, 1, 3, (int32_t[]){-1, 0, 0}}, "out of range"},
        {{"context", BWE_INT32, 1, 3, (int32_t[]){1, 0, 0}}, "do not fit"},
        {{"scale", BWE_FLOAT32, 1, WIDTH, zeros}, "out of range"},
        {{"layer_1", BWE_FLOAT32, 1, WIDTH, zeros}, "do not fit"},
        {{"layer_2"}, "layer_2"},
    };
    for (size_t c = 0; c < BWE_COUNT(cases); c++) {
        bwe_container *damaged = altered(causal, cases[c].array);
        bwe_model *model;
        assert_refused(bwe_model_open(&model, damaged, &err), BWE_EDATA, cases[c].words);
        bwe_container_destroy(damaged);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(it_learns_from_context_and_reports_the_true_gain),
        cmocka_unit_test(estimates_are_the_same_bits_however_frames_are_divided),
        cmocka_unit_test(an_estimate_sees_exactly_as_far_as_the_look_ahead),
        cmocka_unit_test(gain_moves_the_level_alone_and_wild_input_stays_finite),
        cmocka_unit_test(stopping_and_threads_change_nothing),
        cmocka_unit_test(a_lane_visits_all_frames_alike),
        cmocka_unit_test(a_damaged_model_is_refused),
    };
    return cmocka_run_group_tests(tests, train_both, destroy_both);
}
