#include "train/lbg/assign.h"

#include "train/lbg/screen_images.h"
#include "train/sample.h"
#include "vq/rank.h"

#include <math.h>

/* The sizes of codebook for which the groups are used. A smaller one is scanned whole. In a larger
 * one, finding the distance from each pivot to every codeword costs more than the tree does. */
enum { TOO_FEW_FOR_GROUPS = 24, MAX_FOR_GROUPS = 20000, MAX_WITH_WEIGHTS = 6000 };

enum {
    LEAST_TO_SCREEN = 64, /* candidates */
    SCREENING_GAIN = 2,   /* how many times faster screening is than a scan */
    /* With this many codewords, it pays to sort each group by the search radii of its vectors. */
    LEAST_TO_SORT = 2500,
    /* This many vectors of a group have the greatest radii. They need far more candidates than the
     * others, so they get a batch of their own. */
    OUTLIERS = 8,
};

struct bwe_assigner_scratch {
    bwe_query_scratch queries;
    float *from_pivots; /* [BWE_PATH_UNIT][padded size]: the squared distance to each codeword */
    const float *from_pivot; /* the row of the group at hand */
    uint32_t *list, *screened;
    bool *listed;
    float *gathered; /* one batch of vectors, and their weights */
};

bwe_assigner bwe_assigner_reserve(bwe_arena *arena, const bwe_search_index *search_index,
                                  int threads, size_t size)
{
    const size_t padded = bwe_round_up(size, BWE_FANOUT), dim = search_index->tree.dim;
    bwe_assigner self = {search_index, BWE_NEW(arena, (size_t)threads, bwe_assigner_scratch)};
    for (int i = 0; self.scratch && i < threads; i++)
        self.scratch[i] = (bwe_assigner_scratch){bwe_query_scratch_reserve(arena, size, dim),
                                                 BWE_NEW(arena, BWE_PATH_UNIT * padded, float),
                                                 NULL,
                                                 BWE_NEW(arena, padded + BWE_FANOUT, uint32_t),
                                                 BWE_NEW(arena, padded + 1, uint32_t),
                                                 BWE_NEW(arena, size, bool),
                                                 BWE_NEW(arena, 2 * BWE_QUERIES * dim, float)};
    if (dim <= BWE_MAX_SCREEN_DIM)
        self.screen.rows =
            BWE_NEW(arena, bwe_min(size, MAX_FOR_GROUPS) * bwe_screen_row(dim), int32_t);
    return self;
}

static bool uses_groups(const bwe_assigner *job)
{
    const size_t size = job->search_index->tree.size;
    return job->groups.count && size > TOO_FEW_FOR_GROUPS &&
           size <= (job->groups.vectors.weights ? MAX_WITH_WEIGHTS : MAX_FOR_GROUPS);
}

static bool screens(const bwe_assigner *job)
{
    return job->screen.rows && !job->groups.vectors.weights;
}

void bwe_assigner_update(bwe_assigner *job)
{
    if (uses_groups(job) && screens(job))
        bwe_screen_images_fill(&job->screen, &job->search_index->tree);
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

/* Loads a batch, and bounds the error of each vector by a scan of some guesses. That gives each a
 * search radius about the pivot. Returns the greatest. */
static float bound_errors(const bwe_assigner *job, bwe_assigner_scratch *scratch, size_t first,
                          size_t count, float *radii)
{
    const bwe_nearest_kernels *kernels = bwe_nearest();
    const bwe_search_index *search_index = job->search_index;
    const bwe_vectors batch = bwe_vectors_slice(&job->groups.vectors, first, count);
    bwe_scan *scan = &scratch->queries.scan;
    bwe_load_queries(&scratch->queries, &batch, search_index->tree.dim);
    const size_t guesses = job->hinted ? list_distinct(scratch, job->cells + first, count)
                                       : list_central(search_index, scratch);
    kernels->scan(scan, search_index->tree.codewords, scratch->list, guesses);
    return kernels->search_radius(scan->errors, job->groups.radii + first,
                                  job->groups.ratios + first, count, radii);
}

/* Lists, in order of index, the codewords within a radius of the pivot. If the list still holds the
 * `listed` codewords within a greater radius, only those are looked at. Returns how many there are,
 * or 0 if the radius has overflowed. */
static size_t list_candidates(const bwe_assigner *job, bwe_assigner_scratch *scratch, float radius,
                              size_t listed)
{
    /* The margins cover the rounding and the underflow of the distances. */
    const size_t dim = job->search_index->tree.dim;
    const float limit = radius * radius * (1 + (float)(dim + 8) * 0x1p-21F) + BWE_UNDERFLOW_MARGIN;
    if (!(limit < INFINITY))
        return 0;
    const float *from_pivot = scratch->from_pivot;
    uint32_t *list = scratch->list;
    if (listed == 0)
        return bwe_nearest()->select(from_pivot, 0, bwe_search_index_blocks(job->search_index),
                                     limit, list);
    size_t kept = 0;
    for (size_t i = 0; i < listed; i++) {
        const uint32_t codeword = list[kept] = list[i];
        kept += from_pivot[codeword] <= limit;
    }
    return kept;
}

static bool rules_out_enough(const bwe_assigner *job, const bwe_assigner_scratch *scratch,
                             size_t queries, size_t candidates)
{
    const size_t size = job->search_index->tree.size;
    /* Unlike a scan, screening costs less for fewer queries. */
    const size_t cost = screens(job) ? candidates / SCREENING_GAIN : candidates;
    queries = screens(job) ? bwe_min(2 * queries, BWE_QUERIES) : queries;
    return candidates && cost <= size - size / 8 &&
           !bwe_tree_is_faster(&scratch->queries, queries, cost);
}

/* Searches the candidates for the loaded vectors, whose errors are bounded by those of the scan. */
static void search_candidates(const bwe_assigner *job, bwe_assigner_scratch *scratch,
                              size_t candidates, size_t queries, uint32_t *cells, float *errors)
{
    const uint32_t *list = scratch->list;
    if (screens(job) && candidates >= LEAST_TO_SCREEN) {
        candidates = bwe_screen()->screen(&scratch->queries.scan, queries, &job->screen, list,
                                          candidates, scratch->screened);
        list = scratch->screened;
    }
    bwe_scan_candidates(job->search_index, &scratch->queries, list, candidates, queries, cells,
                        errors);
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

static void assign_in_order(const bwe_assigner *job, bwe_assigner_scratch *scratch, size_t first,
                            size_t end)
{
    for (; first < end; first += BWE_QUERIES) {
        const size_t count = bwe_min(BWE_QUERIES, end - first);
        float radii[BWE_QUERIES];
        const size_t candidates =
            list_candidates(job, scratch, bound_errors(job, scratch, first, count, radii), 0);
        /* If too little was ruled out, give up on the rest of the group too. Its vectors lie
         * farther from the pivot, so their bounds would be no tighter. */
        if (!rules_out_enough(job, scratch, count, candidates)) {
            assign_by_index(job, scratch, first, end - first);
            return;
        }
        search_candidates(job, scratch, candidates, count, job->cells + first, job->errors + first);
    }
}

/* Assigns a batch of vectors, whose cells and errors hold guesses. Each of keys[count] has the
 * search radius of one, and its number counted from `first`. Returns how many candidates it has
 * left in the list. */
static size_t assign_keys(const bwe_assigner *job, bwe_assigner_scratch *scratch, size_t first,
                          const uint64_t *keys, size_t count, size_t listed)
{
    const size_t dim = job->search_index->tree.dim;
    size_t order[BWE_QUERIES];
    uint32_t cells[BWE_QUERIES];
    float errors[BWE_QUERIES];
    uint64_t greatest = 0;
    for (size_t i = 0; i < count; i++) {
        order[i] = first + bwe_key_number(keys[i]);
        cells[i] = job->cells[order[i]];
        scratch->queries.scan.errors[i] = job->errors[order[i]];
        greatest = keys[i] > greatest ? keys[i] : greatest;
    }
    float *weights = job->groups.vectors.weights ? scratch->gathered + count * dim : NULL;
    const bwe_vectors batch = bwe_rows_gather((bwe_rows){scratch->gathered, weights, dim}, 0,
                                              &job->groups.vectors, order, count);
    listed = list_candidates(job, scratch, bwe_key_value(greatest), listed);
    if (rules_out_enough(job, scratch, count, listed)) {
        bwe_load_queries(&scratch->queries, &batch, dim);
        search_candidates(job, scratch, listed, count, cells, errors);
    } else {
        bwe_find_nearest(job->search_index, &scratch->queries, &batch, BWE_HINTED, cells, errors);
    }
    for (size_t i = 0; i < count; i++) {
        job->cells[order[i]] = cells[i];
        job->errors[order[i]] = errors[i];
    }
    return listed;
}

/* A batch needs the candidates of its greatest radius, so its radii should be similar. The
 * batches are taken by falling radius, and each picks its candidates from those of the one before.
 */
static void assign_by_radius(const bwe_assigner *job, bwe_assigner_scratch *scratch, size_t first,
                             size_t end)
{
    const size_t total = end - first;
    uint64_t keys[BWE_LARGEST_GROUP];
    for (size_t done = 0; done < total; done += BWE_QUERIES) {
        const size_t count = bwe_min(BWE_QUERIES, total - done);
        float radii[BWE_QUERIES];
        bound_errors(job, scratch, first + done, count, radii);
        for (size_t i = 0; i < count; i++) {
            job->cells[first + done + i] = scratch->queries.scan.cells[i];
            job->errors[first + done + i] = scratch->queries.scan.errors[i];
            keys[done + i] = bwe_key(radii[i], done + i);
        }
    }
    const size_t usual = total - bwe_min(total, OUTLIERS);
    bwe_keys_select(keys, total, usual);
    bwe_keys_sort(keys, usual, BWE_QUERIES);
    size_t listed = assign_keys(job, scratch, first, keys + usual, total - usual, 0);
    for (size_t batch = bwe_divide_up(usual, BWE_QUERIES); batch-- > 0;)
        listed = assign_keys(job, scratch, first, keys + batch * BWE_QUERIES,
                             bwe_min(BWE_QUERIES, usual - batch * BWE_QUERIES), listed);
}

/* Sets from_pivot for a group, which is number `position` in a run of groups. Without weights,
 * several pivots share one pass over the codewords. */
static void measure_pivot(const bwe_assigner *job, bwe_assigner_scratch *scratch, size_t group,
                          size_t position)
{
    const bwe_search_index *search_index = job->search_index;
    const size_t dim = search_index->tree.dim, blocks = bwe_search_index_blocks(search_index);
    const float *pivot = job->groups.pivots + group * dim,
                *weights = job->groups.weights + group * dim;
    const size_t row = job->groups.vectors.weights ? 0 : position % BWE_PATH_UNIT;
    float minima[BWE_PATH_UNIT * BWE_FANOUT];
    if (job->groups.vectors.weights)
        bwe_nearest()->distances(pivot, weights, dim, search_index->blocks, dim * BWE_FANOUT,
                                 blocks, scratch->from_pivots);
    else if (row == 0) /* the weights are all 1 */
        bwe_nearest()->extend(pivot, BWE_PATH_UNIT, weights, dim, search_index->blocks, blocks,
                              scratch->from_pivots, minima);
    scratch->from_pivot = scratch->from_pivots + row * blocks * BWE_FANOUT;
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

void bwe_assign(const bwe_assigner *job, size_t first, size_t count, int worker)
{
    const bwe_groups *groups = &job->groups;
    bwe_assigner_scratch *scratch = &job->scratch[worker];
    const size_t end = first + count;
    if (!uses_groups(job)) {
        assign_by_index(job, scratch, first, count);
        return;
    }
    const bool sorts = job->search_index->tree.size >= LEAST_TO_SORT;
    for (size_t group = group_of(groups, first), done = 0; first < end;
         first = groups->starts[++group]) {
        measure_pivot(job, scratch, group, done++);
        (sorts ? assign_by_radius : assign_in_order)(job, scratch, first,
                                                     bwe_min(groups->starts[group + 1], end));
    }
}
