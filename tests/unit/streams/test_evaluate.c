#include "../streams.h"
#include "bwekit/evaluate.h"

typedef struct {
    size_t rows;
    double figures[BWE_GAIN_FIGURES]; /* of the last row */
} results;

static bwe_status keep_row(void *user, bwe_frame_range range, const double *figures, bwe_error *e)
{
    (void)range, (void)e;
    results *kept = user;
    kept->rows++;
    memcpy(kept->figures, figures, sizeof kept->figures);
    return BWE_OK;
}

/* values holds the reference, the estimate and the rival, each [utterances * length][dim]. */
static results gain_of(const float *values, size_t dim, size_t utterances, size_t length,
                       bwe_detail detail)
{
    size_t *lengths = test_memory(utterances, sizeof *lengths);
    for (size_t u = 0; u < utterances; u++)
        lengths[u] = length;
    static const char *const names[] = {"reference", "estimate", "rival"};
    bwe_reader *readers[3];
    for (size_t i = 0; i < 3; i++)
        readers[i] = stream_of(names[i], bwe_layout_foreign(0, dim),
                               values + i * utterances * length * dim, lengths, utterances);
    results kept = {0};
    assert_ok(bwe_evaluate_gain(readers[0], readers[1], readers[2],
                                &(bwe_report){detail, &kept, keep_row, .seed = 1}, &err));
    for (size_t i = 0; i < 3; i++)
        bwe_reader_destroy(readers[i]);
    return kept;
}

/* The reference is offset + scale N(0, 1). The estimate adds noise with a standard deviation of
 * scale / 2, and the rival with one of scale. */
static float *gaussians(size_t count, double offset, double scale)
{
    bwe_random random = bwe_random_start(1, count);
    float *values = random_floats(&random, 3 * count);
    for (size_t i = 0; i < count; i++) {
        values[i] = (float)(offset + scale * values[i]);
        values[count + i] = (float)(values[i] + scale * values[count + i] / 2);
        values[2 * count + i] = (float)(values[i] + scale * values[2 * count + i]);
    }
    return values;
}

TEST(gain_matches_two_passes_far_from_zero)
{
    enum { DIM = 3, FRAMES = 40000, COUNT = DIM * FRAMES };
    const float *y = gaussians(COUNT, 1e4, 1e-2);
    double mean[DIM] = {0}, variation = 0, energy = 0, error = 0, rival_error = 0;
    for (size_t i = 0; i < COUNT; i++)
        mean[i % DIM] += y[i];
    for (size_t i = 0; i < COUNT; i++) {
        variation += pow(y[i] - mean[i % DIM] / FRAMES, 2);
        energy += pow(y[i], 2);
        error += pow((double)y[i] - y[COUNT + i], 2);
        rival_error += pow((double)y[i] - y[2 * COUNT + i], 2);
    }
    for (size_t utterances = 1; utterances <= 8; utterances *= 8) {
        const results got = gain_of(y, DIM, utterances, FRAMES / utterances, BWE_PER_STREAM);
        assert_near(got.figures[BWE_PG], 10 * log10(variation / error), 1e-9);
        assert_near(got.figures[BWE_PG_RAW], 10 * log10(energy / error), 1e-9);
        assert_near(got.figures[BWE_DCEP], sqrt(error / FRAMES), 1e-12);
        assert_near(got.figures[BWE_PG_DIFF], 10 * log10(rival_error / error), 1e-9);
        assert_true(!isnan(got.figures[BWE_PG_LOW]) == (utterances > 1));
    }
}

/* The log of a ratio of two independent sums of n squared normals has variance 4 / n. */
TEST(intervals_have_the_width_that_theory_gives_also_when_utterances_are_pooled)
{
    enum { FRAMES = 6000 };
    const double width = 2 * 1.96 * 10 * M_LOG10E * sqrt(4.0 / FRAMES);
    for (size_t length = 1; length <= 10; length *= 10) {
        const results got =
            gain_of(gaussians(FRAMES, 5, 1), 1, FRAMES / length, length, BWE_PER_STREAM);
        const double *figures = got.figures;
        assert_near(figures[BWE_PG_HIGH] - figures[BWE_PG_LOW], width, 0.12 * width);
        assert_near(figures[BWE_PG_DIFF_HIGH] - figures[BWE_PG_DIFF_LOW], width, 0.12 * width);
        assert_near(figures[BWE_PG_HIGH] + figures[BWE_PG_LOW], 2 * figures[BWE_PG], 0.12 * width);
    }
}

/* Every utterance has errors of its own size, and the true gain is 0 dB. */
TEST(intervals_of_few_utterances_hold_the_true_gain_as_often_as_they_claim)
{
    enum { TRIALS = 200, LENGTH = 8, MOST = 6 };
    bwe_random random = bwe_random_start(2, 0);
    for (size_t utterances = 3; utterances <= MOST; utterances *= 2) {
        const size_t count = utterances * LENGTH;
        size_t held = 0;
        for (int trial = 0; trial < TRIALS; trial++) {
            float values[3 * MOST * LENGTH] = {0};
            double error = 0;
            for (size_t i = 0; i < count; i++) {
                error = i % LENGTH ? error : sqrt(1 + 0.1 * bwe_random_normal(&random));
                values[i] = i % 2 ? 1 : -1;
                values[count + i] = (float)(values[i] + error);
            }
            const results got = gain_of(values, 1, utterances, LENGTH, BWE_PER_STREAM);
            held += got.figures[BWE_PG_LOW] < 0 && got.figures[BWE_PG_HIGH] > 0;
        }
        assert_near((double)held / TRIALS, 0.95, 0.04);
    }
}

TEST(a_row_stands_for_its_own_frames_alone)
{
    const float values[] = {50, 70, 1, 5, /**/ 0, 0, 2, 4, /**/ 0, 0, 3, 3};
    const results utterance = gain_of(values, 1, 2, 2, BWE_PER_UTTERANCE);
    assert_int_equal(utterance.rows, 2);
    assert_near(utterance.figures[BWE_PG], 10 * log10(8.0 / 2), 1e-12);
    assert_near(utterance.figures[BWE_RIVAL_PG], 0, 1e-12);
    const results frame = gain_of(values, 1, 2, 2, BWE_PER_FRAME);
    assert_int_equal(frame.rows, 4);
    assert_true(isnan(frame.figures[BWE_PG]));
    assert_near(frame.figures[BWE_PG_RAW], 10 * log10(25), 1e-12);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(gain_matches_two_passes_far_from_zero),
        cmocka_unit_test(
            intervals_have_the_width_that_theory_gives_also_when_utterances_are_pooled),
        cmocka_unit_test(intervals_of_few_utterances_hold_the_true_gain_as_often_as_they_claim),
        cmocka_unit_test(a_row_stands_for_its_own_frames_alone),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
