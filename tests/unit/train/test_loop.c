/* The two ends of a trained closed-loop coder. */
#include "../network_support.h"
#include "bwekit/codec.h"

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
        {{"design", BWE_INT32, 1, 5, (int32_t[]){BWE_MULTISTAGE, 4, PARTS, 2, 1}}, "do not fit"},
        {{"design", BWE_INT32, 1, 5, (int32_t[]){BWE_MULTISTAGE, 4, PARTS, 2, 2}}, "design is out"},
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
        cmocka_unit_test(
            the_ends_give_the_same_bits_however_frames_are_divided_and_the_score_is_theirs),
        cmocka_unit_test(a_lost_frame_takes_the_prediction_and_is_forgotten),
        cmocka_unit_test(training_with_corrupted_decoders_makes_an_error_fade),
        cmocka_unit_test(wild_input_gives_valid_indices_and_finite_frames),
        cmocka_unit_test(stopping_and_threads_change_nothing),
        cmocka_unit_test(a_damaged_coder_is_refused),
    };
    return cmocka_run_group_tests(tests, open_coder, close_coder);
}
