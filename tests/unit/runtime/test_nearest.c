/* The kernels of the quantizers, on every instruction set. */
#include "../vq_support.h"
#include "kernels/vq/sums.h"
#include "vq/search_index.h"

static void check_tree_against_scan(const bwe_nearest_kernels *kernels,
                                    const bwe_search_index *search_index,
                                    bwe_query_scratch *scratch, const bwe_vectors *vectors)
{
    const bwe_tree *tree = &search_index->tree;
    bwe_load_queries(scratch, vectors, tree->dim);
    kernels->scan(&scratch->scan, tree->codewords, search_index->all, tree->size);
    for (size_t i = 0; i < vectors->count; i++) {
        const uint32_t cell = scratch->scan.cells[i];
        const double error = plain_error(vectors, i, tree->codewords + cell * tree->dim, tree->dim);
        check_nearest(vectors, i, tree->codewords, tree->size, tree->dim, cell);
        assert_near(scratch->scan.errors[i], error, 1e-5 * error);
    }
    /* Without hints, with the right ones, and with arbitrary ones. */
    uint32_t cells[BWE_QUERIES];
    for (int round = 0; round < 3; round++) {
        float errors[BWE_QUERIES];
        for (size_t i = 0; round == 2 && i < vectors->count; i++)
            cells[i] = (uint32_t)(i * 7 % tree->size);
        kernels->traverse(tree, vectors, round ? BWE_HINTED : BWE_UNHINTED, scratch->frontier,
                          cells, errors);
        assert_memory_equal(cells, scratch->scan.cells, vectors->count * sizeof *cells);
        assert_memory_equal(errors, scratch->scan.errors, vectors->count * sizeof *errors);
    }
    float errors[BWE_QUERIES], least = INFINITY;
    kernels->traverse(tree, vectors, BWE_BEST_QUERY_ONLY, scratch->frontier, cells, errors);
    for (size_t i = 0; i < vectors->count; i++)
        least = fminf(least, scratch->scan.errors[i]);
    for (size_t i = 0; i < vectors->count; i++)
        assert_true(scratch->scan.errors[i] == least
                        ? errors[i] == least && cells[i] == scratch->scan.cells[i]
                        : errors[i] > least);
}

TEST(the_pruned_search_gives_the_bits_of_the_exhaustive_one)
{
    static const size_t sizes[] = {1, 2, 15, 16, 17, 100, 256, 257, 700, 4100};
    bwe_random random = bwe_random_start(1, 0);
    for (size_t dim = 1; dim <= 64; dim++)
        for (data_kind kind = 0; kind < DATA_KINDS; kind++) {
            BWE_SCRATCH(arena);
            const size_t size = sizes[bwe_random_below(&random, BWE_COUNT(sizes) - (dim > 8))];
            const bwe_vectors vectors = draw_vectors(
                &random, kind, 1 + bwe_random_below(&random, dim > 16 ? 8 : BWE_QUERIES), dim,
                bwe_random_below(&random, 2));
            bwe_search_index search_index = bwe_search_index_reserve(&arena, size, dim);
            bwe_query_scratch scratch = bwe_query_scratch_reserve(&arena, size, dim);
            assert_ok(bwe_arena_check(&arena, &err));
            float *codewords = draw_values(&random, kind, size, dim);
            bwe_search_index_build(&search_index, NULL, codewords, size);
            /* After a refit, the tree must be exact for codewords that it was not built for. */
            if (dim % 4 == 0) {
                memcpy(codewords, draw_values(&random, kind, size, dim),
                       size * dim * sizeof *codewords);
                bwe_search_index_refit(&search_index, NULL);
            }
            EACH_ISA (isa)
                check_tree_against_scan(bwe_nearest_for(isa), &search_index, &scratch, &vectors);
        }
}

TEST(the_tree_prunes)
{
    enum { SIZE = 20000, DIM = 3 };
    BWE_SCRATCH(arena);
    bwe_random random = bwe_random_start(2, 0);
    bwe_search_index search_index = bwe_search_index_reserve(&arena, SIZE, DIM);
    bwe_query_scratch scratch = bwe_query_scratch_reserve(&arena, SIZE, DIM);
    assert_ok(bwe_arena_check(&arena, &err));
    bwe_search_index_build(&search_index, NULL, draw_values(&random, UNIFORM, SIZE, DIM), SIZE);
    const bwe_vectors vectors = draw_vectors(&random, UNIFORM, BWE_QUERIES, DIM, true);
    const size_t cost =
        bwe_nearest()->traverse(&search_index.tree, &vectors, BWE_UNHINTED, scratch.frontier,
                                scratch.scan.cells, scratch.scan.errors);
    assert_true(cost / BWE_QUERIES < SIZE / 10);
    check_tree_against_scan(bwe_nearest(), &search_index, &scratch, &vectors);
}

TEST(distances_to_blocks_match_a_double_loop)
{
    enum { PATHS = 8, MOST = 5 * BWE_FANOUT };
    bwe_random random = bwe_random_start(3, 0);
    for (size_t dim = 1; dim < 20; dim += 3) {
        const size_t blocks = 1 + dim % 5, size = blocks * BWE_FANOUT;
        const float *codewords = random_floats(&random, size * dim);
        float *packed = test_memory(size * dim, sizeof *packed);
        float *scaled = test_memory(PATHS * dim, sizeof *scaled), scales[20];
        for (size_t i = 0; i < size * dim; i++)
            packed[(i / dim / BWE_FANOUT * dim + i % dim) * BWE_FANOUT + i / dim % BWE_FANOUT] =
                codewords[i];
        bwe_vectors paths = draw_vectors(&random, UNIFORM, PATHS, dim, true);
        paths.weight_stride = 0;
        for (size_t i = 0; i < PATHS * dim; i++)
            scaled[i] = paths.values[i] * (scales[i % dim] = sqrtf(paths.weights[i % dim]));
        const bwe_vectors plain = {1, paths.values};
        EACH_ISA (isa) {
            const bwe_nearest_kernels *kernels = bwe_nearest_for(isa);
            float errors[PATHS * MOST], minima[PATHS * BWE_FANOUT], first[MOST], unweighted[MOST];
            kernels->extend(scaled, PATHS, scales, dim, packed, blocks, errors, minima);
            kernels->distances(paths.values, paths.weights, dim, packed, dim * BWE_FANOUT, blocks,
                               first);
            kernels->distances(paths.values, NULL, dim, packed, dim * BWE_FANOUT, blocks,
                               unweighted);
            for (size_t i = 0; i < size; i++) {
                assert_near(first[i], plain_error(&paths, 0, codewords + i * dim, dim), 1e-5);
                assert_near(unweighted[i], plain_error(&plain, 0, codewords + i * dim, dim), 1e-4);
            }
            for (size_t i = 0; i < PATHS * size; i++)
                assert_near(errors[i],
                            plain_error(&paths, i / size, codewords + i % size * dim, dim), 1e-5);
            for (size_t i = 0; i < PATHS * BWE_FANOUT; i++) {
                float least = INFINITY;
                for (size_t block = 0; block < blocks; block++)
                    least = fminf(
                        least, errors[i / BWE_FANOUT * size + block * BWE_FANOUT + i % BWE_FANOUT]);
                assert_near(minima[i], least, 0);
            }
        }
    }
}

TEST(a_threshold_selects_the_least_and_few_more)
{
    enum { BLOCKS = 37, COUNT = BLOCKS * BWE_FANOUT };
    bwe_random random = bwe_random_start(4, 0);
    float *errors = draw_values(&random, UNIFORM, COUNT, 1), bins[2 * COUNT];
    errors[5] = INFINITY;
    errors[6] = errors[300] = errors[301] = 0;
    uint32_t list[COUNT + BWE_FANOUT];
    EACH_ISA (isa)
        for (size_t rank = 1; rank < 2 * COUNT; rank += rank / 2 + 1) {
            const bwe_nearest_kernels *kernels = bwe_nearest_for(isa);
            const float limit = kernels->threshold(errors, BLOCKS, rank, bins);
            size_t listed = kernels->select(errors, 0, 9, limit, list), next = 0;
            listed += kernels->select(errors, 9, BLOCKS - 9, limit, list + listed);
            assert_in_range(listed, bwe_min(rank, COUNT - 1), 2 * rank + 4);
            for (size_t i = 0; i < COUNT; i++)
                if (i != 5 && errors[i] <= limit)
                    assert_int_equal(list[next++], i);
            assert_int_equal(next, listed);
        }
}

TEST(the_search_radius_is_that_of_the_farthest_vector)
{
    bwe_random random = bwe_random_start(5, 0);
    const float *values = draw_values(&random, UNIFORM, 3, BWE_QUERIES);
    const float *radii = values + BWE_QUERIES, *ratios = radii + BWE_QUERIES;
    double most = 0;
    for (size_t i = 0; i < BWE_QUERIES; i++) {
        const double own = radii[i] + sqrt((double)values[i] * ratios[i]);
        most = fmax(most, own);
        EACH_ISA (isa) {
            float each[BWE_QUERIES];
            assert_near(bwe_nearest_for(isa)->search_radius(values, radii, ratios, i + 1, each),
                        most, 1e-6);
            assert_near(each[i], own, 1e-6);
        }
    }
}

static void add_plainly(const bwe_vectors *vectors, size_t index, size_t dim, float error,
                        const float *plane, double *sums)
{
    const float *y = bwe_values_at(vectors, index), *weights = bwe_weights_at(vectors, index);
    double side = 0;
    for (size_t j = 0; plane && j < dim; j++)
        side += ((double)y[j] - plane[j]) * plane[dim + j];
    if (plane && side <= 0)
        return;
    for (size_t j = 0; j < dim; j++) {
        sums[j] += (double)y[j] * (weights ? weights[j] : 1);
        if (weights)
            sums[bwe_cell_row(dim) + j] += weights[j];
    }
    sums[dim]++;
    sums[dim + 1] += error;
}

TEST(cell_sums_match_a_double_loop)
{
    enum { COUNT = 50, LISTED = 41, CELLS = 3, ROOM = CELLS * 2 * 80 };
    bwe_random random = bwe_random_start(6, 0);
    uint32_t cells[COUNT], list[LISTED];
    for (size_t i = 0; i < COUNT; i++)
        cells[i] = (uint32_t)bwe_random_below(&random, CELLS);
    for (uint32_t i = 0; i < LISTED; i++)
        list[i] = i * COUNT / LISTED;
    const float *errors = random_floats(&random, COUNT);
    for (size_t trial = 4; trial < 4 * 67; trial++) {
        const size_t dim = trial / 4, width = bwe_cell_row(dim) * (1 + trial % 2);
        const bwe_vectors vectors = draw_vectors(&random, UNIFORM, COUNT, dim, trial % 2);
        const float *planes = trial & 2 ? draw_values(&random, UNIFORM, 2 * CELLS, dim) : NULL;
        double expected[ROOM] = {0};
        for (const uint32_t *i = list; i < list + LISTED; i++)
            add_plainly(&vectors, *i, dim, errors[*i], planes ? planes + cells[*i] * dim * 2 : NULL,
                        expected + cells[*i] * width);
        EACH_ISA (isa) {
            double sums[ROOM] = {0};
            bwe_sums_for(isa)->add(&(bwe_summands){vectors, dim, cells, errors, planes}, list,
                                   LISTED, sums);
            for (size_t i = 0; i < ROOM; i++)
                assert_near(sums[i], expected[i], 2e-6);
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_pruned_search_gives_the_bits_of_the_exhaustive_one),
        cmocka_unit_test(the_tree_prunes),
        cmocka_unit_test(distances_to_blocks_match_a_double_loop),
        cmocka_unit_test(a_threshold_selects_the_least_and_few_more),
        cmocka_unit_test(the_search_radius_is_that_of_the_farthest_vector),
        cmocka_unit_test(cell_sums_match_a_double_loop),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
