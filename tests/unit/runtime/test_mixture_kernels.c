/* The kernels of GMMs and HMMs, on every instruction set. */
#include "../support.h"
#include "kernels/gaussian.h"
#include "kernels/hmm.h"
#include "kernels/moments.h"

static const size_t frame_counts[] = {1, 15, 17, 49, 64};
#define EACH_CASE(isa, frames)                                                                     \
    EACH_ISA (isa)                                                                                 \
        for (size_t n = 0, (frames); n < BWE_COUNT(frame_counts) && ((frames) = frame_counts[n]);  \
             n++)

static float *copy_of(const float *values, size_t count)
{
    return memcpy(test_memory(count, sizeof *values), values, count * sizeof *values);
}

TEST(expanding_gives_the_standardized_terms)
{
    enum { DIM = 3, ROWS = 7 };
    bwe_random random = bwe_random_start(1, 0);
    const float *values = random_floats(&random, ROWS * BWE_TILE);
    const float *centre = random_floats(&random, DIM), *gain = random_floats(&random, DIM);
    EACH_CASE(isa, frames)
    for (int squares = 0; squares < 2; squares++) {
        float *tile = copy_of(values, ROWS * BWE_TILE);
        bwe_gaussian_for(isa)->expand(tile, frames, DIM, centre, gain, squares);
        for (size_t t = 0; t < frames; t++) {
            double z[DIM];
            for (size_t i = 0; i < DIM; i++)
                z[i] = ((double)values[(1 + i) * BWE_TILE + t] - centre[i]) * gain[i];
            assert_near(tile[t], 1, 0);
            for (size_t i = 0; i < DIM; i++) {
                const size_t square = (1 + DIM + i) * BWE_TILE + t;
                assert_near(tile[(1 + i) * BWE_TILE + t], z[i], 1e-5);
                assert_near(tile[square], squares ? z[i] * z[i] : values[square], 1e-4);
            }
        }
    }
}

TEST(full_scores_match_a_double_loop)
{
    enum { MOST = 17 };
    bwe_random random = bwe_random_start(7, 0);
    const float *z = random_floats(&random, MOST * BWE_TILE);
    const float *triangle = random_floats(&random, MOST * (MOST + 3) / 2);
    EACH_CASE(isa, frames)
    for (size_t dim = 0; dim <= MOST; dim++) {
        float scores[BWE_TILE];
        bwe_gaussian_for(isa)->score_full(z, frames, dim, triangle, -3, scores);
        for (size_t t = 0; t < frames; t++) {
            double expected = -3;
            const float *next = triangle;
            for (size_t i = 0; i < dim; i++) {
                double whitened = *next++;
                for (size_t j = 0; j <= i; j++)
                    whitened += (double)*next++ * z[j * BWE_TILE + t];
                expected -= whitened * whitened;
            }
            assert_near(scores[t], expected, -1e-6 * expected);
        }
    }
}

static void check_softmax(bwe_isa isa, size_t frames, const float *scores, size_t groups,
                          size_t size)
{
    const bwe_gaussian_kernels *kernels = bwe_gaussian_for(isa);
    const size_t rows = groups * size;
    float *tile = copy_of(scores, rows * BWE_TILE), *sums = test_memory(rows * BWE_TILE, 4);
    float peak[BWE_TILE];
    kernels->column_max(tile, frames, rows, peak);
    kernels->softmax(tile, frames, groups, size, peak, sums);
    float *weighted = copy_of(tile, rows * BWE_TILE);
    kernels->weight_rows(weighted, frames, groups, size, sums);
    for (size_t t = 0; t < frames; t++) {
        double best = -INFINITY, likelihood[9], sum[9] = {0};
        for (size_t row = 0; row < rows; row++)
            best = fmax(best, scores[row * BWE_TILE + t]);
        assert_near(peak[t], best, 0);
        for (size_t row = 0; row < rows; row++) {
            const double bits = scores[row * BWE_TILE + t] - best;
            sum[row / size] += likelihood[row] = bits > -BWE_NEGLIGIBLE_BITS ? exp2(bits) : 0;
        }
        for (size_t row = 0; row < rows; row++) {
            const double total = sum[row / size];
            assert_near(sums[row / size * BWE_TILE + t], total, 1e-5 * total);
            assert_near(tile[row * BWE_TILE + t], total > 0 ? likelihood[row] / total : 0, 1e-5);
            assert_near(weighted[row * BWE_TILE + t], likelihood[row], 1e-5 * likelihood[row]);
        }
    }
}

TEST(the_softmax_matches_a_double_loop)
{
    bwe_random random = bwe_random_start(2, 0);
    float *scores = random_floats(&random, 9 * BWE_TILE);
    for (size_t i = 0; i < 9 * BWE_TILE; i++)
        scores[i] = i % 8 == 3 ? -7 : scores[i] * (i % 2 ? 40.0F : 2.0F); /* ties, and far apart */
    EACH_CASE(isa, frames)
    for (size_t size = 1; size <= 9; size *= 3)
        check_softmax(isa, frames, scores, 9 / size, size);
}

TEST(exponentials_are_summed_and_marked_as_in_a_double_loop)
{
    enum { ROWS = 70 };
    bwe_random random = bwe_random_start(8, 0);
    float *scores = random_floats(&random, ROWS * BWE_TILE), peak[BWE_TILE];
    for (size_t i = 0; i < ROWS * BWE_TILE; i++)
        scores[i] = 6 * scores[i] - (i / 24 % 3 ? 40.0F : 0); /* whole vectors are negligible */
    scores[5] = NAN;
    bwe_gaussian()->column_max(scores, BWE_TILE, ROWS, peak);
    EACH_CASE(isa, frames)
    {
        float *tile = copy_of(scores, ROWS * BWE_TILE), sums[BWE_TILE];
        uint64_t marks[ROWS];
        bwe_gaussian_for(isa)->exponentiate(tile, frames, ROWS, peak, sums, 1e-5F, marks);
        for (size_t t = 0; t < BWE_TILE; t++) {
            double sum = 0;
            for (size_t row = 0, at = t; row < ROWS; row++, at += BWE_TILE) {
                const double term = t < frames ? fmax(exp2((double)scores[at] - peak[t]), 0) : 0;
                sum += term;
                assert_int_equal(marks[row] >> t & 1, term > 1e-5);
                if (term > 1e-5)
                    assert_near(tile[at], term, 1e-5 * term);
            }
            if (t < frames)
                assert_near(sums[t], sum, 1e-6 * sum);
        }
    }
}

TEST(rows_of_terms_and_scatter_matrices_match_a_double_loop)
{
    enum { MOST = 53, COUNT = 19, WIDTH = 2 * MOST + 2 };
    bwe_random random = bwe_random_start(9, 0);
    const float *values = random_floats(&random, COUNT * MOST), *frames[COUNT];
    const float *centre = random_floats(&random, MOST), *gain = random_floats(&random, MOST);
    float weights[COUNT], *scratch = test_memory(COUNT * bwe_scatter_stride(MOST), sizeof(float));
    double z[COUNT][MOST];
    for (size_t t = 0; t < COUNT; t++) {
        frames[t] = values + t * MOST;
        weights[t] = (float)bwe_random_uniform(&random);
        for (size_t i = 0; i < MOST; i++)
            z[t][i] = ((double)frames[t][i] - centre[i]) * gain[i];
    }
    EACH_ISA (isa)
        for (size_t dim = 1; dim <= MOST; dim += 1 + dim / 20) {
            const bwe_standardizer standardizer = {dim, centre, gain};
            float rows[COUNT][WIDTH] = {0};
            double *sums = test_memory(bwe_scatter_size(dim), sizeof *sums);
            bwe_moments_for(isa)->expand_rows(&standardizer, values, MOST, COUNT, weights, *rows,
                                              WIDTH);
            bwe_moments_for(isa)->add_scatter(&standardizer, frames, weights, COUNT, scratch, sums);
            for (size_t t = 0; t < COUNT; t++) {
                assert_near(rows[t][0], weights[t], 0);
                assert_near(rows[t][1 + 2 * dim], 0, 0);
                sums[0] -= weights[t];
                for (size_t i = 0; i < dim; i++) {
                    assert_near(rows[t][1 + i], weights[t] * z[t][i], 1e-5);
                    assert_near(rows[t][1 + dim + i], weights[t] * z[t][i] * z[t][i], 1e-4);
                    sums[BWE_SCATTER_FIRST + i] -= weights[t] * z[t][i];
                    for (size_t j = 0; j <= i; j++)
                        sums[bwe_scatter_row(dim, i) + j] -= weights[t] * z[t][i] * z[t][j];
                }
            }
            assert_near(sums[0], 0, 1e-5);
            for (size_t i = 0; i < dim; i++) {
                assert_near(sums[BWE_SCATTER_FIRST + i], 0, 1e-4);
                for (size_t j = 0; j <= i; j++)
                    assert_near(sums[bwe_scatter_row(dim, i) + j], 0, 3e-4);
            }
        }
}

TEST(dot_products_and_logarithms_match_a_double_loop)
{
    bwe_random random = bwe_random_start(3, 0);
    const float *a = random_floats(&random, 5 * BWE_TILE),
                *b = random_floats(&random, 5 * BWE_TILE);
    float positive[BWE_TILE];
    for (size_t t = 0; t < BWE_TILE; t++)
        positive[t] = expf(a[t] * (float)(t % 8));
    EACH_CASE(isa, frames)
    {
        float sum[BWE_TILE];
        double logs[BWE_TILE] = {5};
        bwe_gaussian_for(isa)->column_dot(a, b, frames, 5, sum);
        bwe_gaussian_for(isa)->add_log2(positive, frames, logs);
        for (size_t t = 0; t < frames; t++) {
            double expected = 0;
            for (size_t at = t; at < 5 * BWE_TILE; at += BWE_TILE)
                expected += (double)a[at] * b[at];
            assert_near(sum[t], expected, 1e-5);
            assert_near(logs[t], (t ? 0 : 5) + log2((double)positive[t]), 2e-6);
        }
    }
}

TEST(marked_posteriors_are_summed_as_in_a_double_loop)
{
    enum { ROWS = 67, WIDTH = 7 * BWE_PAD };
    bwe_random random = bwe_random_start(6, 0);
    float *tile = random_floats(&random, ROWS * BWE_TILE);
    const float *terms = random_floats(&random, BWE_TILE * WIDTH), least = tile[7];
    memset(tile + BWE_TILE, 0xfe, BWE_TILE * sizeof *tile); /* a row with nothing to mark */
    EACH_CASE(isa, frames)
    {
        uint64_t marks[ROWS];
        double sums[ROWS][WIDTH] = {0};
        bwe_gaussian_for(isa)->mark(tile, frames, ROWS, least, marks);
        bwe_moments_for(isa)->add_marked(tile, marks, ROWS, terms, WIDTH, *sums);
        for (size_t row = 0; row < ROWS; row++)
            for (size_t t = 0; t < frames; t++) {
                const double posterior = tile[row * BWE_TILE + t];
                for (size_t j = 0; posterior > least && j < WIDTH; j++)
                    sums[row][j] -= posterior * terms[t * WIDTH + j];
            }
        for (size_t i = 0; i < ROWS * WIDTH; i++)
            assert_near(sums[i / WIDTH][i % WIDTH], 0, 2e-5);
    }
}

TEST(sparse_and_dense_rows_are_propagated_to_the_same_bits)
{
    enum { COUNT = 5, STATES = 101, WIDTH = 7 * BWE_PAD };
    bwe_random random = bwe_random_start(10, 0);
    const float *matrix = random_floats(&random, STATES * WIDTH);
    for (size_t one_in = 1; one_in <= 64; one_in *= 2) {
        float from[COUNT][WIDTH] = {0}, together[COUNT][WIDTH], alone[WIDTH];
        for (size_t i = 0; i < COUNT * STATES; i++)
            if (!bwe_random_below(&random, one_in))
                from[i / STATES][i % STATES] = (float)bwe_random_uniform(&random);
        EACH_ISA (isa) {
            bwe_hmm_for(isa)->propagate(*from, matrix, COUNT, STATES, WIDTH, *together);
            for (size_t row = 0; row < COUNT; row++) {
                bwe_hmm_for(isa)->propagate(from[row], matrix, 1, STATES, WIDTH, alone);
                assert_memory_equal(alone, together[row], sizeof alone);
                for (size_t j = 0; j < WIDTH; j++) {
                    double expected = 0;
                    for (size_t s = 0; s < STATES; s++)
                        expected += (double)from[row][s] * matrix[s * WIDTH + j];
                    assert_near(alone[j], expected, 2e-5);
                }
            }
        }
    }
}

TEST(forward_and_backward_steps_match_a_double_loop)
{
    enum { COUNT = 3, WIDTH = 3 * BWE_PAD, SIZE = COUNT * WIDTH };
    bwe_random random = bwe_random_start(4, 0);
    float predicted[SIZE], emissions[SIZE], beta[SIZE], scales[COUNT];
    for (size_t i = 0; i < SIZE; i++) {
        predicted[i] = (float)bwe_random_uniform(&random);
        emissions[i] = i % WIDTH < 37 ? (float)bwe_random_uniform(&random) : 0;
        beta[i] = (float)bwe_random_uniform(&random);
    }
    EACH_ISA (isa) {
        float *alpha = copy_of(predicted, SIZE), *message = copy_of(emissions, SIZE);
        float *posterior = copy_of(beta, SIZE);
        bwe_hmm_for(isa)->forward(alpha, emissions, COUNT, WIDTH, scales);
        bwe_hmm_for(isa)->backward(posterior, alpha, message, COUNT, WIDTH, scales);
        double sum[COUNT] = {0};
        for (size_t i = 0; i < SIZE; i++)
            sum[i / WIDTH] += (double)predicted[i] * emissions[i];
        for (size_t i = 0; i < SIZE; i++) {
            const double scaled = emissions[i] / sum[i / WIDTH];
            assert_near(scales[i / WIDTH], sum[i / WIDTH], 1e-5);
            assert_near(alpha[i], predicted[i] * scaled, 1e-7);
            assert_near(message[i], beta[i] * scaled, 1e-7);
            assert_near(posterior[i], beta[i] * predicted[i] * scaled, 1e-7);
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(expanding_gives_the_standardized_terms),
        cmocka_unit_test(the_softmax_matches_a_double_loop),
        cmocka_unit_test(full_scores_match_a_double_loop),
        cmocka_unit_test(exponentials_are_summed_and_marked_as_in_a_double_loop),
        cmocka_unit_test(rows_of_terms_and_scatter_matrices_match_a_double_loop),
        cmocka_unit_test(dot_products_and_logarithms_match_a_double_loop),
        cmocka_unit_test(marked_posteriors_are_summed_as_in_a_double_loop),
        cmocka_unit_test(sparse_and_dense_rows_are_propagated_to_the_same_bits),
        cmocka_unit_test(forward_and_backward_steps_match_a_double_loop),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
