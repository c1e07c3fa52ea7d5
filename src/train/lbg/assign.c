#include "train/lbg/assign.h"

#include <math.h>

/* The sizes of codebook for which the groups are used. A smaller one is scanned whole. In a larger
 * one, finding the distance from each pivot to every codeword costs more than the tree does. */
enum { TOO_FEW_FOR_GROUPS = 24, MAX_FOR_GROUPS = 20000, MAX_WITH_WEIGHTS = 6000 };

struct bwe_assigner_scratch {
    bwe_query_scratch queries;
    float *from_pivot; /* the squared distance from the pivot to each codeword */
    uint32_t *list;
    bool *listed;
};

bwe_assigner_scratch *bwe_assigner_reserve(bwe_arena *arena, int threads, size_t size, size_t dim)
{
    const size_t padded = bwe_round_up(size, BWE_FANOUT);
    bwe_assigner_scratch *scratch = BWE_NEW(arena, (size_t)threads, bwe_assigner_scratch);
    for (int i = 0; scratch && i < threads; i++)
        scratch[i] = (bwe_assigner_scratch){
            bwe_query_scratch_reserve(arena, size, dim), BWE_NEW(arena, padded, float),
            BWE_NEW(arena, padded + BWE_FANOUT, uint32_t), BWE_NEW(arena, size, bool)};
    return scratch;
}

/* Lists the codewords that are named in cells[count], each once. */
static size_t list_distinct(bwe_assigner_scratch *scratch, const uint32_t *cells, size_t count)
{
    uint32_t *list = scratch->list;
    bool *listed = scratch->listed;
    size_t distinct = 0;
    for (size_t i = 0; i < count; i++) {
        const uint32_t cell = list[distinct] = cells[i];
        distinct += !listed[cell];
        listed[cell] = true;
    }
    for (size_t i = 0; i < distinct; i++)
        listed[list[i]] = false;
    return distinct;
}

/* Without an earlier assignment, the first guesses are the few codewords nearest to the pivot. */
static size_t list_central(const bwe_search_index *search_index, bwe_assigner_scratch *scratch)
{
    const bwe_nearest_kernels *kernels = bwe_nearest();
    const size_t blocks = bwe_search_index_blocks(search_index);
    float bins[2 * BWE_FANOUT];
    const float limit = kernels->threshold(scratch->from_pivot, blocks, BWE_FANOUT / 2, bins);
    scratch->list[0] = 0;
    return bwe_max(1, kernels->select(scratch->from_pivot, 0, blocks, limit, scratch->list));
}

/* Lists, in order of index, the codewords that may be nearest to one of the loaded vectors. A scan
 * of some guesses first bounds the error of each vector, which gives a radius about the pivot. */
static size_t list_candidates(const bwe_assigner *job, bwe_assigner_scratch *scratch, size_t first,
                              size_t count)
{
    const bwe_nearest_kernels *kernels = bwe_nearest();
    const bwe_search_index *search_index = job->search_index;
    bwe_scan *scan = &scratch->queries.scan;
    const size_t guesses = job->hinted ? list_distinct(scratch, job->cells + first, count)
                                       : list_central(search_index, scratch);
    kernels->scan(scan, search_index->tree.codewords, scratch->list, guesses);
    const float radius = kernels->search_radius(scan->errors, job->groups.radii + first,
                                                job->groups.ratios + first, count);
    /* The margins cover the rounding and the underflow of the distances. */
    const float limit = radius * radius * (1 + (float)(scan->dim + 8) * 0x1p-21F) + 1e-34F;
    if (!(limit < INFINITY))
        return search_index->tree.size;
    return kernels->select(scratch->from_pivot, 0, bwe_search_index_blocks(search_index), limit,
                           scratch->list);
}

static void assign_by_index(const bwe_assigner *job, bwe_assigner_scratch *scratch, size_t first,
                            size_t count)
{
    const bwe_vectors batch = bwe_vectors_slice(&job->groups.vectors, first, count);
    const bwe_projected_index *projected = job->search_index->projected;
    if (job->images.rows && bwe_is_projected(job->search_index))
        bwe_projected_search(projected, &scratch->queries.projected, &batch,
                             bwe_images_from(&projected->projection, job->images, first),
                             job->hinted, job->cells + first, job->errors + first);
    else
        bwe_find_nearest(job->search_index, &scratch->queries, &batch,
                         job->hinted ? BWE_HINTED : BWE_UNHINTED, job->cells + first,
                         job->errors + first);
}

static void assign_in_group(const bwe_assigner *job, bwe_assigner_scratch *scratch, size_t group,
                            size_t first, size_t end)
{
    const bwe_search_index *search_index = job->search_index;
    const size_t dim = search_index->tree.dim, size = search_index->tree.size;
    bwe_nearest()->distances(job->groups.pivots + group * dim,
                             job->groups.vectors.weights ? job->groups.weights + group * dim : NULL,
                             dim, search_index->blocks, dim * BWE_FANOUT,
                             bwe_search_index_blocks(search_index), scratch->from_pivot);
    for (; first < end; first += BWE_QUERIES) {
        const bwe_vectors batch =
            bwe_vectors_slice(&job->groups.vectors, first, bwe_min(BWE_QUERIES, end - first));
        bwe_load_queries(&scratch->queries, &batch, dim);
        const size_t candidates = list_candidates(job, scratch, first, batch.count);
        /* If too little was ruled out, give up on the rest of the group too. Its vectors lie
         * farther from the pivot, so their bounds would be no tighter. */
        if (candidates == 0 || candidates > size - size / 8 ||
            bwe_tree_is_faster(&scratch->queries, batch.count, candidates)) {
            assign_by_index(job, scratch, first, end - first);
            return;
        }
        bwe_scan_candidates(search_index, &scratch->queries, scratch->list, candidates, batch.count,
                            job->cells + first, job->errors + first);
    }
}

/* Finds the group of a vector by binary search. */
static size_t group_of(const bwe_groups *groups, size_t vector)
{
    size_t low = 0;
    for (size_t high = groups->count; high - low > 1;) {
        const size_t middle = (low + high) / 2;
        *(groups->starts[middle] <= vector ? &low : &high) = middle;
    }
    return low;
}

void bwe_assign(void *assigner, size_t first, size_t count, int worker)
{
    const bwe_assigner *job = assigner;
    const bwe_groups *groups = &job->groups;
    bwe_assigner_scratch *scratch = &job->scratch[worker];
    const size_t size = job->search_index->tree.size, end = first + count;
    const size_t most = groups->vectors.weights ? MAX_WITH_WEIGHTS : MAX_FOR_GROUPS;
    if (groups->count == 0 || size <= TOO_FEW_FOR_GROUPS || size > most) {
        assign_by_index(job, scratch, first, count);
        return;
    }
    for (size_t group = group_of(groups, first); first < end; first = groups->starts[++group])
        assign_in_group(job, scratch, group, first, bwe_min(groups->starts[group + 1], end));
}
