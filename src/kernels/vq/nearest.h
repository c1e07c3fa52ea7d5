/* The kernels of the nearest-neighbour search. A query is a vector whose nearest codeword is
 * sought, and its cell is the index of that codeword. The error is the weighted squared distance of
 * kernels/vectors.h.
 *
 * Every error is summed from differences, one column after the other. This has three consequences.
 * The error stays accurate however far the data lies from zero. `scan` and `traverse` give the same
 * bits. And since rounding is monotonic, the distance to a bounding box is never above the error of
 * a codeword inside it, so pruning is exact. */
#ifndef BWEKIT_KERNELS_VQ_NEAREST_H
#define BWEKIT_KERNELS_VQ_NEAREST_H

#include "kernels/dispatch.h"
#include "kernels/vectors.h"
#include <stdbool.h>
#include <stdint.h>

enum {
    /* The children of a node, and the codewords in a leaf or a block. A block is a matrix
     * [dim][BWE_FANOUT] with one codeword in each column. */
    BWE_FANOUT = BWE_PAD,
    BWE_QUERIES = 32,    /* the most that are searched at once */
    BWE_PATH_UNIT = 4,   /* paths that are extended at once */
    BWE_TREE_LEVELS = 4, /* of inner nodes, in the tree of the largest codebook */
};

/* A k-d tree in which every node holds the bounding boxes of its children. Child i of node n has
 * the number n * BWE_FANOUT + i on the next level, or among the leaves. */
typedef struct {
    size_t dim, size, levels;
    const float *codewords; /* [size][dim] */
    /* For each level, [node][dim][low, high][BWE_FANOUT]. The box of a missing child is at
     * infinity. */
    float *boxes[BWE_TREE_LEVELS];
    /* [leaf][dim + 1][BWE_FANOUT]: a block of codewords, and then a row with their indices. The
     * last leaf is filled up with copies of its last codeword. */
    float *leaves;
} bwe_tree;

/* The queries of a linear scan, and its results. */
typedef struct {
    size_t dim;
    float *values, *weights; /* [dim][BWE_QUERIES]; weights may be NULL */
    float errors[BWE_QUERIES];
    uint32_t cells[BWE_QUERIES];
} bwe_scan;

typedef enum {
    BWE_UNHINTED,
    /* On entry, the cells hold codewords that are likely to be near. This affects only the time. */
    BWE_HINTED,
    /* Only the queries with the least error of all are sure to get their nearest codeword. The
     * others get some larger error. */
    BWE_BEST_QUERY_ONLY,
} bwe_tree_mode;

typedef struct {
    /* Finds each query's nearest codeword among those of codewords[][dim] that list[count] names.
     * Ties go to the one that is listed first. */
    void (*scan)(bwe_scan *scan, const float *codewords, const uint32_t *list, size_t count);

    /* Finds the nearest codewords of up to BWE_QUERIES vectors by branch and bound. Ties go to the
     * lowest index. `frontier` is scratch for bwe_frontier_size numbers. Returns an estimate of its
     * cost, where 1 is the cost of comparing one query with one codeword in a scan. */
    size_t (*traverse)(const bwe_tree *tree, const bwe_vectors *vectors, bwe_tree_mode mode,
                       uint32_t *frontier, uint32_t *cells, float *errors);

    /* Writes errors[count][BWE_FANOUT] for y against `count` blocks, `stride` floats apart. */
    void (*distances)(const float *y, const float *weights, size_t dim, const float *blocks,
                      size_t stride, size_t count, float *errors);

    /* Extends the paths of an M-best search. Writes errors[paths][count][BWE_FANOUT], the
     * unweighted squared distances between residuals[paths][dim] and the codewords of `count`
     * adjacent blocks, after multiplying component j of each codeword by scales[j].
     * minima[paths][BWE_FANOUT] gets their least over the blocks. `paths` is a multiple of
     * BWE_PATH_UNIT. */
    void (*extend)(const float *residuals, size_t paths, const float *scales, size_t dim,
                   const float *blocks, size_t count, float *errors, float *minima);

    /* Writes search_radii[BWE_QUERIES]: radii[i] + sqrt(errors[i] * ratios[i]) for i < count, and
     * returns the greatest. train/lbg/groups.h derives this bound. */
    float (*search_radius)(const float *errors, const float *radii, const float *ratios,
                           size_t count, float *search_radii);

    /* Returns an upper bound on the rank-th least of errors[blocks][BWE_FANOUT], which is usually
     * close to it. `bins` is scratch for 2 * rank + BWE_FANOUT floats. */
    float (*threshold)(const float *errors, size_t blocks, size_t rank, float *bins);

    /* Looks at `blocks` rows of errors[][BWE_FANOUT], from row `first` on. Lists the positions of
     * the finite values that exceed `limit` by at most a rounding error, and returns how many there
     * are. It may write up to BWE_FANOUT numbers past the end of the list. */
    size_t (*select)(const float *errors, size_t first, size_t blocks, float limit, uint32_t *list);
} bwe_nearest_kernels;

/* Room for two lists, each of which could hold every leaf for every query. */
static inline size_t bwe_frontier_size(size_t size)
{
    return 2 * (BWE_QUERIES * (size / BWE_FANOUT + 1) + BWE_FANOUT);
}

BWE_DECLARE_KERNELS(nearest)

#endif
