#include "../streams.h"
#include "bwekit/coding.h"
#include "bwekit/lbg.h"
#include "bwekit/training.h"
#include "inspect/info.h"

enum { X = 2, Y = 3, WIDTH = X + Y, FRAMES = 1400, AHEAD = 4, CODEWORDS = 6, PARTS = 2 };

static float *frames, *codewords, estimates[FRAMES * Y];
static const float mean[Y] = {7, 8, 9};
static bwe_container *model, *plain_codebook, *residual_codebook;

static void predict_all(void)
{
    bwe_model *opened;
    bwe_predictor *predictor;
    assert_ok(bwe_model_open(&opened, model, &err));
    assert_ok(bwe_predictor_create(&predictor, opened, &err));
    const size_t due = bwe_predictor_push(predictor, frames, WIDTH, FRAMES, estimates);
    assert_int_equal(bwe_predictor_flush(predictor, estimates + due * Y), AHEAD);
    bwe_predictor_destroy(predictor);
    bwe_model_destroy(opened);
}

/* A model that looks ahead, and a split of 1 + 2 columns for y and for its residual. */
static int make_parts(__attribute__((unused)) void **state)
{
    bwe_random random = bwe_random_start(1, 0);
    frames = random_floats(&random, FRAMES * WIDTH);
    codewords = random_floats(&random, CODEWORDS * Y);
    bwe_layout layout = bwe_layout_foreign(X, Y);
    const bwe_dataset data = {layout, FRAMES, 2, frames, (size_t[]){0, 1000, FRAMES}};
    const bwe_mlp_design design = {{1, {8}, BWE_LEVELS_NO}, AHEAD};
    assert_ok(bwe_mlp_train(&model, &data, &design, &(bwe_training){.iterations = 1},
                            &(bwe_network_result){0}, &err));
    predict_all();
    const bwe_codebook codebook = {
        BWE_SPLIT,
        Y,
        PARTS,
        1,
        {{CODEWORDS, 0, 1, codewords}, {CODEWORDS, 1, 2, codewords + CODEWORDS}}};
    assert_ok(
        bwe_codebook_store(&plain_codebook, &codebook, &layout, BWE_WEIGHTS_NONE, mean, "", &err));
    layout.residual_of = bwe_container_id(model);
    assert_ok(bwe_codebook_store(&residual_codebook, &codebook, &layout, BWE_WEIGHTS_NONE, mean, "",
                                 &err));
    return 0;
}

static int destroy_parts(__attribute__((unused)) void **state)
{
    bwe_container_destroy(residual_codebook);
    bwe_container_destroy(plain_codebook);
    bwe_container_destroy(model);
    return 0;
}

/* Frame t as a plain search codes it. */
static void code_plainly(size_t t, bool predicts, float *decoded)
{
    for (size_t part = 0; part < PARTS; part++) {
        const size_t first = part, width = part + 1;
        double least = INFINITY;
        for (size_t k = 0; k < CODEWORDS; k++) {
            float candidate[Y];
            double distance = 0;
            for (size_t j = 0; j < width; j++) {
                candidate[j] = codewords[part * CODEWORDS + k * width + j] +
                               (predicts ? estimates[t * Y + first + j] : 0);
                distance += pow(frames[t * WIDTH + X + first + j] - candidate[j], 2);
            }
            if (distance < least)
                memcpy(decoded + first, candidate, width * sizeof *decoded);
            least = fmin(least, distance);
        }
    }
}

static bool is_lost(size_t t)
{
    return t % 100 < 2 || t == FRAMES - 1;
}

static void code_in_steps(bwe_encoder *encoder, bwe_decoder *decoder, size_t step, float *decoded)
{
    static uint32_t indices[FRAMES * PARTS];
    size_t done = 0;
    for (size_t t = 0; t < FRAMES; t += step)
        done += bwe_encoder_push(encoder, frames + t * WIDTH, WIDTH, frames + t * WIDTH + X, WIDTH,
                                 bwe_min(step, FRAMES - t), indices + done * PARTS);
    assert_int_equal(done + bwe_encoder_flush(encoder, indices + done * PARTS), FRAMES);
    for (size_t t = 0; t < FRAMES; t++)
        if (is_lost(t))
            indices[t * PARTS + t % 2] = t % 2 ? CODEWORDS : BWE_LOST;
    done = 0;
    for (size_t t = 0; t < FRAMES; t += step)
        done += bwe_decoder_push(decoder, frames + t * WIDTH, WIDTH, indices + t * PARTS,
                                 bwe_min(step, FRAMES - t), decoded + done * Y);
    assert_int_equal(done + bwe_decoder_flush(decoder, decoded + done * Y), FRAMES);
}

TEST(any_block_size_gives_the_nearest_codeword_or_the_stand_in)
{
    static float decoded[FRAMES * Y];
    static const size_t steps[] = {1, 3, 513, FRAMES};
    for (int predicts = 0; predicts < 2; predicts++) {
        bwe_coder *coder;
        bwe_encoder *encoder;
        bwe_decoder *decoder;
        assert_ok(bwe_coder_open(&coder, predicts ? residual_codebook : plain_codebook,
                                 predicts ? model : NULL, &err));
        assert_int_equal(bwe_coder_delay(coder), predicts * AHEAD);
        assert_int_equal(bwe_coder_has_memory(coder), predicts);
        assert_int_equal(bwe_code_bits(bwe_coder_code(coder)), 6);
        assert_ok(bwe_encoder_create(&encoder, coder, &err));
        assert_ok(bwe_decoder_create(&decoder, coder, &err));
        for (size_t i = 0; i < BWE_COUNT(steps); i++) {
            code_in_steps(encoder, decoder, steps[i], decoded);
            for (size_t t = 0; t < FRAMES; t++) {
                float expected[Y];
                code_plainly(t, predicts, expected);
                const float *stand_in = predicts ? estimates + t * Y : mean;
                for (size_t j = 0; j < Y; j++)
                    assert_near(decoded[t * Y + j], (is_lost(t) ? stand_in : expected)[j], 1e-6);
            }
        }
        bwe_decoder_destroy(decoder);
        bwe_encoder_destroy(encoder);
        bwe_coder_destroy(coder);
    }
}

/* The indices of the last two frames never come, so those count as lost. */
TEST(the_look_ahead_is_paid_once_from_end_to_end)
{
    static float decoded[FRAMES * Y];
    bwe_coder *coder;
    bwe_encoder *encoder;
    bwe_decoder *decoder;
    assert_ok(bwe_coder_open(&coder, residual_codebook, model, &err));
    assert_ok(bwe_encoder_create(&encoder, coder, &err));
    assert_ok(bwe_decoder_create(&decoder, coder, &err));
    for (int utterance = 0; utterance < 2; utterance++) {
        uint32_t indices[AHEAD * PARTS];
        size_t done = 0;
        for (size_t t = 0; t < FRAMES; t++) {
            const float *x = frames + t * WIDTH;
            const bool sent = bwe_encoder_push(encoder, x, 0, x + X, 0, 1, indices);
            done += bwe_decoder_push(decoder, x, 0, sent ? indices : NULL, 1, decoded + done * Y);
            assert_int_equal(done, t < AHEAD ? 0 : t + 1 - AHEAD);
        }
        assert_int_equal(bwe_encoder_flush(encoder, indices), AHEAD);
        assert_int_equal(bwe_decoder_push(decoder, NULL, 0, indices, AHEAD - 2, NULL), 0);
        assert_int_equal(bwe_decoder_flush(decoder, decoded + done * Y), AHEAD);
        for (size_t t = 0; t < FRAMES; t++) {
            float expected[Y];
            code_plainly(t, true, expected);
            for (size_t j = 0; j < Y; j++)
                assert_near(decoded[t * Y + j], t < FRAMES - 2 ? expected[j] : estimates[t * Y + j],
                            1e-6);
        }
    }
    assert_int_equal(bwe_decoder_push(decoder, frames, WIDTH, NULL, FRAMES, decoded),
                     FRAMES - AHEAD);
    assert_memory_equal(decoded, estimates, (FRAMES - AHEAD) * Y * sizeof(float));
    bwe_decoder_destroy(decoder);
    bwe_encoder_destroy(encoder);
    bwe_coder_destroy(coder);
}

static void finish(bwe_writer *writer, bwe_output *output)
{
    write_utterances(writer, output, NULL, 0, NULL, 0);
}

static void encode_file(const bwe_coder *coder, bwe_pool *pool, const char *path)
{
    bwe_reader *features =
        stream_of("features", bwe_layout_foreign(X, Y), frames, (size_t[]){0, FRAMES, 0}, 3);
    bwe_code code;
    bwe_output *output;
    bwe_writer *writer;
    uint64_t count;
    assert_ok(bwe_encoding_code(coder, features, &code, &err));
    assert_ok(bwe_output_open(&output, path, &err));
    assert_ok(bwe_bits_writer_open(&writer, output, &code, &err));
    assert_ok(bwe_encode_stream(coder, features, writer, pool, &count, &err));
    finish(writer, output);
    bwe_reader_destroy(features);
}

static bwe_decoding_counts decode_file(const bwe_coder *coder, bwe_pool *pool, const char *path,
                                       bwe_channel channel, float *decoded)
{
    bwe_code code;
    bwe_decoder_input received = {
        .code = &code, .x = read_stream(scratch_path("features")), channel};
    bwe_layout layout;
    bwe_output *output;
    bwe_writer *writer;
    bwe_decoding_counts counts;
    assert_ok(bwe_bits_reader_open(&received.indices, &path, 1, &code, &err));
    assert_ok(bwe_decoding_layout(coder, &received, &layout, &err));
    assert_ok(bwe_output_open(&output, scratch_path("decoded"), &err));
    assert_ok(bwe_writer_open(&writer, output, BWE_FORMAT_FEAT, &layout, &err));
    assert_ok(bwe_decode_stream(coder, &received, writer, pool, &counts, &err));
    finish(writer, output);
    code.size[1]++;
    assert_refused(bwe_decoding_layout(coder, &received, &layout, &err), BWE_EMISMATCH, "parts");
    bwe_reader *result = read_stream(scratch_path("decoded"));
    assert_ok(read_all(result, decoded, &(size_t){0}));
    bwe_reader_destroy(result);
    bwe_reader_destroy(received.indices);
    bwe_reader_destroy(received.x);
    return counts;
}

static void assert_described(const char *path, const char *lines)
{
    bwe_output *output;
    size_t size;
    assert_ok(bwe_output_open(&output, scratch_path("info"), &err));
    assert_ok(bwe_info_print(path, NULL, BWE_INFO_SUMMARY, output, &err));
    assert_ok(bwe_output_commit(output, &err));
    bwe_output_destroy(output);
    const unsigned char *text = read_whole_file(scratch_path("info"), &size);
    assert_non_null(memmem(text, size, lines, strlen(lines)));
}

TEST(a_stream_passes_through_a_bitstream_and_a_channel)
{
    static float decoded[2 * FRAMES * Y];
    const char *path = scratch_path("bits");
    bwe_coder *coder;
    bwe_pool *pool;
    assert_ok(bwe_coder_open(&coder, residual_codebook, model, &err));
    assert_ok(bwe_pool_create(&pool, 3, NULL, &err));
    encode_file(coder, pool, path);
    assert_described(path, "utterances\t3\nframes\t1400\n");
    assert_described(scratch_path("features"), "x_dim\t2\n");
    assert_int_equal(decode_file(coder, pool, path, (bwe_channel){0}, decoded).lost, 0);
    for (size_t t = 0; t < FRAMES; t++) {
        float expected[Y];
        code_plainly(t, true, expected);
        assert_memory_equal(decoded + t * Y, expected, sizeof expected);
    }
    /* Half the frames are dropped, and of the rest each random index is in range 6 times in 8. */
    const bwe_decoding_counts noise =
        decode_file(coder, pool, path, (bwe_channel){0.5, 0.5}, decoded);
    assert_near((double)noise.lost / FRAMES, 1 - 0.5 * 0.75 * 0.75, 0.04);
    assert_near((double)noise.flipped_bits / FRAMES, 3, 0.1);
    bwe_pool_destroy(pool);
    bwe_coder_destroy(coder);
}

TEST(a_codebook_opens_only_with_its_own_model)
{
    bwe_coder *coder;
    assert_refused(bwe_coder_open(&coder, residual_codebook, NULL, &err), BWE_EMISMATCH,
                   "residual of model");
    assert_int_equal(err.cause, BWE_CAUSE_MODEL_MISSING);
    assert_refused(bwe_coder_open(&coder, plain_codebook, model, &err), BWE_EMISMATCH, "y itself");
    assert_refused(bwe_coder_open(&coder, model, NULL, &err), BWE_EMISMATCH, "codebook belongs");
    assert_null(coder);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_block_size_gives_the_nearest_codeword_or_the_stand_in),
        cmocka_unit_test(the_look_ahead_is_paid_once_from_end_to_end),
        cmocka_unit_test(a_stream_passes_through_a_bitstream_and_a_channel),
        cmocka_unit_test(a_codebook_opens_only_with_its_own_model),
    };
    return cmocka_run_group_tests(tests, make_parts, destroy_parts);
}
