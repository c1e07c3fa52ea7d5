/* The integer kernels against plain loops, and the passes in fixed point against those in float. */
#include "../support.h"
#include "kernels/integers.h"
#include "train/network/fixed_point.h"
#include "train/network/minibatch.h"

static double length_of(const float *values, size_t count, size_t step)
{
    double squares = 0;
    for (size_t i = 0; i < count; i++)
        squares += (double)values[i * step] * values[i * step];
    return sqrt(squares);
}

/* Among the rows are those that bring the sums closest to overflowing: equal ones, opposite ones,
 * and those with all their length in one or two neighbouring values. */
static float *extreme_rows(size_t rows, size_t columns)
{
    bwe_random random = bwe_random_start(1, 0);
    float *m = random_floats(&random, rows * columns);
    for (size_t j = 0; j < columns; j++) {
        const float row[] = {1, -1, j < 2, -(float)(j < 2), j == 5 ? -1e4F : 0, 0, m[j] * 1e-25F};
        for (size_t i = 0; i < BWE_COUNT(row); i++)
            m[i * columns + j] = row[i];
    }
    return m;
}

static void check_products(const bwe_integers_kernels *kernels, bool bytes, size_t depth)
{
    enum { ROWS = 15, COLUMNS = 80 };
    const size_t words = depth / (bytes ? 4 : 2);
    const float *m = extreme_rows(COLUMNS, depth);
    const float left_length = bytes ? BWE_LEFT_LENGTH : 32000,
                right_length = bytes ? BWE_RIGHT_LENGTH : 32000;
    uint32_t *a = test_memory(ROWS * words, 4), *rows = test_memory(COLUMNS * words, 4),
             *b = test_memory(COLUMNS * words, 4);
    float a_scales[ROWS], b_scales[COLUMNS], c[ROWS][COLUMNS];
    kernels->round_rows(&(bwe_float_rows){m, ROWS, depth, depth}, NULL, left_length,
                        &(bwe_integer_rows){bytes ? BWE_LEFT_BYTES : BWE_SHORTS, a, words},
                        a_scales);
    kernels->round_rows(&(bwe_float_rows){m, COLUMNS, depth, depth}, NULL, right_length,
                        &(bwe_integer_rows){bytes ? BWE_RIGHT_BYTES : BWE_SHORTS, rows, words},
                        b_scales);
    for (size_t i = 0; i < COLUMNS * words; i++)
        b[i % words * COLUMNS + i / words] = rows[i];
    (bytes ? kernels->multiply_bytes : kernels->multiply_shorts)(&(bwe_integer_product){
        ROWS, COLUMNS, words, a, words, 1, b, COLUMNS, a_scales, b_scales, c[0], COLUMNS});
    for (size_t i = 0; i < ROWS; i++) {
        const double length = length_of(m + i * depth, depth, 1);
        assert_near(a_scales[i] * left_length, length, 1e-5 * length + 1e-14);
        for (size_t j = 0; j < COLUMNS; j++) {
            double sum = 0;
            for (size_t k = 0; k < depth; k++) {
                int16_t left, right;
                if (bytes) {
                    left = (int16_t)(((uint8_t *)a)[i * depth + k] - 128);
                    right = (int16_t)((((uint8_t *)rows)[j * depth + k] ^ 128) - 128);
                } else {
                    memcpy(&left, (char *)a + 2 * (i * depth + k), 2);
                    memcpy(&right, (char *)rows + 2 * (j * depth + k), 2);
                }
                if (i == j) {
                    assert_near(left, m[i * depth + k] / a_scales[i], 0.51);
                    assert_near(right, m[j * depth + k] / b_scales[j], 0.51);
                }
                sum += left * right;
            }
            sum *= (double)a_scales[i] * b_scales[j];
            assert_near(c[i][j], sum, 1e-6 * fabs(sum) + 1e-30);
        }
    }
}

TEST(products_of_rounded_rows_are_exact_on_every_isa)
{
    const size_t depths[] = {16, 144, 1296, BWE_MAX_UNITS};
    EACH_ISA (isa)
        for (size_t i = 0; i < BWE_COUNT(depths); i++) {
            check_products(bwe_integers_for(isa), false, depths[i]);
            check_products(bwe_integers_for(isa), true, depths[i]);
        }
}

TEST(columns_are_measured_and_rounded_on_every_isa)
{
    enum { ROWS = 12, COLUMNS = 32, STRIDE = 48 };
    bwe_random random = bwe_random_start(2, 0);
    const bwe_float_rows m = {random_floats(&random, ROWS * STRIDE), ROWS, COLUMNS, STRIDE};
    EACH_ISA (isa) {
        float squares[COLUMNS], gains[COLUMNS];
        uint8_t left[ROWS / 4][STRIDE][4];
        int8_t right[ROWS / 4][STRIDE][4];
        bwe_integers_for(isa)->column_squares(&m, squares);
        for (size_t j = 0; j < COLUMNS; j++) {
            assert_near(sqrtf(squares[j]), length_of(m.values + j, ROWS, STRIDE), 1e-5);
            gains[j] = 127 / sqrtf(squares[j]);
        }
        bwe_integers_for(isa)->round_columns(&m, gains,
                                             &(bwe_integer_rows){BWE_LEFT_BYTES, left, STRIDE});
        bwe_integers_for(isa)->round_columns(&m, gains,
                                             &(bwe_integer_rows){BWE_RIGHT_BYTES, right, STRIDE});
        for (size_t i = 0; i < ROWS; i++)
            for (size_t j = 0; j < COLUMNS; j++) {
                const int8_t rounded = right[i / 4][j][i % 4];
                assert_near(rounded, m.values[i * STRIDE + j] * gains[j], 0.501);
                assert_int_equal(left[i / 4][j][i % 4], rounded + 128);
            }
    }
}

static void assert_close(const float *got, const float *want, size_t rows, size_t columns,
                         size_t stride, double tolerance)
{
    double error = 0, size = 0;
    for (size_t i = 0; i < rows; i++)
        for (size_t at = i * stride; at < i * stride + columns; at++) {
            error += pow(got[at] - want[at], 2);
            size += pow(want[at], 2);
        }
    assert_near(sqrt(error / size), 0, tolerance);
}

enum { FLOAT, FIXED };

static void check_passes(size_t inputs, bwe_network_design design, size_t outputs)
{
    BWE_SCRATCH(arena);
    bwe_random random = bwe_random_start(3, inputs);
    bwe_network network;
    assert_ok(bwe_network_plan(&network, inputs, &design, outputs, &err));
    const size_t stride = network.stride, size = BWE_LANES * stride;
    float *weights = test_memory(network.size, 4),
          *transposed = test_memory(network.transposed_size, 4);
    bwe_network_randomize(&network, &random, weights);
    const bwe_layer *last = &network.layer[design.layers];
    for (size_t i = 0; i < last->fan_in; i++)
        memcpy(weights + last->weights + i * last->columns, random_floats(&random, outputs),
               4 * outputs);
    float *rows[2], *deltas[2], *gradients[2], *derivatives = test_memory(size, 4);
    for (size_t way = 0; way < 2; way++) {
        rows[way] = bwe_network_rows(&network, BWE_LANES, &arena);
        deltas[way] = test_memory(size, 4);
        gradients[way] = test_memory(network.size, 4);
    }
    for (size_t t = 0; t < BWE_LANES; t++) {
        const float *drawn = random_floats(&random, inputs + outputs);
        for (size_t way = 0; way < 2; way++) {
            memcpy(rows[way] + t * stride + network.first_input, drawn, 4 * inputs);
            memcpy(deltas[way] + t * stride + network.first_output, drawn + inputs, 4 * outputs);
        }
    }
    bwe_fixed_point *fixed =
        bwe_fixed_point_make(&network, rows[FIXED], deltas[FIXED], BWE_GROUPS, &arena);
    for (size_t l = 0; l < network.layers; l++) {
        const size_t fan_in = network.layer[l].fan_in;
        bwe_network_transpose(&network, (bwe_row_block){l, 0, fan_in}, weights, transposed);
        bwe_fixed_point_set_weights(fixed, (bwe_row_block){l, fan_in - 2, 2}, weights);
        bwe_fixed_point_set_weights(fixed, (bwe_row_block){l, 0, fan_in - 2}, weights);
    }
    bwe_network_forward(&network, weights, rows[FLOAT], derivatives, BWE_LANES);
    bwe_network_backward(&network, transposed, derivatives, deltas[FLOAT], BWE_LANES);
    for (size_t g = 0; g < BWE_GROUPS; g++) {
        bwe_fixed_point_forward(fixed, g, weights, derivatives, g * BWE_GROUP_LANES,
                                BWE_GROUP_LANES);
        bwe_fixed_point_backward(fixed, g, derivatives, g * BWE_GROUP_LANES, BWE_GROUP_LANES);
    }
    for (size_t g = 0; g < BWE_GROUPS; g++)
        bwe_fixed_point_round_lanes(fixed, g, g * BWE_GROUP_LANES, BWE_GROUP_LANES);
    for (size_t l = 0; l < network.layers; l++) {
        const bwe_layer *layer = &network.layer[l];
        const bwe_row_block all = {l, 0, layer->fan_in};
        bwe_network_gradient(&network, all, rows[FLOAT], deltas[FLOAT], BWE_LANES,
                             gradients[FLOAT]);
        bwe_fixed_point_gradient(fixed, all, gradients[FIXED]);
        assert_close(rows[FIXED] + layer->to, rows[FLOAT] + layer->to, BWE_LANES, layer->outputs,
                     stride, 2e-3);
        assert_close(deltas[FIXED] + layer->to, deltas[FLOAT] + layer->to, BWE_LANES,
                     layer->outputs, stride, 0.07);
        assert_close(gradients[FIXED], gradients[FLOAT], layer->fan_in, layer->outputs,
                     layer->columns, 0.15);
    }
}

TEST(the_passes_are_near_those_in_float)
{
    check_passes(183, (bwe_network_design){3, {128, 128, 128}}, 10);
    check_passes(14, (bwe_network_design){3, {17, 3, 80}}, 1);
    check_passes(15, (bwe_network_design){1, {1}}, 19);
}

/* Equal inputs and a single unit with equal weights make the largest sum that there can be. */
TEST(the_forward_pass_does_not_overflow)
{
    const size_t sizes[] = {1, 2, 3, 4, 200, 50001};
    for (size_t s = 0; s < BWE_COUNT(sizes); s++) {
        BWE_SCRATCH(arena);
        bwe_network network;
        assert_ok(bwe_network_plan(&network, sizes[s], &(bwe_network_design){1, {1}}, 1, &err));
        const bwe_layer *layer = network.layer;
        const size_t size = BWE_SMALL_GROUP_LANES * network.stride;
        float *weights = test_memory(network.size, 4), *rows = test_memory(size, 4);
        for (size_t i = 0; i < layer->fan_in; i++) {
            weights[i * layer->columns] = 100;
            rows[layer->from + i] = 1;
        }
        bwe_fixed_point *fixed = bwe_fixed_point_make(&network, rows, NULL, 1, &arena);
        assert_ok(bwe_arena_check(&arena, &err));
        bwe_fixed_point_set_weights(fixed, (bwe_row_block){0, 0, layer->fan_in}, weights);
        bwe_fixed_point_forward(fixed, 0, weights, test_memory(size, 4), 0, BWE_SMALL_GROUP_LANES);
        assert_near(rows[layer->to] / (100 * (double)layer->fan_in), 1, 0.01);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(products_of_rounded_rows_are_exact_on_every_isa),
        cmocka_unit_test(columns_are_measured_and_rounded_on_every_isa),
        cmocka_unit_test(the_passes_are_near_those_in_float),
        cmocka_unit_test(the_forward_pass_does_not_overflow),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
