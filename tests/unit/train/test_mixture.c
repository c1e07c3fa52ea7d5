/* GMMs and HMMs over [2 | 1], against formulas written out in double. */
#include "../support.h"
#include "bwekit/model.h"
#include "bwekit/training.h"
#include "model/mixture.h"

enum { X = 2, DIM = 3, MOST = 20 };

static bwe_arena arena;

/* Utterances of 1 to `longest` frames from a Markov chain over four correlated clusters. */
static bwe_dataset draw_utterances(size_t utterances, size_t longest, double offset, double apart,
                                   double deviation)
{
    bwe_random random = bwe_random_start(utterances, longest);
    bwe_dataset data = {bwe_layout_foreign(X, DIM - X), 0, utterances,
                        test_memory(utterances * longest * DIM, sizeof(float)),
                        test_memory(utterances + 1, sizeof(size_t))};
    for (size_t u = 0, cluster = 0; u < utterances; data.starts[++u] = data.frames)
        for (size_t left = 1 + bwe_random_below(&random, longest); left; left--, data.frames++) {
            cluster = bwe_random_uniform(&random) < 0.3 ? bwe_random_below(&random, 4) : cluster;
            const double common = bwe_random_normal(&random);
            for (size_t d = 0; d < DIM; d++)
                data.values[data.frames * DIM + d] =
                    (float)(offset + apart * (double)((cluster + d) * cluster % 5) +
                            deviation * (common + bwe_random_normal(&random)));
        }
    return data;
}

typedef struct {
    bwe_container *container;
    bwe_mixture m;
    bwe_em_result result;
} trained;

static double scores[64];

static void note_score(void *user, const bwe_progress *progress)
{
    (void)user;
    if (strcmp(progress->measure, "log_likelihood") == 0)
        scores[progress->iteration] = progress->score;
}

static trained train(const bwe_dataset *data, bwe_mixture_shape shape, const trained *start,
                     int iterations)
{
    trained model;
    assert_ok(bwe_mixture_train(&model.container, data, shape, start ? start->container : NULL,
                                &(bwe_training){.iterations = iterations, .report = note_score},
                                &model.result, &err));
    assert_ok(bwe_mixture_load(&model.m, model.container, &arena, &err));
    return model;
}

/* Conditions Gaussian k on one column after another. Returns log of its weight times its density
 * of the first `columns`, and leaves its mean of y given those. */
static double log_joint(const bwe_mixture *m, size_t k, const float *frame, size_t columns,
                        double *y)
{
    double mean[DIM], c[DIM][DIM], log_p = log(m->weights[k]);
    for (size_t i = 0; i < DIM * DIM; i++) {
        mean[i / DIM] = m->means[k * DIM + i / DIM];
        c[i / DIM][i % DIM] = bwe_mixture_covariance(m, k, i / DIM, i % DIM);
    }
    for (size_t d = 0; d < columns; d++) {
        const double difference = frame[d] - mean[d];
        log_p -= 0.5 * (difference * difference / c[d][d] + log(2 * M_PI * c[d][d]));
        for (size_t i = d + 1; i < DIM; i++) {
            mean[i] += c[i][d] / c[d][d] * difference;
            for (size_t j = d + 1; j < DIM; j++)
                c[i][j] -= c[i][d] * c[d][j] / c[d][d];
        }
    }
    *y = mean[X];
    return log_p;
}

typedef struct {
    double log_likelihood, last_y;
    double count[MOST], sum[MOST][DIM], product[MOST][DIM][DIM], first[MOST],
        transitions[MOST][MOST];
} path_sums;

static double log_path(const bwe_mixture *m, const float *frames, size_t length, size_t columns,
                       size_t number, size_t *path, double *y)
{
    double log_p = 0;
    for (size_t t = 0; t < length; t++, number /= m->count) {
        const size_t state = (path[t] = number % m->count) / m->per_state;
        log_p += log_joint(m, path[t], frames + t * DIM, columns, y);
        if (m->is_hmm)
            log_p += log(t ? m->transitions[path[t - 1] / m->per_state * m->states + state]
                           : m->initial[state]);
    }
    return log_p;
}

/* Adds what one run of frames contributes, by enumerating every sequence of Gaussians. */
static void enumerate(const bwe_mixture *m, const float *frames, size_t length, size_t columns,
                      path_sums *sums)
{
    const size_t paths = (size_t)pow((double)m->count, (double)length);
    size_t path[8];
    double best = -INFINITY, total = 0, y = 0;
    for (size_t n = 0; n < paths; n++)
        best = fmax(best, log_path(m, frames, length, columns, n, path, &y));
    for (size_t n = 0; n < paths; n++)
        total += exp(log_path(m, frames, length, columns, n, path, &y) - best);
    sums->log_likelihood += best + log(total);
    for (size_t n = 0; n < paths; n++) {
        const double p = exp(log_path(m, frames, length, columns, n, path, &y) - best) / total;
        sums->last_y += p * y;
        for (size_t t = 0; t < length; t++) {
            const size_t k = path[t], state = k / m->per_state;
            *(t ? &sums->transitions[path[t - 1] / m->per_state][state] : &sums->first[state]) += p;
            sums->count[k] += p;
            for (size_t i = 0; i < DIM; i++) {
                const double a = frames[t * DIM + i] - m->means[k * DIM + i];
                sums->sum[k][i] += p * a;
                for (size_t j = 0; j < DIM; j++)
                    sums->product[k][i][j] += p * a * (frames[t * DIM + j] - m->means[k * DIM + j]);
            }
        }
    }
}

static path_sums enumerate_all(const bwe_mixture *m, const bwe_dataset *data)
{
    path_sums sums = {0};
    for (size_t u = 0; u < (m->is_hmm ? data->utterances : data->frames); u++) {
        const size_t first = m->is_hmm ? data->starts[u] : u;
        enumerate(m, data->values + first * DIM, m->is_hmm ? data->starts[u + 1] - first : 1, DIM,
                  &sums);
    }
    sums.log_likelihood /= (double)data->frames;
    return sums;
}

static void check_normalized(const double *probabilities, const double *counts, size_t size)
{
    double total = 0;
    for (size_t i = 0; i < size; i++)
        total += counts[i];
    for (size_t i = 0; i < size; i++)
        assert_near(probabilities[i], counts[i] / total, 1e-4);
}

static void check_update(const bwe_mixture *before, const path_sums *sums, const bwe_mixture *after)
{
    for (size_t k = 0; k < after->count; k++)
        for (size_t i = 0; i < DIM; i++) {
            const double shift = sums->sum[k][i] / sums->count[k], unit = after->scale[i];
            assert_near(after->means[k * DIM + i], before->means[k * DIM + i] + shift, 1e-4 * unit);
            for (size_t j = after->full ? 0 : i; j <= i; j++) {
                const double value =
                    (sums->product[k][i][j] - shift * sums->sum[k][j]) / sums->count[k];
                assert_near(bwe_mixture_covariance(after, k, i, j),
                            i == j ? fmax(value, BWE_VARIANCE_FLOOR * unit * unit) : value,
                            1e-4 * unit * unit);
            }
        }
    for (size_t s = 0; s < after->states; s++) {
        check_normalized(after->weights + s * after->per_state, sums->count + s * after->per_state,
                         after->per_state);
        if (after->is_hmm)
            check_normalized(after->transitions + s * after->states, sums->transitions[s],
                             after->states);
    }
    if (after->is_hmm)
        check_normalized(after->initial, sums->first, after->states);
}

static void check_predictions(const trained *model, const bwe_dataset *data, double tolerance)
{
    bwe_model *opened;
    bwe_predictor *predictor;
    assert_ok(bwe_model_open(&opened, model->container, &err));
    assert_ok(bwe_predictor_create(&predictor, opened, &err));
    for (size_t u = 0; u < bwe_min(data->utterances, 20); u++) {
        const float *frames = data->values + data->starts[u] * DIM;
        const size_t length = data->starts[u + 1] - data->starts[u];
        float whole[8], single;
        assert_int_equal(bwe_predictor_push(predictor, frames, DIM, length, whole), length);
        assert_int_equal(bwe_predictor_flush(predictor, NULL), 0);
        for (size_t t = 0; t < length; t++) {
            path_sums sums = {0};
            const size_t first = model->m.is_hmm ? 0 : t;
            enumerate(&model->m, frames + first * DIM, t + 1 - first, X, &sums);
            assert_near(whole[t], sums.last_y, tolerance + 1e-6 * fabs(sums.last_y));
            bwe_predictor_push(predictor, frames + t * DIM, DIM, 1, &single);
            assert_near(single, whole[t], 0);
        }
        bwe_predictor_flush(predictor, NULL);
    }
    bwe_predictor_destroy(predictor);
    bwe_model_destroy(opened);
}

/* Scoring, one update and prediction. */
static void check_against_enumeration(const bwe_dataset *data, bwe_mixture_shape shape)
{
    const trained before = train(data, shape, NULL, 2), after = train(data, shape, &before, 1);
    const path_sums sums = enumerate_all(&before.m, data);
    assert_near(before.result.log_likelihood, sums.log_likelihood, 1e-3);
    if (!shape.full || before.m.scale[0] < 100) /* or the eigenvalues would be at their floor */
        check_update(&before.m, &sums, &after.m);
    check_predictions(&before, data, 1e-3 * before.m.scale[X]);
    bwe_container_destroy(before.container);
    bwe_container_destroy(after.container);
}

static const bwe_mixture_shape shapes[] = {{0, 3}, {0, 3, true}, {3, 1}, {2, 2}};

TEST(training_and_prediction_match_enumerating_all_paths)
{
    const bwe_dataset data = draw_utterances(70, 4, 0, 2, 1);
    for (size_t i = 0; i < BWE_COUNT(shapes); i++)
        check_against_enumeration(&data, shapes[i]);
    const bwe_dataset more = draw_utterances(300, 2, 0, 2, 1);
    check_against_enumeration(&more, (bwe_mixture_shape){0, 16}); /* few posteriors matter */
}

TEST(a_small_variance_on_a_large_mean_and_tight_clusters_far_apart_are_exact)
{
    const bwe_dataset near_1e4 = draw_utterances(70, 3, 1e4, 2e-2, 1e-2),
                      apart = draw_utterances(70, 3, 0, 1e4, 1e-2);
    for (size_t i = 0; i < BWE_COUNT(shapes); i++) {
        check_against_enumeration(&near_1e4, shapes[i]);
        check_against_enumeration(&apart, shapes[i]);
    }
}

TEST(a_few_remote_frames_get_an_exact_gaussian)
{
    const bwe_dataset data = draw_utterances(3000, 2, 0, 1, 1);
    for (size_t i = 0; i < 3 * DIM; i++)
        data.values[i] += 1e4F + 30 * (float)(i * i % 7);
    check_against_enumeration(&data, (bwe_mixture_shape){0, 2});
}

TEST(a_frame_far_from_every_gaussian_is_scored_and_predicted)
{
    const bwe_dataset data = draw_utterances(70, 3, 0, 2, 1),
                      far = draw_utterances(5, 3, 1e3, 1e5, 1e4);
    for (size_t i = 0; i < BWE_COUNT(shapes); i++) {
        const trained model = train(&data, shapes[i], NULL, 2);
        double score;
        assert_ok(bwe_mixture_score(model.container, &far, NULL, &score, &err));
        assert_near(score / enumerate_all(&model.m, &far).log_likelihood, 1, 1e-6);
        check_predictions(&model, &far, 1);
        bwe_container_destroy(model.container);
    }
}

TEST(an_hmm_of_one_state_is_the_gmm)
{
    const bwe_dataset data = draw_utterances(5, 1200, 0, 2, 1);
    const trained gmm = train(&data, (bwe_mixture_shape){0, 5}, NULL, 4);
    const trained hmm = train(&data, (bwe_mixture_shape){1, 5}, NULL, 4);
    assert_near(hmm.result.log_likelihood, gmm.result.log_likelihood, 1e-5);
    for (size_t i = 0; i < 5 * (1 + 2 * DIM); i++)
        assert_near(hmm.m.parameters[i], gmm.m.parameters[i], 1e-4);
    bwe_container_destroy(gmm.container);
    bwe_container_destroy(hmm.container);
}

TEST(likelihood_never_falls)
{
    bwe_dataset data = draw_utterances(4, 700, 0, 2, 1);
    for (int constant_column = 0; constant_column < 2; constant_column++) {
        for (size_t t = 0; constant_column && t < data.frames; t++)
            data.values[t * DIM] = 7;
        for (size_t i = 0; i < BWE_COUNT(shapes); i++) {
            const trained model = train(&data, shapes[i], NULL, 12);
            assert_int_equal(model.result.reseeded, 0);
            for (int iteration = 0; iteration < 12; iteration++)
                assert_true(scores[iteration + 1] >= scores[iteration] - 1e-5);
            assert_true(scores[12] > scores[0] + 1e-3);
            bwe_container_destroy(model.container);
        }
    }
}

/* One Gaussian on columns that are all multiples of one: its covariance has the eigenvalue WIDE
 * along that direction, and is floored in all others. */
TEST(a_wide_covariance_of_rank_one_is_floored_and_scored)
{
    enum { WIDE = 101, FRAMES = 300 };
    bwe_random random = bwe_random_start(5, 0);
    const float *factors = random_floats(&random, FRAMES);
    bwe_dataset data = {bwe_layout_foreign(WIDE - 1, 1), FRAMES, 1,
                        test_memory(FRAMES * WIDE, sizeof(float)), (size_t[]){0, FRAMES}};
    for (size_t i = 0; i < FRAMES * WIDE; i++)
        data.values[i] = ldexpf(factors[i / WIDE], (int)(i % WIDE % 3));
    const trained model = train(&data, (bwe_mixture_shape){0, 1, true}, NULL, 2);
    double expected =
        -0.5 * (1 + WIDE * log(2 * M_PI) + log(WIDE) + (WIDE - 1) * log(BWE_VARIANCE_FLOOR));
    for (size_t i = 0; i < WIDE; i++) {
        expected -= log((double)model.m.scale[i]);
        for (size_t j = 0; j < WIDE; j++)
            assert_near(bwe_mixture_covariance(&model.m, 0, i, j) / model.m.scale[i] /
                            model.m.scale[j],
                        1 + BWE_VARIANCE_FLOOR * ((i == j) - 1.0 / WIDE), 1e-6);
    }
    assert_near(model.result.log_likelihood, expected, 1e-3);
    bwe_container_destroy(model.container);
}

TEST(gaussians_and_states_without_frames_are_reseeded)
{
    const bwe_dataset elsewhere = draw_utterances(70, 9, 0, 1e3, 1),
                      data = draw_utterances(70, 3, 0, 2, 1);
    for (size_t i = 0; i < BWE_COUNT(shapes); i++) {
        const trained start = train(&elsewhere, shapes[i], NULL, 1);
        const trained model = train(&data, shapes[i], &start, 10);
        assert_true(model.result.reseeded > 0);
        const path_sums sums = enumerate_all(&model.m, &data);
        for (size_t k = 0; k < model.m.count; k++)
            assert_true(sums.count[k] > 1);
        bwe_container_destroy(start.container);
        bwe_container_destroy(model.container);
    }
}

TEST(one_frame_utterances_leave_rows_that_sum_to_one)
{
    const bwe_dataset data = draw_utterances(100, 1, 0, 2, 1);
    const trained model = train(&data, (bwe_mixture_shape){3, 1}, NULL, 3);
    for (size_t i = 0; i < 9; i++)
        assert_near(model.m.transitions[i], 1.0 / 3, 1e-12);
    bwe_container_destroy(model.container);
}

TEST(impossible_parameters_are_refused)
{
    const bwe_dataset data = draw_utterances(70, 3, 0, 2, 1);
    for (size_t i = 0; i < 3; i++) {
        trained model = train(&data, shapes[i], NULL, 1);
        bwe_container_destroy(model.container);
        *(model.m.is_hmm ? model.m.transitions : model.m.covariances) = -1;
        assert_ok(bwe_mixture_store(&model.container, &model.m, &data.layout, NULL, &err));
        bwe_model *opened;
        assert_refused(bwe_model_open(&opened, model.container, &err), BWE_EDATA, "impossible");
        bwe_container_destroy(model.container);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(training_and_prediction_match_enumerating_all_paths),
        cmocka_unit_test(a_small_variance_on_a_large_mean_and_tight_clusters_far_apart_are_exact),
        cmocka_unit_test(a_few_remote_frames_get_an_exact_gaussian),
        cmocka_unit_test(a_frame_far_from_every_gaussian_is_scored_and_predicted),
        cmocka_unit_test(an_hmm_of_one_state_is_the_gmm),
        cmocka_unit_test(likelihood_never_falls),
        cmocka_unit_test(a_wide_covariance_of_rank_one_is_floored_and_scored),
        cmocka_unit_test(gaussians_and_states_without_frames_are_reseeded),
        cmocka_unit_test(one_frame_utterances_leave_rows_that_sum_to_one),
        cmocka_unit_test(impossible_parameters_are_refused),
    };
    const int failures = cmocka_run_group_tests(tests, NULL, NULL);
    bwe_arena_release(&arena);
    return failures;
}
