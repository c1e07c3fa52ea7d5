/* The LSF weights and spectral distortion, against their definitions in plain doubles. */
#include "../support.h"
#include "bwekit/spectral.h"
#include "kernels/envelope.h"

#include <complex.h>

enum { FRAMES = 19, STRIDE = 35 };

/* The envelope in dB from A = (P + Q) / 2 in complex arithmetic, unlike the kernel's identity. */
static double envelope_db(const double *lsf, size_t order, double w)
{
    const double complex z = cexp(-I * w);
    double complex halves[2] = {order % 2 ? 1 : 1 + z, order % 2 ? 1 - z * z : 1 - z};
    for (size_t i = 0; i < order; i++)
        halves[i % 2] *= 1 - 2 * cos(lsf[i]) * z + z * z;
    return -20 * log10(cabs(halves[0] + halves[1]) / 2);
}

static double mean_square_db(const double *a, const double *b, const bwe_side *side)
{
    const int first = side->rate == 8000 ? 7 : 2, last = side->rate == 8000 ? 192 : 224;
    double sum = 0;
    for (int k = first; k <= last; k++) {
        const double w = M_PI * k / 256;
        sum += pow(envelope_db(a, side->dim, w) - envelope_db(b, side->dim, w), 2);
    }
    return sum / (last - first + 1);
}

static bwe_envelope_band make_band(const bwe_side *side, bwe_envelope_bin *bins)
{
    const int first = side->rate == 8000 ? 7 : 2, last = side->rate == 8000 ? 192 : 224;
    for (int k = first; k <= last; k++) {
        const double w = M_PI * k / 256;
        bins[k] = (bwe_envelope_bin){(float)(2 - 2 * cos(w)),
                                     {(float)(side->dim % 2 ? 0.25 : pow(cos(w / 2), 2)),
                                      (float)pow(sin(side->dim % 2 ? w : w / 2), 2)}};
    }
    return (bwe_envelope_band){side->dim, (size_t)(last - first + 1), bins + first};
}

static float *random_lsfs(bwe_random *random, size_t order)
{
    float *lsf = test_memory(FRAMES * STRIDE, sizeof *lsf);
    for (size_t t = 0; t < FRAMES; t++)
        for (size_t i = 0; i < order; i++)
            lsf[t * STRIDE + i] =
                (float)(((double)i + 0.55 + 0.9 * bwe_random_uniform(random)) * M_PI / (order + 1));
    return lsf;
}

static void check_frame(const bwe_side *side, const float *a, const float *b, size_t t)
{
    const size_t order = side->dim;
    double exact[32] = {0}, other[32] = {0}, pa[32], sd[32];
    for (size_t i = 0; i < order; i++) {
        exact[i] = a[t * STRIDE + i];
        other[i] = b[t * STRIDE + i];
    }
    const double distortion = sqrt(mean_square_db(exact, other, side));
    for (size_t i = 0; i < order; i++) {
        const double factor = i + 1 == order ? 0.16 : i + 2 == order ? 0.64 : 1;
        pa[i] = factor * pow(10, 0.03 * envelope_db(exact, order, exact[i]));
        memcpy(other, exact, sizeof other);
        other[i] += 1e-7;
        sd[i] = mean_square_db(exact, other, side) / 1e-14;
    }
    bwe_envelope_bin bins[256];
    const bwe_envelope_band band = make_band(side, bins);
    EACH_ISA (isa) {
        float got_pa[FRAMES][33], got_sd[FRAMES][33], got_distortion[FRAMES];
        const bwe_envelope_kernels *kernels = bwe_envelope_for(isa);
        kernels->weights(BWE_WEIGHTS_PA, &band, a, STRIDE, FRAMES, (float *)got_pa, 33);
        kernels->weights(BWE_WEIGHTS_SD, &band, a, STRIDE, FRAMES, (float *)got_sd, 33);
        kernels->distortion(&band, a, STRIDE, b, STRIDE, FRAMES, got_distortion);
        assert_near(got_distortion[t], distortion, 2e-4);
        for (size_t i = 0; i < order; i++) {
            assert_near(got_pa[t][i] / pa[i], 1, 2e-4);
            assert_near(got_sd[t][i] / sd[i], 1, 1e-3);
        }
    }
    /* The public calls choose the bins themselves. */
    float weights[32], sd_db;
    bwe_lsf_weights(BWE_WEIGHTS_SD, side, a + t * STRIDE, 0, 1, weights, 0);
    bwe_spectral_distortion(side, a + t * STRIDE, 0, b + t * STRIDE, 0, 1, &sd_db);
    assert_near(sd_db, distortion, 2e-4);
    for (size_t i = 0; i < order; i++)
        assert_near(weights[i] / sd[i], 1, 1e-3);
}

TEST(weights_and_distortion_match_their_definitions)
{
    static const uint32_t orders[] = {2, 3, 9, 10, 16, 31, 32};
    bwe_random random = bwe_random_start(1, 0);
    for (size_t n = 0; n < 2 * BWE_COUNT(orders); n++) {
        const bwe_side side = {BWE_KIND_LSF, orders[n / 2], .rate = n % 2 ? 16000 : 8000};
        const float *a = random_lsfs(&random, side.dim), *b = random_lsfs(&random, side.dim);
        check_frame(&side, a, b, n % 2 ? FRAMES - 1 : n);
    }
}

TEST(a_frame_alone_gives_the_same_bits)
{
    bwe_random random = bwe_random_start(2, 0);
    const bwe_side side = {BWE_KIND_LSF, 10, .rate = 8000};
    const float *lsf = random_lsfs(&random, 10);
    for (bwe_weighting kind = BWE_WEIGHTS_NONE; kind < BWE_WEIGHTS_COUNT; kind++) {
        float block[FRAMES][10], alone[10];
        bwe_lsf_weights(kind, &side, lsf, STRIDE, FRAMES, (float *)block, 10);
        for (size_t t = 0; t < FRAMES; t++) {
            bwe_lsf_weights(kind, &side, lsf + t * STRIDE, STRIDE, 1, alone, 10);
            assert_memory_equal(alone, block[t], sizeof alone);
            assert_true((alone[0] == 1) == (kind == BWE_WEIGHTS_NONE));
        }
    }
}

TEST(equal_and_absurd_lsfs_give_finite_results)
{
    const float values[] = {0, (float)(M_PI / 2), (float)(M_PI * 50 / 256), 3.1415927F, -1e15F, 9};
    float flat[BWE_COUNT(values)][32], weights[BWE_COUNT(values)][32], sd[BWE_COUNT(values)];
    for (size_t t = 0; t < BWE_COUNT(values); t++)
        for (size_t i = 0; i < 32; i++)
            flat[t][i] = values[t];
    for (uint32_t order = 2; order <= 32; order++) {
        const bwe_side side = {BWE_KIND_LSF, order, .rate = 16000};
        for (bwe_weighting kind = BWE_WEIGHTS_PA; kind < BWE_WEIGHTS_COUNT; kind++) {
            bwe_lsf_weights(kind, &side, (float *)flat, 32, BWE_COUNT(values), (float *)weights,
                            32);
            for (size_t t = 0; t < BWE_COUNT(values); t++)
                for (size_t i = 0; i < order; i++)
                    assert_true(isfinite(weights[t][i]) && weights[t][i] > 0);
        }
        bwe_spectral_distortion(&side, (float *)flat, 32, flat[0], 0, BWE_COUNT(values), sd);
        assert_near(sd[0], 0, 1e-5);
        for (size_t t = 0; t < BWE_COUNT(values); t++)
            assert_true(isfinite(sd[t]));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(weights_and_distortion_match_their_definitions),
        cmocka_unit_test(a_frame_alone_gives_the_same_bits),
        cmocka_unit_test(equal_and_absurd_lsfs_give_finite_results),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
