/* The inner loops of linear algebra in double precision. Matrices may have any shape and alignment,
 * and nothing outside them is touched. */
#ifndef BWEKIT_KERNELS_DOUBLES_H
#define BWEKIT_KERNELS_DOUBLES_H

#include "kernels/dispatch.h"

/* P[i][j] = the sum over k of A[i][k] B[k][j] */
typedef struct {
    size_t rows, columns, depth;
    const double *a; /* A[i][k] is a[i * a_row + k * a_step] */
    size_t a_row, a_step;
    const double *b; /* B[k][j] is b[k * b_step + j] */
    size_t b_step;
} bwe_double_product;

/* Replaces two rows p and q by cosine p + sine q and cosine q - sine p. */
typedef struct {
    double cosine, sine;
} bwe_rotation;

typedef struct {
    /* C += factor P, where C[i][j] is c[i * c_row + j] */
    void (*multiply_add)(const bwe_double_product *product, double factor, double *c, size_t c_row);
    /* A -= v w' + w v', and then product = A u, for a symmetric A[i][j] = a[i * a_row + j] with i,
     * j < n. Of the upper triangle, this reads and updates only some elements near the
     * diagonal, which are the same ones for every n. */
    void (*update_and_multiply)(double *a, size_t a_row, size_t n, const double *v, const double *w,
                                const double *u, double *product);
    /* Applies rotations[count - 1 - i] to rows i and i + 1, for each i < count in turn. Row i
     * starts at rows[i * stride]. */
    void (*rotate)(const bwe_rotation *rotations, size_t count, double *rows, size_t stride,
                   size_t columns);
} bwe_doubles_kernels;

BWE_DECLARE_KERNELS(doubles)

#endif
