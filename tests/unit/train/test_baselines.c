/* No trainer may lose to the simple method that it is meant to improve on, whatever the data. */
#include "../network_support.h"
#include "bwekit/lbg.h"

enum { UTTERANCES = 30, LENGTH = 100, FRAMES = UTTERANCES * LENGTH, MOST_COLUMNS = 16 };

typedef struct {
    size_t x_dim, y_dim;
    double noise;      /* the part of y that x does not give, relative to the rest */
    double memory;     /* the correlation of that part from frame to frame */
    double unit_range; /* columns are scaled by up to 10 to the plus or minus this */
    bool curved;       /* y depends on |x| and not on x */
    bool has_outlier;  /* in the training set */
} source;

/* Two sets from the same source. */
static void draw(const source *from, uint64_t seed, bwe_dataset sets[2])
{
    bwe_random random = bwe_random_start(seed, 0);
    const size_t x_dim = from->x_dim, width = x_dim + from->y_dim;
    const float *map = random_floats(&random, MOST_COLUMNS * MOST_COLUMNS);
    double unit[MOST_COLUMNS], now[MOST_COLUMNS], noise[MOST_COLUMNS] = {0};
    for (size_t d = 0; d < width; d++)
        unit[d] = pow(10, from->unit_range * (2 * bwe_random_uniform(&random) - 1));
    for (bwe_dataset *set = sets; set < sets + 2; set++) {
        *set = (bwe_dataset){bwe_layout_foreign(x_dim, from->y_dim), FRAMES, UTTERANCES,
                             test_memory(FRAMES * width, sizeof(float)),
                             test_memory(UTTERANCES + 1, sizeof(size_t))};
        for (size_t u = 0; u <= UTTERANCES; u++)
            set->starts[u] = u * LENGTH;
        for (size_t i = 0; i < FRAMES * width; i++) {
            const size_t d = i % width;
            const double memory = d < x_dim ? 0.5 : from->memory;
            noise[d] = memory * noise[d] + sqrt(1 - memory * memory) * bwe_random_normal(&random);
            now[d] = d < x_dim ? noise[d] : from->noise * noise[d];
            for (size_t k = 0; d >= x_dim && k + 1 < x_dim; k++) /* the last is irrelevant */
                now[d] += map[k * MOST_COLUMNS + d] * (from->curved ? fabs(now[k]) : now[k]);
            set->values[i] = (float)(unit[d] * (now[d] + 3));
        }
    }
    for (size_t d = 0; from->has_outlier && d < width; d++)
        sets->values[1234 * width + d] = (float)(-9999 * unit[d]);
}

/* What the model leaves of y, as a set without x. */
static bwe_dataset residual_of(const bwe_container *linear, const bwe_dataset *set)
{
    const size_t x_dim = set->layout.x.dim, y_dim = set->layout.y.dim;
    bwe_dataset residual = {bwe_layout_foreign(0, y_dim), FRAMES, UTTERANCES,
                            test_memory(FRAMES * y_dim, sizeof(float)), set->starts};
    if (linear) {
        bwe_model *model;
        bwe_predictor *predictor;
        assert_ok(bwe_model_open(&model, linear, &err));
        assert_ok(bwe_predictor_create(&predictor, model, &err));
        bwe_predictor_push(predictor, set->values, x_dim + y_dim, FRAMES, residual.values);
        bwe_predictor_destroy(predictor);
        bwe_model_destroy(model);
    }
    for (size_t i = 0; i < FRAMES * y_dim; i++)
        residual.values[i] = set->values[i + (i / y_dim + 1) * x_dim] - residual.values[i];
    return residual;
}

static double distortion_of(bwe_container *coder, const bwe_dataset *set)
{
    double distortion;
    assert_ok(bwe_coding_distortion(coder, set, NULL, &distortion, &err));
    bwe_container_destroy(coder);
    return distortion;
}

static double linear_and_vq(const bwe_dataset sets[2], const bwe_codebook *shape)
{
    const bwe_training training = {
        .seed = 1, .iterations = BWE_LBG_ITERATIONS, .tolerance = BWE_LBG_TOLERANCE};
    bwe_container *linear = NULL, *codebook;
    if (sets->layout.x.dim)
        assert_ok(bwe_linear_train(&linear, sets, true, &training, &err));
    const bwe_dataset train = residual_of(linear, sets), test = residual_of(linear, sets + 1);
    bwe_container_destroy(linear);
    assert_ok(bwe_lbg_train(&codebook, &training, &train, shape, BWE_WEIGHTS_NONE, &err));
    return distortion_of(codebook, &test);
}

static bwe_codebook make_shape(bwe_structure structure, size_t dim, size_t parts, size_t size)
{
    bwe_codebook shape = {structure, dim, parts, structure == BWE_MULTISTAGE ? 4 : 1};
    for (size_t p = 0; p < parts; p++)
        shape.part[p] = structure == BWE_SPLIT ? (bwe_part){size, p * dim / parts,
                                                            (p + 1) * dim / parts - p * dim / parts}
                                               : (bwe_part){size, 0, dim};
    return shape;
}

/* The closed loop's distortion over that of the linear map with a codebook. */
static double relative_distortion(const source *from, bwe_codebook shape, uint64_t seed, int epochs,
                                  bwe_network_result *result)
{
    bwe_dataset sets[2];
    draw(from, seed, sets);
    bwe_container *coder;
    assert_ok(bwe_pvq_train(&coder, sets, &(bwe_pvq_design){{1, {16}}, shape},
                            &(bwe_training){.seed = 1, .iterations = epochs}, result, &err));
    return distortion_of(coder, sets + 1) / linear_and_vq(sets, &shape);
}

TEST(the_closed_loop_is_never_worse_than_the_linear_map_with_a_codebook)
{
    bwe_random random = bwe_random_start(1, 0);
    for (size_t trial = 0; trial < 18; trial++) {
        const bwe_structure structure = trial % BWE_STRUCTURE_COUNT;
        const source from = {bwe_random_below(&random, 6),
                             2 + bwe_random_below(&random, 6),
                             pow(10, -3 * bwe_random_uniform(&random)),
                             trial % 2 ? 0.9 : 0,
                             trial % 4 < 2 ? 0 : 4,
                             trial % 5 == 0,
                             trial % 7 == 0};
        const size_t parts =
            structure == BWE_FULL ? 1 : 2 + bwe_random_below(&random, from.y_dim - 1);
        const size_t size = (size_t)2 << bwe_random_below(&random, 4);
        bwe_network_result result;
        const double ratio = relative_distortion(
            &from, make_shape(structure, from.y_dim, parts, size), trial, 4, &result);
        assert_true(ratio < 1.02);
        assert_int_equal(result.outliers, from.has_outlier);
    }
}

/* With a correlation of 0.9, prediction can bring the error down to 0.44 of a memoryless coder's.
 */
TEST(the_closed_loop_gains_from_memory_with_fine_splits_and_after_an_outlier)
{
    for (int outlier = 0; outlier < 2; outlier++) {
        const source from = {0, 6, 1, 0.9, .has_outlier = outlier};
        bwe_network_result result;
        const double ratio =
            relative_distortion(&from, make_shape(BWE_SPLIT, 6, 6, 16), 2, 20, &result);
        assert_true(ratio < 0.8);
    }
}

static bwe_dataset nearly_linear[2];

static bwe_status train_nearly_linear(bwe_container **out, const bwe_training *training)
{
    bwe_network_result result;
    BWE_TRY(bwe_pvq_train(out, nearly_linear,
                          &(bwe_pvq_design){{1, {4}}, make_shape(BWE_SPLIT, 2, 2, 4)}, training,
                          &result, &err));
    assert_true(result.is_linear && result.trained == FRAMES);
    return BWE_OK;
}

TEST(the_linear_coder_too_can_be_stopped_and_resumed)
{
    draw(&(source){3, 2, 1e-3}, 1, nearly_linear);
    bwe_container *whole;
    assert_ok(train_nearly_linear(&whole, &(bwe_training){.seed = 1, .iterations = 1}));
    assert_true(check_resuming(train_nearly_linear, 1, 3, whole) >= 3);
    bwe_container_destroy(whole);
}

static double gain_of(bwe_container *container, const bwe_dataset *set)
{
    bwe_model *model;
    double pg_db;
    assert_ok(bwe_model_open(&model, container, &err));
    assert_ok(bwe_model_gain(model, set, NULL, &pg_db, &err));
    bwe_model_destroy(model);
    bwe_container_destroy(container);
    return pg_db;
}

/* An HMM has no linear map within a state, so it can only win where y is a curved function of x. */
TEST(the_network_and_the_hmm_match_the_linear_map_on_columns_in_unlike_units)
{
    const bwe_training training = {.seed = 1, .iterations = 20};
    for (size_t trial = 0; trial < 8; trial++) {
        const source from = {2 + trial % 3, 1 + trial % 4, trial < 4 ? 0.3 : 1e-3, 0, 4, trial % 2};
        bwe_dataset sets[2];
        draw(&from, trial, sets);
        bwe_container *model;
        assert_ok(bwe_linear_train(&model, sets, true, &training, &err));
        const double linear = gain_of(model, sets + 1);
        assert_ok(bwe_mlp_train(&model, sets, &(bwe_mlp_design){{1, {16}}}, &training,
                                &(bwe_network_result){0}, &err));
        const double mlp = gain_of(model, sets + 1);
        assert_true(mlp > linear + (from.curved ? 1 : -0.05));
        if (!from.curved)
            continue;
        assert_ok(bwe_mixture_train(&model, sets, (bwe_mixture_shape){32, 1}, NULL, &training,
                                    &(bwe_em_result){0}, &err));
        const double hmm = gain_of(model, sets + 1);
        assert_true(hmm > linear + 1);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_closed_loop_is_never_worse_than_the_linear_map_with_a_codebook),
        cmocka_unit_test(the_closed_loop_gains_from_memory_with_fine_splits_and_after_an_outlier),
        cmocka_unit_test(the_linear_coder_too_can_be_stopped_and_resumed),
        cmocka_unit_test(the_network_and_the_hmm_match_the_linear_map_on_columns_in_unlike_units),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
