#include "vq/search_index.h"

#include "kernels/dense.h"

#include <string.h>

enum {
    LINE_FLOATS = 16,
    LEAST_WALK_WORK = 160, /* in codewords scanned */
    SCANNING_PER_PROBE =
        128, /* the data may change, so the tree is tried again after so many times its work */
};

bwe_search_index_scratch bwe_search_index_scratch_reserve(bwe_arena *arena, size_t size, size_t dim)
{
    return (bwe_search_index_scratch){.scan.values = BWE_NEW(arena, dim * BWE_QUERIES, float),
                                      .weights = BWE_NEW(arena, dim * BWE_QUERIES, float),
                                      .lists = BWE_NEW(arena, bwe_frontier_size(size), uint32_t)};
}

/* The next vectors arrive while these are searched. A prefetch past the end does no harm. */
static void fetch_next(const float *rows, size_t stride, size_t dim)
{
    const size_t step = stride <= 2 * dim ? LINE_FLOATS : bwe_max(stride, LINE_FLOATS);
    for (size_t at = BWE_QUERIES * stride; at < 2 * BWE_QUERIES * stride; at += step)
        __builtin_prefetch((const void *)((uintptr_t)rows + at * sizeof *rows)); // NOLINT
}

void bwe_search_index_load(bwe_search_index_scratch *scratch, const bwe_vectors *vectors,
                           size_t dim)
{
    const bwe_dense_kernels *dense = bwe_dense();
    bwe_scan *scan = &scratch->scan;
    fetch_next(vectors->values, vectors->stride, dim);
    if (vectors->weights)
        fetch_next(vectors->weights, vectors->weight_stride, dim);
    scan->dim = dim;
    scan->weights = vectors->weights ? scratch->weights : NULL;
    dense->transpose(vectors->values, vectors->stride, vectors->count, dim, scan->values,
                     BWE_QUERIES);
    if (vectors->weights)
        dense->transpose(vectors->weights, vectors->weight_stride, vectors->count, dim,
                         scan->weights, BWE_QUERIES);
}

void bwe_search_index_scan(const bwe_search_index *search_index, bwe_search_index_scratch *scratch,
                           const uint32_t *list, size_t count, size_t vectors, uint32_t *cells,
                           float *errors)
{
    bwe_nearest()->scan(&scratch->scan, search_index->tree.codewords, list, count);
    memcpy(cells, scratch->scan.cells, vectors * sizeof *cells);
    memcpy(errors, scratch->scan.errors, vectors * sizeof *errors);
}

bool bwe_search_index_would_walk(const bwe_search_index_scratch *scratch, size_t vectors,
                                 size_t codewords)
{
    return codewords * BWE_QUERIES > bwe_max(scratch->walk_work, LEAST_WALK_WORK) * vectors;
}

static void walk(const bwe_search_index *search_index, bwe_search_index_scratch *scratch,
                 const bwe_vectors *vectors, bwe_tree_mode mode, uint32_t *cells, float *errors)
{
    const size_t work =
        bwe_nearest()->traverse(&search_index->tree, vectors, mode, scratch->lists, cells, errors) /
        vectors->count;
    scratch->walk_work = scratch->walk_work ? (3 * scratch->walk_work + work) / 4 : work;
    scratch->scans_since_walk = 0;
}

void bwe_search_index_run(const bwe_search_index *search_index, bwe_search_index_scratch *scratch,
                          const bwe_vectors *vectors, bwe_tree_mode mode, uint32_t *cells,
                          float *errors)
{
    const size_t size = search_index->tree.size;
    for (size_t first = 0; first < vectors->count; first += BWE_QUERIES) {
        const bwe_vectors some = bwe_vectors_slice(vectors, first, BWE_QUERIES);
        if (bwe_search_index_would_walk(scratch, some.count, size)) {
            walk(search_index, scratch, &some, mode, cells + first, errors + first);
            continue;
        }
        if (++scratch->scans_since_walk * size >= SCANNING_PER_PROBE * scratch->walk_work)
            scratch->walk_work = 0;
        bwe_search_index_load(scratch, &some, search_index->tree.dim);
        bwe_search_index_scan(search_index, scratch, search_index->every, size, some.count,
                              cells + first, errors + first);
    }
}
