/* The closed-loop coder. */
#include "../network_support.h"
#include "bwekit/spectral.h"
#include "dsp/lsf_order.h"
#include "train/closed_loop/rollout.h"

enum { LENGTH = 100, PARTS = 2, EPOCHS = 8 };

static bwe_dataset data;
static bwe_container *container;
static bwe_coder *coder;

static bwe_status train(bwe_container **out, const bwe_training *training)
{
    const bwe_pvq_design design = {{1, {8}, BWE_LEVELS_YES},
                                   {BWE_MULTISTAGE, Y, PARTS, 4, {{3, 0, Y}, {2, 0, Y}}}};
    bwe_network_result result;
    BWE_TRY(bwe_pvq_train(out, &data, &design, training, &result, &err));
    assert_false(result.is_linear);
    return BWE_OK;
}

static int open_coder(void **state)
{
    (void)state;
    data = toy_speech(20, LENGTH);
    assert_ok(train(&container, &(bwe_training){.seed = 1, .iterations = EPOCHS}));
    assert_ok(bwe_coder_open(&coder, container, NULL, &err));
    return 0;
}

static int close_coder(void **state)
{
    (void)state;
    bwe_coder_destroy(coder);
    bwe_container_destroy(container);
    return 0;
}

/* A coder of this shape for a y alone, with random codewords. */
static bwe_loop random_loop(bwe_codebook codebook, bwe_random *random)
{
    static const float ones[32] = {1, 1, 1};
    bwe_loop loop = {bwe_layout_foreign(0, codebook.dim),
                     {0, codebook.dim, .centre = ones, .scale = ones},
                     .codebook = codebook};
    assert_ok(bwe_loop_plan(&loop, &(bwe_network_design){1, {1}}, &err));
    loop.parameters = random_floats(random, loop.network.size + bwe_loop_codeword_values(&loop));
    return loop;
}

static double error_of(const bwe_loop *loop, const float *outputs, const uint32_t *indices,
                       const float *target, const float *weights)
{
    float scales[32], codeword[32 + BWE_LATENT], reconstruction[32];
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
        const bwe_loop loop = random_loop(*codebook, &random);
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
    float scales[ORDER], codeword[ORDER + BWE_LATENT], target[ORDER], decoded[ORDER], sd_db;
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

typedef enum { LIKELIHOOD, DISTORTION, LARGE_DISTORTION, RECOVERY, LOSSES } loss_kind;

/* A frame of three columns as a clean and a corrupted decoder see it. */
typedef struct {
    bwe_loop loop;
    float outputs[2][64], deltas[2][64];
    float codeword[3 + BWE_LATENT], codeword_gradient[3 + BWE_LATENT];
} loss_case;

/* Returns the loss as losses.h defines it, and leaves its derivatives in the case. */
static double loss_of(loss_case *self, loss_kind kind)
{
    static const float target[] = {0.4F, -0.8F, 0.3F}, weights[] = {1.5F, 0.5F, 1};
    const bwe_loss_settings settings = {.normalizer = kind == LARGE_DISTORTION ? 0.01F : 2,
                                        .outlier_weight = 0.5F,
                                        .recovery_weight = 8};
    const bwe_loop *loop = &self->loop;
    float vectors[2][3][3 + BWE_LATENT] = {0}, whitened[3 + BWE_LATENT], gap;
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
    loss_case self = {random_loop((bwe_codebook){BWE_FULL, 3, 1, 1, {{3, 0, 3}}}, &random)};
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
    static float memories[BWE_GROUP_LANES * 32];
    copy = *rollout;
    copy.memories = memcpy(memories, rollout->memories,
                           BWE_GROUP_LANES * bwe_memory_size(rollout->loop) * sizeof(float));
    return bwe_rollout_decode(&copy, rollout->loop->parameters, 0, rows, deltas, 0);
}

TEST(a_rollout_gives_its_corrupted_decoders_the_gradient_of_its_loss)
{
    enum { CORRUPTED = 8 };
    BWE_SCRATCH(arena);
    const bwe_loop *loop = bwe_coder_loop(coder);
    const bwe_network *network = &loop->network;
    static bwe_rollout rollout;
    rollout = (bwe_rollout){loop, true, CORRUPTED, {.normalizer = 1e-3F, .recovery_weight = 8}};
    const bwe_segments whole = {&(bwe_segment){0, data.frames}, 1, data.frames};
    assert_ok(
        bwe_rollout_start(&rollout, &data, &whole, &(bwe_training){.seed = 1}, 0, &arena, &err));
    float *rows = bwe_network_rows(network, BWE_GROUP_LANES, &arena);
    float *deltas = test_memory(2 * BWE_GROUP_LANES * network->stride, sizeof(float));
    float *unused = deltas + BWE_GROUP_LANES * network->stride;
    double largest = 0;
    for (size_t step = 0; step < 8; step++) {
        bwe_rollout_fill(&rollout, 0, false, rows);
        bwe_network_forward(network, loop->parameters, rows, NULL, BWE_GROUP_LANES);
        try_step(&rollout, rows, deltas);
        for (size_t i = 0; i < CORRUPTED * network->outputs; i++) {
            const size_t at = (BWE_GROUP_LANES - 1 - i % CORRUPTED) * network->stride +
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
}

/* Both push an utterance in runs of `run`, twice, so that the first time must leave no trace. */
static uint32_t *encode(const float *frames, size_t run)
{
    bwe_encoder *encoder;
    assert_ok(bwe_encoder_create(&encoder, coder, &err));
    uint32_t *indices = test_memory(LENGTH * PARTS, sizeof *indices);
    for (size_t pass = 0; pass < (run < LENGTH ? 2 : 1); pass++) {
        for (size_t t = 0; t < LENGTH; t += run)
            assert_int_equal(bwe_encoder_push(encoder, frames + t * WIDTH, WIDTH,
                                              frames + t * WIDTH + X, WIDTH, run,
                                              indices + t * PARTS),
                             run);
        assert_int_equal(bwe_encoder_flush(encoder, NULL), 0);
    }
    bwe_encoder_destroy(encoder);
    return indices;
}

static float *decode(const float *frames, const uint32_t *indices, size_t run)
{
    bwe_decoder *decoder;
    assert_ok(bwe_decoder_create(&decoder, coder, &err));
    float *y = test_memory(LENGTH * Y, sizeof *y);
    for (size_t pass = 0; pass < (run < LENGTH ? 2 : 1); pass++) {
        for (size_t t = 0; t < LENGTH; t += run)
            assert_int_equal(bwe_decoder_push(decoder, frames + t * WIDTH, WIDTH,
                                              indices + t * PARTS, run, y + t * Y),
                             run);
        assert_int_equal(bwe_decoder_flush(decoder, NULL), 0);
    }
    bwe_decoder_destroy(decoder);
    return y;
}

TEST(the_ends_give_the_same_bits_however_frames_are_divided_and_the_score_is_theirs)
{
    double error = 0, score;
    for (size_t u = 0; u < data.utterances; u++) {
        const float *frames = data.values + u * LENGTH * WIDTH;
        const uint32_t *indices = encode(frames, LENGTH);
        const float *y = decode(frames, indices, LENGTH);
        assert_memory_equal(encode(frames, u % 2 ? 1 : 25), indices,
                            LENGTH * PARTS * sizeof *indices);
        assert_memory_equal(decode(frames, indices, u % 2 ? 1 : 25), y, LENGTH * Y * sizeof *y);
        for (size_t i = 0; i < LENGTH * Y; i++)
            error += pow(y[i] - frames[i / Y * WIDTH + X + i % Y], 2);
    }
    assert_ok(bwe_coding_distortion(container, &data, NULL, &score, &err));
    assert_near(score, sqrt(error / (double)data.frames), 1e-5);
    assert_true(score < 1); /* y itself has an rms of 5.8 */
}

TEST(a_lost_frame_takes_the_prediction_and_is_forgotten)
{
    enum { LOST = 10 };
    uint32_t *indices = encode(data.values, LENGTH);
    const float *clean = decode(data.values, indices, LENGTH);
    indices[LOST * PARTS] = BWE_LOST;
    const float *y = decode(data.values, indices, LENGTH);
    indices[LOST * PARTS + 1] ^= 1;
    assert_memory_equal(decode(data.values, indices, LENGTH), y, LENGTH * Y * sizeof *y);
    assert_memory_equal(y, clean, LOST * Y * sizeof *y);
    assert_true(y[LOST * Y] != clean[LOST * Y]);
    assert_near(y[LOST * Y], data.values[LOST * WIDTH + X], 3);
    for (size_t i = (LOST + 50) * Y; i < LENGTH * Y; i++)
        assert_near(y[i], clean[i], 0.02);
}

/* y drifts so slowly that the best prediction is the last decoded frame. A decoder that was trained
 * on a clean channel alone would therefore keep an error for as long as the utterance lasts. */
TEST(training_with_corrupted_decoders_makes_an_error_fade)
{
    enum { WRONG = 20, LATER = WRONG + 40 };
    bwe_dataset drifting = toy_speech(60, LENGTH);
    bwe_random random = bwe_random_start(3, 0);
    float y[Y] = {0};
    for (size_t t = 0; t < drifting.frames; t++)
        for (size_t j = 0; j < Y; j++) {
            y[j] = (t % LENGTH ? y[j] : 0) +
                   (t % LENGTH ? 0.3F : 1) * (float)bwe_random_normal(&random);
            drifting.values[t * WIDTH + X + j] = y[j] + (j ? 0 : drifting.values[t * WIDTH]);
        }
    const bwe_pvq_design design = {{1, {16}, BWE_LEVELS_YES},
                                   {BWE_MULTISTAGE, Y, PARTS, 4, {{4, 0, Y}, {4, 0, Y}}}};
    bwe_container *trained;
    bwe_coder *shared = coder;
    bwe_network_result result;
    assert_ok(bwe_pvq_train(&trained, &drifting, &design,
                            &(bwe_training){.seed = 1, .iterations = 30}, &result, &err));
    assert_false(result.is_linear);
    assert_ok(bwe_coder_open(&coder, trained, NULL, &err));
    double at_once = 0, later = 0;
    for (size_t u = 0; u < drifting.utterances; u++) {
        const float *frames = drifting.values + u * LENGTH * WIDTH;
        uint32_t *indices = encode(frames, LENGTH);
        const float *clean = decode(frames, indices, LENGTH);
        indices[WRONG * PARTS] ^= 1;
        const float *corrupted = decode(frames, indices, LENGTH);
        for (size_t j = 0; j < Y; j++) {
            at_once += fabsf(corrupted[WRONG * Y + j] - clean[WRONG * Y + j]);
            later += fabsf(corrupted[LATER * Y + j] - clean[LATER * Y + j]);
        }
    }
    assert_true(later < 0.75 * at_once);
    bwe_coder_destroy(coder);
    bwe_container_destroy(trained);
    coder = shared;
}

TEST(wild_input_gives_valid_indices_and_finite_frames)
{
    float *wild = test_memory(LENGTH * WIDTH, sizeof(float));
    for (size_t i = 0; i < LENGTH * WIDTH; i++)
        wild[i] = i % 3 ? BWE_MAX_VALUE : -BWE_MAX_VALUE;
    const uint32_t *indices = encode(wild, LENGTH);
    const float *y = decode(wild, indices, LENGTH);
    for (size_t t = 0; t < LENGTH; t++)
        assert_true(indices[t * PARTS] < 3 && indices[t * PARTS + 1] < 2 &&
                    isfinite(y[t * Y] + y[t * Y + 1]));
}

TEST(stopping_and_threads_change_nothing)
{
    assert_true(check_resuming(train, EPOCHS, 1, container) >= 6);
}

TEST(a_damaged_coder_is_refused)
{
    const float zeros[WIDTH] = {0};
    const struct {
        bwe_array array;
        const char *codewords;
    } cases[] = {
        {{"context", BWE_INT32, 1, 3, (int32_t[]){1, 1, 1}}, "looks ahead"},
        {{"design", BWE_INT32, 1, 3, (int32_t[]){BWE_MULTISTAGE, 0, PARTS}}, "survivors"},
        {{"design", BWE_INT32, 1, 3, (int32_t[]){BWE_MULTISTAGE, 4, -1}}, "number of parts"},
        {{"design", BWE_INT32, 1, 2, (int32_t[]){BWE_MULTISTAGE, 4}}, "design is out of range"},
        {{"design", BWE_INT32, 1, 4, (int32_t[]){BWE_MULTISTAGE, 4, PARTS, 3}}, "design is out"},
        {{"part2", BWE_FLOAT32, 1, WIDTH, zeros}, "columns"},
        {{"latent2", BWE_FLOAT32, 1, WIDTH, zeros}, "latent2"},
    };
    for (size_t c = 0; c < BWE_COUNT(cases); c++) {
        bwe_container *damaged = altered(container, cases[c].array);
        bwe_coder *refused;
        assert_refused(bwe_coder_open(&refused, damaged, NULL, &err), BWE_EDATA,
                       cases[c].codewords);
        bwe_container_destroy(damaged);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_search_finds_the_best_codeword_when_every_path_survives),
        cmocka_unit_test(rescoring_finds_the_lsfs_with_the_least_spectral_distortion),
        cmocka_unit_test(a_stored_coder_of_lsfs_keeps_the_form_of_its_memory),
        cmocka_unit_test(the_gradients_of_the_losses_match_finite_differences),
        cmocka_unit_test(
            the_ends_give_the_same_bits_however_frames_are_divided_and_the_score_is_theirs),
        cmocka_unit_test(a_lost_frame_takes_the_prediction_and_is_forgotten),
        cmocka_unit_test(training_with_corrupted_decoders_makes_an_error_fade),
        cmocka_unit_test(a_rollout_gives_its_corrupted_decoders_the_gradient_of_its_loss),
        cmocka_unit_test(wild_input_gives_valid_indices_and_finite_frames),
        cmocka_unit_test(stopping_and_threads_change_nothing),
        cmocka_unit_test(a_damaged_coder_is_refused),
    };
    return cmocka_run_group_tests(tests, open_coder, close_coder);
}
