/* The search of the closed-loop coder, against trying every combination of codewords. */
#include "../loop_support.h"
#include "bwekit/spectral.h"
#include "dsp/lsf_order.h"

static double error_of(const bwe_loop *loop, const float *outputs, const uint32_t *indices,
                       const float *target, const float *weights)
{
    float scales[32], codeword[32 + BWE_LATENTS], reconstruction[32];
    bwe_loop_scales(loop, outputs, scales);
    bwe_loop_sum_codewords(loop, indices, codeword);
    bwe_loop_reconstruct(loop, outputs, scales, codeword, reconstruction);
    double error = 0;
    for (size_t j = 0; j < loop->dim; j++)
        error +=
            (double)weights[j] * (reconstruction[j] - target[j]) * (reconstruction[j] - target[j]);
    return error;
}

TEST(the_search_finds_the_best_codeword_when_every_path_survives)
{
    const bwe_codebook codebooks[] = {
        {BWE_FULL, 1, 1, 1, {{1, 0, 1}, {1}}},
        {BWE_FULL, 5, 1, 1, {{150, 0, 5}, {1}}},
        {BWE_SPLIT, 3, 2, 1, {{7, 0, 1}, {18, 1, 2}}},
        {BWE_MULTISTAGE, 4, 3, 12, {{4, 0, 4}, {3, 0, 1}, {18, 1, 3}}},
        {BWE_MULTISTAGE, 21, 2, 17, {{17, 0, 21}, {5, 0, 21}}},
    };
    BWE_SCRATCH(arena);
    bwe_random random = bwe_random_start(1, 0);
    for (size_t trial = 0; trial < 10 * BWE_COUNT(codebooks); trial++) {
        const bwe_codebook *codebook = &codebooks[trial % BWE_COUNT(codebooks)];
        const bwe_loop loop = random_loop(*codebook, false, &random);
        bwe_loop_search_state search_state = bwe_loop_search_reserve(&loop, &arena);
        const float *outputs = random_floats(&random, loop.network.outputs);
        const float *target = random_floats(&random, loop.dim);
        float weights[32], scales[32];
        for (size_t j = 0; j < loop.dim; j++)
            weights[j] = (float)exp(bwe_random_normal(&random));
        uint32_t found[3];
        bwe_loop_scales(&loop, outputs, scales);
        bwe_loop_search(&loop, &search_state, outputs, scales, target, weights, found);
        double least = INFINITY;
        for (uint32_t a = 0; a < codebook->part[0].size; a++)
            for (uint32_t b = 0; b < codebook->part[1].size; b++)
                for (uint32_t c = 0; c < bwe_max(1, codebook->part[2].size); c++)
                    least = fmin(least,
                                 error_of(&loop, outputs, (uint32_t[]){a, b, c}, target, weights));
        assert_near(error_of(&loop, outputs, found, target, weights), least, 1e-5 * least);
    }
}

TEST(a_variable_rate_adds_the_cost_of_the_bits_now_and_in_the_next_frame)
{
    enum { DIM = 3, SIZE = 40 };
    BWE_SCRATCH(arena);
    bwe_random random = bwe_random_start(6, 0);
    uint8_t lengths[SIZE];
    for (size_t k = 0; k < SIZE; k++)
        lengths[k] = (uint8_t)(2 + k / 5);
    size_t changed = 0;
    for (size_t trial = 0; trial < 100; trial++) {
        bwe_loop loop =
            random_loop((bwe_codebook){BWE_FULL, DIM, 1, 1, {{SIZE, 0, DIM}}}, true, &random);
        loop.codebook.part[0].lengths = lengths;
        loop.lambda = loop.codebook.lambda = 0.3F;
        bwe_loop_search_state search = bwe_loop_search_reserve(&loop, &arena);
        const float *outputs = random_floats(&random, loop.network.outputs);
        const float *target = random_floats(&random, DIM), weights[DIM] = {1.5F, 0.5F, 1};
        float scales[DIM], raised[DIM];
        bwe_loop_scales(&loop, outputs, scales);
        for (size_t j = 0; j < DIM; j++) {
            const double ratio = exp2(fmin(fmax(outputs[loop.network.outputs - DIM + j], -3), 3));
            const double variance = weights[j] * pow(scales[j] * ratio, 2);
            raised[j] = (float)(weights[j] * (1 + 0.9 / (1 + 2 * M_LN2 * variance / 0.3)));
        }
        uint32_t found, best[2] = {0};
        bwe_loop_search(&loop, &search, outputs, scales, target, weights, &found);
        for (size_t with = 0; with < 2; with++) {
            double least = INFINITY;
            for (uint32_t k = 0; k < SIZE; k++) {
                const double cost = error_of(&loop, outputs, &k, target, with ? raised : weights) +
                                    0.3 * lengths[k];
                best[with] = cost < least ? k : best[with];
                least = fmin(least, cost);
            }
        }
        assert_int_equal(found, best[1]);
        changed += best[0] != best[1];
    }
    assert_true(changed > 0);
}

enum { ORDER = 4 };

/* A coder of four LSFs with random codewords. */
static bwe_loop random_lsf_loop(bwe_codebook codebook, bwe_random *random)
{
    static const float centre[ORDER] = {0.5F, 1, 1.5F, 2}, scale[ORDER] = {0.1F, 0.2F, 0.1F, 0.15F};
    bwe_loop loop = {{.y = {BWE_KIND_LSF, ORDER, .whole = ORDER, .rate = 8000}},
                     {0, ORDER, .centre = centre, .scale = scale, .span = 7},
                     .codebook = codebook};
    assert_ok(bwe_loop_plan(&loop, &(bwe_network_design){1, {1}}, &err));
    loop.parameters = random_floats(random, loop.network.size + bwe_loop_codeword_values(&loop));
    return loop;
}

static float spectral_distortion_of(const bwe_loop *loop, const float *outputs,
                                    const uint32_t *indices, const float *y)
{
    float scales[ORDER], codeword[ORDER + BWE_LATENTS], target[ORDER], decoded[ORDER], sd_db;
    bwe_loop_scales(loop, outputs, scales);
    bwe_loop_sum_codewords(loop, indices, codeword);
    bwe_loop_reconstruct(loop, outputs, scales, codeword, target);
    bwe_context_from_target(&loop->context, 0, target, decoded);
    bwe_order_lsfs(decoded, ORDER);
    bwe_spectral_distortion(&loop->layout.y, y, ORDER, decoded, ORDER, 1, &sd_db);
    return sd_db;
}

/* These codebooks are so small that every combination of codewords is a finalist. */
TEST(rescoring_finds_the_lsfs_with_the_least_spectral_distortion)
{
    const bwe_codebook codebooks[] = {
        {BWE_FULL, ORDER, 1, 1, {{7, 0, ORDER}, {1}}},
        {BWE_SPLIT, ORDER, 2, 1, {{2, 0, 2}, {3, 2, 2}}},
        {BWE_MULTISTAGE, ORDER, 2, 8, {{4, 0, ORDER}, {2, 0, ORDER}}},
    };
    BWE_SCRATCH(arena);
    bwe_random random = bwe_random_start(4, 0);
    size_t changed[BWE_COUNT(codebooks)] = {0};
    for (size_t trial = 0; trial < 60 * BWE_COUNT(codebooks); trial++) {
        const bwe_codebook *codebook = &codebooks[trial % BWE_COUNT(codebooks)];
        const bwe_loop loop = random_lsf_loop(*codebook, &random);
        bwe_loop_search_state search = bwe_loop_rescoring_reserve(&loop, &arena);
        const float *outputs = random_floats(&random, loop.network.outputs);
        const float *target = random_floats(&random, ORDER);
        float y[ORDER], weights[ORDER], scales[ORDER], least = INFINITY;
        uint32_t found[2];
        bwe_context_from_target(&loop.context, 0, target, y);
        bwe_loop_weights(&loop, y, ORDER, 1, weights);
        bwe_loop_scales(&loop, outputs, scales);
        bwe_loop_search(&loop, &search, outputs, scales, target, weights, found);
        bwe_loop_rescore(&loop, &search, y, weights, found);
        const double weighted = error_of(&loop, outputs, found, target, weights);
        for (uint32_t a = 0; a < codebook->part[0].size; a++)
            for (uint32_t b = 0; b < codebook->part[1].size; b++) {
                const uint32_t other[] = {a, b};
                least = fminf(least, spectral_distortion_of(&loop, outputs, other, y));
                changed[trial % BWE_COUNT(codebooks)] +=
                    error_of(&loop, outputs, other, target, weights) < weighted;
            }
        assert_near(spectral_distortion_of(&loop, outputs, found, y), least, 1e-3 * least);
    }
    assert_true(changed[0] && changed[1] && changed[2]);
}

TEST(a_stored_coder_of_lsfs_keeps_the_form_of_its_memory)
{
    BWE_SCRATCH(arena);
    bwe_random random = bwe_random_start(5, 0);
    bwe_loop loop =
        random_lsf_loop((bwe_codebook){BWE_FULL, ORDER, 1, 1, {{2, 0, ORDER}}}, &random);
    assert_int_equal(loop.memory_form, BWE_MEMORY_LSFS);
    for (bwe_memory_form form = BWE_MEMORY_BASIC; form <= BWE_MEMORY_LSFS; form++) {
        bwe_container *stored;
        bwe_loop loaded;
        loop.memory_form = form;
        assert_ok(bwe_container_create(&stored, "pvq", &loop.layout, NULL, &err));
        assert_ok(bwe_loop_save(&loop, stored, &err));
        assert_ok(bwe_loop_load(&loaded, stored, &arena, &err));
        assert_int_equal(loaded.memory_form, form);
        bwe_container_destroy(stored);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_search_finds_the_best_codeword_when_every_path_survives),
        cmocka_unit_test(a_variable_rate_adds_the_cost_of_the_bits_now_and_in_the_next_frame),
        cmocka_unit_test(rescoring_finds_the_lsfs_with_the_least_spectral_distortion),
        cmocka_unit_test(a_stored_coder_of_lsfs_keeps_the_form_of_its_memory),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
