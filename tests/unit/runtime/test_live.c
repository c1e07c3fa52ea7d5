/* The sender and the receiver of a live call. */
#include "../support.h"

#include "bwekit/coder.h"
#include "bwekit/live.h"
#include "bwekit/training.h"
#include "codec/packing.h"

enum { PACKETS = 99, CORE = 160, WIDE = 320, X = 15, Y = 5, DELAY = 160 };

/* The Makefile links this test so that these stand in for the library's allocators. */
// NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)
static size_t allocated;
void *__real_malloc(size_t size), *__real_calloc(size_t count, size_t size),
    *__real_realloc(void *old, size_t size);
void *__wrap_malloc(size_t size), *__wrap_calloc(size_t count, size_t size),
    *__wrap_realloc(void *old, size_t size);

void *__wrap_malloc(size_t size)
{
    allocated += size;
    return __real_malloc(size);
}

void *__wrap_calloc(size_t count, size_t size)
{
    allocated += count * size;
    return __real_calloc(count, size);
}

void *__wrap_realloc(void *old, size_t size)
{
    allocated += size;
    return __real_realloc(old, size);
}
// NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)

static bwe_container *blind, *layer;
static float *narrow, *wide;

static float *read_audio(const char *path, size_t count)
{
    const unsigned char *bytes = read_whole_file(path, &(size_t){0});
    const unsigned char *samples = (const unsigned char *)memmem(bytes, 100, "data", 4) + 8;
    float *audio = test_memory(2 * count, sizeof *audio);
    for (size_t t = 0; t < count; t++)
        audio[t] = (float)(int16_t)(samples[2 * t] | samples[2 * t + 1] << 8) / 32768;
    return audio;
}

static int load(void **state)
{
    (void)state;
    assert_ok(bwe_container_load(&blind, "data/models/blind.model", &err));
    assert_ok(bwe_container_load(&layer, "data/models/layer300.pvq", &err));
    narrow = read_audio("tests/reference/clip8k.wav", PACKETS * CORE);
    wide = read_audio("tests/reference/clip16k.wav", PACKETS * WIDE);
    return 0;
}

static int unload(void **state)
{
    (void)state;
    bwe_container_destroy(blind);
    bwe_container_destroy(layer);
    return 0;
}

static float *analyse(const bwe_mfcc_settings *settings, const float *samples, size_t frames)
{
    BWE_SCRATCH(arena);
    bwe_analyser *analyser;
    assert_ok(bwe_analyser_create_mfcc(&analyser, settings, &err));
    float *features =
        test_memory(frames * (size_t)(settings->lower + settings->upper), sizeof(float));
    bwe_analyse(analyser, samples, frames, features,
                BWE_NEW(&arena, bwe_analyser_scratch(analyser), float));
    bwe_analyser_destroy(analyser);
    return features;
}

/* The rms distance between the upper-band envelopes of two signals, over these packets. */
static double envelope_distance(const float *a, const float *b, size_t first, size_t end)
{
    bwe_mfcc_settings upper = bwe_mfcc_defaults();
    upper.lower = 0;
    const float *of_a = analyse(&upper, a, end), *of_b = analyse(&upper, b, end);
    double sum = 0;
    for (size_t i = first * Y; i < end * Y; i++)
        sum += pow(of_a[i] - of_b[i], 2);
    return sqrt(sum / (double)(end - first));
}

typedef struct {
    const bwe_container *codebook, *model;
    size_t core_delay;
    size_t joins_at;             /* the receiver's first packet */
    size_t first_lost, end_lost; /* these packets are muted, and have no bits */
    unsigned flags_when_lost;
    bool pads_bits;     /* the receiver is told only how many bytes a packet has */
    size_t *bit_counts; /* unless NULL, gets those of the first PACKETS packets */
} call;

/* Returns what the receiver plays, aligned with `wide`. */
static float *play(call how)
{
    bwe_live *live;
    bwe_sender *sender = NULL;
    bwe_receiver *receiver;
    assert_ok(bwe_live_open(&live, how.codebook, how.model, 8000, &err));
    float *core = test_memory(2 * PACKETS * CORE, sizeof(float)),
          *out = test_memory(2 * PACKETS * WIDE, sizeof(float));
    memcpy(core + how.core_delay, narrow, PACKETS * CORE * sizeof(float));
    allocated = 0;
    if (how.codebook)
        assert_ok(bwe_sender_create(&sender, live, how.core_delay, &err));
    assert_ok(bwe_receiver_create(&receiver, live, &err));
    assert_in_range(allocated, 1000, 100000);
    allocated = 0;
    for (size_t p = 0; p < PACKETS + 10; p++) {
        static const float muted[CORE];
        uint8_t bits[2];
        size_t count = sender ? bwe_send_float(sender, wide + p * WIDE, core + p * CORE, bits) : 0;
        if (how.bit_counts && p < PACKETS)
            how.bit_counts[p] = count;
        count = how.pads_bits ? bwe_round_up(count, 8) : count;
        const bool lost = p >= how.first_lost && p < how.end_lost;
        if (p >= how.joins_at)
            bwe_receive_float(receiver, lost ? muted : core + p * CORE, lost ? NULL : bits, count,
                              lost ? how.flags_when_lost : 0, out + p * WIDE);
    }
    assert_int_equal(allocated, 0);
    out += bwe_live_delay(live) + 2 * how.core_delay;
    bwe_sender_destroy(sender);
    bwe_receiver_destroy(receiver);
    bwe_live_destroy(live);
    return out;
}

TEST(an_impulse_comes_out_10_ms_later_wherever_it_lies_in_its_packet)
{
    bwe_live *live;
    assert_ok(bwe_live_open(&live, NULL, blind, 8000, &err));
    const bwe_live_format *format = bwe_live_describe(live);
    assert_true(format->core_samples == CORE && format->wide_samples == WIDE &&
                format->most_bits == 0);
    assert_int_equal(bwe_live_delay(live), DELAY);
    for (size_t at = 0; at < 2 * CORE; at += 53) {
        int16_t in[3 * CORE] = {0}, out[3 * WIDE];
        in[at] = 20000;
        bwe_receiver *receiver;
        assert_ok(bwe_receiver_create(&receiver, live, &err));
        for (size_t p = 0; p < 3; p++)
            bwe_receive(receiver, in + p * CORE, NULL, 0, 0, out + p * WIDE);
        size_t peak = 0;
        for (size_t t = 0; t < 3 * WIDE; t++)
            peak = abs(out[t]) > abs(out[peak]) ? t : peak;
        assert_int_equal(peak, 2 * at + DELAY);
        bwe_receiver_destroy(receiver);
    }
    bwe_live_destroy(live);
}

TEST(side_information_restores_the_envelope_whatever_the_delay_of_the_core)
{
    const double blindly = envelope_distance(play((call){NULL, blind}), wide, 0, PACKETS);
    assert_true(blindly > 4 && blindly < 12);
    assert_true(envelope_distance(play((call){layer}), wide, 0, PACKETS) < 2.5);
    assert_true(envelope_distance(play((call){layer, .core_delay = 2 * CORE}), wide, 0, PACKETS) <
                2.5);
    /* The frames of the call then lie elsewhere, so they are measured there. */
    const float *delayed = play((call){layer, .core_delay = 52});
    assert_true(envelope_distance(delayed + WIDE - 104, wide + WIDE - 104, 0, PACKETS - 1) < 2.5);
}

TEST(a_receiver_that_is_told_of_concealment_recovers_sooner)
{
    const float *clean = play((call){layer});
    const float *told = play((call){layer, .first_lost = 30, 33, BWE_CONCEALED});
    const float *untold = play((call){layer, .first_lost = 30, 33});
    assert_memory_equal(told, clean, (30 * WIDE - DELAY) * sizeof(float));
    assert_near(told[31 * WIDE + DELAY], 0, 0);
    const double gap = envelope_distance(told, clean, 70, PACKETS);
    assert_true(gap < 0.5 && gap < 0.5 * envelope_distance(untold, clean, 70, PACKETS));
}

static bwe_dataset clip_features(void)
{
    static size_t starts[] = {0, PACKETS};
    const bwe_mfcc_settings settings = bwe_mfcc_defaults();
    return (bwe_dataset){*bwe_container_layout(blind), PACKETS, 1,
                         analyse(&settings, wide, PACKETS), starts};
}

TEST(packets_of_a_variable_rate_are_decoded_after_others_were_lost)
{
    enum { MEAN_BITS = 4, FIRST_LOST = 30, END_LOST = 33 };
    const bwe_dataset data = clip_features();
    bwe_coder *start;
    bwe_container *coder;
    assert_ok(bwe_coder_open(&start, layer, NULL, &err));
    assert_ok(bwe_pvq_train(&coder, &data,
                            &(bwe_pvq_design){.start = start, .mean_bits = MEAN_BITS},
                            &(bwe_training){.seed = 1}, &(bwe_network_result){0}, &err));
    size_t counts[PACKETS], least = SIZE_MAX, most = 0, total = 0;
    const float *clean = play((call){coder, .bit_counts = counts});
    for (size_t p = 0; p < PACKETS; p++) {
        least = bwe_min(least, counts[p]);
        most = bwe_max(most, counts[p]);
        total += counts[p];
    }
    assert_true(least < MEAN_BITS && most > MEAN_BITS);
    assert_near((double)total / PACKETS, MEAN_BITS, 0.5);
    assert_true(envelope_distance(clean, wide, 0, PACKETS) < 3.5);
    assert_memory_equal(play((call){coder, .pads_bits = true}), clean,
                        PACKETS * WIDE * sizeof(float));

    const float *lossy = play((call){coder, .first_lost = FIRST_LOST, END_LOST, BWE_CONCEALED});
    assert_memory_equal(lossy, clean, (FIRST_LOST * WIDE - DELAY) * sizeof(float));
    assert_true(envelope_distance(lossy, clean, FIRST_LOST, END_LOST) > 5);
    assert_true(envelope_distance(lossy, clean, 70, PACKETS) < 0.5);
    const float *late = play((call){coder, .joins_at = END_LOST});
    assert_true(envelope_distance(late, wide, END_LOST + 10, PACKETS) < 4);
    bwe_container_destroy(coder);
    bwe_coder_destroy(start);
}

/* The codebook holds the residual of every frame of the clip, so only frames that are paired with
 * their own bits can come out right. */
TEST(a_look_ahead_is_paid_once_also_after_a_late_join)
{
    enum { AHEAD = 2 };
    const bwe_dataset data = clip_features();
    bwe_container *model, *codebook;
    assert_ok(bwe_mlp_train(&model, &data, &(bwe_mlp_design){{1, {4}, BWE_LEVELS_NO}, AHEAD},
                            &(bwe_training){0}, &(bwe_network_result){0}, &err));
    bwe_model *opened;
    bwe_predictor *predictor;
    float residuals[PACKETS * Y];
    assert_ok(bwe_model_open(&opened, model, &err));
    assert_ok(bwe_predictor_create(&predictor, opened, &err));
    bwe_predictor_flush(predictor, residuals + Y * bwe_predictor_push(predictor, data.values, X + Y,
                                                                      PACKETS, residuals));
    for (size_t i = 0; i < PACKETS * Y; i++)
        residuals[i] = data.values[i / Y * (X + Y) + X + i % Y] - residuals[i];
    bwe_layout layout = data.layout;
    layout.residual_of = bwe_container_id(model);
    assert_ok(bwe_codebook_store(&codebook,
                                 &(bwe_codebook){BWE_FULL, Y, 1, 1, {{PACKETS, 0, Y, residuals}}},
                                 &layout, BWE_WEIGHTS_NONE, residuals, "", &err));

    bwe_live *live;
    assert_ok(bwe_live_open(&live, codebook, model, 8000, &err));
    assert_true(bwe_live_delay(live) == DELAY + AHEAD * WIDE &&
                bwe_live_describe(live)->most_bits == 7);
    assert_true(envelope_distance(play((call){codebook, model}), wide, 0, PACKETS) < 1.6);
    assert_true(
        envelope_distance(play((call){codebook, model, .joins_at = 41}), wide, 43, PACKETS) < 1.6);
    bwe_live_destroy(live);
    bwe_predictor_destroy(predictor);
    bwe_model_destroy(opened);
    bwe_container_destroy(codebook);
    bwe_container_destroy(model);
}

/* A tone in the lower band, and an envelope that drifts. Returns the error of the envelope in dB.
 */
static double check_bands(bwe_mfcc_settings settings, int core_rate)
{
    enum { FRAMES = 40 };
    bwe_analyser *analyser;
    bwe_live *live;
    bwe_receiver *receiver;
    assert_ok(bwe_analyser_create_mfcc(&analyser, &settings, &err));
    assert_ok(
        bwe_live_open_envelope(&live, bwe_analyser_layout(analyser), "layout", core_rate, &err));
    assert_ok(bwe_receiver_create(&receiver, live, &err));
    const bwe_live_format *format = bwe_live_describe(live);
    const size_t dim = (size_t)settings.upper, packets = (FRAMES + 12) / format->frames;
    float *envelopes = test_memory((FRAMES + 12) * dim, sizeof(float));
    for (size_t i = 0; i < (FRAMES + 12) * dim; i++)
        envelopes[i] = (float)(i % dim ? 3.0 / (double)(i % dim) *
                                             sin(0.05 * (double)i / (double)dim + (double)(i % dim))
                                       : -45 + 8 * sin(0.1 * (double)i / (double)dim));
    bwe_random random = bwe_random_start(1, 0);
    float *core = random_floats(&random, packets * format->core_samples);
    float *out = test_memory(packets * format->wide_samples, sizeof(float));
    const double hz = 0.85 * settings.split_hz;
    for (size_t t = 0; t < packets * format->core_samples; t++)
        core[t] = 1e-3F * core[t] + 0.05F * (float)sin(2 * M_PI * hz * (double)t / core_rate);
    for (size_t p = 0, frame = 0; p < packets; p++) {
        const size_t due = bwe_receiver_frames_due(receiver);
        bwe_receive_envelope(receiver, core + p * format->core_samples, envelopes + frame * dim,
                             out + p * format->wide_samples);
        frame += due;
    }
    out += format->delay;
    const size_t length = FRAMES * bwe_analyser_hop(analyser);
    double in_phase = 0, error = 0;
    for (size_t t = 0; t < length; t++)
        in_phase += 2 * out[t] * sin(2 * M_PI * hz * (double)t / settings.rate) / (double)length;
    assert_near(in_phase, 0.05, 5e-4);
    settings.lower = 0;
    const float *found = analyse(&settings, out, FRAMES);
    for (size_t i = 0; i < FRAMES * dim; i++)
        error += pow(found[i] - envelopes[i], 2) / FRAMES;
    bwe_receiver_destroy(receiver);
    bwe_live_destroy(live);
    bwe_analyser_destroy(analyser);
    return sqrt(error);
}

TEST(any_band_window_and_hop_gets_its_envelope_and_keeps_the_lower_band_in_place)
{
    static const struct {
        bwe_mfcc_settings settings;
        int core_rate;
    } cases[] = {
        {{20, 20, 16000, 50, 3700, 8000, 15, 5}, 8000},
        {{20, 20, 16000, 50, 3700, 8000, 15, 5}, 16000},
        {{25, 10, 16000, 300, 3400, 7000, 12, 8}, 8000},
        {{40, 50, 16000, 0, 1900, 8000, 8, 10}, 4000},
        {{20, 4.5625, 16000, 50, 3700, 8000, 15, 3}, 8000},
        {{10, 5, 16000, 50, 3700, 8000, 15, 1}, 8000},
        {{20, 20, 32000, 50, 7500, 16000, 20, 6}, 16000},
        {{20, 20, 48000, 50, 8000, 20000, 20, 12}, 16000},
        {{20, 20, 48000, 50, 3700, 24000, 15, 10}, 8000},
        {{30, 20, 44100, 50, 7000, 20000, 20, 8}, 22050},
    };
    for (size_t c = 0; c < BWE_COUNT(cases); c++)
        assert_near(check_bands(cases[c].settings, cases[c].core_rate), 0, 1.5);
}

TEST(any_samples_give_finite_output_under_full_scale)
{
    bwe_live *live;
    bwe_sender *sender;
    bwe_receiver *receiver;
    assert_ok(bwe_live_open(&live, layer, NULL, 8000, &err));
    assert_ok(bwe_sender_create(&sender, live, 0, &err));
    assert_ok(bwe_receiver_create(&receiver, live, &err));
    static const float values[] = {NAN, INFINITY, 1e30F, 100, -100, 1, -1, 1e-40F, 0};
    bwe_random random = bwe_random_start(1, 0);
    for (size_t p = 0; p < 200; p++) {
        float in[WIDE], out[WIDE];
        for (size_t t = 0; t < WIDE; t++)
            in[t] = values[bwe_random_below(&random, 2) + p / 5 % (BWE_COUNT(values) - 1)];
        uint8_t bits = 0xff;
        assert_int_equal(bwe_send_float(sender, in, in, &bits), 6);
        assert_int_equal(bits & 3, 0);
        bwe_receive_float(receiver, in, &bits, p % 9, p % 7 == 0, out);
        for (size_t t = 0; t < WIDE; t++)
            assert_true(fabsf(out[t]) < 1);
    }
    bwe_sender_destroy(sender);
    bwe_receiver_destroy(receiver);
    bwe_live_destroy(live);
}

TEST(indices_are_packed_with_the_most_significant_bit_first)
{
    const bwe_code code = {.parts = 3, .size = {8, 1, 1000}};
    const uint32_t frames[2][3] = {{4, 0, 769}, {1, 0, 255}};
    uint8_t bytes[4] = {0xff, 0xff, 0xff, 0xff};
    size_t at = 0;
    for (size_t t = 0; t < 2; t++)
        bwe_pack_frame(&code, frames[t], bytes, &at);
    assert_memory_equal(bytes, "\x98\x09\x3f\xc0", 4);
    uint32_t indices[3];
    at = 13;
    assert_true(bwe_unpack_frame(&code, bytes, 26, &at, indices));
    assert_memory_equal(indices, frames[1], sizeof indices);
    at = 13;
    assert_false(bwe_unpack_frame(&code, bytes, 25, &at, indices));
}

/* The codes of the first part are 0, 10, 110 and 111, and those of the last 0 and 1. */
TEST(a_variable_rate_packs_canonical_prefix_codes)
{
    const bwe_code code = {
        .parts = 3, .size = {4, 1, 2}, .is_variable = true, .length_counts = {{1, 1, 2}, {0}, {2}}};
    assert_int_equal(bwe_code_bits(&code), 4);
    const uint32_t frames[4][3] = {{2, 0, 1}, {0, 0, 0}, {1, 0, 1}, {3, 0, 0}};
    uint8_t bytes[2] = {0xff, 0xff};
    size_t end = 0, at = 0;
    for (size_t t = 0; t < 4; t++)
        bwe_pack_frame(&code, frames[t], bytes, &end);
    assert_int_equal(end, 13);
    assert_memory_equal(bytes, "\xd2\xf0", 2);
    uint32_t indices[3];
    for (size_t t = 0; t < 4; t++) {
        assert_true(bwe_unpack_frame(&code, bytes, end, &at, indices));
        assert_memory_equal(indices, frames[t], sizeof indices);
    }
    for (size_t cut = 9; cut < end; cut++) {
        at = 9;
        assert_false(bwe_unpack_frame(&code, bytes, cut, &at, indices));
    }
}

TEST(what_cannot_make_a_call_is_refused)
{
    bwe_live *live;
    bwe_sender *sender;
    bwe_container *lsf;
    assert_ok(bwe_container_load(&lsf, "data/models/fs1016.cb", &err));
    assert_refused(bwe_live_open(&live, lsf, NULL, 8000, &err), BWE_EMISMATCH, "LSFs");
    assert_refused(bwe_live_open(&live, NULL, NULL, 8000, &err), BWE_EINVAL, "model");
    assert_refused(bwe_live_open(&live, blind, NULL, 8000, &err), BWE_EMISMATCH,
                   "codebook belongs");
    assert_refused(bwe_live_open(&live, NULL, blind, 4000, &err), BWE_EMISMATCH, "3700 Hz");
    assert_refused(bwe_live_open(&live, NULL, blind, 11025, &err), BWE_EMISMATCH, "11025 Hz");
    assert_ok(bwe_live_open(&live, NULL, blind, 8000, &err));
    assert_refused(bwe_sender_create(&sender, live, 0, &err), BWE_EINVAL, "codebook");
    bwe_live_destroy(live);
    bwe_container_destroy(lsf);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_impulse_comes_out_10_ms_later_wherever_it_lies_in_its_packet),
        cmocka_unit_test(side_information_restores_the_envelope_whatever_the_delay_of_the_core),
        cmocka_unit_test(a_receiver_that_is_told_of_concealment_recovers_sooner),
        cmocka_unit_test(packets_of_a_variable_rate_are_decoded_after_others_were_lost),
        cmocka_unit_test(a_look_ahead_is_paid_once_also_after_a_late_join),
        cmocka_unit_test(
            any_band_window_and_hop_gets_its_envelope_and_keeps_the_lower_band_in_place),
        cmocka_unit_test(any_samples_give_finite_output_under_full_scale),
        cmocka_unit_test(indices_are_packed_with_the_most_significant_bit_first),
        cmocka_unit_test(a_variable_rate_packs_canonical_prefix_codes),
        cmocka_unit_test(what_cannot_make_a_call_is_refused),
    };
    return cmocka_run_group_tests(tests, load, unload);
}
