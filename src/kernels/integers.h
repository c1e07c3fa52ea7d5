/* Matrix products in small integers, and the rounding of their factors. An x86 processor multiplies
 * twice as many 16-bit integers as floats in the same time, and four times as many bytes.
 *
 * Each row or column of a factor is scaled to a given Euclidean length before it is rounded, and a
 * value is then about its integer times that row's or column's scale. By the Cauchy-Schwarz
 * inequality, no sum of products is greater than the product of two such lengths. */
#ifndef BWEKIT_KERNELS_INTEGERS_H
#define BWEKIT_KERNELS_INTEGERS_H

#include "kernels/dispatch.h"
#include <stdint.h>

/* x86 multiplies unsigned bytes by signed ones, so those of the left factor are stored plus 128. */
typedef enum { BWE_SHORTS, BWE_LEFT_BYTES, BWE_RIGHT_BYTES } bwe_integer_type;

/* The greatest lengths for bytes. With them, two neighbouring products fit 16 bits in spite of the
 * offset, and so does a sum of up to 32,768 products without it. */
enum { BWE_LEFT_LENGTH = 127, BWE_RIGHT_LENGTH = 105 };

/* Element [i][j] is values[i * stride + j], and columns is a multiple of BWE_PAD. */
typedef struct {
    const float *values;
    size_t rows, columns, stride;
} bwe_float_rows;

/* The same in integers, for which the stride counts words of 32 bits. */
typedef struct {
    bwe_integer_type type;
    void *words;
    size_t stride;
} bwe_integer_rows;

/* C[i][j] = row_scales[i] column_scales[j] times the sum over k of A[i][k] . B[k][j]. Those are
 * words of two shorts or four bytes, and the dot is their inner product. */
typedef struct {
    size_t rows, columns, depth; /* columns is a multiple of BWE_PAD */
    const uint32_t *a;           /* A[i][k] is a[i * a_row + k * a_step] */
    size_t a_row, a_step;
    const uint32_t *b; /* B[k][j] is b[k * b_step + j] */
    size_t b_step;
    const float *row_scales, *column_scales; /* the second may be NULL */
    float *c;                                /* C[i][j] is c[i * c_row + j] */
    size_t c_row;
} bwe_integer_product;

typedef struct {
    void (*multiply_shorts)(const bwe_integer_product *product);
    void (*multiply_bytes)(const bwe_integer_product *product);
    /* Rounds each row at this length, and writes scales[rows]. Column j is first multiplied by
     * factors[j], unless that is NULL. */
    void (*round_rows)(const bwe_float_rows *from, const float *factors, float length,
                       const bwe_integer_rows *to, float *scales);
    /* sums[j] = the sum of the squares in column j, and a little more so that it is not 0 */
    void (*column_squares)(const bwe_float_rows *from, float *sums);
    /* Multiplies column j by gains[j], and rounds it to bytes. Each four rows become one row of
     * words. */
    void (*round_columns)(const bwe_float_rows *from, const float *gains,
                          const bwe_integer_rows *to);
} bwe_integers_kernels;

BWE_DECLARE_KERNELS(integers)

#endif
