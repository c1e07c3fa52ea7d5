/* Second moments in double, for least squares, which squares the condition of its data. */
#ifndef BWEKIT_KERNELS_SCATTER_H
#define BWEKIT_KERNELS_SCATTER_H

#include "kernels/dispatch.h"

enum { BWE_SCATTER_PAD = 8 };

typedef struct {
    /* sums[i][j] += the sum over t of rows[t][i] rows[t][j], at least for j >= i. Both matrices
     * are `width` wide, a multiple of BWE_SCATTER_PAD, and aligned to 64 bytes. */
    void (*add_outer_products)(const double *rows, size_t count, size_t width, double *sums);
} bwe_scatter_kernels;

BWE_DECLARE_KERNELS(scatter)

#endif
