/* The kernels of the M-best search by tables; see vq/stage_tables.h. They estimate errors as 16-bit
 * integers. Those are added modulo 2^16, so only a whole sum has to fit, and not its terms. */
#ifndef BWEKIT_KERNELS_VQ_STAGES_H
#define BWEKIT_KERNELS_VQ_STAGES_H

#include "kernels/dispatch.h"
#include <stdint.h>

/* This is added to the minima, since kernels/vq/nearest.h ranks only positive values. */
enum { BWE_ESTIMATE_BIAS = 1 << 15 };

typedef struct {
    size_t paths, stage;
    size_t width;               /* the stage's size, rounded up to a multiple of 64 */
    const int16_t *path_errors; /* [paths] */
    const uint32_t *indices;    /* [paths][parts]: the codewords of the earlier stages */
    size_t parts;
    const size_t *first;     /* [stage]: the first row of each of those in the products */
    const int16_t *terms;    /* [width] */
    const int16_t *products; /* [][width] */
} bwe_table_stage;

/* Pairs of a path, which has a residual, and the index of a codeword that extends it. */
typedef struct {
    size_t count, dim;
    const uint32_t *paths, *indices;    /* [count] */
    const float *residuals, *codewords; /* [][dim] */
} bwe_extensions;

typedef struct {
    /* terms[count] = offsets + factor * products, rounded. count is a multiple of BWE_PAD. */
    void (*find_terms)(const float *offsets, const int32_t *products, float factor, size_t count,
                       int16_t *terms);

    /* Writes estimates[paths][width]: a path's error, plus the terms, plus the rows of its
     * codewords. minima[path][i] gets the least estimate of the codewords i, i + BWE_PAD and so on,
     * plus the bias. */
    void (*extend)(const bwe_table_stage *stage, int16_t *estimates, float *minima);

    /* Writes errors[count]: the squared distance between each residual and its codeword. */
    void (*errors)(const bwe_extensions *pairs, float *errors);

    /* Writes differences[count][dim]: each residual less its codeword. */
    void (*subtract)(const bwe_extensions *pairs, float *differences);
} bwe_stages_kernels;

BWE_DECLARE_KERNELS(stages)

#endif
