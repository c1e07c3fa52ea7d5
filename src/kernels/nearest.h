/* The search for the nearest codeword.
 *
 * Every error is summed from differences, column by column in order. So it stays accurate however
 * far the data lies from zero, `scan` and `walk` give the same bits, and since rounding is
 * monotonic, the error of a box is never above that of a codeword inside it. */
#ifndef BWEKIT_KERNELS_NEAREST_H
#define BWEKIT_KERNELS_NEAREST_H

#include "kernels/dispatch.h"
#include "kernels/vectors.h"
#include <stdbool.h>
#include <stdint.h>

enum {
    BWE_FAN = BWE_PAD,   /* codewords in a block or leaf, and children of a node */
    BWE_SCAN = 32,       /* vectors in one scan or walk */
    BWE_TREE_LEVELS = 4, /* of nodes, for the largest part */
};

/* Child i of node n is number n * BWE_FAN + i on the next level, or among the leaves. */
typedef struct {
    size_t dim, size, levels;
    const float *codewords; /* [size][dim] */
    float *
        boxes[BWE_TREE_LEVELS]; /* [node][dim][low, high][BWE_FAN]; infinite if there is no child */
    float
        *leaves; /* [leaf][dim + 1][BWE_FAN]: the codewords, then their indices, repeated to fill */
} bwe_tree;

/* Up to BWE_SCAN vectors, transposed to [dim][BWE_SCAN], and what a scan found for them. */
typedef struct {
    size_t dim;
    float *values, *weights; /* weights may be NULL */
    float errors[BWE_SCAN];
    uint32_t cells[BWE_SCAN];
} bwe_scan;

typedef enum {
    BWE_WALK_COLD,
    BWE_WALK_HINTED, /* cells already hold codewords that are likely to be near */
    BWE_WALK_RIVALS, /* only the vectors with the least error of all need get their nearest codeword
                      */
} bwe_walk_mode;

typedef struct {
    /* Finds each vector's nearest among the listed codewords[][dim], the first listed among equals.
     */
    void (*scan)(bwe_scan *scan, const float *codewords, const uint32_t *list, size_t count);

    /* Finds the nearest codeword of up to BWE_SCAN vectors, the lowest index among equals. lists
     * has room for bwe_walk_room numbers. Returns its work, as the codewords that a scan of one
     * vector would pass in that time. */
    size_t (*walk)(const bwe_tree *tree, const bwe_vectors *vectors, bwe_walk_mode mode,
                   uint32_t *lists, uint32_t *cells, float *errors);

    /* errors[count][BWE_FAN] of one vector against blocks of [dim][BWE_FAN], `pitch` floats apart
     */
    void (*measure)(const float *y, const float *weights, size_t dim, const float *blocks,
                    size_t pitch, size_t count, float *errors);

    /* errors[paths][count][BWE_FAN] of residuals[paths][dim] against packed blocks, each column
     * of which is first multiplied by its scale. paths is a multiple of 4. lows[paths][BWE_FAN]
     * gets the least over the blocks. */
    void (*extend)(const float *residuals, size_t paths, const float *scales, size_t dim,
                   const float *blocks, size_t count, float *errors, float *lows);

    /* The greatest radii[i] + sqrt(errors[i] * stretches[i]) for i < count. */
    float (*reach)(const float *errors, const float *radii, const float *stretches, size_t count);

    /* A value that at least `rank` of errors[blocks][BWE_FAN] do not exceed, and few more.
     * bins has room for 2 * rank + BWE_FAN floats. */
    float (*threshold)(const float *errors, size_t blocks, size_t rank, float *bins);

    /* Lists the places in errors[][BWE_FAN], within `blocks` from block `first` on, of the finite
     * values up to `limit` or a rounding error above. Returns how many, and may write BWE_FAN more.
     */
    size_t (*select)(const float *errors, size_t first, size_t blocks, float limit, uint32_t *list);
} bwe_nearest_kernels;

static inline size_t bwe_walk_room(size_t size)
{
    return 2 * (BWE_SCAN * (size / BWE_FAN + 1) + BWE_FAN);
}

BWE_DECLARE_KERNELS(nearest)

#endif
