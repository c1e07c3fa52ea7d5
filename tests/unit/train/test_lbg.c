/* Training codebooks. */
#include "../lbg_support.h"
#include "bwekit/lbg.h"
#include "train/lbg/assign.h"

static void check_assignment(bwe_assigner *job, bwe_query_scratch *scratch)
{
    const bwe_vectors *vectors = &job->groups.vectors;
    const bwe_tree *tree = &job->search_index->tree;
    bwe_assign(job, 0, 77, 0);
    bwe_assign(job, 77, vectors->count - 77, 0);
    for (size_t first = 0; first < vectors->count; first += BWE_QUERIES) {
        const bwe_vectors some = bwe_vectors_slice(vectors, first, BWE_QUERIES);
        bwe_load_queries(scratch, &some, tree->dim);
        bwe_nearest()->scan(&scratch->scan, tree->codewords, job->search_index->all, tree->size);
        assert_memory_equal(job->cells + first, scratch->scan.cells, some.count * sizeof(uint32_t));
        assert_memory_equal(job->errors + first, scratch->scan.errors, some.count * sizeof(float));
    }
}

static double checksum(const bwe_vectors *vectors, size_t dim)
{
    const float origin[64] = {1, 2, 3};
    double sum = 0;
    for (size_t i = 0; i < vectors->count; i++)
        sum += plain_error(vectors, i, origin, dim);
    return sum;
}

TEST(pruning_by_groups_gives_the_bits_of_the_exhaustive_search)
{
    static const size_t dims[] = {1, 2, 5, 10, 64, 7, 10},
                        sizes[] = {101, 101, 401, 101, 43, 2600, 2501};
    bwe_random random = bwe_random_start(1, 0);
    for (size_t trial = 0; trial < BWE_COUNT(dims) * DATA_KINDS * 2; trial++) {
        BWE_SCRATCH(arena);
        const data_kind kind = trial / 2 % DATA_KINDS;
        const size_t dim = dims[trial / 2 / DATA_KINDS], size = sizes[trial / 2 / DATA_KINDS];
        const size_t count = dim == 1 && trial % 2 ? 26000 : dim < 64 ? 1500 : 800;
        const bwe_vectors vectors = draw_vectors(&random, kind, count, dim, trial % 2);
        bwe_search_index search_index = bwe_search_index_reserve(&arena, size, dim);
        bwe_query_scratch scratch = bwe_query_scratch_reserve(&arena, size, dim);
        bwe_assigner job = bwe_assigner_reserve(&arena, &search_index, 1, size);
        job.cells = BWE_NEW(&arena, count, uint32_t);
        job.errors = BWE_NEW(&arena, count, float);
        assert_ok(bwe_groups_form(&job.groups, &arena, NULL, &vectors, dim, &err));
        assert_true(job.groups.count > 1);
        assert_near(checksum(&job.groups.vectors, dim) / checksum(&vectors, dim), 1, 1e-10);
        /* Without hints, with the right ones, and with those of other codewords. */
        for (int round = 0; round < 3; round++, job.hinted = true) {
            if (round != 1)
                bwe_search_index_build(&search_index, NULL, draw_values(&random, kind, size, dim),
                                       size);
            bwe_assigner_update(&job);
            check_assignment(&job, &scratch);
        }
    }
}

static void plain_lloyd(const bwe_vectors *vectors, float *codewords, size_t size, size_t dim)
{
    double(*sums)[2] = test_memory(size * dim, sizeof *sums);
    for (size_t i = 0; i < vectors->count; i++) {
        const size_t cell = plain_nearest(vectors, i, codewords, size, dim);
        for (size_t j = 0; j < dim; j++) {
            const double weight = vectors->weights ? bwe_weights_at(vectors, i)[j] : 1;
            sums[cell * dim + j][0] += weight * bwe_values_at(vectors, i)[j];
            sums[cell * dim + j][1] += weight;
        }
    }
    for (size_t i = 0; i < size * dim; i++)
        codewords[i] = (float)(sums[i][0] / sums[i][1]);
}

TEST(a_start_without_a_tolerance_takes_exactly_so_many_lloyd_iterations)
{
    bwe_random random = bwe_random_start(2, 0);
    for (int trial = 0; trial < 5; trial++) {
        const size_t size = trial < 4 ? 67 : 600, dim = trial < 4 ? 3 : WIDE + 1;
        const bwe_training plain = {.iterations = trial < 4 ? trial : 2};
        const bwe_vectors vectors = draw_vectors(&random, CLUSTERED, 1200, dim, trial % 2);
        bwe_codebook codebook = full(size, dim);
        float *codewords = allocate_codewords(&codebook), *expected = allocate_codewords(&codebook);
        memcpy(codewords, vectors.values, size * dim * sizeof *codewords);
        memcpy(expected, vectors.values, size * dim * sizeof *codewords);
        assert_ok(
            bwe_codebook_train(&plain, &vectors, &codebook, codewords, BWE_LBG_FROM_START, &err));
        for (int i = 0; i < plain.iterations; i++)
            plain_lloyd(&vectors, expected, size, dim);
        for (size_t i = 0; i < size * dim; i++)
            assert_near(codewords[i], expected[i], 2e-6);
    }
}

TEST(a_gaussian_gets_the_known_optimum)
{
    bwe_random random = bwe_random_start(3, 0);
    const bwe_vectors vectors = {40000, random_floats(&random, 40000), .stride = 1};
    assert_near(train_error(&usual, full(1, 1), &vectors), 1, 0.02);
    assert_near(train_error(&usual, full(3, 1), &vectors), 0.1902, 0.004); /* Max's table */
    assert_near(train_error(&usual, full(8, 1), &vectors), 0.03454, 0.001);
}

TEST(tight_clusters_far_apart_are_quantized_as_well_as_one_at_zero)
{
    bwe_random random = bwe_random_start(4, 0);
    const bwe_vectors vectors = draw_vectors(&random, FAR_APART, 3000, 2, false);
    /* Each square of side 0.03 is best cut in nine. */
    assert_near(train_error(&usual, full(18, 2), &vectors) / (2 * 0.01 * 0.01 / 12), 1, 0.07);
}

TEST(relocation_escapes_a_local_minimum_of_plain_lloyd)
{
    float values[400], stuck[] = {0, 0.5F, 1, 200}, moved[4];
    for (size_t i = 0; i < 400; i++)
        values[i] = (float)(i % 4) * 100 + (float)i / 400;
    const bwe_vectors vectors = {400, values, .stride = 1};
    bwe_codebook codebook = full(4, 1);
    memcpy(moved, stuck, sizeof stuck);
    assert_ok(bwe_codebook_train(&(bwe_training){.iterations = 12}, &vectors, &codebook, stuck,
                                 BWE_LBG_FROM_START, &err));
    assert_ok(bwe_codebook_train(&usual, &vectors, &codebook, moved, BWE_LBG_FROM_START, &err));
    assert_true(mean_error(codebook, stuck, &vectors) > 1000);
    assert_near(mean_error(codebook, moved, &vectors), 1.0 / 12, 1e-3);
}

/* The leading principal components do not tell rare axes apart, and separating them takes more
 * relocations than there are iterations. */
TEST(rare_clusters_of_wide_vectors_get_codewords_of_their_own)
{
    enum { COUNT = 4000, DIM = 256 };
    const double deviation = 0.005;
    bwe_random random = bwe_random_start(12, 0);
    const bwe_vectors vectors = near_axes(&random, COUNT, DIM, deviation);
    bwe_training training = usual;
    training.iterations = 8;
    assert_true(train_error(&training, full(300, DIM), &vectors) <
                1.1 * DIM * deviation * deviation);
}

TEST(every_distinct_vector_can_get_a_codeword_and_no_more_can)
{
    enum { COUNT = 17000, DISTINCT = 30 };
    bwe_random random = bwe_random_start(5, 0);
    /* Nearly all frames are the same, so a sample misses most of the others. */
    float *values = test_memory(COUNT * 3, sizeof *values), codewords[2 * (DISTINCT + 1)];
    for (size_t i = 0; i < COUNT; i++) {
        const size_t ulps = i % 500 || i >= 500 * DISTINCT ? 0 : i / 500;
        values[3 * i] = 1e4F + (float)ulps * 0x1p-10F;
        values[3 * i + 1] = 7;
    }
    uint32_t *cells = test_memory(COUNT, sizeof *cells);
    const bwe_vectors all = {COUNT, values, .stride = 3}, four = bwe_vectors_slice(&all, 0, 4);
    bwe_codebook enough = full(DISTINCT, 2), too_large = full(DISTINCT + 1, 2);
    assert_ok(bwe_codebook_train(&usual, &all, &enough, codewords, 0, &err));
    assert_ok(bwe_codebook_encode(NULL, &enough, &all, cells, &err));
    for (size_t i = 0; i < COUNT; i++)
        assert_memory_equal(codewords + 2 * cells[i], values + 3 * i, 2 * sizeof(float));
    assert_refused(bwe_codebook_train(&usual, &all, &too_large, codewords, 0, &err), BWE_EDATA,
                   "only 30 distinct vectors for 31 codewords");
    assert_refused(bwe_codebook_train(&usual, &four, &enough, codewords, 0, &err), BWE_EDATA,
                   "only 4 vectors for 30 codewords");

    for (int weighted = 0; weighted < 2; weighted++) {
        const bwe_vectors few = draw_vectors(&random, CLUSTERED, 300, 5, weighted);
        assert_near(train_error(&usual, full(300, 5), &few), 0, weighted ? 1e-12 : 0);
    }
}

TEST(empty_cells_of_a_start_are_refilled)
{
    bwe_random random = bwe_random_start(6, 0);
    const bwe_vectors vectors = draw_vectors(&random, UNIFORM, 500, 3, true);
    for (size_t trial = 0; trial < 2 * BWE_COUNT(shapes); trial++) {
        bwe_codebook codebook = shapes[trial / 2];
        const bwe_training training = trial % 2 ? usual : (bwe_training){.iterations = 12};
        uint32_t indices[500 * 4];
        assert_ok(bwe_codebook_train(&training, &vectors, &codebook, allocate_codewords(&codebook),
                                     BWE_LBG_FROM_START, &err));
        assert_ok(bwe_codebook_encode(NULL, &codebook, &vectors, indices, &err));
        for (size_t p = 0; p < codebook.parts; p++) {
            bool used[70] = {0};
            for (size_t i = 0; i < vectors.count; i++)
                used[indices[i * codebook.parts + p]] = true;
            assert_null(memchr(used, 0, codebook.part[p].size));
        }
    }
}

/* Weights of 1 take the methods for narrow vectors, with no projection. */
TEST(wide_vectors_are_quantized_as_well_with_a_projection_as_without)
{
    bwe_random random = bwe_random_start(11, 0);
    float ones[WIDE];
    for (size_t j = 0; j < WIDE; j++)
        ones[j] = 1;
    for (int kind = 0; kind < WIDE_KINDS; kind++) {
        const bwe_vectors vectors = wide_vectors(&random, kind, 1500);
        bwe_vectors weighted = vectors;
        weighted.weights = ones;
        const bwe_codebook codebook = full(64, WIDE);
        const double error = train_error(&usual, codebook, &vectors);
        assert_true(error < 1.04 * train_error(&usual, codebook, &weighted));
    }
}

TEST(a_dataset_trains_on_its_y_and_is_scored_by_its_y)
{
    /* One cell at (1, 2), and one around (0.5, 2.5). */
    float values[] = {9, 1, 2, -9, 0.4F, 2.5F, 5, 1, 2, 7, 0.6F, 2.5F};
    bwe_dataset data = {bwe_layout_foreign(1, 2), 4, 1, values, (size_t[]){0, 4}};
    const bwe_codebook shape = full(2, 2), narrow = full(2, 1);
    bwe_container *container;
    bwe_quantizer *quantizer;
    assert_refused(bwe_lbg_train(&container, &usual, &data, &shape, BWE_WEIGHTS_PA, &err),
                   BWE_EMISMATCH, "need whole LSF vectors");
    assert_refused(bwe_lbg_train(&container, &usual, &data, &narrow, BWE_WEIGHTS_NONE, &err),
                   BWE_EINVAL, "another width");
    assert_ok(bwe_lbg_train(&container, &usual, &data, &shape, BWE_WEIGHTS_NONE, &err));
    assert_ok(bwe_quantizer_open(&quantizer, container, &err));
    assert_int_equal(bwe_quantizer_layout(quantizer)->x.dim, 0);
    assert_near(bwe_quantizer_mean(quantizer)[0], 0.75, 1e-7);
    double score;
    assert_ok(bwe_coding_distortion(container, &data, NULL, &score, &err));
    assert_near(score, sqrt(0.02 / 4), 1e-7);
    data.layout = bwe_layout_foreign(0, 3);
    assert_refused(bwe_coding_distortion(container, &data, NULL, &score, &err), BWE_EMISMATCH,
                   "does not match");
    bwe_quantizer_destroy(quantizer);
    bwe_container_destroy(container);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(pruning_by_groups_gives_the_bits_of_the_exhaustive_search),
        cmocka_unit_test(a_start_without_a_tolerance_takes_exactly_so_many_lloyd_iterations),
        cmocka_unit_test(a_gaussian_gets_the_known_optimum),
        cmocka_unit_test(tight_clusters_far_apart_are_quantized_as_well_as_one_at_zero),
        cmocka_unit_test(relocation_escapes_a_local_minimum_of_plain_lloyd),
        cmocka_unit_test(rare_clusters_of_wide_vectors_get_codewords_of_their_own),
        cmocka_unit_test(every_distinct_vector_can_get_a_codeword_and_no_more_can),
        cmocka_unit_test(empty_cells_of_a_start_are_refilled),
        cmocka_unit_test(wide_vectors_are_quantized_as_well_with_a_projection_as_without),
        cmocka_unit_test(a_dataset_trains_on_its_y_and_is_scored_by_its_y),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
