/* The groups are made by hierarchical k-means: a few iterations on a sample divide the vectors into
 * clusters, and each cluster is divided in the same way until it is small enough. The quality of
 * the groups affects the speed of the search, but not which codewords it finds. */
#include "train/lbg/groups.h"

#include "parallel/parallel.h"
#include "train/sample.h"
#include "vq/rank.h"
#include "vq/search_index.h"

enum {
    TYPICAL_GROUP = 256, /* vectors */
    MAX_CENTRES = 96,    /* of one k-means */
    SAMPLE_PER_CENTRE = 16,
    ITERATIONS = 3,
    MAX_DEPTH = 8,
    BLOCK = 8192, /* vectors in one task */
    GROUPS_PER_TASK = 16,
};

/* One thread's scratch. */
typedef struct {
    bwe_query_scratch queries;
    float *centres, *sums;
    bwe_rows rows; /* one group */
} workspace;

typedef struct {
    bwe_groups *groups;
    const bwe_vectors *source;
    size_t dim;
    bwe_rows rows;
    size_t *order, *spare; /* the source vector of each row, and a copy of that for sorting */
    uint8_t *labels, *begins_group; /* for each row: its cluster, and 1 if a group starts there */
    uint32_t all[MAX_CENTRES];
    workspace *spaces;
} grouping;

/* One k-means of the rows from `first` on, and the counting sort that follows it. */
typedef struct {
    grouping *job;
    bwe_vectors vectors;
    size_t first, centres, block;
    int depth;
    workspace *spaces;              /* one for each thread that works on it */
    size_t (*offsets)[MAX_CENTRES]; /* for each block and centre: a count, and then the next row */
    size_t starts[MAX_CENTRES + 1];
} clustering;

static const uint32_t *nearest_centres(const clustering *step, workspace *space,
                                       const bwe_vectors *batch)
{
    bwe_load_queries(&space->queries, batch, step->job->dim);
    bwe_nearest()->scan(&space->queries.scan, step->spaces->centres, step->job->all, step->centres);
    return space->queries.scan.cells;
}

/* Starts from evenly spaced vectors, and runs each iteration of k-means on another sample. */
static void run_kmeans(const clustering *step)
{
    const size_t dim = step->job->dim, count = step->vectors.count;
    const size_t samples = step->centres * SAMPLE_PER_CENTRE, skip = count / samples;
    float *centres = step->spaces->centres, *sums = step->spaces->sums;
    for (size_t c = 0; c < step->centres; c++)
        bwe_copy_floats(centres + c * dim, bwe_values_at(&step->vectors, c * count / step->centres),
                        dim);
    for (size_t pass = 0; pass < ITERATIONS; pass++) {
        bwe_vectors sample = bwe_vectors_slice(&step->vectors, pass * skip / ITERATIONS, samples);
        sample.stride *= skip;
        sample.weight_stride *= skip;
        size_t members[MAX_CENTRES] = {0};
        memset(sums, 0, step->centres * dim * sizeof *sums);
        for (size_t first = 0; first < samples; first += BWE_QUERIES) {
            const bwe_vectors batch = bwe_vectors_slice(&sample, first, BWE_QUERIES);
            const uint32_t *cells = nearest_centres(step, step->spaces, &batch);
            for (size_t i = 0; i < batch.count; members[cells[i++]]++)
                for (size_t j = 0; j < dim; j++)
                    sums[cells[i] * dim + j] += bwe_values_at(&batch, i)[j];
        }
        for (size_t c = 0; c < step->centres; c++)
            for (size_t j = 0; members[c] && j < dim; j++)
                centres[c * dim + j] = sums[c * dim + j] / (float)members[c];
    }
}

static void label_block(void *context, size_t block, int worker)
{
    const clustering *step = context;
    const size_t end = bwe_min((block + 1) * step->block, step->vectors.count);
    for (size_t first = block * step->block; first < end; first += BWE_QUERIES) {
        const bwe_vectors batch = bwe_vectors_slice(&step->vectors, first, BWE_QUERIES);
        const uint32_t *cells = nearest_centres(step, &step->spaces[worker], &batch);
        for (size_t i = 0, row = step->first + first; i < batch.count; i++, row++) {
            step->job->labels[row] = (uint8_t)cells[i];
            step->job->spare[row] = step->depth ? step->job->order[row] : row;
            step->offsets[block][cells[i]]++;
        }
    }
}

static void sort_block(void *context, size_t block, int worker)
{
    (void)worker;
    const clustering *step = context;
    const grouping *job = step->job;
    const size_t end = step->first + bwe_min((block + 1) * step->block, step->vectors.count);
    for (size_t row = step->first + block * step->block; row < end; row++)
        job->order[step->offsets[block][job->labels[row]]++] = job->spare[row];
}

static void divide_cluster(void *context, size_t centre, int worker);

static void cluster(clustering *step, bwe_pool *pool)
{
    const size_t count = step->vectors.count, blocks = bwe_divide_up(count, step->block);
    const size_t groups = count / TYPICAL_GROUP;
    step->centres =
        groups <= MAX_CENTRES ? groups : bwe_min(MAX_CENTRES, (size_t)sqrt((double)groups));
    run_kmeans(step);
    bwe_parallel_for(pool, blocks, label_block, step);
    size_t offset = step->starts[0] = step->first;
    for (size_t c = 0; c < step->centres; step->starts[++c] = offset)
        for (size_t block = 0; block < blocks; block++) {
            const size_t members = step->offsets[block][c];
            step->offsets[block][c] = offset;
            offset += members;
        }
    bwe_parallel_for(pool, blocks, sort_block, step);
    bwe_parallel_for(pool, step->centres, divide_cluster, step);
}

static void divide_cluster(void *context, size_t centre, int worker)
{
    const clustering *parent = context;
    grouping *job = parent->job;
    const size_t first = parent->starts[centre], count = parent->starts[centre + 1] - first;
    /* If k-means makes no progress, as with equal vectors, the cluster is cut at any rows. */
    if (count <= BWE_LARGEST_GROUP || count == parent->vectors.count ||
        parent->depth == MAX_DEPTH) {
        for (size_t row = 0; row < count; row += BWE_LARGEST_GROUP)
            job->begins_group[first + row] = 1;
        return;
    }
    size_t offsets[1][MAX_CENTRES] = {{0}};
    cluster(&(clustering){.job = job,
                          .vectors = bwe_rows_gather(job->rows, first, job->source,
                                                     job->order + first, count),
                          .first = first,
                          .block = count,
                          .depth = parent->depth + 1,
                          .spaces = &parent->spaces[worker],
                          .offsets = offsets},
            NULL);
}

/* The sums are taken about the first row, so that a large mean costs no accuracy. */
static void average(float *restrict mean, const float *restrict rows, size_t count, size_t dim)
{
    memset(mean, 0, dim * sizeof *mean);
    for (size_t i = 1; i < count; i++)
        for (size_t j = 0; j < dim; j++)
            mean[j] += rows[i * dim + j] - rows[j];
    for (size_t j = 0; j < dim; j++)
        mean[j] = rows[j] + mean[j] / (float)count;
}

/* The radii and weight ratios of the loaded vectors. The inner loops run across the vectors, so
 * that the compiler can vectorize them. */
static void measure_radii(const bwe_scan *scan, const float *pivot, const float *weights,
                          float *restrict radii, float *restrict ratios)
{
    for (size_t i = 0; i < BWE_QUERIES; i++) {
        radii[i] = 0;
        ratios[i] = scan->weights ? 0 : 1;
    }
    for (size_t j = 0; j < scan->dim; j++) {
        const float *values = scan->values + j * BWE_QUERIES;
        for (size_t i = 0; i < BWE_QUERIES; i++)
            radii[i] += weights[j] * (values[i] - pivot[j]) * (values[i] - pivot[j]);
        for (size_t i = 0; scan->weights && i < BWE_QUERIES; i++) {
            const float ratio = weights[j] / scan->weights[j * BWE_QUERIES + i];
            ratios[i] = ratio > ratios[i] ? ratio : ratios[i];
        }
    }
    for (size_t i = 0; i < BWE_QUERIES; i++)
        radii[i] = sqrtf(radii[i]);
}

/* Finds the pivot of a group, and stores its vectors in the order of the search radius that each
 * would have if the pivot were its codeword. Vectors that are searched together then have like
 * bounds. */
static void finish_group(const grouping *job, size_t group, workspace *space)
{
    const bwe_groups *groups = job->groups;
    const size_t dim = job->dim, first = groups->starts[group];
    const size_t count = groups->starts[group + 1] - first;
    const bwe_vectors members =
        bwe_rows_gather(space->rows, 0, job->source, job->order + first, count);
    float *pivot = groups->pivots + group * dim, *weights = groups->weights + group * dim;
    average(pivot, members.values, count, dim);
    for (size_t j = 0; j < dim; j++)
        weights[j] = 1;
    if (members.weights)
        average(weights, members.weights, count, dim);

    float radii[BWE_LARGEST_GROUP], ratios[BWE_LARGEST_GROUP];
    uint64_t keys[BWE_LARGEST_GROUP];
    for (size_t i = 0; i < count; i += BWE_QUERIES) {
        const bwe_vectors batch = bwe_vectors_slice(&members, i, BWE_QUERIES);
        bwe_load_queries(&space->queries, &batch, dim);
        measure_radii(&space->queries.scan, pivot, weights, radii + i, ratios + i);
    }
    for (size_t i = 0; i < count; i++)
        keys[i] = bwe_key(radii[i] * (1 + sqrtf(ratios[i])), i);
    bwe_keys_sort(keys, count, BWE_QUERIES);
    for (size_t i = 0; i < count; i++) {
        const size_t member = bwe_key_number(keys[i]);
        bwe_rows_copy(job->rows, first + i, &members, member);
        groups->radii[first + i] = radii[member];
        groups->ratios[first + i] = ratios[member];
    }
}

static void finish_groups(void *context, size_t task, int worker)
{
    const grouping *job = context;
    const size_t end = bwe_min((task + 1) * GROUPS_PER_TASK, job->groups->count);
    for (size_t group = task * GROUPS_PER_TASK; group < end; group++)
        finish_group(job, group, &job->spaces[worker]);
}

/* Counts the groups, and writes their starts unless that is NULL. */
static size_t find_starts(const grouping *job, size_t *starts)
{
    const uint8_t *marks = job->begins_group, *end = marks + job->source->count;
    size_t count = 0;
    for (const uint8_t *at = marks; (at = memchr(at, 1, (size_t)(end - at))); at++, count++)
        if (starts)
            starts[count] = (size_t)(at - marks);
    return count;
}

static workspace *reserve_spaces(bwe_arena *arena, size_t count, const bwe_vectors *like,
                                 size_t dim)
{
    workspace *spaces = BWE_NEW(arena, count, workspace);
    for (size_t i = 0; spaces && i < count; i++)
        spaces[i] = (workspace){.queries = bwe_query_scratch_reserve(arena, 0, dim),
                                .centres = BWE_NEW(arena, MAX_CENTRES * dim, float),
                                .sums = BWE_NEW(arena, MAX_CENTRES * dim, float),
                                .rows = bwe_rows_reserve(arena, like, BWE_LARGEST_GROUP, dim)};
    return spaces;
}

bwe_status bwe_groups_form(bwe_groups *groups, bwe_arena *arena, bwe_pool *pool,
                           const bwe_vectors *vectors, size_t dim, bwe_error *err)
{
    const size_t count = vectors->count;
    *groups = (bwe_groups){*vectors};
    if (count <= BWE_LARGEST_GROUP)
        return BWE_OK;
    BWE_SCRATCH(scratch);
    grouping job = {.groups = groups,
                    .source = vectors,
                    .dim = dim,
                    .rows = bwe_rows_reserve(arena, vectors, count, dim),
                    .order = BWE_NEW(&scratch, count, size_t),
                    .spare = BWE_NEW(&scratch, count, size_t),
                    .labels = BWE_NEW(&scratch, count, uint8_t),
                    .begins_group = BWE_NEW(&scratch, count, uint8_t),
                    .spaces =
                        reserve_spaces(&scratch, (size_t)bwe_pool_threads(pool), vectors, dim)};
    clustering top = {.job = &job,
                      .vectors = *vectors,
                      .block = BLOCK,
                      .spaces = job.spaces,
                      .offsets = bwe_arena_take(&scratch, count / BLOCK + 1, sizeof *top.offsets)};
    BWE_TRY(bwe_arena_check(&scratch, err));
    BWE_TRY(bwe_arena_check(arena, err));
    for (uint32_t c = 0; c < MAX_CENTRES; c++)
        job.all[c] = c;
    cluster(&top, pool);

    const size_t found = find_starts(&job, NULL);
    *groups = (bwe_groups){.vectors = bwe_rows_view(job.rows, 0, count),
                           .count = found,
                           .starts = BWE_NEW(arena, found + 1, size_t),
                           .pivots = BWE_NEW(arena, (found + BWE_PATH_UNIT) * dim, float),
                           .weights = BWE_NEW(arena, found * dim, float),
                           .radii = BWE_NEW(arena, count, float),
                           .ratios = BWE_NEW(arena, count, float)};
    BWE_TRY(bwe_arena_check(arena, err));
    groups->starts[find_starts(&job, groups->starts)] = count;
    bwe_parallel_for(pool, bwe_divide_up(found, GROUPS_PER_TASK), finish_groups, &job);
    return BWE_OK;
}
