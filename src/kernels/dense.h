/* Dense matrix products, which score a tile of frames and accumulate statistics from it. */
#ifndef BWEKIT_KERNELS_DENSE_H
#define BWEKIT_KERNELS_DENSE_H

#include "kernels/dispatch.h"

/* P[i][j] = bias[i] + the sum over k of A[i][k] B[k][j]. Every element is summed in order of k,
 * so it is the same bits whatever the shape, and whichever operand holds the frames. */
typedef struct {
    size_t rows, columns, depth; /* columns is a multiple of BWE_PAD */
    const float *a;              /* A[i][k] is a[i * a_row + k * a_step] */
    size_t a_row, a_step;
    const float *b; /* B[k][j] is b[k * b_step + j] */
    size_t b_step;
    const float *bias; /* may be NULL */
} bwe_product;

typedef struct {
    /* C = P, where C[i][j] is c[i * c_row + j] */
    void (*multiply)(const bwe_product *product, float *c, size_t c_row);
    /* C += P */
    void (*multiply_add)(const bwe_product *product, float *c, size_t c_row);
    /* C += P, where C is in double. With k running over frames, this accumulates statistics. */
    void (*multiply_sum)(const bwe_product *product, double *c, size_t c_row);
    /* to[j * to_row + i] = from[i * from_row + j], for any shape; nothing else is touched */
    void (*transpose)(const float *from, size_t from_row, size_t rows, size_t columns, float *to,
                      size_t to_row);
} bwe_dense_kernels;

BWE_DECLARE_KERNELS(dense)

#endif
