/* Putting codewords where they lower the error most.
 *
 * Let two sets of vectors have the centroids a and b, and in column j the summed weights m[j] and
 * n[j]. One codeword for both sets has more error than one for each, by Ward's distance
 *
 *   sum_j m[j] n[j] / (m[j] + n[j]) (a[j] - b[j])^2
 *
 * Every cell is divided in two by a few rounds of 2-means, and the distance between the halves is
 * the gain of splitting it. The distance between a cell and its neighbour is the loss of merging
 * them, which is the most that removing the cell's codeword can cost. */
#include "base/random.h"
#include "parallel/parallel.h"
#include "train/lbg/centroids.h"
#include "vq/rank.h"

#include <float.h>

enum { ROUNDS = 3, NODE_CODEWORDS = BWE_FANOUT * BWE_FANOUT };

typedef struct {
    bwe_cells *cells;
    bwe_split_plan *plan;
    size_t count; /* of cells, before any growth */
    int round;
    /* [cell][2][dim]: the hyperplane that divides each cell, as a point and a normal. After the
     * last round, the centroids of its two halves. */
    float *planes;
    double *half_sums; /* the sums of the members on the positive side of each plane */
    float *gains, *losses;
    uint32_t *neighbours;
    uint64_t *by_gain, *by_loss; /* the cells by falling gain, and by rising loss */
    size_t next_gain;            /* the cells before this in by_gain have been used */
    bool *changed;               /* a cell takes part in at most one split or merge */
} split_job;

/* Converts a change of squared error, among vectors with this count and total error, to the measure
 * by which splits and merges are compared. A weighted error approximates the square of the spectral
 * distortion, but a codebook is judged by the mean of that distortion, not of its square. The slope
 * of the root falls as the error grows, so with weights the change is divided by the rms error. */
static float distortion_change(const bwe_cells *cells, double change, double count, double error)
{
    if (cells->members.vectors.weights && change > 0)
        change *= sqrt(count / fmax(error, change));
    return change < FLT_MAX ? (float)change : FLT_MAX;
}

/* Writes the centroids of the two halves of a cell, and returns the gain of splitting it. That is 0
 * if one half is empty. */
static float split_gain(const split_job *job, size_t cell, float *near, float *far)
{
    const bwe_cells *cells = job->cells;
    const double *whole = bwe_cell_sums(cells, cell),
                 *half = job->half_sums + cell * bwe_cells_width(cells);
    if (bwe_cell_count(cells, half) == 0 ||
        bwe_cell_count(cells, half) == bwe_cell_count(cells, whole))
        return 0;
    double gain = 0;
    for (size_t j = 0; j < cells->members.dim; j++) {
        const double weight = bwe_cell_weight(cells, whole, j),
                     far_weight = bwe_cell_weight(cells, half, j);
        if (weight <= far_weight)
            return 0;
        near[j] = (float)((whole[j] - half[j]) / (weight - far_weight));
        far[j] = (float)(half[j] / far_weight);
        const double gap = (double)far[j] - near[j];
        gain += far_weight * (weight - far_weight) / weight * gap * gap;
    }
    return distortion_change(cells, gain, bwe_cell_count(cells, whole),
                             bwe_cell_error(cells, whole));
}

/* 2-means starts from a random plane through the centroid. */
static void draw_plane(const split_job *job, size_t cell, float *point, float *normal)
{
    const bwe_cells *cells = job->cells;
    const double *sums = bwe_cell_sums(cells, cell);
    bwe_random random = bwe_random_start(job->plan->seed, cell * ROUNDS + (size_t)job->round);
    for (size_t j = 0; j < cells->members.dim; j++) {
        point[j] = (float)(sums[j] / bwe_cell_weight(cells, sums, j));
        normal[j] = (float)(bwe_random_uniform(&random) - 0.5);
    }
}

/* Replaces two centroids by the plane of points that are equally far from both, under the mean
 * weights of the cell. */
static void bisect(const bwe_cells *cells, size_t cell, float *point, float *normal)
{
    const double *sums = bwe_cell_sums(cells, cell), per_vector = 1 / bwe_cell_count(cells, sums);
    for (size_t j = 0; j < cells->members.dim; j++) {
        const float gap = normal[j] - point[j];
        point[j] += gap / 2;
        normal[j] = (float)(gap * bwe_cell_weight(cells, sums, j) * per_vector);
    }
}

static void update_planes(void *context, size_t task, int worker)
{
    (void)worker;
    const split_job *job = context;
    const bwe_cells *cells = job->cells;
    const size_t end = bwe_cells_task_start(cells, task + 1);
    for (size_t cell = bwe_cells_task_start(cells, task); cell < end; cell++) {
        if (bwe_cell_count(cells, bwe_cell_sums(cells, cell)) < 2)
            continue;
        float *first = job->planes + cell * 2 * cells->members.dim,
              *second = first + cells->members.dim;
        job->gains[cell] = job->round ? split_gain(job, cell, first, second) : 0;
        if (job->round < ROUNDS && job->gains[cell] > 0)
            bisect(cells, cell, first, second);
        else if (job->round < ROUNDS)
            draw_plane(job, cell, first, second);
    }
}

static bwe_status find_gains(split_job *job, bwe_error *err)
{
    const size_t tasks = bwe_cells_tasks(job->cells);
    for (job->round = 0; job->round <= ROUNDS; job->round++) {
        if (job->round)
            BWE_TRY(bwe_cells_sum(job->cells, job->planes, job->half_sums, err));
        bwe_parallel_for(job->cells->pool, tasks, update_planes, job);
    }
    for (size_t cell = 0; cell < job->count; cell++)
        job->by_gain[cell] = bwe_key(-job->gains[cell], cell);
    bwe_keys_sort(job->by_gain, job->count, 1);
    return BWE_OK;
}

static float merging_loss(const bwe_cells *cells, size_t a, size_t b)
{
    const double *first = bwe_cell_sums(cells, a), *second = bwe_cell_sums(cells, b);
    if (bwe_cell_count(cells, first) == 0 || bwe_cell_count(cells, second) == 0)
        return INFINITY;
    double loss = 0;
    for (size_t j = 0; j < cells->members.dim; j++) {
        const double m = bwe_cell_weight(cells, first, j), n = bwe_cell_weight(cells, second, j);
        const double gap = first[j] / m - second[j] / n;
        loss += m * n / (m + n) * gap * gap;
    }
    return distortion_change(cells, loss,
                             bwe_cell_count(cells, first) + bwe_cell_count(cells, second),
                             bwe_cell_error(cells, first) + bwe_cell_error(cells, second) + loss);
}

/* The neighbour of a codeword is the nearest other one among the up to 256 under the same node of
 * the tree. That need not be the nearest of all, but it is quick to find. */
static void find_neighbours(void *context, size_t node, int worker)
{
    (void)worker;
    const split_job *job = context;
    const bwe_search_index *search_index = job->plan->search_index;
    const size_t dim = job->cells->members.dim, first = node * NODE_CODEWORDS;
    const size_t count = bwe_min(NODE_CODEWORDS, job->count - first);
    const size_t leaves = bwe_divide_up(count, BWE_FANOUT);
    for (size_t i = 0; i < count; i++) {
        const uint32_t cell = bwe_key_number(search_index->leaf_order[first + i]);
        float errors[NODE_CODEWORDS], bins[2 * BWE_FANOUT];
        uint32_t nearest[NODE_CODEWORDS + BWE_FANOUT];
        bwe_nearest()->distances(job->cells->codewords + cell * dim, search_index->mean_weights,
                                 dim, search_index->tree.leaves + first * (dim + 1),
                                 (dim + 1) * BWE_FANOUT, leaves, errors);
        errors[i] = INFINITY;
        for (size_t padding = count; padding < leaves * BWE_FANOUT; padding++)
            errors[padding] = INFINITY;
        const float least = bwe_nearest()->threshold(errors, leaves, 1, bins);
        job->losses[cell] = INFINITY;
        if (bwe_nearest()->select(errors, 0, leaves, least, nearest)) {
            job->neighbours[cell] = bwe_key_number(search_index->leaf_order[first + nearest[0]]);
            job->losses[cell] = merging_loss(job->cells, cell, job->neighbours[cell]);
        }
        job->by_loss[cell] = bwe_key(job->losses[cell], cell);
    }
}

static void find_losses(split_job *job)
{
    const bwe_cells *cells = job->cells;
    bwe_tree_build(job->plan->search_index, bwe_pool_executor(cells->pool), cells->codewords,
                   job->count);
    bwe_parallel_for(cells->pool, bwe_divide_up(job->count, NODE_CODEWORDS), find_neighbours, job);
    bwe_keys_sort(job->by_loss, job->count, 1);
}

/* Returns the unchanged cell with the greatest gain, or `count` if none gains over `least`. */
static size_t best_split(split_job *job, double least)
{
    for (; job->next_gain < job->count; job->next_gain++) {
        const size_t cell = bwe_key_number(job->by_gain[job->next_gain]);
        if (!job->changed[cell])
            return job->gains[cell] > least ? cell : job->count;
    }
    return job->count;
}

/* Splits the cell that gains most, and gives its second half the codeword `spare`. Returns false if
 * no cell can be split. */
static bool split_best_cell(split_job *job, size_t spare)
{
    const size_t dim = job->cells->members.dim, cell = best_split(job, 0);
    if (cell == job->count)
        return false;
    const float *halves = job->planes + cell * 2 * dim;
    memcpy(job->cells->codewords + cell * dim, halves, dim * sizeof *halves);
    memcpy(job->cells->codewords + spare * dim, halves + dim, dim * sizeof *halves);
    job->changed[cell] = true;
    return true;
}

/* Merges cells into their neighbours, the least loss first, and uses each freed codeword for a
 * split. */
static void relocate_codewords(split_job *job)
{
    const bwe_cells *cells = job->cells;
    for (size_t next = 0; next < job->count; next++) {
        const size_t cell = bwe_key_number(job->by_loss[next]), neighbour = job->neighbours[cell];
        const size_t target = best_split(job, job->plan->threshold * job->losses[cell]);
        if (target == job->count)
            return;
        if (job->changed[cell] || job->changed[neighbour] || target == cell || target == neighbour)
            continue;
        const double *first = bwe_cell_sums(cells, cell), *second = bwe_cell_sums(cells, neighbour);
        for (size_t j = 0; j < cells->members.dim; j++)
            cells->codewords[neighbour * cells->members.dim + j] =
                (float)((first[j] + second[j]) /
                        (bwe_cell_weight(cells, first, j) + bwe_cell_weight(cells, second, j)));
        job->changed[cell] = job->changed[neighbour] = true;
        job->plan->relocated += split_best_cell(job, cell);
    }
}

bwe_status bwe_cells_split(bwe_cells *cells, bwe_split_plan *plan, bwe_error *err)
{
    BWE_SCRATCH(arena);
    const size_t count = cells->size;
    split_job job = {.cells = cells,
                     .plan = plan,
                     .count = count,
                     .half_sums = BWE_NEW(&arena, count * bwe_cells_width(cells), double),
                     .planes = BWE_NEW(&arena, count * 2 * cells->members.dim, float),
                     .gains = BWE_NEW(&arena, count, float),
                     .losses = BWE_NEW(&arena, count, float),
                     .neighbours = BWE_NEW(&arena, count, uint32_t),
                     .by_gain = BWE_NEW(&arena, count, uint64_t),
                     .by_loss = BWE_NEW(&arena, count, uint64_t),
                     .changed = BWE_NEW(&arena, count, bool)};
    BWE_TRY(bwe_arena_check(&arena, err));
    BWE_TRY(find_gains(&job, err));
    if (plan->threshold > 0)
        find_losses(&job);
    for (size_t cell = 0; cell < count; cell++)
        if (bwe_cell_count(cells, bwe_cell_sums(cells, cell)) == 0)
            plan->unfilled += !split_best_cell(&job, cell);
    while (cells->size < plan->size && split_best_cell(&job, cells->size))
        cells->size++;
    if (plan->threshold > 0)
        relocate_codewords(&job);
    return BWE_OK;
}
