/* The network and its kernels, against formulas written out in double. */
#include "../support.h"
#include "kernels/neural.h"
#include "model/network.h"

static bwe_arena arena;

static double silu(double v)
{
    return v / (1 + exp(-v));
}

TEST(units_and_their_derivatives_are_right_on_every_isa)
{
    enum { ROWS = 3, COLUMNS = 32, STRIDE = 48, ALL = ROWS * STRIDE };
    bwe_random random = bwe_random_start(1, 0);
    float *sums = random_floats(&random, ALL), values[ALL], derivatives[ALL], alone[ALL];
    memcpy(sums, (float[]){0, 8, -8, 23, -23, 1e30F, -1e30F}, 7 * sizeof(float));
    EACH_ISA (isa) {
        memcpy(values, sums, sizeof values);
        memcpy(alone, sums, sizeof alone);
        bwe_neural_for(isa)->activate(values, derivatives, ROWS, COLUMNS, STRIDE);
        bwe_neural_for(isa)->activate(alone, NULL, ROWS, COLUMNS, STRIDE);
        assert_memory_equal(values, alone, sizeof values);
        bwe_neural_for(isa)->scale(alone, sums, 1, BWE_PAD, STRIDE);
        for (size_t i = 0; i < ALL; i++) {
            const double v = sums[i], gate = 1 / (1 + exp(-v));
            assert_true(alone[i] == (i < BWE_PAD ? values[i] * sums[i] : values[i]));
            assert_near(values[i], i % STRIDE < COLUMNS ? silu(v) : v, 1e-6 * fmax(1, v));
            if (i % STRIDE < COLUMNS)
                assert_near(derivatives[i], gate * (1 + v * (1 - gate)), 3e-6);
        }
    }
}

TEST(adam_is_right_on_every_isa)
{
    enum { FIRST = 16, COUNT = 48, ALL = 80 };
    bwe_random random = bwe_random_start(2, 0);
    float *before = random_floats(&random, 4 * ALL), *gradient = random_floats(&random, COUNT);
    for (size_t i = 0; i < ALL; i++)
        before[2 * ALL + i] = 0.1F + fabsf(before[2 * ALL + i]);
    EACH_ISA (isa) {
        float after[4][ALL];
        memcpy(after, before, sizeof after);
        const bwe_adam adam = {0.1F, 0.9F,     0.01F,    0.2F,     0.3F,
                               0.4F, after[0], after[1], after[2], after[3]};
        bwe_neural_for(isa)->update(&adam, gradient, FIRST, COUNT);
        for (size_t i = 0; i < ALL; i++) {
            double want[4] = {before[i], before[ALL + i], before[2 * ALL + i], before[3 * ALL + i]};
            if (i >= FIRST && i < FIRST + COUNT) {
                const double g = gradient[i - FIRST];
                want[1] = 0.8 * want[1] + 0.2 * g;
                want[2] = 0.7 * want[2] + 0.3 * g * g;
                want[0] = 0.9 * want[0] - 0.1 * want[1] / (sqrt(want[2]) + 0.01);
                want[3] = 0.6 * want[3] + 0.4 * want[0];
            }
            for (size_t set = 0; set < 4; set++)
                assert_near(after[set][i], want[set], 2e-6);
        }
    }
}

TEST(the_codeword_transform_is_right_on_every_isa)
{
    bwe_random random = bwe_random_start(3, 0);
    static const size_t cases[][4] = {{1, 0, 0, 1}, {5, 4, 8, 3}, {10, 9, 8, 9}, {19, 2, 3, 17}};
    for (size_t c = 0; c < BWE_COUNT(cases); c++) {
        const size_t dim = cases[c][0], latent = cases[c][2], blocks = cases[c][3];
        const bwe_codeword_transform s = {dim,
                                          cases[c][1],
                                          latent,
                                          random_floats(&random, dim * dim),
                                          random_floats(&random, dim * latent + 1),
                                          random_floats(&random, dim)};
        const float *codewords = random_floats(&random, blocks * (dim + latent) * BWE_PAD);
        EACH_ISA (isa) {
            float *transformed = test_memory(blocks * dim * BWE_PAD, sizeof(float));
            bwe_neural_for(isa)->transform(&s, codewords, blocks, transformed);
            for (size_t k = 0; k < blocks * BWE_PAD; k++) {
                const float *codeword =
                    codewords + k / BWE_PAD * (dim + latent) * BWE_PAD + k % BWE_PAD;
                for (size_t i = 0, next = 0; i < dim; i++) {
                    double sum = codeword[i * BWE_PAD];
                    for (size_t j = 0; j < i; j++)
                        sum += i - j <= s.band ? s.cholesky[next++] * (double)codeword[j * BWE_PAD]
                                               : 0;
                    for (size_t l = 0; l < latent; l++)
                        sum += s.loadings[i * latent + l] * (double)codeword[(dim + l) * BWE_PAD];
                    assert_near(transformed[(k / BWE_PAD * dim + i) * BWE_PAD + k % BWE_PAD],
                                sum * s.gains[i], 2e-5);
                }
            }
        }
    }
}

enum { INPUTS = 3, OUTPUTS = 2, FRAMES = 131, MOST_READ = 32 };

static void plain_forward(const bwe_network *network, const float *weights, const float *inputs,
                          double *outputs)
{
    double read[MOST_READ], made[MOST_READ];
    for (size_t l = 0; l < network->layers; l++) {
        const bwe_layer *layer = &network->layer[l];
        const bool last = l + 1 == network->layers;
        size_t depth = 0;
        read[depth++] = 1;
        for (size_t i = 0; (l == 0 || last) && i < INPUTS; i++)
            read[depth++] = inputs[i];
        for (size_t i = 0; l > 0 && i < layer[-1].outputs; i++)
            read[depth++] = silu(made[i]);
        for (size_t j = 0; j < layer->outputs; j++) {
            double sum = 0;
            for (size_t i = 0; i < depth; i++)
                sum += read[i] * weights[layer->weights + i * layer->columns + j];
            (last ? outputs : made)[j] = sum;
        }
    }
}

/* Half the sum of the squared outputs. */
static double plain_loss(const bwe_network *network, const float *weights, const float *inputs)
{
    double loss = 0, outputs[OUTPUTS] = {0};
    for (size_t t = 0; t < FRAMES; t++) {
        plain_forward(network, weights, inputs + t * INPUTS, outputs);
        loss += (outputs[0] * outputs[0] + outputs[1] * outputs[1]) / 2;
    }
    return loss;
}

static void check_block(const bwe_network *network, bwe_row_block block, float *weights,
                        const float *inputs, const float *rows, const float *deltas)
{
    const bwe_layer *layer = &network->layer[block.layer];
    float *gradient = test_memory(block.rows * layer->columns, sizeof(float));
    bwe_network_gradient(network, block, rows, deltas, FRAMES, gradient);
    for (size_t i = 0; i < block.rows; i++)
        for (size_t j = i % 2; j < layer->outputs; j += 2) {
            float *weight = weights + layer->weights + (block.first + i) * layer->columns + j;
            const float was = *weight, above = *weight = was + 1e-3F;
            const double higher = plain_loss(network, weights, inputs);
            const float below = *weight = was - 1e-3F;
            const double slope = (higher - plain_loss(network, weights, inputs)) / (above - below);
            *weight = was;
            assert_near(gradient[i * layer->columns + j], slope, 1e-3 + 1e-4 * fabs(slope));
        }
}

static void check_gradients(bwe_network_design design)
{
    bwe_random random = bwe_random_start(4, design.layers);
    bwe_network network;
    assert_ok(bwe_network_plan(&network, INPUTS, &design, OUTPUTS, &err));
    float *weights = random_floats(&random, network.size);
    for (size_t i = 0; i < network.size; i++)
        weights[i] /= 2;
    const float *inputs = random_floats(&random, FRAMES * INPUTS);
    float *rows = bwe_network_rows(&network, FRAMES, &arena);
    float *derivatives = test_memory(FRAMES * network.stride, sizeof(float));
    float *deltas = test_memory(FRAMES * network.stride, sizeof(float));
    float *transposed = test_memory(network.transposed_size, sizeof(float));
    for (size_t t = 0; t < FRAMES; t++)
        memcpy(rows + t * network.stride + network.first_input, inputs + t * INPUTS,
               INPUTS * sizeof(float));
    bwe_network_forward(&network, weights, rows, derivatives, FRAMES);
    for (size_t t = 0, at = network.first_output; t < FRAMES; t++, at += network.stride) {
        double outputs[OUTPUTS] = {0};
        plain_forward(&network, weights, inputs + t * INPUTS, outputs);
        for (size_t j = 0; j < OUTPUTS; j++)
            assert_near(deltas[at + j] = rows[at + j], outputs[j], 1e-5);
    }
    bwe_row_block blocks[2 * (BWE_MAX_LAYERS + 1)];
    for (size_t l = 0; l < network.layers; l++) {
        blocks[2 * l] = (bwe_row_block){l, 0, 2};
        blocks[2 * l + 1] = (bwe_row_block){l, 2, network.layer[l].fan_in - 2};
    }
    for (size_t s = 0; s < 2 * network.layers; s++)
        bwe_network_transpose(&network, blocks[s], weights, transposed);
    bwe_network_backward(&network, transposed, derivatives, deltas, FRAMES);
    for (size_t s = 0; s < 2 * network.layers; s++)
        check_block(&network, blocks[s], weights, inputs, rows, deltas);
    bwe_arena_release(&arena);
}

TEST(gradients_match_finite_differences)
{
    check_gradients((bwe_network_design){1, {1}});
    check_gradients((bwe_network_design){3, {17, 3, 5}});
}

TEST(shapes_past_the_limits_are_refused)
{
    bwe_network network;
    assert_refused(bwe_network_plan(&network, 3, &(bwe_network_design){0}, 1, &err), BWE_EINVAL,
                   "hidden layers");
    assert_refused(bwe_network_plan(&network, 3, &(bwe_network_design){2, {4, 0}}, 1, &err),
                   BWE_EINVAL, "units");
    assert_refused(bwe_network_plan(&network, 9000, &(bwe_network_design){1, {4096}}, 1, &err),
                   BWE_EINVAL, "weights");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(units_and_their_derivatives_are_right_on_every_isa),
        cmocka_unit_test(adam_is_right_on_every_isa),
        cmocka_unit_test(the_codeword_transform_is_right_on_every_isa),
        cmocka_unit_test(gradients_match_finite_differences),
        cmocka_unit_test(shapes_past_the_limits_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
