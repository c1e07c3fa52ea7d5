/* The weighted sums over frames from which EM estimates means and covariances. */
#ifndef BWEKIT_KERNELS_MOMENTS_H
#define BWEKIT_KERNELS_MOMENTS_H

#include "base/memory.h"
#include "kernels/dispatch.h"
#include <stdint.h>

/* Frames of `dim` values v, which are standardized to z = (v - centre) * gain. */
typedef struct {
    size_t dim;
    const float *centre, *gain;
} bwe_standardizer;

enum { BWE_SCATTER_FRAMES = 128 }; /* the most that add_scatter takes */

/* The sums of add_scatter are that of the weights w, from BWE_SCATTER_FIRST on those of w z, and
 * then the rows of the lower triangle of w z z'. Each of these parts is padded to whole vectors. */
enum { BWE_SCATTER_FIRST = BWE_PAD };

static inline size_t bwe_scatter_row(size_t dim, size_t row)
{
    const size_t length = bwe_round_up(row + 1, BWE_PAD), start = length - BWE_PAD;
    return BWE_SCATTER_FIRST + bwe_round_up(dim, BWE_PAD) + length * (row - start / 2);
}

static inline size_t bwe_scatter_size(size_t dim)
{
    return bwe_scatter_row(dim, bwe_round_up(dim, BWE_PAD / 2));
}

/* The floats in a row of its scratch: whole strips for every instruction set, and an odd number of
 * cache lines. */
static inline size_t bwe_scatter_stride(size_t dim)
{
    return bwe_round_up(dim, 6 * BWE_PAD) + BWE_PAD;
}

typedef struct {
    /* rows[t][width] = factors[t] [1, z, z^2], for frames that are `stride` floats apart. The rest
     * of a row is not touched. */
    void (*expand_rows)(const bwe_standardizer *standardizer, const float *frames, size_t stride,
                        size_t count, const float *factors, float *rows, size_t width);
    /* A sparse product: sums[row][j] += the sum of weights[row][t] terms[t][j] over the set bits t
     * of marks[row], for j < width. `weights` is a tile, and width is a multiple of BWE_PAD. */
    void (*add_marked)(const float *weights, const uint64_t *marks, size_t rows, const float *terms,
                       size_t width, double *sums);
    /* Adds `count` frames with these weights to sums[bwe_scatter_size]. `rows` is scratch for
     * `count` rows. */
    void (*add_scatter)(const bwe_standardizer *standardizer, const float *const *frames,
                        const float *weights, size_t count, float *rows, double *sums);
} bwe_moments_kernels;

BWE_DECLARE_KERNELS(moments)

#endif
