/* Training vectors, gathered once into compact groups so that most codewords can be ruled out
 * for many vectors at a time.
 *
 * A group has an anchor a and weights m, under which |.| is its norm. A vector y of the group has
 * a radius r = |y - a|, and a stretch s such that |y - c|^2 <= s * error(y, c) for every c. By the
 * triangle inequality, a codeword c with an error of at most e has |c - a| <= r + sqrt(s e). */
#ifndef BWEKIT_TRAIN_LBG_GROUPS_H
#define BWEKIT_TRAIN_LBG_GROUPS_H

#include "base/memory.h"
#include "bwekit/parallel.h"
#include "kernels/vectors.h"
#include <stdint.h>

typedef struct {
    bwe_vectors vectors;      /* group after group, and in each from the anchor outwards */
    size_t count;             /* of groups; 0 if the vectors are in no such order */
    size_t *starts;           /* [count + 1] */
    float *anchors, *metrics; /* [count][dim] */
    float *radii, *stretches; /* of each vector */
} bwe_groups;

/* Copies the vectors into the arena. Their new order does not depend on the pool. */
BWE_MUST_USE bwe_status bwe_groups_form(bwe_groups *groups, bwe_arena *arena, bwe_pool *pool,
                                        const bwe_vectors *vectors, size_t dim, bwe_error *err);

/* Copies one vector, drawn at random, from every `step` in a row. The caller checks the arena. */
bwe_vectors bwe_vectors_sample(bwe_arena *arena, bwe_pool *pool, const bwe_vectors *vectors,
                               size_t dim, size_t step, uint64_t seed);

#endif
