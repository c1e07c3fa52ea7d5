/* The exact nearest word of one part. A tree of bounding boxes prunes the search; where that costs
 * more than it saves, all words are scanned. The results are the same bits either way. */
#ifndef BWEKIT_VQ_FINDER_H
#define BWEKIT_VQ_FINDER_H

#include "base/memory.h"
#include "bwekit/team.h"
#include "kernels/nearest.h"

typedef struct {
    bwe_tree tree;
    float *blocks;        /* [block][dim][BWE_FAN]: the words in order, then infinities */
    uint32_t *every;      /* 0, 1, 2, ... */
    uint64_t *places;     /* keys whose numbers are the words in the order of the leaves */
    const float *typical; /* weights[dim] that the tree is shaped for, or NULL */
} bwe_finder;

/* One per thread. */
typedef struct {
    _Alignas(64) bwe_scan scan;
    float *weights; /* room for the scan's */
    uint32_t *lists;
    size_t walk_work, scans_since_walk;
} bwe_finder_scratch;

/* For up to `size` words. The caller checks the arena. */
bwe_finder bwe_finder_reserve(bwe_arena *arena, size_t size, size_t dim);
bwe_finder_scratch bwe_finder_scratch_reserve(bwe_arena *arena, size_t size, size_t dim);

/* Builds the tree of words[size][dim], which must stay in place. */
void bwe_finder_build(bwe_finder *finder, bwe_team *team, const float *words, size_t size);

/* After the words have changed: keeps them in their leaves, and fits the boxes to them. */
void bwe_finder_refit(bwe_finder *finder, bwe_team *team);

static inline size_t bwe_finder_blocks(const bwe_finder *finder)
{
    return bwe_divide_up(finder->tree.size, BWE_FAN);
}

/* Puts up to BWE_SCAN vectors into the scratch's scan. */
void bwe_finder_load(bwe_finder_scratch *scratch, const bwe_vectors *vectors, size_t dim);

/* Scans list[count] for the vectors that were loaded, and writes what it found. */
void bwe_finder_scan(const bwe_finder *finder, bwe_finder_scratch *scratch, const uint32_t *list,
                     size_t count, size_t vectors, uint32_t *cells, float *errors);

/* Whether, going by the last walks, the tree would be faster than a scan of so many words. */
bool bwe_finder_would_walk(const bwe_finder_scratch *scratch, size_t vectors, size_t words);

/* Writes each vector's nearest word, the lowest index among equals, and its error. */
void bwe_finder_run(const bwe_finder *finder, bwe_finder_scratch *scratch,
                    const bwe_vectors *vectors, bwe_walk_mode mode, uint32_t *cells, float *errors);

#endif
