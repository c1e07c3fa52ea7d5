#include "vq/search_index.h"

#include "kernels/dense.h"

#include <string.h>

enum {
    LINE_FLOATS = 16,
    /* The tree is taken to cost at least as much per query as scanning this many codewords. */
    MIN_TREE_COST = 160,
    /* The data may change. So the tree is tried again once the scans have cost this many times as
     * much as one trial does. */
    RETRY_FACTOR = 128,
};

bwe_query_scratch bwe_query_scratch_reserve(bwe_arena *arena, size_t size, size_t dim)
{
    bwe_query_scratch scratch = {.scan.values = BWE_NEW(arena, dim * BWE_QUERIES, float),
                                 .weights = BWE_NEW(arena, dim * BWE_QUERIES, float),
                                 .frontier = BWE_NEW(arena, bwe_frontier_size(size), uint32_t)};
    if (bwe_projection_pays(size, dim))
        scratch.projected = bwe_projected_scratch_reserve(arena, size, dim);
    return scratch;
}

void bwe_search_index_project(bwe_search_index *self, bwe_arena *arena,
                              const bwe_projection *projection, size_t size, int threads)
{
    self->projected = BWE_NEW(arena, 1, bwe_projected_index);
    if (self->projected)
        *self->projected = bwe_projected_index_reserve(arena, projection, size, threads);
}

void bwe_search_index_build(bwe_search_index *self, bwe_executor *executor, const float *codewords,
                            size_t size)
{
    self->tree.codewords = codewords;
    self->tree.size = size;
    if (bwe_is_projected(self))
        bwe_projected_index_build(self->projected, executor, codewords, size);
    else
        bwe_tree_build(self, executor, codewords, size);
}

void bwe_search_index_refit(bwe_search_index *self, bwe_executor *executor)
{
    if (bwe_is_projected(self))
        bwe_search_index_build(self, executor, self->tree.codewords, self->tree.size);
    else
        bwe_tree_refit(self, executor);
}

/* Starts loading the next batch of queries while this one is searched. A prefetch past the end of
 * the array does no harm. */
static void prefetch_next(const float *rows, size_t stride, size_t dim)
{
    const size_t step = stride <= 2 * dim ? LINE_FLOATS : bwe_max(stride, LINE_FLOATS);
    for (size_t at = BWE_QUERIES * stride; at < 2 * BWE_QUERIES * stride; at += step)
        __builtin_prefetch((const void *)((uintptr_t)rows + at * sizeof *rows)); // NOLINT
}

void bwe_load_queries(bwe_query_scratch *scratch, const bwe_vectors *vectors, size_t dim)
{
    const bwe_dense_kernels *dense = bwe_dense();
    bwe_scan *scan = &scratch->scan;
    prefetch_next(vectors->values, vectors->stride, dim);
    if (vectors->weights)
        prefetch_next(vectors->weights, vectors->weight_stride, dim);
    scan->dim = dim;
    scan->weights = vectors->weights ? scratch->weights : NULL;
    dense->transpose(vectors->values, vectors->stride, vectors->count, dim, scan->values,
                     BWE_QUERIES);
    if (vectors->weights)
        dense->transpose(vectors->weights, vectors->weight_stride, vectors->count, dim,
                         scan->weights, BWE_QUERIES);
}

void bwe_scan_candidates(const bwe_search_index *self, bwe_query_scratch *scratch,
                         const uint32_t *list, size_t count, size_t queries, uint32_t *cells,
                         float *errors)
{
    bwe_nearest()->scan(&scratch->scan, self->tree.codewords, list, count);
    memcpy(cells, scratch->scan.cells, queries * sizeof *cells);
    memcpy(errors, scratch->scan.errors, queries * sizeof *errors);
}

bool bwe_tree_is_faster(const bwe_query_scratch *scratch, size_t queries, size_t codewords)
{
    /* A scan costs the same for any number of queries up to BWE_QUERIES. */
    return codewords * BWE_QUERIES > bwe_max(scratch->tree_cost, MIN_TREE_COST) * queries;
}

static void search_tree(const bwe_search_index *self, bwe_query_scratch *scratch,
                        const bwe_vectors *vectors, bwe_tree_mode mode, uint32_t *cells,
                        float *errors)
{
    const size_t cost =
        bwe_nearest()->traverse(&self->tree, vectors, mode, scratch->frontier, cells, errors) /
        vectors->count;
    scratch->tree_cost = scratch->tree_cost ? (3 * scratch->tree_cost + cost) / 4 : cost;
    scratch->scans_since_tree = 0;
}

void bwe_find_nearest(const bwe_search_index *self, bwe_query_scratch *scratch,
                      const bwe_vectors *vectors, bwe_tree_mode mode, uint32_t *cells,
                      float *errors)
{
    const size_t size = self->tree.size;
    const bool has_tree = !bwe_is_projected(self);
    if (!has_tree && !vectors->weights) {
        bwe_projected_search(self->projected, &scratch->projected, vectors, (bwe_images){0},
                             mode == BWE_HINTED, cells, errors);
        return;
    }
    for (size_t first = 0; first < vectors->count; first += BWE_QUERIES) {
        const bwe_vectors some = bwe_vectors_slice(vectors, first, BWE_QUERIES);
        if (has_tree && bwe_tree_is_faster(scratch, some.count, size)) {
            search_tree(self, scratch, &some, mode, cells + first, errors + first);
            continue;
        }
        if (++scratch->scans_since_tree * size >= RETRY_FACTOR * scratch->tree_cost)
            scratch->tree_cost = 0;
        bwe_load_queries(scratch, &some, self->tree.dim);
        bwe_scan_candidates(self, scratch, self->all, size, some.count, cells + first,
                            errors + first);
    }
}
