/* Putting codewords where they gain most. Each cell is cut in two by a few rounds of 2-means, which
 * gives the exact gain of a second codeword there. The most that a codeword's removal can lose is
 * the cost of merging its cell with a neighbour's (Ward's distance). */
#include "base/random.h"
#include "parallel/parallel.h"
#include "train/lbg/cells.h"
#include "vq/rank.h"

#include <float.h>

enum { ROUNDS = 3, CELLS_PER_TASK = 1024, NODE_CODEWORDS = BWE_FANOUT * BWE_FANOUT };

typedef struct {
    bwe_cells *cells;
    bwe_reseeding *plan;
    size_t count; /* of cells, before any growth */
    int round;
    double *beyond; /* the sums of the members beyond each plane */
    float *planes;  /* [cell][point, normal][dim], and after the last round the two centroids */
    float *gains, *losses;
    uint32_t *partners;
    uint64_t *by_gain, *by_loss;
    size_t next_gain;
    bool *touched;
} reseeding;

static const double *sums_of(const bwe_cells *cells, size_t cell)
{
    return cells->sums + cell * bwe_cells_width(cells);
}

/* What a change of squared error is worth among vectors with this count and error. Weights stand
 * for a distortion such as the spectral one, which is judged by its mean and not its mean square,
 * so then a change counts for less where the error is high. */
static float worth(const bwe_cells *cells, double change, double count, double error)
{
    if (cells->weighted && change > 0)
        change *= sqrt(count / fmax(error, change));
    return change < FLT_MAX ? (float)change : FLT_MAX;
}

/* Writes the centroids of the two sides, and returns the gain: 0 if the plane parts nothing. */
static float weigh_halves(const reseeding *job, size_t cell, float *near, float *far)
{
    const bwe_cells *cells = job->cells;
    const double *whole = sums_of(cells, cell), *part = job->beyond + cell * bwe_cells_width(cells);
    if (bwe_cell_count(cells, part) == 0 ||
        bwe_cell_count(cells, part) == bwe_cell_count(cells, whole))
        return 0;
    double gain = 0;
    for (size_t j = 0; j < cells->dim; j++) {
        const double mass = bwe_cell_mass(cells, whole, j),
                     far_mass = bwe_cell_mass(cells, part, j);
        if (mass <= far_mass)
            return 0;
        near[j] = (float)((whole[j] - part[j]) / (mass - far_mass));
        far[j] = (float)(part[j] / far_mass);
        const double gap = (double)far[j] - near[j];
        gain += far_mass * (mass - far_mass) / mass * gap * gap;
    }
    return worth(cells, gain, bwe_cell_count(cells, whole), bwe_cell_error(cells, whole));
}

static void draw_plane(const reseeding *job, size_t cell, float *point, float *normal)
{
    const bwe_cells *cells = job->cells;
    const double *sums = sums_of(cells, cell);
    bwe_random random = bwe_random_start(job->plan->seed, cell * ROUNDS + (size_t)job->round);
    for (size_t j = 0; j < cells->dim; j++) {
        point[j] = (float)(sums[j] / bwe_cell_mass(cells, sums, j));
        normal[j] = (float)(bwe_random_uniform(&random) - 0.5);
    }
}

/* Turns two centroids into the plane between them, under the cell's mean weights. */
static void bisect(const bwe_cells *cells, size_t cell, float *point, float *normal)
{
    const double *sums = sums_of(cells, cell), share = 1 / bwe_cell_count(cells, sums);
    for (size_t j = 0; j < cells->dim; j++) {
        const float gap = normal[j] - point[j];
        point[j] += gap / 2;
        normal[j] = (float)(gap * bwe_cell_mass(cells, sums, j) * share);
    }
}

static void update_planes(void *context, size_t task, int worker)
{
    (void)worker;
    const reseeding *job = context;
    const bwe_cells *cells = job->cells;
    const size_t end = bwe_min((task + 1) * CELLS_PER_TASK, job->count);
    for (size_t cell = task * CELLS_PER_TASK; cell < end; cell++) {
        if (bwe_cell_count(cells, sums_of(cells, cell)) < 2)
            continue;
        float *first = job->planes + cell * 2 * cells->dim, *second = first + cells->dim;
        job->gains[cell] = job->round ? weigh_halves(job, cell, first, second) : 0;
        if (job->round < ROUNDS && job->gains[cell] > 0)
            bisect(cells, cell, first, second);
        else if (job->round < ROUNDS)
            draw_plane(job, cell, first, second);
    }
}

static bwe_status find_gains(reseeding *job, bwe_members members, bwe_error *err)
{
    const size_t tasks = bwe_divide_up(job->count, CELLS_PER_TASK);
    members.label = NULL;
    for (job->round = 0; job->round <= ROUNDS; job->round++) {
        if (job->round)
            BWE_TRY(bwe_cells_sum(job->cells, &members, job->planes, job->beyond, err));
        bwe_parallel_for(job->cells->pool, tasks, update_planes, job);
    }
    for (size_t cell = 0; cell < job->count; cell++)
        job->by_gain[cell] = bwe_key(-job->gains[cell], cell);
    bwe_keys_sort(job->by_gain, job->count, 1);
    return BWE_OK;
}

static float merging_loss(const bwe_cells *cells, size_t a, size_t b)
{
    const double *first = sums_of(cells, a), *second = sums_of(cells, b);
    if (bwe_cell_count(cells, first) == 0 || bwe_cell_count(cells, second) == 0)
        return INFINITY;
    double loss = 0;
    for (size_t j = 0; j < cells->dim; j++) {
        const double m = bwe_cell_mass(cells, first, j), n = bwe_cell_mass(cells, second, j);
        const double gap = first[j] / m - second[j] / n;
        loss += m * n / (m + n) * gap * gap;
    }
    return worth(cells, loss, bwe_cell_count(cells, first) + bwe_cell_count(cells, second),
                 bwe_cell_error(cells, first) + bwe_cell_error(cells, second) + loss);
}

/* Each codeword's partner is the nearest under the same node of the tree. */
static void find_partners(void *context, size_t node, int worker)
{
    (void)worker;
    const reseeding *job = context;
    const bwe_search_index *search_index = job->plan->search_index;
    const size_t dim = job->cells->dim, first = node * NODE_CODEWORDS;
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
        for (size_t filler = count; filler < leaves * BWE_FANOUT; filler++)
            errors[filler] = INFINITY;
        const float least = bwe_nearest()->threshold(errors, leaves, 1, bins);
        job->losses[cell] = INFINITY;
        if (bwe_nearest()->select(errors, 0, leaves, least, nearest)) {
            job->partners[cell] = bwe_key_number(search_index->leaf_order[first + nearest[0]]);
            job->losses[cell] = merging_loss(job->cells, cell, job->partners[cell]);
        }
        job->by_loss[cell] = bwe_key(job->losses[cell], cell);
    }
}

static void find_losses(reseeding *job)
{
    const bwe_cells *cells = job->cells;
    bwe_search_index_build(job->plan->search_index, bwe_pool_executor(cells->pool),
                           cells->codewords, job->count);
    bwe_parallel_for(cells->pool, bwe_divide_up(job->count, NODE_CODEWORDS), find_partners, job);
    bwe_keys_sort(job->by_loss, job->count, 1);
}

/* The untouched cell that gains most from a split, or `count` if none gains over `least`. */
static size_t best_split(reseeding *job, double least)
{
    for (; job->next_gain < job->count; job->next_gain++) {
        const size_t cell = bwe_key_number(job->by_gain[job->next_gain]);
        if (!job->touched[cell])
            return job->gains[cell] > least ? cell : job->count;
    }
    return job->count;
}

/* Shares the best cell between its own codeword and a spare one. */
static bool use_codeword(reseeding *job, size_t spare)
{
    const size_t dim = job->cells->dim, cell = best_split(job, 0);
    if (cell == job->count)
        return false;
    const float *halves = job->planes + cell * 2 * dim;
    memcpy(job->cells->codewords + cell * dim, halves, dim * sizeof *halves);
    memcpy(job->cells->codewords + spare * dim, halves + dim, dim * sizeof *halves);
    job->touched[cell] = true;
    return true;
}

static void move_codewords(reseeding *job)
{
    const bwe_cells *cells = job->cells;
    for (size_t next = 0; next < job->count; next++) {
        const size_t cell = bwe_key_number(job->by_loss[next]), partner = job->partners[cell];
        const size_t target = best_split(job, job->plan->caution * job->losses[cell]);
        if (target == job->count)
            return;
        if (job->touched[cell] || job->touched[partner] || target == cell || target == partner)
            continue;
        const double *first = sums_of(cells, cell), *second = sums_of(cells, partner);
        for (size_t j = 0; j < cells->dim; j++)
            cells->codewords[partner * cells->dim + j] =
                (float)((first[j] + second[j]) /
                        (bwe_cell_mass(cells, first, j) + bwe_cell_mass(cells, second, j)));
        job->touched[cell] = job->touched[partner] = true;
        job->plan->moved += use_codeword(job, cell);
    }
}

bwe_status bwe_cells_reseed(bwe_cells *cells, const bwe_members *members, bwe_reseeding *plan,
                            bwe_error *err)
{
    BWE_SCRATCH(arena);
    const size_t count = cells->size;
    reseeding job = {.cells = cells,
                     .plan = plan,
                     .count = count,
                     .beyond = BWE_NEW(&arena, count * bwe_cells_width(cells), double),
                     .planes = BWE_NEW(&arena, count * 2 * cells->dim, float),
                     .gains = BWE_NEW(&arena, count, float),
                     .losses = BWE_NEW(&arena, count, float),
                     .partners = BWE_NEW(&arena, count, uint32_t),
                     .by_gain = BWE_NEW(&arena, count, uint64_t),
                     .by_loss = BWE_NEW(&arena, count, uint64_t),
                     .touched = BWE_NEW(&arena, count, bool)};
    BWE_TRY(bwe_arena_check(&arena, err));
    BWE_TRY(find_gains(&job, *members, err));
    if (plan->search_index)
        find_losses(&job);
    for (size_t cell = 0; cell < count; cell++)
        if (bwe_cell_count(cells, sums_of(cells, cell)) == 0)
            plan->unfilled += !use_codeword(&job, cell);
    while (cells->size < plan->size && use_codeword(&job, cells->size))
        cells->size++;
    if (plan->search_index)
        move_codewords(&job);
    return BWE_OK;
}
