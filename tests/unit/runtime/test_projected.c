/* The search among wide codewords, and its kernels on every instruction set. */
#include "../vq_support.h"
#include "vq/projected_index.h"

enum { QUERIES = 45 };

typedef struct {
    bwe_vectors vectors;
    bwe_projected_index index;
    bwe_projected_scratch scratch;
    uint32_t cells[QUERIES];
    float errors[QUERIES];
} problem;

/* The projection is fitted to other vectors than those that it serves. */
static problem *make_problem(bwe_arena *arena, bwe_random *random, int kind, size_t size,
                             size_t dim, bool penalized)
{
    problem *self = BWE_NEW(arena, 1, problem);
    bwe_projection projection;
    const bwe_vectors sample = {300, draw_wide(random, kind, 300, dim), .stride = dim};
    assert_ok(bwe_projection_fit(&projection, NULL, &sample, dim, SIZE_MAX, arena, &err));
    self->vectors = (bwe_vectors){QUERIES, draw_wide(random, kind, QUERIES, dim), .stride = dim};
    self->index = bwe_projected_index_reserve(arena, &projection, size, 1);
    self->scratch = bwe_projected_scratch_reserve(arena, size, dim);
    assert_ok(bwe_arena_check(arena, &err));
    float *codewords = draw_wide(random, kind, size, dim);
    float *penalties = penalized ? draw_values(random, UNIFORM, size, 1) : NULL;
    /* The first query is a codeword twice over, and the second is far outside the others. */
    memcpy(codewords + 7 * dim, self->vectors.values, dim * sizeof(float));
    memcpy(codewords + (size - 1) * dim, self->vectors.values, dim * sizeof(float));
    ((float *)self->vectors.values)[dim] *= -9;
    self->index.penalties = penalties;
    bwe_projected_index_build(&self->index, NULL, codewords, size);
    for (size_t i = 0; i < QUERIES; i++) {
        self->errors[i] = INFINITY;
        for (uint32_t k = 0; k < size; k++) {
            const float error =
                bwe_bounds()->error(bwe_values_at(&self->vectors, i), codewords + k * dim, dim) +
                (penalties ? penalties[k] : 0);
            self->cells[i] = error < self->errors[i] ? k : self->cells[i];
            self->errors[i] = fminf(error, self->errors[i]);
        }
    }
    return self;
}

static void check_level(problem *self, size_t level, bool hinted)
{
    uint32_t cells[QUERIES];
    float errors[QUERIES];
    for (size_t i = 0; i < QUERIES; i++)
        cells[i] = i % 2 ? self->cells[i] : (uint32_t)(self->index.size - 1 - i);
    for (size_t other = 0; other < BWE_MAX_LEVELS; other++)
        self->scratch.costs[other] = other == level ? 1 : 1e30F;
    bwe_projected_search(&self->index, &self->scratch, &self->vectors, (bwe_images){0}, hinted,
                         cells, errors);
    assert_memory_equal(cells, self->cells, sizeof cells);
    assert_memory_equal(errors, self->errors, sizeof errors);
}

TEST(every_level_gives_the_bits_of_the_exhaustive_search)
{
    static const size_t shapes[][2] = {{48, 24}, {65, 33}, {333, 97}, {2100, 39}, {100, 700}};
    bwe_random random = bwe_random_start(1, 0);
    for (size_t trial = 0; trial < BWE_COUNT(shapes) * WIDE_KINDS; trial++) {
        BWE_SCRATCH(arena);
        const size_t size = shapes[trial / WIDE_KINDS][0], dim = shapes[trial / WIDE_KINDS][1];
        const int kind = (int)(trial % WIDE_KINDS);
        const bool penalized = trial % 4 == 3;
        problem *self = make_problem(&arena, &random, kind, size, dim, penalized);
        for (size_t i = 0; !penalized && kind != TINY && i < 8; i++)
            check_nearest(&self->vectors, i, self->index.codewords, size, dim, self->cells[i]);
        for (size_t level = 0; level < self->index.levels; level++) {
            check_level(self, level, false);
            check_level(self, level, true);
        }
    }
}

TEST(correlated_vectors_get_orthonormal_axes_that_prune_and_white_noise_gets_none)
{
    enum { SIZE = 2000, DIM = 300 };
    BWE_SCRATCH(arena);
    bwe_random random = bwe_random_start(2, 0);
    assert_null(make_problem(&arena, &random, UNIFORM, 64, DIM, false)->index.projection.axes);
    for (int kind = CORRELATED; kind <= SOME_WILD; kind++) {
        problem *self = make_problem(&arena, &random, kind, SIZE, DIM, false);
        const bwe_projection *projection = &self->index.projection;
        const size_t width = projection->width;
        assert_non_null(projection->axes);
        for (size_t pair = 0; pair < (width - 1) * width; pair++) {
            double product = 0;
            for (const float *row = projection->axes; row < projection->axes + DIM * width;
                 row += width)
                product += (double)row[pair / width] * row[pair % width];
            assert_near(product, pair / width == pair % width, 2e-6);
        }
        const bwe_vectors ordinary = {
            BWE_PROJECTION_BATCH,
            draw_wide(&random, kind == SOME_WILD ? CORRELATED : kind, BWE_PROJECTION_BATCH, DIM),
            .stride = DIM};
        for (size_t level = 0; level < self->index.levels; level++)
            bwe_projected_search(&self->index, &self->scratch, &ordinary, (bwe_images){0}, false,
                                 self->cells, self->errors);
        float least = INFINITY;
        for (size_t level = 0; level < self->index.levels; level++)
            least = fminf(least, self->scratch.costs[level]);
        assert_true(least > 0 && least < SIZE * DIM / 2.0);
    }
}

TEST(scores_match_a_plain_loop)
{
    enum { WIDTH = 64, ROWS = 8, COUNT = 128, LISTED = 21 };
    bwe_random random = bwe_random_start(3, 0);
    const float *values = draw_values(&random, UNIFORM, ROWS + COUNT, WIDTH);
    int16_t rows[ROWS + COUNT][WIDTH], blocks[COUNT * WIDTH];
    int32_t offsets[COUNT], expected[ROWS][COUNT], limits[ROWS];
    uint32_t list[LISTED];
    for (size_t i = 0; i < (ROWS + COUNT) * WIDTH; i++)
        rows[i / WIDTH][i % WIDTH] = (int16_t)lrintf(values[i] * (i % 3 ? 4000.0F : -4000.0F));
    for (size_t i = 0; i < COUNT * WIDTH; i++) {
        const size_t k = i / WIDTH, j = i % WIDTH;
        blocks[(k / BWE_PAD * WIDTH / 2 + j / 2) * 2 * BWE_PAD + k % BWE_PAD * 2 + j % 2] =
            rows[ROWS + k][j];
        offsets[k] = (int32_t)(k * 1000003);
    }
    for (size_t i = 0; i < ROWS * COUNT; i++) {
        int32_t *score = &expected[i / COUNT][i % COUNT];
        *score = offsets[i % COUNT];
        for (size_t j = 0; j < WIDTH; j++)
            *score += rows[i / COUNT][j] * rows[ROWS + i % COUNT][j];
        limits[i / COUNT] = expected[i / COUNT][0];
        list[i % LISTED] = (uint32_t)(i * 37 % COUNT);
    }
    const bwe_image_pairs pairs = {WIDTH, ROWS, COUNT, rows[0], WIDTH, blocks, offsets};
    EACH_ISA (isa) {
        const bwe_bounds_kernels *kernels = bwe_bounds_for(isa);
        int32_t scores[ROWS * COUNT];
        uint64_t masks[ROWS * COUNT / 64], again[COUNT / 64];
        int16_t rounded[WIDTH];
        kernels->round(values + WIDTH, 4000, WIDTH, rounded);
        for (size_t j = 0; j < WIDTH; j++)
            assert_near(rounded[j], values[WIDTH + j] * 4000, 0.501);
        kernels->score_all(&pairs, scores);
        assert_memory_equal(scores, expected, sizeof scores);
        kernels->mark_all(&pairs, limits, masks);
        for (size_t i = 0; i < ROWS * COUNT; i++)
            assert_int_equal(masks[i / 64] >> i % 64 & 1, scores[i] < limits[i / COUNT]);
        kernels->mark(scores, COUNT, limits[0], again);
        assert_memory_equal(again, masks, sizeof again);
        kernels->score_listed(rows[1], rows[ROWS], WIDTH, offsets, list, LISTED, scores);
        const size_t least = kernels->least(scores, 2 * BWE_PAD);
        for (size_t i = 0; i < LISTED; i++) {
            assert_int_equal(scores[i], expected[1][list[i]]);
            assert_true(scores[least] <= scores[i]);
        }
        for (size_t dim = 1; dim < 150; dim += 7)
            assert_near(kernels->error(values, values + 200, dim),
                        plain_error(&(bwe_vectors){1, values}, 0, values + 200, dim), 1e-5);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_level_gives_the_bits_of_the_exhaustive_search),
        cmocka_unit_test(
            correlated_vectors_get_orthonormal_axes_that_prune_and_white_noise_gets_none),
        cmocka_unit_test(scores_match_a_plain_loop),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
