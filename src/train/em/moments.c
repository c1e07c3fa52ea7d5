/* The moments of each Gaussian, which the E-step sums and the M-step reads.
 *
 * With diagonal covariances, they are the sums of g [1, z, z^2]. With full ones, they are those of
 * g [1, d, d d'] as kernels/moments.h lays them out. There d is z less the Gaussian's own mean, so
 * little cancels in the covariance. */
#include "bwekit/limits.h"
#include "kernels/gaussian.h"
#include "train/em/em.h"

#include <string.h>

void bwe_em_moments_init(bwe_em_pass *pass, bwe_arena *arena)
{
    const bwe_gaussians *g = &pass->gaussians;
    const bool full = g->mixture->full;
    const size_t workers = (size_t)bwe_pool_threads(pass->pool);
    pass->moments = full ? bwe_scatter_size(g->dim) : bwe_round_up(g->terms, BWE_PAD);
    pass->workers = BWE_NEW(arena, workers, bwe_em_worker);
    const size_t row_values =
        full ? BWE_SCATTER_FRAMES * bwe_scatter_stride(g->dim) : BWE_TILE * pass->moments;
    for (size_t i = 0; pass->workers && i < workers; i++) {
        bwe_em_worker *worker = &pass->workers[i];
        bwe_tile_init(&worker->tile, g, arena);
        worker->rows = BWE_NEW(arena, row_values, float);
        worker->pending = BWE_NEW(arena, full ? g->mixture->count : 0, bwe_pending_frames);
        if (full && i < g->mixture->count)
            worker->floor = bwe_floor_workspace_make(g->dim, arena);
    }
}

/* The variance of an ill-conditioned Gaussian is a small difference of large sums, so its terms are
 * computed in double. Its marks are then cleared, so the float product skips it. */
static void add_in_double(const bwe_gaussians *g, const bwe_tile *tile, const float *factors,
                          size_t k, double *restrict sums)
{
    const size_t dim = g->dim;
    const float *centre = g->mixture->centre, *gain = g->gain;
    for (; tile->marks[k]; tile->marks[k] &= tile->marks[k] - 1) {
        const size_t t = (size_t)__builtin_ctzll(tile->marks[k]);
        const double posterior = tile->responsibilities[k * BWE_TILE + t] * factors[t];
        const float *frame = tile->values + t * tile->stride;
        sums[0] += posterior;
        for (size_t i = 0; i < dim; i++) {
            const double z = ((double)frame[i] - centre[i]) * gain[i];
            sums[1 + i] += posterior * z;
            sums[1 + dim + i] += posterior * z * z;
        }
    }
}

static void add_diagonal(const bwe_em_pass *pass, const bwe_em_worker *worker, const float *factors,
                         double *sums)
{
    const bwe_moments_kernels *kernels = bwe_moments();
    const bwe_gaussians *g = &pass->gaussians;
    const bwe_tile *tile = &worker->tile;
    const size_t count = g->mixture->count, width = pass->moments, frames = tile->frames;
    for (size_t i = 0; i < g->ill_count; i++)
        add_in_double(g, tile, factors, g->ill_conditioned[i],
                      sums + g->ill_conditioned[i] * width);
    kernels->expand_rows(&(bwe_standardizer){g->dim, g->mixture->centre, g->gain}, tile->values,
                         tile->stride, frames, factors, worker->rows, width);
    kernels->add_marked(tile->responsibilities, tile->marks, count, worker->rows, width, sums);
}

/* The point about which a full covariance is summed. Subtracting it from a nearby value is exact.
 */
static float origin_of(double mean)
{
    return (float)mean;
}

static void add_pending(const bwe_em_pass *pass, const bwe_em_worker *worker, size_t k,
                        double *sums)
{
    const bwe_gaussians *g = &pass->gaussians;
    bwe_pending_frames *pending = &worker->pending[k];
    float origin[BWE_MAX_FULL_DIM];
    for (size_t i = 0; i < g->dim; i++)
        origin[i] = origin_of(g->mixture->means[k * g->dim + i]);
    bwe_moments()->add_scatter(&(bwe_standardizer){g->dim, origin, g->gain}, pending->frames,
                               pending->posteriors, pending->count, worker->rows,
                               sums + k * pass->moments);
    pending->count = 0;
}

/* A Gaussian has few frames in a tile, so they wait until there are enough for a long product. */
static void add_full(const bwe_em_pass *pass, const bwe_em_worker *worker, const float *factors,
                     double *sums)
{
    const bwe_tile tile = worker->tile;
    for (size_t k = 0; k < pass->gaussians.mixture->count; k++) {
        bwe_pending_frames *pending = &worker->pending[k];
        size_t count = pending->count;
        for (uint64_t bits = tile.marks[k]; bits; bits &= bits - 1, count++) {
            const size_t t = (size_t)__builtin_ctzll(bits);
            pending->frames[count] = tile.values + t * tile.stride;
            pending->posteriors[count] = tile.responsibilities[k * BWE_TILE + t] * factors[t];
        }
        pending->count = count;
        if (count + BWE_TILE > BWE_SCATTER_FRAMES)
            add_pending(pass, worker, k, sums);
    }
}

void bwe_em_add_scored_moments(const bwe_em_pass *pass, bwe_em_worker *worker, double *sums)
{
    float factors[BWE_TILE];
    for (size_t t = 0; t < worker->tile.frames; t++)
        factors[t] = 1 / worker->tile.emissions[t];
    (pass->gaussians.mixture->full ? add_full : add_diagonal)(pass, worker, factors,
                                                              sums + BWE_SUM_MOMENTS);
}

void bwe_em_add_moments(const bwe_em_pass *pass, bwe_em_worker *worker, double *sums)
{
    bwe_tile *tile = &worker->tile;
    bwe_gaussian()->mark(tile->responsibilities, tile->frames, pass->gaussians.mixture->count,
                         BWE_LEAST_POSTERIOR, tile->marks);
    for (size_t t = 0; t < tile->frames; t++)
        tile->emissions[t] = 1;
    bwe_em_add_scored_moments(pass, worker, sums);
}

void bwe_em_finish_moments(const bwe_em_pass *pass, const bwe_em_worker *worker, double *sums)
{
    const bwe_mixture *m = pass->gaussians.mixture;
    for (size_t k = 0; m->full && k < m->count; k++)
        if (worker->pending[k].count)
            add_pending(pass, worker, k, sums + BWE_SUM_MOMENTS);
}

/* Writes row i of a full covariance. The sums hold only the lower triangle. */
static void fill_row(const double *sums, size_t dim, size_t i, double *row)
{
    const double *first = sums + BWE_SCATTER_FIRST, share = 1 / sums[0];
    memcpy(row, sums + bwe_scatter_row(dim, i), i * sizeof *row);
    for (size_t j = i; j < dim; j++)
        row[j] = sums[bwe_scatter_row(dim, j) + i];
    for (size_t j = 0; j < dim; j++)
        row[j] = (row[j] - first[i] * first[j] * share) * share;
}

void bwe_em_sample_moments(const bwe_em_pass *pass, size_t k, double *mean, double *covariance)
{
    const bwe_mixture *m = pass->gaussians.mixture;
    const size_t dim = m->dim;
    const double *sums = pass->sums + BWE_SUM_MOMENTS + k * pass->moments, share = 1 / sums[0];
    const double *first = sums + (m->full ? BWE_SCATTER_FIRST : 1);
    for (size_t i = 0; i < dim; i++) {
        const double shift = first[i] * share;
        mean[i] = (m->full ? origin_of(mean[i]) : m->centre[i]) + shift / pass->gaussians.gain[i];
        if (!m->full)
            covariance[i] = first[dim + i] * share - shift * shift;
        if (m->full)
            fill_row(sums, dim, i, covariance + i * dim);
    }
}
