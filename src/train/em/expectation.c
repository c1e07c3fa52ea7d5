/* The E-step of a GMM, and the accumulation of moments, which an HMM uses too. */
#include "kernels/dense.h"
#include "kernels/gaussian.h"
#include "train/em/em.h"

#include <math.h>
#include <string.h>

enum { BLOCK_FRAMES = 32 * BWE_TILE };

/* Leaving out posteriors under a millionth changes the likelihood by less than rounding does. On
 * speech most posteriors are that small. A sparse product over the others is faster than the dense
 * one as long as they are under a quarter of all. */
static const float least_posterior = 1e-6F;
enum { SPARSE_ONE_IN = 4 };

/* The variance of an ill-conditioned Gaussian is a small difference of large sums, so its terms are
 * computed in double. Its responsibilities are then set to 0, so the float product skips it. */
static void add_in_double(const bwe_gaussians *g, const bwe_tile *tile, size_t k,
                          double *restrict sums)
{
    const size_t dim = g->dim;
    double *z = tile->exact;
    for (size_t t = 0; t < tile->frames; t++) {
        const double posterior = tile->responsibilities[k * BWE_TILE + t];
        tile->responsibilities[k * BWE_TILE + t] = 0;
        if (posterior <= least_posterior)
            continue;
        for (size_t i = 0; i < dim; i++)
            z[i] =
                ((double)tile->values[t * tile->stride + i] - g->mixture->centre[i]) * g->gain[i];
        sums[0] += posterior;
        double *products = sums + 1 + dim;
        for (size_t i = 0; i < dim; i++) {
            const double weighted = posterior * z[i];
            const size_t columns = g->mixture->full ? dim - i : 1;
            sums[1 + i] += weighted;
            for (size_t j = 0; j < columns; j++)
                products[j] += weighted * z[i + j];
            products += columns;
        }
    }
}

void bwe_em_add_moments(const bwe_em_pass *pass, const bwe_em_worker *worker, double *sums)
{
    const bwe_gaussians *g = &pass->gaussians;
    const bwe_tile *tile = &worker->tile;
    const float *posteriors = tile->responsibilities;
    const size_t count = g->mixture->count, width = pass->moments, frames = tile->frames;
    sums += BWE_SUM_MOMENTS;
    for (size_t i = 0; i < g->ill_count; i++)
        add_in_double(g, tile, g->ill_conditioned[i], sums + g->ill_conditioned[i] * width);
    bwe_dense()->transpose(tile->terms, BWE_TILE, g->terms, frames, worker->terms, width);
    const size_t marked =
        bwe_gaussian()->mark(posteriors, frames, count, least_posterior, worker->marks);
    if (marked * SPARSE_ONE_IN < count * frames)
        bwe_gaussian()->add_marked(posteriors, worker->marks, count, worker->terms, width, sums);
    else
        bwe_dense()->multiply_sum(
            &(bwe_product){count, width, frames, posteriors, BWE_TILE, 1, worker->terms, width},
            sums, width);
}

static void assign_to_cells(bwe_tile *tile, size_t count, const uint32_t *cells)
{
    memset(tile->responsibilities, 0, count * BWE_TILE * sizeof *tile->responsibilities);
    for (size_t t = 0; t < tile->frames; t++)
        tile->responsibilities[cells[t] * BWE_TILE + t] = 1;
}

static void accumulate_block(void *context, size_t block, int worker, double *sums)
{
    const bwe_em_pass *pass = context;
    const bwe_gaussians *gaussians = &pass->gaussians;
    bwe_em_worker own = pass->workers[worker]; /* a copy, since loading a tile writes to it */
    const size_t dim = gaussians->dim;
    const size_t end = bwe_min((block + 1) * BLOCK_FRAMES, pass->data->frames);
    double scores[BWE_TILE] = {0};
    for (size_t first = block * BLOCK_FRAMES; first < end; first += BWE_TILE) {
        bwe_tile_load(&own.tile, gaussians, pass->data->values + first * dim, dim,
                      bwe_min(BWE_TILE, end - first));
        const size_t next = first + own.tile.frames;
        bwe_prefetch(pass->data->values + next * dim, bwe_min(BWE_TILE, end - next) * dim);
        if (pass->cells)
            assign_to_cells(&own.tile, gaussians->mixture->count, pass->cells + first);
        else
            bwe_tile_score_density(&own.tile, gaussians);
        for (size_t t = 0; t < own.tile.frames; t++)
            scores[t] += own.tile.level[t];
        if (pass->accumulates)
            bwe_em_add_moments(pass, &own, sums);
    }
    for (size_t t = 0; t < BWE_TILE; t++)
        sums[BWE_SUM_SCORE] += scores[t];
    sums[BWE_SUM_FRAMES] = (double)(end - block * BLOCK_FRAMES);
}

bwe_status bwe_em_pass_init(bwe_em_pass *pass, const bwe_mixture *mixture, const bwe_dataset *data,
                            bwe_pool *pool, bwe_arena *arena, bwe_error *err)
{
    const size_t workers = (size_t)bwe_pool_threads(pool);
    *pass = (bwe_em_pass){data, pool, .workers = BWE_NEW(arena, workers, bwe_em_worker),
                          .accumulate = accumulate_block,
                          .blocks = bwe_divide_up(data->frames, BLOCK_FRAMES)};
    bwe_gaussians_init(&pass->gaussians, mixture, 0, mixture->dim, arena);
    pass->moments = bwe_round_up(pass->gaussians.terms, BWE_PAD);
    pass->width = BWE_SUM_MOMENTS + mixture->count * pass->moments;
    if (mixture->is_hmm)
        pass->width += (1 + mixture->states) * bwe_round_up(mixture->states, BWE_PAD);
    pass->sums = BWE_NEW(arena, pass->width, double);
    pass->split_from = BWE_NEW(arena, mixture->count, size_t);
    for (size_t i = 0; pass->workers && i < workers; i++) {
        bwe_tile_init(&pass->workers[i].tile, &pass->gaussians, arena);
        pass->workers[i].terms = BWE_NEW(arena, BWE_TILE * pass->moments, float);
        pass->workers[i].marks = BWE_NEW(arena, mixture->count, uint64_t);
    }
    return bwe_arena_check(arena, err);
}

bwe_status bwe_em_expect(bwe_em_pass *pass, bool accumulates, double *log_likelihood,
                         bwe_error *err)
{
    BWE_TRY(
        bwe_gaussians_prepare(&pass->gaussians, bwe_pool_executor(pass->pool), "the model", err));
    pass->accumulates = accumulates;
    BWE_TRY(bwe_reduce(pass->pool, pass->blocks, pass->accumulate, pass, pass->sums,
                       accumulates ? pass->width : BWE_SUM_MOMENTS, err));
    const double bits = pass->sums[BWE_SUM_SCORE] / pass->sums[BWE_SUM_FRAMES];
    *log_likelihood = M_LN2 * (bits + pass->gaussians.log_jacobian);
    return BWE_OK;
}
