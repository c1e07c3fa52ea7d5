/* Searching whole codebooks. */
#include "../vq_support.h"
#include "kernels/vq/stages.h"
#include "vq/search.h"

enum { ORDER = 10, WIDEST = 70 };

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

static double path_error(const bwe_codebook *codebook, const uint32_t *indices,
                         const bwe_vectors *vectors, size_t index)
{
    float sum[WIDEST];
    bwe_codebook_sum(codebook, indices + index * codebook->parts, sum);
    return plain_error(vectors, index, sum, codebook->dim);
}

/* The search must do as well as a plain one of `plain`, the same codebook without splits. */
static void check_best_paths(const bwe_codebook *codebook, const bwe_codebook *plain,
                             const bwe_vectors *vectors)
{
    const uint32_t *indices = search(codebook, vectors);
    for (size_t i = 0; i < vectors->count; i++)
        assert_near(path_error(codebook, indices, vectors, i), plain_best_path(plain, vectors, i),
                    1e-5);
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
        check_best_paths(&codebook, &codebook, &vectors);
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
        for (size_t i = 0; i < vectors.count; i++) {
            const double error = path_error(&codebook, tabled, &vectors, i);
            assert_near(error, path_error(&codebook, direct, &vectors, i), 1e-5 * error);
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
        check_best_paths(&codebook, &product, &vectors);
    }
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
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
