/* The gradients of the closed-loop coder's losses, against finite differences. */
#include "../loop_support.h"
#include "../network_support.h"
#include "train/closed_loop/rollout.h"

typedef enum { LIKELIHOOD, DEVIATIONS, DISTORTION, LARGE_DISTORTION, RECOVERY, LOSSES } loss_kind;

/* A frame of three columns as a clean and a corrupted decoder see it. */
typedef struct {
    bwe_loop loop;
    float outputs[2][64], deltas[2][64];
    float codeword[3 + BWE_LATENTS], codeword_gradient[3 + BWE_LATENTS];
} loss_case;

/* Returns the loss as losses.h defines it, and leaves its derivatives in the case. */
static double loss_of(loss_case *self, loss_kind kind)
{
    static const float target[] = {0.4F, -0.8F, 0.3F}, weights[] = {1.5F, 0.5F, 1};
    const bwe_loss_settings settings = {.normalizer = kind == LARGE_DISTORTION ? 0.01F : 2,
                                        .outlier_weight = 0.5F,
                                        .recovery_weight = 8};
    const bwe_loop *loop = &self->loop;
    float vectors[2][3][3 + BWE_LATENTS] = {0}, whitened[3 + BWE_LATENTS], gap;
    bwe_decoding frames[2];
    memset(self->deltas, 0, sizeof self->deltas);
    for (size_t i = 0; i < 2; i++) {
        frames[i] = (bwe_decoding){self->outputs[i], self->deltas[i], vectors[i][0], vectors[i][1],
                                   vectors[i][2]};
        bwe_loop_scales(loop, frames[i].outputs, frames[i].scales);
        bwe_loop_reconstruct(loop, frames[i].outputs, frames[i].scales, self->codeword,
                             frames[i].decoded);
    }
    if (kind == LIKELIHOOD)
        return 0.5 * M_LN2 * bwe_likelihood_loss(loop, frames, target, 0.5F, whitened);
    if (kind == DEVIATIONS)
        return 0.5 * M_LN2 *
               bwe_likelihood_loss_of_deviations(loop, frames, target, 0.5F, whitened);
    double loss;
    if (kind == RECOVERY) {
        loss = bwe_recovery_loss(loop, settings, 15, frames, frames + 1, weights, &gap);
        assert_near(loss, 2 * (sqrt(gap * gap + 0.01) - 0.1), 1e-5);
    } else {
        loss = bwe_distortion_loss(loop, settings, frames, target, weights);
    }
    bwe_backpropagate_to_codeword(loop, frames, self->codeword_gradient);
    for (size_t i = 0; i < 2; i++)
        bwe_backpropagate_to_outputs(loop, frames + i, self->codeword, frames[i].decoded);
    return loss;
}

static double finite_difference(loss_case *self, loss_kind kind, float *value)
{
    const float was = *value, step = 2e-3F;
    *value = was + step;
    const double higher = loss_of(self, kind);
    *value = was - step;
    const double lower = loss_of(self, kind);
    *value = was;
    return (higher - lower) / (2 * step);
}

TEST(the_gradients_of_the_losses_match_finite_differences)
{
    bwe_random random = bwe_random_start(2, 0);
    loss_case self = {random_loop((bwe_codebook){BWE_FULL, 3, 1, 1, {{3, 0, 3}}}, true, &random)};
    const size_t outputs = self.loop.network.outputs;
    for (size_t i = 0; i < 2 * outputs; i++)
        self.outputs[i % 2][i / 2] = 0.3F * (float)bwe_random_normal(&random);
    memcpy(self.codeword, random_floats(&random, self.loop.width), sizeof self.codeword);
    self.outputs[1][3] = BWE_LEAST_LOG_SCALE - 1;
    for (size_t trial = 0; trial < 2 * LOSSES; trial++) {
        const loss_kind kind = trial % LOSSES;
        self.outputs[0][4] = trial < LOSSES ? 0.2F : BWE_MOST_LOG_SCALE + 0.5F;
        const double tolerance = 2e-3 * fmax(1, loss_of(&self, kind) / 4);
        const loss_case found = self;
        for (size_t i = 0; i < 2 * outputs; i++)
            assert_near(found.deltas[i % 2][i / 2],
                        finite_difference(&self, kind, &self.outputs[i % 2][i / 2]), tolerance);
        for (size_t j = 0; kind == DISTORTION && j < self.loop.width; j++)
            assert_near(found.codeword_gradient[j],
                        finite_difference(&self, kind, &self.codeword[j]), tolerance);
    }
}

/* Decodes one step of a group on copies of the decoders' states, and returns its loss. */
static double try_step(const bwe_rollout *rollout, const float *rows, float *deltas)
{
    static bwe_rollout copy;
    static float memories[BWE_ROLLOUT_LANES * 32];
    copy = *rollout;
    copy.memories = memcpy(memories, rollout->memories,
                           BWE_ROLLOUT_LANES * bwe_memory_size(rollout->loop) * sizeof(float));
    return bwe_rollout_decode(&copy, rollout->loop->parameters, 0, rows, deltas, 0);
}

TEST(a_rollout_gives_its_corrupted_decoders_the_gradient_of_its_loss)
{
    enum { CORRUPTED = 8 };
    BWE_SCRATCH(arena);
    const bwe_dataset data = toy_speech(20, 100);
    const bwe_pvq_design design = {{1, {8}, BWE_LEVELS_YES},
                                   {BWE_MULTISTAGE, Y, 2, 4, {{3, 0, Y}, {2, 0, Y}}}};
    bwe_container *container;
    bwe_coder *coder;
    assert_ok(bwe_pvq_train(&container, &data, &design, &(bwe_training){.seed = 1, .iterations = 8},
                            &(bwe_network_result){0}, &err));
    assert_ok(bwe_coder_open(&coder, container, NULL, &err));
    const bwe_loop *loop = bwe_coder_loop(coder);
    const bwe_network *network = &loop->network;
    static bwe_rollout rollout;
    rollout = (bwe_rollout){loop, true, CORRUPTED, {.normalizer = 1e-3F, .recovery_weight = 8}};
    const bwe_segments whole = {&(bwe_segment){0, data.frames}, 1, data.frames};
    assert_ok(
        bwe_rollout_start(&rollout, &data, &whole, &(bwe_training){.seed = 1}, 0, &arena, &err));
    float *rows = bwe_network_rows(network, BWE_ROLLOUT_LANES, &arena);
    float *deltas = test_memory(2 * BWE_ROLLOUT_LANES * network->stride, sizeof(float));
    float *unused = deltas + BWE_ROLLOUT_LANES * network->stride;
    double largest = 0;
    for (size_t step = 0; step < 8; step++) {
        bwe_rollout_fill(&rollout, 0, false, rows);
        bwe_network_forward(network, loop->parameters, rows, NULL, BWE_ROLLOUT_LANES);
        try_step(&rollout, rows, deltas);
        for (size_t i = 0; i < CORRUPTED * network->outputs; i++) {
            const size_t at = (BWE_ROLLOUT_LANES - 1 - i % CORRUPTED) * network->stride +
                              network->first_output + i / CORRUPTED;
            const float was = rows[at], change = 1e-4F;
            rows[at] = was + change;
            const double higher = try_step(&rollout, rows, unused);
            rows[at] = was - change;
            const double lower = try_step(&rollout, rows, unused);
            rows[at] = was;
            assert_near(deltas[at], (higher - lower) / (2 * change),
                        0.01 + 0.01 * fabsf(deltas[at]));
            largest = fmax(largest, fabsf(deltas[at]));
        }
        bwe_rollout_decode(&rollout, loop->parameters, 0, rows, deltas, 0);
    }
    assert_true(largest > 1);
    bwe_coder_destroy(coder);
    bwe_container_destroy(container);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_gradients_of_the_losses_match_finite_differences),
        cmocka_unit_test(a_rollout_gives_its_corrupted_decoders_the_gradient_of_its_loss),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
