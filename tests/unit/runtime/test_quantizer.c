/* Decoding, and the stored form of a codebook. */
#include "../vq_support.h"
#include "bwekit/lbg.h"
#include "dsp/lsf_order.h"
#include "vq/codebook.h"

enum { ORDER = 10 };

static const bwe_layout lsf_layout = {
    .y = {BWE_KIND_LSF, ORDER, 0, ORDER, .rate = 8000, .window = 240}};

/* Builds A(z) from the LSFs, and steps down through its reflection coefficients. */
static bool is_stable(const float lsf[ORDER])
{
    double halves[2][ORDER + 2] = {{1, 1}, {1, -1}}, a[ORDER + 1], lower[ORDER + 1];
    for (size_t i = 0; i < ORDER; i++)
        for (size_t k = ORDER + 1; k > 0; k--)
            halves[i % 2][k] += -2 * cos((double)lsf[i]) * halves[i % 2][k - 1] +
                                (k > 1 ? halves[i % 2][k - 2] : 0);
    for (size_t k = 0; k <= ORDER; k++)
        a[k] = (halves[0][k] + halves[1][k]) / 2;
    for (size_t m = ORDER; m > 0; m--) {
        if (!(fabs(a[m]) < 1))
            return false;
        for (size_t k = 0; k < m; k++)
            lower[k] = (a[k] - a[m] * a[m - k]) / (1 - a[m] * a[m]);
        memcpy(a, lower, m * sizeof *a);
    }
    return true;
}

TEST(ordering_makes_any_vector_rise_and_moves_continuously)
{
    bwe_random random = bwe_random_start(3, 0);
    for (size_t trial = 0; trial < 310; trial++) {
        const size_t order = 2 + trial % 31;
        float *lsf = random_floats(&random, order), nudged[BWE_MAX_LSF_ORDER];
        for (size_t i = 0; i < order; i++) {
            lsf[i] = lsf[i] * (float[]){0, 0.01F, 1, 1e15F}[trial % 4] + (float)(trial % 5);
            nudged[i] = lsf[i] + 1e-4F * (float)bwe_random_uniform(&random);
        }
        bwe_order_lsfs(lsf, order);
        bwe_order_lsfs(nudged, order);
        for (size_t i = 0; i < order; i++) {
            assert_true(lsf[i] > (i ? lsf[i - 1] : 0) + 0.005 && lsf[i] < M_PI - 0.005);
            assert_near(nudged[i], lsf[i], 1.1e-4);
        }
    }
    float apart[] = {0.3F, 0.1F, 3, 0.31F};
    bwe_order_lsfs(apart, 4);
    assert_memory_equal(apart, ((float[]){0.1F, 0.3F, 0.31F, 3}), sizeof apart);
    for (size_t close = 0; close <= 3; close++) { /* rising already, but with one gap too small */
        float lsf[] = {0, 0.5F, 1, 2, (float)M_PI};
        lsf[bwe_max(close, 1)] = close ? lsf[close + 1] - 0.005F : 0.005F;
        bwe_order_lsfs(lsf + 1, 3);
        assert_near(lsf[close + 1] - lsf[close], 0.006, 1e-6);
    }
}

static float *draw_lsfs(bwe_random *random, size_t count, size_t stride)
{
    float *lsfs = draw_values(random, UNIFORM, count, stride);
    for (size_t i = 0; i < count * stride; i++)
        lsfs[i] = 0.28F * ((float)(i % stride) + 0.5F + 0.9F * lsfs[i]);
    return lsfs;
}

TEST(a_stored_codebook_encodes_alike_in_any_batch_and_decodes_stable_filters)
{
    enum { FRAMES = 300, STRIDE = ORDER + 3 };
    bwe_random random = bwe_random_start(4, 0);
    const float *y = draw_lsfs(&random, FRAMES, STRIDE),
                *codewords = draw_lsfs(&random, 300, ORDER);
    float *steps = random_floats(&random, 20 * ORDER);
    for (size_t i = 0; i < 20 * ORDER; i++)
        steps[i] *= 0.15F;
    const bwe_codebook codebooks[] = {
        {BWE_FULL, ORDER, 1, 1, {{300, 0, ORDER, codewords}}},
        {BWE_MULTISTAGE, ORDER, 2, 4, {{30, 0, ORDER, codewords}, {20, 0, ORDER, steps}}}};
    for (size_t trial = 0; trial < 2 * BWE_WEIGHTS_COUNT; trial++) {
        const bwe_codebook *codebook = &codebooks[trial % 2];
        const bwe_weighting weighting = trial / 2;
        bwe_container *container;
        bwe_quantizer *quantizer;
        bwe_search_state *search_state;
        assert_ok(bwe_codebook_store(&container, codebook, &lsf_layout, weighting, y, NULL, &err));
        assert_ok(bwe_quantizer_open(&quantizer, container, &err));
        assert_ok(bwe_search_state_create(&search_state, quantizer, &err));
        assert_int_equal(bwe_quantizer_weighting(quantizer), weighting);
        assert_memory_equal(bwe_quantizer_mean(quantizer), y, ORDER * sizeof *y);

        float weights[FRAMES * ORDER], decoded[ORDER];
        uint32_t indices[FRAMES * 2], one[2];
        bwe_lsf_weights(weighting, &lsf_layout.y, y, STRIDE, FRAMES, weights, ORDER);
        bwe_quantizer_encode(search_state, y, STRIDE, FRAMES, indices);
        assert_memory_equal(indices,
                            search(codebook, &(bwe_vectors){FRAMES, y, weights, STRIDE, ORDER}),
                            FRAMES * codebook->parts * sizeof *indices);
        for (uint32_t t = 0; t < FRAMES; t++) {
            bwe_quantizer_encode(search_state, y + t * STRIDE, STRIDE, 1, one);
            assert_memory_equal(one, indices + t * codebook->parts, codebook->parts * sizeof *one);
            bwe_quantizer_decode(quantizer, (uint32_t[]){t % 30, t / 15}, 1, decoded);
            assert_true(is_stable(decoded));
        }
        bwe_search_state_destroy(search_state);
        bwe_quantizer_destroy(quantizer);
        bwe_container_destroy(container);
    }
    assert_false(is_stable((float[]){0.3F, 0.2F, 0.6F, 0.9F, 1.2F, 1.5F, 1.8F, 2.1F, 2.4F, 2.7F}));
}

static void check_invalid(const bwe_codebook *codebook, const bwe_layout *layout, int weighting,
                          const char *message)
{
    bwe_container *container;
    bwe_quantizer *quantizer;
    assert_ok(
        bwe_codebook_store(&container, codebook, layout, weighting, (float[ORDER]){0}, NULL, &err));
    assert_refused(bwe_quantizer_open(&quantizer, container, &err), BWE_EDATA, message);
    assert_null(quantizer);
    bwe_container_destroy(container);
}

TEST(a_container_that_is_no_valid_codebook_is_refused)
{
    const float codewords[4 * ORDER] = {[39] = 1e30F};
    const bwe_part whole = {2, 0, ORDER, codewords}, half = {2, 0, ORDER / 2, codewords};
    const bwe_layout foreign = bwe_layout_foreign(0, ORDER);
    check_invalid(&(bwe_codebook){BWE_FULL, ORDER, 1, 1, {whole}}, &foreign, BWE_WEIGHTS_SD,
                  "suit its features");
    check_invalid(&(bwe_codebook){BWE_FULL, ORDER, 1, 1, {whole}}, &lsf_layout, 3,
                  "suit its features");
    check_invalid(&(bwe_codebook){BWE_FULL, ORDER, 0, 1}, &foreign, 0, "number of parts");
    check_invalid(&(bwe_codebook){7, ORDER, 2, 1, {half, half}}, &foreign, 0, "number of parts");
    check_invalid(&(bwe_codebook){BWE_FULL, ORDER, 1, 1, {half}}, &foreign, 0, "cover");
    check_invalid(&(bwe_codebook){BWE_SPLIT, ORDER, 2, 1, {half, whole}}, &foreign, 0, "cover");
    check_invalid(&(bwe_codebook){BWE_MULTISTAGE, ORDER, 2, 1, {half, whole}}, &foreign, 0,
                  "cover");
    const bwe_part even = {2, 0, ORDER / 2, codewords, 1}, sparse = {2, 0, ORDER / 2, codewords, 9};
    check_invalid(&(bwe_codebook){BWE_MULTISTAGE, ORDER, 2, 1, {whole, half}}, &foreign, 0,
                  "cover");
    check_invalid(&(bwe_codebook){BWE_MULTISTAGE, ORDER, 2, 1, {half, half}}, &foreign, 0, "cover");
    check_invalid(&(bwe_codebook){BWE_SPLIT, ORDER, 2, 1, {even, half}}, &foreign, 0, "cover");
    check_invalid(&(bwe_codebook){BWE_SPLIT, ORDER, 2, 1, {sparse, sparse}}, &foreign, 0, "cover");
    check_invalid(&(bwe_codebook){BWE_MULTISTAGE, ORDER, 2, 257, {whole, whole}}, &foreign, 0,
                  "survivors");
    check_invalid(&(bwe_codebook){BWE_FULL, ORDER, 1, 1, {{4, 0, ORDER, codewords}}}, &foreign, 0,
                  "too large");

    bwe_container *container;
    bwe_quantizer *quantizer;
    assert_ok(bwe_container_create(&container, "gmm", &foreign, NULL, &err));
    assert_refused(bwe_quantizer_open(&quantizer, container, &err), BWE_EDATA, "not a codebook");
    bwe_container_destroy(container);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(ordering_makes_any_vector_rise_and_moves_continuously),
        cmocka_unit_test(a_stored_codebook_encodes_alike_in_any_batch_and_decodes_stable_filters),
        cmocka_unit_test(a_container_that_is_no_valid_codebook_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
