/* The synthesis kernels on every instruction set, the mixer, and the synthesizer as a stream. */
#include "../support.h"

#include "dsp/mixer.h"
#include "dsp/synthesizer.h"
#include "dsp/tables.h"
#include "kernels/synthesis.h"

#include <complex.h>

enum { BLOCKS = 19, LENGTH = 12001, BANDS = BWE_UPPER_MFCCS };

static _Alignas(64) float scratch[BWE_SYNTHESIS_SCRATCH];

static bwe_stft make_stft(bwe_arena *arena, size_t size)
{
    float *window = test_memory(size, sizeof *window);
    for (size_t t = 0; t < size; t++)
        window[t] = (float)sin(M_PI * ((double)t + 0.5) / (double)size);
    return (bwe_stft){size, bwe_fft_tables(arena, 2 * size), window};
}

static double complex plain_bin(const double *block, size_t size, size_t k)
{
    double complex sum = 0;
    for (size_t t = 0; t < size; t++)
        sum += block[t] * cexp(-2 * M_PI * I * (double)(k * t) / (double)size);
    return sum;
}

static void plain_shape(const float *samples, const float *window, const float *gains_db,
                        const float *positions, double *out)
{
    enum { SIZE = BWE_SHAPE_SIZE };
    double block[SIZE];
    for (size_t t = 0; t < SIZE; t++) {
        block[t] = samples[t] * window[t];
        out[t] = 0;
    }
    for (size_t k = 0; k < SIZE / 2; k++) {
        if (positions[k] < 0)
            continue;
        double db = 0;
        for (int band = 0; band < BWE_SHAPE_BANDS; band++)
            db += gains_db[band] * fmax(0, 1 - fabs((double)positions[k] - band));
        const double complex bin = plain_bin(block, SIZE, k) * pow(10, db / 20);
        for (size_t t = 0; t < SIZE; t++)
            out[t] +=
                2 * creal(bin * cexp(2 * M_PI * I * (double)(k * t) / SIZE)) / SIZE * window[t];
    }
}

TEST(shaping_matches_a_plain_filter)
{
    enum { SIZE = BWE_SHAPE_SIZE };
    BWE_SCRATCH(arena);
    const bwe_stft stft = make_stft(&arena, SIZE);
    bwe_random random = bwe_random_start(1, 0);
    const float *samples = random_floats(&random, (BLOCKS + 1) * SIZE / 2);
    const float *gains = random_floats(&random, BLOCKS * BWE_SHAPE_BANDS);
    float positions[SIZE / 2], out[BLOCKS * SIZE];
    for (int k = 0; k < SIZE / 2; k++)
        positions[k] = (float)(k - 24) / 10;
    for (size_t i = 0; i < BLOCKS; i += 6) {
        double expected[SIZE];
        plain_shape(samples + i * SIZE / 2, stft.window, gains + i * BWE_SHAPE_BANDS, positions,
                    expected);
        EACH_ISA (isa) {
            bwe_synthesis_for(isa)->shape(&stft, samples, BLOCKS, gains, positions, out, scratch);
            for (size_t t = 0; t < SIZE; t++)
                assert_near(out[i * SIZE + t], expected[t], 1e-5);
        }
    }
}

TEST(the_excitation_is_a_flat_upper_band_at_any_input_level)
{
    enum { SIZE = BWE_EXCITE_SIZE };
    BWE_SCRATCH(arena);
    const bwe_stft stft = make_stft(&arena, SIZE);
    bwe_random random = bwe_random_start(2, 0);
    float *samples = random_floats(&random, (BLOCKS + 1) * SIZE / 2);
    static float first[BLOCKS * SIZE], out[BLOCKS * SIZE];
    bwe_synthesis_base.excite(&stft, samples, BLOCKS, 7, first, scratch);
    double quarters[4] = {0}; /* 2 kHz each; the second only up to 3.7 kHz */
    for (size_t i = 0; i < BLOCKS; i += 3) {
        double block[SIZE];
        for (size_t t = 0; t < SIZE; t++)
            block[t] = first[i * SIZE + t] / stft.window[t];
        for (size_t k = 0; k < SIZE / 2; k++)
            quarters[k >= 59 && k < 64 ? 2 : k / 32] += pow(cabs(plain_bin(block, SIZE, k)), 2);
    }
    assert_true(quarters[0] + quarters[1] < 1e-3);
    assert_near(quarters[2] / (7 * 37 * SIZE), 0.65, 0.15);
    assert_near(quarters[3] / (7 * 32 * SIZE), 0.75, 0.15);
    for (size_t t = 0; t < (BLOCKS + 1) * SIZE / 2; t++)
        samples[t] *= 1e-3F;
    EACH_ISA (isa) {
        bwe_synthesis_for(isa)->excite(&stft, samples + SIZE / 2, BLOCKS - 1, 8, out, scratch);
        for (size_t t = 0; t < (BLOCKS - 1) * SIZE; t++)
            assert_near(out[t], first[SIZE + t], 1e-4);
    }
}

TEST(the_mixer_never_clips_and_spares_the_lower_band)
{
    enum { BLOCK = BWE_MIXER_BLOCK };
    bwe_random random = bwe_random_start(3, 0);
    for (int trial = 0; trial < 60; trial++) {
        float lower[3 * BLOCK], *upper = random_floats(&random, 3 * BLOCK);
        const float level = (float)trial / 40;
        for (int t = 0; t < 3 * BLOCK; t++) {
            lower[t] = level;
            upper[t] *= 0.1F;
        }
        int16_t out[BLOCK];
        bwe_mix_block(lower + BLOCK, upper + BLOCK, out);
        for (int t = 0; t < BLOCK; t++) {
            const double added = out[t] / 32768.0 - fmin(level, 0.999), whole = upper[BLOCK + t];
            assert_true(out[t] < 32740);
            assert_near(added, whole / 2, fabs(whole) / 2 + 2e-5);
            if (level < 0.5)
                assert_near(added, whole, 2e-5);
        }
    }
}

typedef struct {
    size_t delay, owed, asked, count;
    int16_t samples[LENGTH];
} listener;

static bwe_status give_envelope(void *context, const float *frames, size_t count, bool last,
                                float *y, size_t *made, bwe_error *error)
{
    (void)frames;
    (void)error;
    listener *self = context;
    self->owed += count;
    for (*made = 0; self->owed > (last ? 0 : self->delay); self->owed--, self->asked++)
        memcpy(y + BANDS * (*made)++, (float[BANDS]){-40 + 5 * sinf((float)self->asked), 4, -1},
               sizeof(float[BANDS]));
    return BWE_OK;
}

static bwe_status take_samples(void *context, const int16_t *samples, size_t count,
                               bwe_error *error)
{
    (void)error;
    listener *self = context;
    assert_true(self->count + count <= LENGTH);
    memcpy(self->samples + self->count, samples, count * sizeof *samples);
    self->count += count;
    return BWE_OK;
}

static const listener *widen(const bwe_analyser *analyser, const float *samples, size_t length,
                             size_t step, size_t delay)
{
    listener *heard = test_memory(1, sizeof *heard);
    heard->delay = delay;
    bwe_synthesizer *synthesizer;
    assert_ok(bwe_synthesizer_create(
        &synthesizer, analyser, &(bwe_synthesizer_callbacks){heard, give_envelope, take_samples},
        &err));
    for (size_t t = 0; t < length; t += step)
        assert_ok(
            bwe_synthesizer_push(synthesizer, samples + t, bwe_min(step, length - t), false, &err));
    assert_ok(bwe_synthesizer_push(synthesizer, NULL, 0, true, &err));
    bwe_synthesizer_destroy(synthesizer);
    assert_int_equal(heard->count, length);
    assert_int_equal(heard->asked, bwe_analyser_frames(analyser, length));
    return heard;
}

TEST(the_synthesizer_gives_the_same_samples_however_it_is_fed)
{
    float *samples = test_memory(LENGTH, sizeof *samples);
    for (int t = 0; t < LENGTH; t++)
        samples[t] = (float)(0.1 * sin(2e-5 * t * t + 0.3 * t));
    const double settings[][2] = {{20, 20}, {5, 1.3}, {100, 10}, {10, 130}};
    for (size_t i = 0; i < BWE_COUNT(settings); i++) {
        bwe_analyser *analyser;
        assert_ok(bwe_analyser_create_mfcc(&analyser, settings[i][0], settings[i][1], false, &err));
        const listener *whole = widen(analyser, samples, LENGTH, LENGTH, 0);
        assert_memory_equal(whole->samples, widen(analyser, samples, LENGTH, 211, 0)->samples,
                            sizeof whole->samples);
        assert_memory_equal(whole->samples, widen(analyser, samples, LENGTH, 1500, 50)->samples,
                            sizeof whole->samples);
        for (size_t length = 0; length < 700; length += 79)
            widen(analyser, samples, length, 300, 1);
        bwe_analyser_destroy(analyser);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(shaping_matches_a_plain_filter),
        cmocka_unit_test(the_excitation_is_a_flat_upper_band_at_any_input_level),
        cmocka_unit_test(the_mixer_never_clips_and_spares_the_lower_band),
        cmocka_unit_test(the_synthesizer_gives_the_same_samples_however_it_is_fed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
