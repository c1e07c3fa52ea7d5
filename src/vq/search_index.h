/* The exact nearest-neighbour search among the codewords of one part. Among narrow codewords, a k-d
 * tree prunes the search. Where the tree costs more than it saves, all codewords are scanned
 * instead, and the results are the same bits either way. kernels/vq/nearest.h has both methods, and
 * tree.c builds the tree. Among many wide codewords, vq/projected_index.h takes the tree's place.
 * search_index.c chooses between the methods. */
#ifndef BWEKIT_VQ_SEARCH_INDEX_H
#define BWEKIT_VQ_SEARCH_INDEX_H

#include "base/memory.h"
#include "base/tasks.h"
#include "kernels/vq/nearest.h"
#include "vq/projected_index.h"

typedef struct {
    bwe_tree tree;
    float *blocks; /* [block][dim][BWE_FANOUT]: the codewords by index, padded with infinities */
    uint32_t *all; /* 0, 1, 2, ...: the list for a scan of all codewords */
    uint64_t *leaf_order;      /* the codewords in the order of the leaves, as keys of vq/rank.h */
    const float *mean_weights; /* [dim], or NULL: the tree is shaped for weights like these */
    bwe_projected_index *projected; /* NULL, unless bwe_search_index_project was called */
} bwe_search_index;

/* What one thread needs to search one index. */
typedef struct {
    _Alignas(64) bwe_scan scan;
    float *weights; /* the memory of scan.weights, which is NULL for unweighted queries */
    uint32_t *frontier;
    size_t tree_cost; /* a running mean of the tree's cost per query, or 0 if it is unknown */
    size_t scans_since_tree;
    bwe_projected_scratch projected;
} bwe_query_scratch;

/* Whether an unweighted search among such codewords is faster with a projection. */
static inline bool bwe_projection_pays(size_t size, size_t dim)
{
    enum { LEAST_SIZE = 48, LEAST_DIM = 24 };
    return size >= LEAST_SIZE && dim >= LEAST_DIM;
}

static inline bool bwe_is_projected(const bwe_search_index *self)
{
    return self->projected && bwe_projection_pays(self->tree.size, self->tree.dim);
}

/* These allocate for up to `size` codewords. The caller checks the arena. */
bwe_search_index bwe_search_index_reserve(bwe_arena *arena, size_t size, size_t dim);
bwe_query_scratch bwe_query_scratch_reserve(bwe_arena *arena, size_t size, size_t dim);

/* Makes the index use this projection in place of the tree, for up to `size` codewords. It may be
 * built on this many threads. Weighted queries are then scanned. The caller checks the arena. */
void bwe_search_index_project(bwe_search_index *self, bwe_arena *arena,
                              const bwe_projection *projection, size_t size, int threads);

/* Builds the index of codewords[size][dim], which must stay in place while it is used. */
void bwe_search_index_build(bwe_search_index *self, bwe_executor *executor, const float *codewords,
                            size_t size);

/* Updates the index after the values of the codewords have changed. Each stays in its leaf, and the
 * boxes are fitted anew. This is cheaper than building, but the tree prunes less well. */
void bwe_search_index_refit(bwe_search_index *self, bwe_executor *executor);

/* The same two for the tree and the blocks alone, which a projected index otherwise lacks. */
void bwe_tree_build(bwe_search_index *self, bwe_executor *executor, const float *codewords,
                    size_t size);
void bwe_tree_refit(bwe_search_index *self, bwe_executor *executor);

static inline size_t bwe_search_index_blocks(const bwe_search_index *self)
{
    return bwe_divide_up(self->tree.size, BWE_FANOUT);
}

/* Writes each vector's nearest codeword to cells, and its error to errors. Ties go to the lowest
 * index. */
void bwe_find_nearest(const bwe_search_index *self, bwe_query_scratch *scratch,
                      const bwe_vectors *vectors, bwe_tree_mode mode, uint32_t *cells,
                      float *errors);

/* The calls below are the steps of bwe_find_nearest, for a caller that can rule out codewords. */

/* Whether, going by its recent cost, the tree would be faster for this many queries than a scan of
 * this many codewords. */
bool bwe_tree_is_faster(const bwe_query_scratch *scratch, size_t queries, size_t codewords);

/* Transposes up to BWE_QUERIES vectors into scratch->scan. */
void bwe_load_queries(bwe_query_scratch *scratch, const bwe_vectors *vectors, size_t dim);

/* Scans the codewords in list[count], and writes the results of the queries that were loaded. */
void bwe_scan_candidates(const bwe_search_index *self, bwe_query_scratch *scratch,
                         const uint32_t *list, size_t count, size_t queries, uint32_t *cells,
                         float *errors);

#endif
