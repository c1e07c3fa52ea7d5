/* Searching whole codebooks, decoding, and the stored form. */
#include "../vq_support.h"
#include "bwekit/lbg.h"
#include "dsp/lsf_order.h"
#include "kernels/vq/stages.h"
#include "vq/search.h"

enum { ORDER = 10, WIDEST = 70 };

static const bwe_layout lsf_layout = {
    .y = {BWE_KIND_LSF, ORDER, 0, ORDER, .rate = 8000, .window = 240}};

static uint32_t *search(const bwe_codebook *codebook, const bwe_vectors *vectors)
{
    uint32_t *indices = test_memory(vectors->count * codebook->parts, sizeof *indices);
    BWE_SCRATCH(arena);
    assert_null(bwe_codebook_validate(codebook));
    bwe_search_scratch scratch = bwe_search_scratch_reserve(&arena, codebook);
    bwe_search built;
    assert_ok(bwe_search_build(&built, codebook, NULL, NULL, &arena, &err));
    bwe_search_run(&built, &scratch, vectors, indices);
    return indices;
}

TEST(each_split_takes_its_nearest_codeword)
{
    bwe_random random = bwe_random_start(1, 0);
    for (int weighted = 0; weighted < 2; weighted++) {
        const bwe_codebook codebook = {BWE_SPLIT,
                                       9,
                                       3,
                                       1,
                                       {{1000, 0, 2, draw_values(&random, UNIFORM, 1000, 2)},
                                        {1, 2, 1, draw_values(&random, UNIFORM, 1, 1)},
                                        {37, 3, 6, draw_values(&random, UNIFORM, 37, 6)}}};
        const bwe_vectors vectors = draw_vectors(&random, UNIFORM, 100, 9, weighted);
        const uint32_t *indices = search(&codebook, &vectors);
        for (size_t i = 0; i < vectors.count * codebook.parts; i++) {
            const bwe_part *part = &codebook.part[i % 3];
            const bwe_vectors columns = bwe_vectors_columns(&vectors, part->first);
            check_nearest(&columns, i / 3, part->codewords, part->size, part->width, indices[i]);
        }
    }
}

TEST(two_survivors_find_what_a_greedy_search_misses)
{
    const float first[] = {0, 3}, second[] = {-2, 5}, y = 1;
    bwe_codebook codebook = {BWE_MULTISTAGE, 1, 2, 1, {{2, 0, 1, first}, {2, 0, 1, second}}};
    assert_memory_equal(search(&codebook, &(bwe_vectors){1, &y}), ((uint32_t[]){0, 0}), 8);
    codebook.survivors = 2;
    assert_memory_equal(search(&codebook, &(bwe_vectors){1, &y}), ((uint32_t[]){1, 0}), 8);
}

typedef struct {
    double error;
    float sum[WIDEST];
} path;

static int by_error(const void *a, const void *b)
{
    const double first = ((const path *)a)->error, second = ((const path *)b)->error;
    return (first > second) - (first < second);
}

static double plain_best_path(const bwe_codebook *codebook, const bwe_vectors *vectors,
                              size_t index)
{
    static path kept[64], all[8192];
    kept[0] = (path){0};
    for (size_t stage = 0, count = 1; stage < codebook->parts; stage++) {
        const bwe_part *part = &codebook->part[stage];
        for (size_t i = 0; i < count * part->size; i++) {
            for (size_t j = 0; j < codebook->dim; j++)
                all[i].sum[j] = kept[i / part->size].sum[j] +
                                part->codewords[i % part->size * codebook->dim + j];
            all[i].error = plain_error(vectors, index, all[i].sum, codebook->dim);
        }
        qsort(all, count * part->size, sizeof *all, by_error);
        count = bwe_min(count * part->size, codebook->survivors);
        memcpy(kept, all, count * sizeof *all);
    }
    return kept[0].error;
}

TEST(the_multistage_search_keeps_the_best_paths)
{
    static const size_t shapes[][5] = {{1, 9, 20, 3},     {5, 3, 33, 17, 2}, {32, 40, 40, 7},
                                       {64, 4, 4, 1, 50}, {6, 21, 1100},     {1, 1100, 5}};
    bwe_random random = bwe_random_start(2, 0);
    for (size_t trial = 0; trial < 2 * BWE_COUNT(shapes); trial++) {
        const size_t *shape = shapes[trial / 2], dim = 1 + trial % ORDER;
        bwe_codebook codebook = {BWE_MULTISTAGE, dim, .survivors = shape[0]};
        for (size_t p = 1; p < 5 && shape[p]; p++)
            codebook.part[codebook.parts++] =
                (bwe_part){shape[p], 0, dim, random_floats(&random, shape[p] * dim)};
        const bwe_vectors vectors = draw_vectors(&random, UNIFORM, 8, dim, trial % 2);
        const uint32_t *indices = search(&codebook, &vectors);
        for (size_t i = 0; i < vectors.count; i++) {
            float sum[ORDER];
            bwe_codebook_sum(&codebook, indices + i * codebook.parts, sum);
            assert_near(plain_error(&vectors, i, sum, dim), plain_best_path(&codebook, &vectors, i),
                        1e-5);
        }
    }
}

/* Stages that shrink as trained ones do, after a first that is drawn like the vectors. */
static bwe_codebook draw_stages(bwe_random *random, int kind, size_t dim, const size_t *shape)
{
    bwe_codebook codebook = {BWE_MULTISTAGE, dim, .survivors = shape[0]};
    for (size_t p = 0; shape[p + 1]; p++) {
        const size_t size = shape[p + 1];
        float *codewords = draw_wide(random, kind, size + 1, dim);
        for (size_t i = 0; p && i < size * dim; i++)
            codewords[i] = (codewords[i] - codewords[i + dim]) / (float)(2 + p);
        codebook.part[codebook.parts++] = (bwe_part){size, 0, dim, codewords};
    }
    return codebook;
}

/* Tables are not used under weights, even if they are all 1. */
static uint32_t *search_directly(const bwe_codebook *codebook, bwe_vectors vectors)
{
    float ones[WIDEST];
    for (size_t j = 0; j < codebook->dim; j++)
        ones[j] = 1;
    vectors.weights = ones;
    return search(codebook, &vectors);
}

TEST(tables_change_no_path)
{
    static const size_t shapes[][7] = {{8, 64, 100, 300, 70, 64}, {32, 200, 256}, {3, 130, 90, 2}};
    bwe_random random = bwe_random_start(6, 0);
    for (size_t trial = 0; trial < BWE_COUNT(shapes) * WIDE_KINDS; trial++) {
        const int kind = (int)(trial % WIDE_KINDS);
        const size_t dim = (size_t[]){WIDEST, 17, 49}[trial / WIDE_KINDS];
        const bwe_codebook codebook = draw_stages(&random, kind, dim, shapes[trial / WIDE_KINDS]);
        const bwe_vectors vectors = {41, draw_wide(&random, kind, 41, dim), .stride = dim};
        BWE_SCRATCH(arena);
        bwe_search built;
        assert_ok(bwe_search_build(&built, &codebook, NULL, NULL, &arena, &err));
        assert_true(built.tables.stages >= 2);
        const uint32_t *tabled = search(&codebook, &vectors);
        const uint32_t *direct = search_directly(&codebook, vectors);
        float sums[2][WIDEST];
        for (size_t i = 0; i < vectors.count; i++) {
            bwe_codebook_sum(&codebook, tabled + i * codebook.parts, sums[0]);
            bwe_codebook_sum(&codebook, direct + i * codebook.parts, sums[1]);
            const double error = plain_error(&vectors, i, sums[0], dim);
            assert_near(error, plain_error(&vectors, i, sums[1], dim), 1e-5 * error);
            if (kind == CORRELATED && i < 4)
                assert_near(error, plain_best_path(&codebook, &vectors, i), 1e-4 * error);
        }
    }
}

/* The first two stages are long and cancel. So the vectors and their errors are small, but the
 * products of the third stage with those two are not. */
TEST(tables_change_no_path_among_stages_that_cancel)
{
    enum { DIM = 17, SIZE = 256, COUNT = 20 };
    bwe_random random = bwe_random_start(8, 0);
    for (int offset = 1000; offset < 30000; offset += offset / 2) {
        bwe_codebook codebook = {BWE_MULTISTAGE, DIM, 3, 8};
        for (size_t p = 0; p < 3; p++) {
            float *codewords = random_floats(&random, SIZE * DIM);
            for (size_t k = 0; k < SIZE; k++)
                codewords[k * DIM] += (float)((k % 2 ? 1 : -1) * (p < 2 ? offset : 4));
            codebook.part[p] = (bwe_part){SIZE, 0, DIM, codewords};
        }
        const bwe_vectors vectors = {COUNT, random_floats(&random, COUNT * DIM), .stride = DIM};
        const uint32_t *tabled = search(&codebook, &vectors);
        assert_memory_equal(tabled, search_directly(&codebook, vectors),
                            COUNT * codebook.parts * sizeof *tabled);
    }
}

TEST(estimates_are_within_their_tolerance)
{
    enum { DIM = 45, SIZE = 300, WIDTH = 320 };
    bwe_random random = bwe_random_start(7, 0);
    const bwe_codebook codebook =
        draw_stages(&random, CORRELATED, DIM, (size_t[]){8, 90, 64, SIZE, 0});
    const bwe_vectors vector = {1, draw_wide(&random, CORRELATED, 1, DIM)};
    BWE_SCRATCH(arena);
    bwe_stage_tables tables;
    bwe_stage_terms terms = bwe_stage_terms_reserve(&arena, &codebook);
    assert_ok(bwe_stage_tables_build(&tables, &codebook, NULL, &arena, &err));
    bwe_stage_terms_find(&terms, &tables, &vector);
    uint32_t indices[3];
    memcpy(indices, search(&codebook, &vector), sizeof indices);
    bwe_codebook front = codebook;
    front.parts = 2;
    float sum[DIM], minima[BWE_PAD];
    bwe_codebook_sum(&front, indices, sum);
    const double before = plain_error(&vector, 0, sum, DIM);
    const float tolerance = bwe_estimate_tolerance(&tables, 2, terms.lengths[0], (float)before);
    assert_true(tolerance < 10);
    const bwe_table_stage stage = {1,
                                   2,
                                   WIDTH,
                                   (int16_t[]){7},
                                   indices,
                                   3,
                                   tables.first,
                                   terms.terms + tables.first[2],
                                   tables.stage[2].products};
    EACH_ISA (isa) {
        int16_t estimates[WIDTH];
        bwe_stages_for(isa)->extend(&stage, estimates, minima);
        for (indices[2] = 0; indices[2] < SIZE; indices[2]++) {
            bwe_codebook_sum(&codebook, indices, sum);
            const double change = plain_error(&vector, 0, sum, DIM) - before;
            assert_near(estimates[indices[2]] - 7, change * tables.stage[2].scale, tolerance);
        }
        for (size_t lane = 0; lane < BWE_PAD; lane++) {
            int least = INT16_MAX;
            for (size_t k = lane; k < WIDTH; k += BWE_PAD)
                least = estimates[k] < least ? estimates[k] : least;
            assert_near(minima[lane], least + BWE_ESTIMATE_BIAS, 0);
        }
    }
}

/* The same codebook with each stage as one part, which holds every combination of its codewords. */
static bwe_codebook multiply_out(const bwe_codebook *codebook)
{
    const size_t dim = codebook->dim;
    bwe_codebook product = {BWE_MULTISTAGE, dim, .survivors = codebook->survivors};
    for (size_t p = 0, count; p < codebook->parts; p += count) {
        const bwe_part *parts = &codebook->part[p];
        size_t size = 1;
        count = bwe_stage_parts(codebook, p);
        for (size_t k = 0; k < count; k++)
            size *= parts[k].size;
        float *codewords = test_memory(size * dim, sizeof *codewords);
        for (size_t i = 0; i < size; i++)
            for (size_t k = 0, rest = i; k < count; rest /= parts[k++].size)
                for (size_t j = 0; j < parts[k].width; j++)
                    codewords[i * dim + (parts[k].gap ? k + j * count : parts[k].first + j)] =
                        parts[k].codewords[rest % parts[k].size * parts[k].width + j];
        product.part[product.parts++] = (bwe_part){size, 0, dim, codewords};
    }
    return product;
}

TEST(a_split_stage_is_searched_as_all_combinations_of_its_codewords)
{
    enum { DIM = 7, STAGES = 3, SPLITS = 3 };
    static const size_t shapes[][STAGES][SPLITS] = {{{20}, {17, 5}},
                                                    {{6, 18}, {9}},
                                                    {{3, 4, 5}, {19, 2}, {7, 3}},
                                                    {{5}, {1, 33}, {4}},
                                                    {{40, 9}}};
    bwe_random random = bwe_random_start(5, 0);
    for (size_t trial = 0; trial < 12 * BWE_COUNT(shapes); trial++) {
        const size_t(*shape)[SPLITS] = shapes[trial / 12];
        const bool staged = shape[1][0];
        bwe_codebook codebook = {staged ? BWE_MULTISTAGE : BWE_SPLIT, DIM,
                                 .survivors = staged ? (size_t[]){1, 5, 37}[trial % 3] : 1};
        for (size_t s = 0; s < STAGES && shape[s][0]; s++) {
            bwe_part *parts = &codebook.part[codebook.parts];
            const size_t count = 1 + !!shape[s][1] + !!shape[s][2];
            for (size_t k = 0; k < count; k++)
                parts[k] = (bwe_part){shape[s][k], 0, (DIM + k) / count,
                                      random_floats(&random, shape[s][k] * DIM)};
            bwe_stage_place(parts, count, DIM, trial / 2 % 2);
            codebook.parts += count;
        }
        const bwe_codebook product = multiply_out(&codebook);
        const bwe_vectors vectors = draw_vectors(&random, UNIFORM, 5, DIM, trial % 2);
        const uint32_t *indices = search(&codebook, &vectors);
        for (size_t i = 0; i < vectors.count; i++) {
            float sum[DIM];
            bwe_codebook_sum(&codebook, indices + i * codebook.parts, sum);
            assert_near(plain_error(&vectors, i, sum, DIM), plain_best_path(&product, &vectors, i),
                        1e-5);
        }
    }
}

/* Builds A(z) from the LSFs, and steps down through its reflection coefficients. */
static bool is_stable(const float lsf[ORDER])
{
    double halves[2][ORDER + 2] = {{1, 1}, {1, -1}}, a[ORDER + 1], lower[ORDER + 1];
    for (size_t i = 0; i < ORDER; i++)
        for (size_t k = ORDER + 1; k > 0; k--)
            halves[i % 2][k] += -2 * cos((double)lsf[i]) * halves[i % 2][k - 1] +
                                (k > 1 ? halves[i % 2][k - 2] : 0);
    for (size_t k = 0; k <= ORDER; k++)
        a[k] = (halves[0][k] + halves[1][k]) / 2;
    for (size_t m = ORDER; m > 0; m--) {
        if (!(fabs(a[m]) < 1))
            return false;
        for (size_t k = 0; k < m; k++)
            lower[k] = (a[k] - a[m] * a[m - k]) / (1 - a[m] * a[m]);
        memcpy(a, lower, m * sizeof *a);
    }
    return true;
}

TEST(ordering_makes_any_vector_rise_and_moves_continuously)
{
    bwe_random random = bwe_random_start(3, 0);
    for (size_t trial = 0; trial < 310; trial++) {
        const size_t order = 2 + trial % 31;
        float *lsf = random_floats(&random, order), nudged[BWE_MAX_LSF_ORDER];
        for (size_t i = 0; i < order; i++) {
            lsf[i] = lsf[i] * (float[]){0, 0.01F, 1, 1e15F}[trial % 4] + (float)(trial % 5);
            nudged[i] = lsf[i] + 1e-4F * (float)bwe_random_uniform(&random);
        }
        bwe_order_lsfs(lsf, order);
        bwe_order_lsfs(nudged, order);
        for (size_t i = 0; i < order; i++) {
            assert_true(lsf[i] > (i ? lsf[i - 1] : 0) + 0.005 && lsf[i] < M_PI - 0.005);
            assert_near(nudged[i], lsf[i], 1.1e-4);
        }
    }
    float apart[] = {0.3F, 0.1F, 3, 0.31F};
    bwe_order_lsfs(apart, 4);
    assert_memory_equal(apart, ((float[]){0.1F, 0.3F, 0.31F, 3}), sizeof apart);
    for (size_t close = 0; close <= 3; close++) { /* rising already, but with one gap too small */
        float lsf[] = {0, 0.5F, 1, 2, (float)M_PI};
        lsf[bwe_max(close, 1)] = close ? lsf[close + 1] - 0.005F : 0.005F;
        bwe_order_lsfs(lsf + 1, 3);
        assert_near(lsf[close + 1] - lsf[close], 0.006, 1e-6);
    }
}

static float *draw_lsfs(bwe_random *random, size_t count, size_t stride)
{
    float *lsfs = draw_values(random, UNIFORM, count, stride);
    for (size_t i = 0; i < count * stride; i++)
        lsfs[i] = 0.28F * ((float)(i % stride) + 0.5F + 0.9F * lsfs[i]);
    return lsfs;
}

TEST(a_stored_codebook_encodes_alike_in_any_batch_and_decodes_stable_filters)
{
    enum { FRAMES = 300, STRIDE = ORDER + 3 };
    bwe_random random = bwe_random_start(4, 0);
    const float *y = draw_lsfs(&random, FRAMES, STRIDE),
                *codewords = draw_lsfs(&random, 300, ORDER);
    float *steps = random_floats(&random, 20 * ORDER);
    for (size_t i = 0; i < 20 * ORDER; i++)
        steps[i] *= 0.15F;
    const bwe_codebook codebooks[] = {
        {BWE_FULL, ORDER, 1, 1, {{300, 0, ORDER, codewords}}},
        {BWE_MULTISTAGE, ORDER, 2, 4, {{30, 0, ORDER, codewords}, {20, 0, ORDER, steps}}}};
    for (size_t trial = 0; trial < 2 * BWE_WEIGHTS_COUNT; trial++) {
        const bwe_codebook *codebook = &codebooks[trial % 2];
        const bwe_weighting weighting = trial / 2;
        bwe_container *container;
        bwe_quantizer *quantizer;
        bwe_search_state *search_state;
        assert_ok(bwe_codebook_store(&container, codebook, &lsf_layout, weighting, y, NULL, &err));
        assert_ok(bwe_quantizer_open(&quantizer, container, &err));
        assert_ok(bwe_search_state_create(&search_state, quantizer, &err));
        assert_int_equal(bwe_quantizer_weighting(quantizer), weighting);
        assert_memory_equal(bwe_quantizer_mean(quantizer), y, ORDER * sizeof *y);

        float weights[FRAMES * ORDER], decoded[ORDER];
        uint32_t indices[FRAMES * 2], one[2];
        bwe_lsf_weights(weighting, &lsf_layout.y, y, STRIDE, FRAMES, weights, ORDER);
        bwe_quantizer_encode(search_state, y, STRIDE, FRAMES, indices);
        assert_memory_equal(indices,
                            search(codebook, &(bwe_vectors){FRAMES, y, weights, STRIDE, ORDER}),
                            FRAMES * codebook->parts * sizeof *indices);
        for (uint32_t t = 0; t < FRAMES; t++) {
            bwe_quantizer_encode(search_state, y + t * STRIDE, STRIDE, 1, one);
            assert_memory_equal(one, indices + t * codebook->parts, codebook->parts * sizeof *one);
            bwe_quantizer_decode(quantizer, (uint32_t[]){t % 30, t / 15}, 1, decoded);
            assert_true(is_stable(decoded));
        }
        bwe_search_state_destroy(search_state);
        bwe_quantizer_destroy(quantizer);
        bwe_container_destroy(container);
    }
    assert_false(is_stable((float[]){0.3F, 0.2F, 0.6F, 0.9F, 1.2F, 1.5F, 1.8F, 2.1F, 2.4F, 2.7F}));
}

static void check_invalid(const bwe_codebook *codebook, const bwe_layout *layout, int weighting,
                          const char *message)
{
    bwe_container *container;
    bwe_quantizer *quantizer;
    assert_ok(
        bwe_codebook_store(&container, codebook, layout, weighting, (float[ORDER]){0}, NULL, &err));
    assert_refused(bwe_quantizer_open(&quantizer, container, &err), BWE_EDATA, message);
    assert_null(quantizer);
    bwe_container_destroy(container);
}

TEST(a_container_that_is_no_valid_codebook_is_refused)
{
    const float codewords[4 * ORDER] = {[39] = 1e30F};
    const bwe_part whole = {2, 0, ORDER, codewords}, half = {2, 0, ORDER / 2, codewords};
    const bwe_layout foreign = bwe_layout_foreign(0, ORDER);
    check_invalid(&(bwe_codebook){BWE_FULL, ORDER, 1, 1, {whole}}, &foreign, BWE_WEIGHTS_SD,
                  "suit its features");
    check_invalid(&(bwe_codebook){BWE_FULL, ORDER, 1, 1, {whole}}, &lsf_layout, 3,
                  "suit its features");
    check_invalid(&(bwe_codebook){BWE_FULL, ORDER, 0, 1}, &foreign, 0, "number of parts");
    check_invalid(&(bwe_codebook){7, ORDER, 2, 1, {half, half}}, &foreign, 0, "number of parts");
    check_invalid(&(bwe_codebook){BWE_FULL, ORDER, 1, 1, {half}}, &foreign, 0, "cover");
    check_invalid(&(bwe_codebook){BWE_SPLIT, ORDER, 2, 1, {half, whole}}, &foreign, 0, "cover");
    check_invalid(&(bwe_codebook){BWE_MULTISTAGE, ORDER, 2, 1, {half, whole}}, &foreign, 0,
                  "cover");
    const bwe_part even = {2, 0, ORDER / 2, codewords, 1}, sparse = {2, 0, ORDER / 2, codewords, 9};
    check_invalid(&(bwe_codebook){BWE_MULTISTAGE, ORDER, 2, 1, {whole, half}}, &foreign, 0,
                  "cover");
    check_invalid(&(bwe_codebook){BWE_MULTISTAGE, ORDER, 2, 1, {half, half}}, &foreign, 0, "cover");
    check_invalid(&(bwe_codebook){BWE_SPLIT, ORDER, 2, 1, {even, half}}, &foreign, 0, "cover");
    check_invalid(&(bwe_codebook){BWE_SPLIT, ORDER, 2, 1, {sparse, sparse}}, &foreign, 0, "cover");
    check_invalid(&(bwe_codebook){BWE_MULTISTAGE, ORDER, 2, 257, {whole, whole}}, &foreign, 0,
                  "survivors");
    check_invalid(&(bwe_codebook){BWE_FULL, ORDER, 1, 1, {{4, 0, ORDER, codewords}}}, &foreign, 0,
                  "too large");

    bwe_container *container;
    bwe_quantizer *quantizer;
    assert_ok(bwe_container_create(&container, "gmm", &foreign, NULL, &err));
    assert_refused(bwe_quantizer_open(&quantizer, container, &err), BWE_EDATA, "not a codebook");
    bwe_container_destroy(container);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_split_takes_its_nearest_codeword),
        cmocka_unit_test(two_survivors_find_what_a_greedy_search_misses),
        cmocka_unit_test(the_multistage_search_keeps_the_best_paths),
        cmocka_unit_test(tables_change_no_path),
        cmocka_unit_test(tables_change_no_path_among_stages_that_cancel),
        cmocka_unit_test(estimates_are_within_their_tolerance),
        cmocka_unit_test(a_split_stage_is_searched_as_all_combinations_of_its_codewords),
        cmocka_unit_test(ordering_makes_any_vector_rise_and_moves_continuously),
        cmocka_unit_test(a_stored_codebook_encodes_alike_in_any_batch_and_decodes_stable_filters),
        cmocka_unit_test(a_container_that_is_no_valid_codebook_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
