/* The steps that come before and after the matrix products of a Gaussian mixture. They work on
 * tiles, which have one frame in each column. Each takes the first `frames` columns, and may touch
 * those up to the next multiple of BWE_PAD. A score is a log-likelihood to base 2. */
#ifndef BWEKIT_KERNELS_GAUSSIAN_H
#define BWEKIT_KERNELS_GAUSSIAN_H

#include "kernels/dispatch.h"
#include <stdbool.h>
#include <stdint.h>

/* A likelihood under 2^-76 of the best one counts as 0, which avoids slow denormal numbers. In an
 * HMM, the transitions into and out of a state can favour it by at most 1e16, or 2^53. That leaves
 * such a likelihood under 2^-23, the precision of a float. */
enum { BWE_NEGLIGIBLE_BITS = 76 };

typedef struct {
    /* On entry, rows 1 to dim hold the features v. Standardizes them to z = (v - centre) * gain,
     * and makes each column [1, z], or with `squares`, [1, z, z^2]. Columns past `frames` get
     * z = 0. */
    void (*expand)(float *tile, size_t frames, size_t dim, const float *centre, const float *gain,
                   bool squares);
    /* scores[t] = constant - |L [1, z_t]|^2, where z is a tile of dim rows. Row i of L has i + 2
     * elements, and the rows lie end to end. */
    void (*score_full)(const float *z, size_t frames, size_t dim, const float *triangle,
                       float constant, float *scores);
    /* peak[t] = the greatest value in column t, ignoring NaN */
    void (*column_max)(const float *tile, size_t frames, size_t rows, float *peak);
    /* A softmax within each group of `size` rows. Row g of sums gets the sum of 2^(score - peak)
     * over group g. Each score is replaced by its term divided by that sum, or by 0 if the sum is
     * 0. */
    void (*softmax)(float *scores, size_t frames, size_t groups, size_t size, const float *peak,
                    float *sums);
    /* sums[t] = the sum of 2^(score - peak) over column t, less the terms that are under the
     * precision of a float. Marks the terms over `least` as `mark` does, and puts them in place of
     * their scores. The other scores become garbage. */
    void (*exponentiate)(float *scores, size_t frames, size_t rows, const float *peak, float *sums,
                         float least, uint64_t *marks);
    /* Multiplies the rows of each group g by row g of weights. */
    void (*weight_rows)(float *tile, size_t frames, size_t groups, size_t size,
                        const float *weights);
    /* sum[t] = the sum over rows of a[row][t] b[row][t] */
    void (*column_dot)(const float *a, const float *b, size_t frames, size_t rows, float *sum);
    /* logs[t] += log2 values[t], for positive values */
    void (*add_log2)(const float *values, size_t frames, double *logs);
    /* Sets bit t of marks[row] where tile[row][t] > least, and clears the others. */
    void (*mark)(const float *tile, size_t frames, size_t rows, float least, uint64_t *marks);
} bwe_gaussian_kernels;

BWE_DECLARE_KERNELS(gaussian)

#endif
