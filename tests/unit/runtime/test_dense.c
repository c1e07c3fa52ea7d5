#include "../support.h"
#include "kernels/dense.h"

static double plain_product(const bwe_product *p, size_t i, size_t j)
{
    double sum = p->bias ? p->bias[i] : 0;
    for (size_t k = 0; k < p->depth; k++)
        sum += (double)p->a[i * p->a_row + k * p->a_step] * p->b[k * p->b_step + j];
    return sum;
}

static void check_product(const bwe_dense_kernels *kernels, const bwe_product *p)
{
    const size_t c_row = p->columns + 1; /* the last column must stay untouched */
    float *stored = test_memory(p->rows * c_row, sizeof *stored);
    float *added = test_memory(p->rows * c_row, sizeof *added);
    double *summed = test_memory(p->rows * c_row, sizeof *summed);
    for (int repeat = 0; repeat < 2; repeat++) {
        kernels->multiply(p, stored, c_row);
        kernels->multiply_add(p, added, c_row);
        kernels->multiply_sum(p, summed, c_row);
    }
    for (size_t i = 0; i < p->rows; i++)
        for (size_t j = 0; j < c_row; j++) {
            const double expected = j < p->columns ? plain_product(p, i, j) : 0;
            assert_near(stored[i * c_row + j], expected, 2e-5);
            assert_near(added[i * c_row + j], 2 * expected, 4e-5);
            assert_near(summed[i * c_row + j], 2 * expected, 4e-5);
        }
}

TEST(products_match_a_double_loop_in_every_shape)
{
    bwe_random random = bwe_random_start(1, 0);
    const float *a = random_floats(&random, 15 * 41), *b = random_floats(&random, 41 * 147);
    const float *bias = random_floats(&random, 15);
    EACH_ISA (isa)
        for (size_t rows = 1; rows <= 15; rows++)
            for (size_t columns = BWE_PAD; columns <= 144; columns += BWE_PAD) {
                const size_t depth = bwe_random_below(&random, 42);
                check_product(bwe_dense_for(isa),
                              &(bwe_product){rows, columns, depth, a, depth, 1, b, 147, bias});
                check_product(bwe_dense_for(isa),
                              &(bwe_product){rows, columns, depth, a, 1, rows, b, columns});
            }
}

TEST(transposing_touches_only_the_shape_given)
{
    enum { SIDE = 37 };
    bwe_random random = bwe_random_start(2, 0);
    const float *from = random_floats(&random, SIDE * SIDE);
    EACH_ISA (isa)
        for (size_t rows = 1; rows <= SIDE; rows += 3)
            for (size_t columns = 1; columns <= SIDE; columns += 5) {
                float to[SIDE][SIDE] = {0};
                bwe_dense_for(isa)->transpose(from, SIDE, rows, columns, (float *)to, SIDE);
                for (size_t i = 0; i < SIDE; i++)
                    for (size_t j = 0; j < SIDE; j++)
                        assert_near(to[j][i], i < rows && j < columns ? from[i * SIDE + j] : 0, 0);
            }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(products_match_a_double_loop_in_every_shape),
        cmocka_unit_test(transposing_touches_only_the_shape_given),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
