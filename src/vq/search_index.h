/* The exact nearest codeword of one part. A tree of bounding boxes prunes the search; where that
 * costs more than it saves, all codewords are scanned. The results are the same bits either way. */
#ifndef BWEKIT_VQ_SEARCH_INDEX_H
#define BWEKIT_VQ_SEARCH_INDEX_H

#include "base/memory.h"
#include "base/tasks.h"
#include "kernels/nearest.h"

typedef struct {
    bwe_tree tree;
    float *blocks;        /* [block][dim][BWE_FANOUT]: the codewords in order, then infinities */
    uint32_t *every;      /* 0, 1, 2, ... */
    uint64_t *places;     /* keys whose numbers are the codewords in the order of the leaves */
    const float *typical; /* weights[dim] that the tree is shaped for, or NULL */
} bwe_search_index;

/* One per thread. */
typedef struct {
    _Alignas(64) bwe_scan scan;
    float *weights; /* room for the scan's */
    uint32_t *lists;
    size_t walk_work, scans_since_walk;
} bwe_search_index_scratch;

/* For up to `size` codewords. The caller checks the arena. */
bwe_search_index bwe_search_index_reserve(bwe_arena *arena, size_t size, size_t dim);
bwe_search_index_scratch bwe_search_index_scratch_reserve(bwe_arena *arena, size_t size,
                                                          size_t dim);

/* Builds the tree of codewords[size][dim], which must stay in place. */
void bwe_search_index_build(bwe_search_index *search_index, bwe_executor *executor,
                            const float *codewords, size_t size);

/* After the codewords have changed: keeps them in their leaves, and fits the boxes to them. */
void bwe_search_index_refit(bwe_search_index *search_index, bwe_executor *executor);

static inline size_t bwe_search_index_blocks(const bwe_search_index *search_index)
{
    return bwe_divide_up(search_index->tree.size, BWE_FANOUT);
}

/* Puts up to BWE_QUERIES vectors into the scratch's scan. */
void bwe_search_index_load(bwe_search_index_scratch *scratch, const bwe_vectors *vectors,
                           size_t dim);

/* Scans list[count] for the vectors that were loaded, and writes what it found. */
void bwe_search_index_scan(const bwe_search_index *search_index, bwe_search_index_scratch *scratch,
                           const uint32_t *list, size_t count, size_t vectors, uint32_t *cells,
                           float *errors);

/* Whether, going by the last walks, the tree would be faster than a scan of so many codewords. */
bool bwe_search_index_would_walk(const bwe_search_index_scratch *scratch, size_t vectors,
                                 size_t codewords);

/* Writes each vector's nearest codeword, the lowest index among equals, and its error. */
void bwe_search_index_run(const bwe_search_index *search_index, bwe_search_index_scratch *scratch,
                          const bwe_vectors *vectors, bwe_tree_mode mode, uint32_t *cells,
                          float *errors);

#endif
