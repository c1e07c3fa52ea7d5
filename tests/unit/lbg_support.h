/* What the tests of codebook training share. */
#ifndef BWEKIT_TESTS_LBG_SUPPORT_H
#define BWEKIT_TESTS_LBG_SUPPORT_H

#include "train/lbg/lbg.h"
#include "vq_support.h"

enum { WIDE = 100 }; /* columns, enough for a start from principal components */

static const bwe_training usual = {.seed = 1, .iterations = 12, .tolerance = 1e-3};

static inline bwe_codebook full(size_t size, size_t dim)
{
    return (bwe_codebook){BWE_FULL, dim, 1, 1, {{size, 0, dim}}};
}

static const bwe_codebook shapes[] = {
    {BWE_FULL, 3, 1, 1, {{70, 0, 3}}},
    {BWE_SPLIT, 3, 2, 1, {{3, 0, 1}, {7, 1, 2}}},
    {BWE_MULTISTAGE, 3, 2, 9, {{3, 0, 3}, {4, 0, 3}}},
    {BWE_MULTISTAGE, 3, 4, 9, {{3, 0, 1}, {2, 1, 2}, {4, 0, 2, NULL, 1}, {2, 1, 1, NULL, 1}}},
};

static inline float *allocate_codewords(const bwe_codebook *codebook)
{
    return test_memory(bwe_codebook_values(codebook), sizeof(float));
}

static inline double mean_error(bwe_codebook codebook, const float *codewords,
                                const bwe_vectors *vectors)
{
    uint32_t *indices = test_memory(vectors->count * codebook.parts, sizeof *indices);
    bwe_codebook_attach(&codebook, codewords);
    assert_ok(bwe_codebook_encode(NULL, &codebook, vectors, indices, &err));
    double sum = 0;
    for (size_t i = 0; i < vectors->count; i++) {
        float decoded[BWE_MAX_DIM];
        bwe_codebook_sum(&codebook, indices + i * codebook.parts, decoded);
        sum += plain_error(vectors, i, decoded, codebook.dim);
    }
    return sum / (double)vectors->count;
}

static inline double train_error(const bwe_training *training, bwe_codebook codebook,
                                 const bwe_vectors *vectors)
{
    float *codewords = allocate_codewords(&codebook);
    assert_ok(bwe_codebook_train(training, vectors, &codebook, codewords, 0, &err));
    return mean_error(codebook, codewords, vectors);
}

static inline bwe_vectors wide_vectors(bwe_random *random, int kind, size_t count)
{
    return (bwe_vectors){count, draw_wide(random, kind, count, WIDE), .stride = WIDE};
}

/* Like the posteriors of phones, each vector is near one axis, and some axes are rare. */
static inline bwe_vectors near_axes(bwe_random *random, size_t count, size_t dim, double deviation)
{
    float *values = random_floats(random, count * dim);
    for (size_t i = 0; i < count * dim; i++)
        values[i] *= (float)deviation;
    for (size_t i = 0; i < count; i++)
        values[i * dim + (size_t)((double)dim * pow(bwe_random_uniform(random), 3))] += 1;
    return (bwe_vectors){count, values, .stride = dim};
}

static const bwe_codebook wide_stages = {
    BWE_MULTISTAGE, WIDE, 3, 4, {{50, 0, WIDE}, {64, 0, WIDE}, {9, 0, WIDE}}};

#endif
