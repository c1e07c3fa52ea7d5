/* What the tests of the quantizers share: data of several kinds, and reference answers from
 * plain loops in double. */
#ifndef BWEKIT_TESTS_VQ_SUPPORT_H
#define BWEKIT_TESTS_VQ_SUPPORT_H

#include "kernels/vectors.h"
#include "support.h"
#include "vq/search.h"

typedef enum {
    UNIFORM,
    CLUSTERED,
    DUPLICATED, /* on a coarse grid, which makes many ties */
    FAR_APART,  /* at 0 or 1e4, with a deviation of 1e-2 */
    DATA_KINDS
} data_kind;

static inline float *draw_values(bwe_random *random, data_kind kind, size_t count, size_t dim)
{
    float *values = test_memory(count * dim, sizeof *values);
    for (size_t i = 0; i < count; i++) {
        const uint64_t cluster = bwe_random_below(random, 12);
        bwe_random centre = bwe_random_start(cluster, 0);
        for (size_t j = 0; j < dim; j++) {
            const double u = bwe_random_uniform(random);
            values[i * dim + j] =
                (float)(kind == UNIFORM      ? u
                        : kind == CLUSTERED  ? 8 * bwe_random_uniform(&centre) + u
                        : kind == DUPLICATED ? (j < 4 ? floor(3 * u) : 0)
                                             : 1e4 * (double)(cluster % 2) + 0.03 * u);
        }
    }
    return values;
}

/* Wide vectors, with the troubles that bounds in fixed point could have. */
typedef enum {
    CORRELATED = DATA_KINDS, /* of a slowly falling spectrum */
    LOW_RANK,
    SOME_WILD,
    TINY,
    HUGE_VALUES,
    WIDE_KINDS
} wide_kind;

static inline float *draw_wide(bwe_random *random, int kind, size_t count, size_t dim)
{
    if (kind < DATA_KINDS)
        return draw_values(random, (data_kind)kind, count, dim);
    float *values = test_memory(count * dim, sizeof *values);
    for (size_t i = 0; i < count; i++) {
        const bool is_wild = kind == SOME_WILD && bwe_random_below(random, 100) == 0;
        const double scale = is_wild ? 1e9 : kind == TINY ? 1e-19 : kind == HUGE_VALUES ? 1e14 : 1;
        double level = 0, slope = bwe_random_normal(random);
        for (size_t j = 0; j < dim; j++) {
            level += kind == LOW_RANK ? slope / 50 : bwe_random_uniform(random) - 0.5 - level / 30;
            values[i * dim + j] = (float)(scale * (level + 3));
        }
    }
    return values;
}

static inline bwe_vectors draw_vectors(bwe_random *random, data_kind kind, size_t count, size_t dim,
                                       bool weighted)
{
    float *weights = weighted ? test_memory(count * dim, sizeof *weights) : NULL;
    for (size_t i = 0; weighted && i < count * dim; i++)
        weights[i] = (float)(1 + bwe_random_below(random, 8)) / (i / dim % 2 ? 4.0F : 64.0F);
    return (bwe_vectors){count, draw_values(random, kind, count, dim), weights, dim, dim};
}

static inline double plain_error(const bwe_vectors *vectors, size_t index, const float *codeword,
                                 size_t dim)
{
    const float *y = bwe_values_at(vectors, index), *weights = bwe_weights_at(vectors, index);
    double sum = 0;
    for (size_t j = 0; j < dim; j++)
        sum += (weights ? weights[j] : 1) * ((double)y[j] - codeword[j]) *
               ((double)y[j] - codeword[j]);
    return sum;
}

static inline size_t plain_nearest(const bwe_vectors *vectors, size_t index, const float *codewords,
                                   size_t size, size_t dim)
{
    size_t nearest = 0;
    double least = INFINITY;
    for (size_t codeword = 0; codeword < size; codeword++) {
        const double error = plain_error(vectors, index, codewords + codeword * dim, dim);
        nearest = error < least ? codeword : nearest;
        least = error < least ? error : least;
    }
    return nearest;
}

/* The cell must be that of the plain loop, or be farther only by a rounding error. An exact tie
 * must go to the same index. */
static inline void check_nearest(const bwe_vectors *vectors, size_t index, const float *codewords,
                                 size_t size, size_t dim, uint32_t cell)
{
    const size_t nearest = plain_nearest(vectors, index, codewords, size, dim);
    if (cell == nearest)
        return;
    assert_true(cell < size);
    const double least = plain_error(vectors, index, codewords + nearest * dim, dim);
    const double error = plain_error(vectors, index, codewords + cell * dim, dim);
    assert_true(error > least && error < least * (1 + 1e-5));
}

static inline uint32_t *search(const bwe_codebook *codebook, const bwe_vectors *vectors)
{
    uint32_t *indices = test_memory(vectors->count * codebook->parts, sizeof *indices);
    BWE_SCRATCH(arena);
    assert_null(bwe_codebook_validate(codebook));
    bwe_search_scratch scratch = bwe_search_scratch_reserve(&arena, codebook);
    bwe_search built;
    assert_ok(bwe_search_build(&built, codebook, NULL, NULL, &arena, &err));
    bwe_search_run(&built, &scratch, vectors, indices);
    return indices;
}

#endif
