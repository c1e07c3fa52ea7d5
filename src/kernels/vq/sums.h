/* Accumulating the statistics from which the centroids of a codebook's cells are computed. */
#ifndef BWEKIT_KERNELS_VQ_SUMS_H
#define BWEKIT_KERNELS_VQ_SUMS_H

#include "kernels/dispatch.h"
#include "kernels/vectors.h"
#include <stdint.h>

/* A cell's sums are a row of this many doubles: dim sums of weight times value, the count, and the
 * error. With weights, a second row follows with dim sums of the weights. */
static inline size_t bwe_cell_row(size_t dim)
{
    return (dim + 2 + BWE_PAD - 1) / BWE_PAD * BWE_PAD;
}

/* From this many columns on, summing is limited by the speed of memory. */
enum { BWE_WIDE_SUMS = 48 };

typedef struct {
    bwe_vectors vectors;
    size_t dim;
    const uint32_t *cells; /* the cell of each vector */
    const float *errors;   /* its error there */
    const float *planes;   /* NULL, or [cell][2][dim]: a point on a hyperplane, and its normal */
} bwe_summands;

typedef struct {
    /* Adds the vectors list[count] and their errors to the sums of their cells, in order. With
     * planes, it adds only those on the side of their cell's plane to which the normal points. */
    void (*add)(const bwe_summands *summands, const uint32_t *list, size_t count, double *sums);
} bwe_sums_kernels;

BWE_DECLARE_KERNELS(sums)

#endif
