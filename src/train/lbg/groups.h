/* The training vectors, sorted once into small groups of neighbours. Most codewords can then be
 * ruled out for many vectors at a time, by the triangle inequality.
 *
 * The pivot p of a group is the mean of its vectors, and m is the mean of their weights. Let
 * |v|^2 = sum_j m[j] v[j]^2. A vector y with the weights w has
 *
 *   the radius        r = |y - p|
 *   the weight ratio  s = max_j m[j] / w[j], so that |y - c|^2 <= s error(y, c) for every c
 *
 * So if some codeword is known to have the error e, the nearest codeword c of y satisfies
 *
 *   |c - p| <= r + sqrt(s e) */
#ifndef BWEKIT_TRAIN_LBG_GROUPS_H
#define BWEKIT_TRAIN_LBG_GROUPS_H

#include "base/memory.h"
#include "bwekit/parallel.h"
#include "kernels/vectors.h"
#include <stdint.h>

enum { BWE_LARGEST_GROUP = 768 }; /* vectors */

typedef struct {
    bwe_vectors vectors;     /* group after group, and in each roughly by rising radius */
    size_t count;            /* the number of groups, or 0 if the vectors are not grouped */
    size_t *starts;          /* [count + 1]: the first vector of each group, and then the end */
    float *pivots, *weights; /* [count][dim]: p and m; a few rows of zeros follow the pivots */
    float *radii, *ratios;   /* r and s of each vector */
} bwe_groups;

/* Copies the vectors into the arena, in an order that does not depend on the number of threads. A
 * set that is no larger than one group is left as it is. */
BWE_MUST_USE bwe_status bwe_groups_form(bwe_groups *groups, bwe_arena *arena, bwe_pool *pool,
                                        const bwe_vectors *vectors, size_t dim, bwe_error *err);

#endif
