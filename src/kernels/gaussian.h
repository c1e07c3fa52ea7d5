/* Row operations on tiles, around the products that score Gaussians and gather their statistics.
 * Each works on the first `frames` columns of a tile, and may touch those up to the next
 * multiple of BWE_PAD. */
#ifndef BWEKIT_KERNELS_GAUSSIAN_H
#define BWEKIT_KERNELS_GAUSSIAN_H

#include "kernels/dispatch.h"
#include <stdbool.h>
#include <stdint.h>

/* A likelihood this many bits under the best one counts as 0, which keeps denormals out. Two
 * transitions at their floor, 53 bits, cannot lift it to where a float would notice. */
enum { BWE_NEGLIGIBLE_BITS = 76 };

typedef struct {
    /* Rows 1 to dim hold values v. Makes the tile [1, z, z^2] with z = (v - centre) * gain, or if
     * full, [1, z, the upper triangle of z z' row by row]. Columns past `frames` get z = 0. */
    void (*expand)(float *tile, size_t frames, size_t dim, const float *centre, const float *gain,
                   bool full);
    /* Ignores NaN. */
    void (*column_max)(const float *tile, size_t frames, size_t rows, float *peak);
    /* Row g of sums becomes the sum of 2^(score - peak) over rows g * size .. (g + 1) * size - 1,
     * and each of those rows its share of that sum, or 0 if the sum is. */
    void (*soften)(float *scores, size_t frames, size_t groups, size_t size, const float *peak,
                   float *sums);
    /* Multiplies those same rows by row g of weights. */
    void (*weigh)(float *tile, size_t frames, size_t groups, size_t size, const float *weights);
    /* sum[t] = the sum over rows of a[row][t] b[row][t] */
    void (*column_dot)(const float *a, const float *b, size_t frames, size_t rows, float *sum);
    /* logs[t] += log2 values[t], for positive values */
    void (*add_log2)(const float *values, size_t frames, double *logs);
    /* Sets bit t of marks[row] where tile[row][t] > least, and returns how many it set. */
    size_t (*mark)(const float *tile, size_t frames, size_t rows, float least, uint64_t *marks);
    /* sums[row][width] += the sum over marked t of tile[row][t] terms[t][width]. width is a
     * multiple of BWE_PAD. */
    void (*add_marked)(const float *tile, const uint64_t *marks, size_t rows, const float *terms,
                       size_t width, double *sums);
} bwe_gaussian_kernels;

BWE_DECLARE_KERNELS(gaussian)

#endif
