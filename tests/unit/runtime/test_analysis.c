/* The analysis kernels on every instruction set, against the definitions in plain doubles. */
#include "../support.h"

#include "bwekit/limits.h"
#include "bwekit/spectral.h"
#include "dsp/tables.h"
#include "kernels/analysis.h"

#include <complex.h>

enum { FRAMES = 19, HOP = 37, LONGEST = 4000, SAMPLES = FRAMES * HOP + LONGEST, SIGNALS = 7 };

/* Noise, then what strains a root search: a tone, close tones, tones at both ends of the
 * band, clipping, a steep slope, and a comb. */
static const float *make_signal(int kind)
{
    bwe_random random = bwe_random_start(1, (uint64_t)kind);
    float *s = random_floats(&random, SAMPLES);
    for (int t = 0; t < SAMPLES; t++) {
        const double forms[SIGNALS] = {0.1 * s[t] + 0.3,
                                       sin(0.7 * t),
                                       sin(0.30 * t) + sin(0.33 * t) + sin(0.36 * t),
                                       sin(0.02 * t) + sin(3.13 * t),
                                       copysign(1, sin(0.11 * t)),
                                       t > 1 ? 1.98 * s[t - 1] - 0.9801 * s[t - 2] + 1e-4 * s[t]
                                             : 0,
                                       t % 31 == 0};
        s[t] = (float)forms[kind];
    }
    return s;
}

static double hamming(size_t t, size_t window)
{
    return 0.54 - 0.46 * cos(2 * M_PI * (double)t / (double)(window - 1));
}

static bwe_framing make_framing(size_t window)
{
    float *weights = test_memory(window, sizeof *weights);
    for (size_t t = 0; t < window; t++)
        weights[t] = (float)hamming(t, window);
    return (bwe_framing){window, HOP, weights};
}

static void plain_frame(const float *samples, size_t window, double *frame)
{
    double mean = 0;
    for (size_t t = 0; t < window; t++)
        mean += samples[t] / (double)window;
    for (size_t t = 0; t < window; t++)
        frame[t] = (samples[t] - mean) * hamming(t, window);
}

static double plain_power(const double *frame, size_t window, size_t bin, size_t size)
{
    const double complex rotation = cexp(-2 * M_PI * I * (double)bin / (double)size);
    double complex sum = 0;
    for (size_t t = window; t--;)
        sum = sum * rotation + frame[t];
    return creal(sum * conj(sum));
}

static float *make_scratch(size_t floats)
{
    const uintptr_t start = (uintptr_t)test_memory(floats + 16, sizeof(float));
    return (float *)bwe_round_up(start, 64); // NOLINT(performance-no-int-to-ptr)
}

/* With one bin to a band and no DCT, the kernel gives the spectrum itself. */
static void check_spectrum(size_t window, size_t size)
{
    BWE_SCRATCH(arena);
    enum { BANDS = 19, ROW = 2 * BWE_PAD };
    static const float one[BWE_PAD] = {1};
    bwe_mel_filter filters[ROW] = {0};
    float dct[BANDS][ROW] = {0};
    const bwe_cepstral_tables tables = {bwe_fft_tables(&arena, size), {BANDS, filters}, *dct};
    const bwe_mel_bank bank = tables.bank;
    for (size_t b = 0; b < BANDS; b++) {
        filters[b] = (bwe_mel_filter){1 + b * (size / 2 - 2) / (BANDS - 1), 1, one};
        dct[b][b] = 1;
    }
    const float *samples = make_signal(0);
    const bwe_framing framing = make_framing(window);
    float out[FRAMES * BANDS], *scratch = make_scratch(bwe_cepstra_scratch(&tables));
    EACH_ISA (isa) {
        bwe_analysis_for(isa)->cepstra(&framing, &tables, samples, FRAMES, out, scratch);
        for (size_t n = 0; n < FRAMES; n += 6) {
            double frame[LONGEST];
            plain_frame(samples + n * HOP, window, frame);
            for (size_t b = 0; b < bank.bands; b++)
                assert_near(
                    out[n * bank.bands + b],
                    10 * log10(plain_power(frame, window, bank.filters[b].first, size) + 1e-10),
                    2e-3);
        }
    }
}

TEST(the_transform_matches_its_definition_and_has_an_inverse)
{
    BWE_SCRATCH(arena);
    bwe_random random = bwe_random_start(1, 0);
    for (size_t size = BWE_LEAST_FFT; size <= 32768; size *= 2) {
        const bwe_fft fft = bwe_fft_tables(&arena, size);
        const size_t bins = bwe_fft_bins(&fft);
        const float *samples = random_floats(&random, size);
        float *spectrum = make_scratch(2 * bins), *scratch = make_scratch(2 * bins),
              *powers = make_scratch(2 * bins), *again = make_scratch(size);
        EACH_ISA (isa) {
            bwe_fourier_for(isa)->forward(&fft, samples, spectrum, scratch);
            for (size_t k = 0; k <= size / 2; k += size <= 512 ? 1 : size / 16 - (k == 0)) {
                const double complex rotation = cexp(-2 * M_PI * I * (double)k / (double)size);
                double complex sum = 0;
                for (size_t t = size; t--;)
                    sum = sum * rotation + samples[t];
                assert_near(cabs(spectrum[k] + I * spectrum[bins + k] - sum), 0,
                            2e-6 * sqrt((double)size));
            }
            bwe_fourier_for(isa)->powers(&fft, samples, powers, scratch);
            for (size_t k = 0; k <= size / 2; k++)
                assert_near(sqrtf(powers[k]), hypotf(spectrum[k], spectrum[bins + k]),
                            2e-6 * sqrt((double)size));
            bwe_fourier_for(isa)->inverse(&fft, spectrum, again, scratch);
            for (size_t t = 0; t < size; t++)
                assert_near(again[t] / (float)size, samples[t], 3e-6);
        }
    }
}

TEST(spectra_match_a_plain_transform)
{
    check_spectrum(320, 512);
    check_spectrum(81, 512);
    check_spectrum(512, 512);
    check_spectrum(643, 1024);
    check_spectrum(LONGEST, 4096);
}

static void plain_predictor(const double *frame, size_t window, size_t order, double *a)
{
    double r[BWE_MAX_LSF_ORDER + 1] = {0}, before[BWE_MAX_LSF_ORDER + 1];
    for (size_t k = 0; k <= order; k++)
        for (size_t t = k; t < window; t++)
            r[k] += frame[t] * frame[t - k];
    double error = r[0] * 1.0001;
    memset(a, 0, sizeof before);
    a[0] = 1;
    for (size_t m = 1; m <= order; m++) {
        double sum = 0;
        for (size_t i = 0; i < m; i++)
            sum += a[i] * r[m - i];
        memcpy(before, a, sizeof before);
        for (size_t i = 1; i <= m; i++)
            a[i] -= sum / error * before[m - i];
        error -= sum * sum / error;
    }
    for (size_t i = 1; i <= order; i++)
        a[i] *= pow(0.994127, (double)i);
}

/* The sum (for even numbers) or difference polynomial on the unit circle, less its linear phase. */
static double line_spectrum(const double *a, size_t order, size_t number, double angle)
{
    const double complex rotation = cexp(-I * angle);
    double complex sum = 0;
    for (size_t i = order + 1; i--;)
        sum = sum * rotation + a[i];
    sum *= cexp(I * angle * (double)(order + 1) / 2);
    return number % 2 ? cimag(sum) : creal(sum);
}

/* There are just `order` roots, so a change of sign around each of as many distinct angles shows
 * that none was missed. */
static void check_roots(const double *a, size_t order, const float *lsfs)
{
    const double margin = 2e-5;
    assert_true(lsfs[0] > margin && lsfs[order - 1] < M_PI - margin);
    for (size_t i = 0; i < order; i++) {
        assert_true(i == 0 || lsfs[i] > lsfs[i - 1] + 2 * margin);
        assert_true(line_spectrum(a, order, i, lsfs[i] - margin) *
                        line_spectrum(a, order, i, lsfs[i] + margin) <
                    0);
    }
}

TEST(no_root_is_missed_at_any_order)
{
    float out[BWE_ISA_COUNT][FRAMES * BWE_MAX_LSF_ORDER];
    float *scratch = make_scratch(bwe_lsfs_scratch(LONGEST));
    for (int kind = 0; kind < SIGNALS; kind++) {
        const float *samples = make_signal(kind);
        for (size_t order = BWE_MIN_LSF_ORDER; order <= BWE_MAX_LSF_ORDER; order++) {
            const bwe_framing framing = make_framing((size_t[]){240, 41, 483}[(order + kind) % 3]);
            EACH_ISA (isa)
                bwe_analysis_for(isa)->lsfs(&framing, order, samples, FRAMES, out[isa], scratch);
            for (size_t n = 0; n < FRAMES; n += 9) {
                double frame[LONGEST], a[BWE_MAX_LSF_ORDER + 1];
                plain_frame(samples + n * HOP, framing.window, frame);
                plain_predictor(frame, framing.window, order, a);
                EACH_ISA (isa)
                    check_roots(a, order, out[isa] + n * order);
            }
        }
    }
}

TEST(silence_and_dc_give_evenly_spaced_lsfs)
{
    const bwe_framing framing = make_framing(240);
    float samples[240], out[BWE_MAX_LSF_ORDER], *scratch = make_scratch(bwe_lsfs_scratch(240));
    for (size_t order = BWE_MIN_LSF_ORDER; order <= BWE_MAX_LSF_ORDER; order++)
        EACH_ISA (isa) {
            for (size_t t = 0; t < BWE_COUNT(samples); t++)
                samples[t] = order % 4 < 2 ? 0 : 0.37F;
            bwe_analysis_for(isa)->lsfs(&framing, order, samples, 1, out, scratch);
            for (size_t k = 0; k < order; k++)
                assert_near(out[k], (double)(k + 1) * M_PI / (double)(order + 1), 1e-6);
        }
}

TEST(pcm16_is_converted_exactly)
{
    short from[67] = {-32768, 32767, -1};
    for (size_t i = 3; i < BWE_COUNT(from); i++)
        from[i] = (short)(i * 401);
    EACH_ISA (isa) {
        float to[BWE_COUNT(from)];
        bwe_analysis_for(isa)->pcm16_to_float(from, BWE_COUNT(from), to);
        for (size_t i = 0; i < BWE_COUNT(from); i++)
            assert_near(to[i], from[i] / 32768.0, 0);
    }
}

TEST(a_frame_does_not_depend_on_its_batch)
{
    bwe_analyser *analysers[2];
    assert_ok(bwe_analyser_create_mfcc(
        &analysers[0], &(bwe_mfcc_settings){25, 2.3, 16000, 50, 3700, 8000, 15, 5}, &err));
    assert_ok(bwe_analyser_create_lsf(&analysers[1], 25, 2.3, 16000, 17, &err));
    const float *samples = make_signal(5);
    for (size_t i = 0; i < BWE_COUNT(analysers); i++) {
        assert_int_equal(bwe_analyser_hop(analysers[i]), HOP);
        assert_near(bwe_analyser_layout(analysers[i])->hop_ms, HOP / 16.0, 0);
        const size_t width = bwe_layout_width(bwe_analyser_layout(analysers[i]));
        float all[FRAMES * 20], one[20],
            *scratch = make_scratch(bwe_analyser_scratch(analysers[i]));
        bwe_analyse(analysers[i], samples, FRAMES, all, scratch);
        for (size_t n = 0; n < FRAMES; n++) {
            bwe_analyse(analysers[i], samples + n * HOP, 1, one, scratch);
            assert_memory_equal(one, all + n * width, width * sizeof *one);
        }
        bwe_analyser_destroy(analysers[i]);
    }
}

TEST(bad_settings_are_refused)
{
    bwe_analyser *made;
    static const struct {
        bwe_mfcc_settings settings;
        const char *words;
    } cases[] = {
        {{NAN, 20, 16000, 50, 3700, 8000, 15, 5}, "window"},
        {{20, 0.01, 16000, 50, 3700, 8000, 15, 5}, "hop"},
        {{20, 20, 100, 10, 20, 40, 1, 1}, "8000 to"},
        {{20, 20, 16000, 50, 3700, 8001, 15, 5}, "twice"},
        {{20, 20, 16000, 50, 50, 8000, 15, 5}, "rise"},
        {{20, 20, 16000, 50, 3700, 8000, 0, 0}, "cepstra"},
        {{20, 20, 16000, 50, 500, 8000, 40, 5}, "too many"},
    };
    for (size_t c = 0; c < BWE_COUNT(cases); c++)
        assert_refused(bwe_analyser_create_mfcc(&made, &cases[c].settings, &err), BWE_EINVAL,
                       cases[c].words);
    assert_refused(bwe_analyser_create_lsf(&made, 30, 20, 8000, 33, &err), BWE_EINVAL, "order");
    assert_refused(bwe_analyser_create_lsf(&made, 30, 20, 100, 10, &err), BWE_EINVAL, "Hz");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_transform_matches_its_definition_and_has_an_inverse),
        cmocka_unit_test(spectra_match_a_plain_transform),
        cmocka_unit_test(no_root_is_missed_at_any_order),
        cmocka_unit_test(silence_and_dc_give_evenly_spaced_lsfs),
        cmocka_unit_test(pcm16_is_converted_exactly),
        cmocka_unit_test(a_frame_does_not_depend_on_its_batch),
        cmocka_unit_test(bad_settings_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
