/* The E-step of a GMM. */
#include "model/markov.h"
#include "train/checkpoint.h"
#include "train/em/em.h"

#include <math.h>
#include <string.h>

enum { BLOCK_FRAMES = 32 * BWE_TILE };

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
        const size_t next = first + own.tile.frames, half = bwe_min(BWE_TILE, end - next) * dim / 2;
        bwe_prefetch(pass->data->values + next * dim, half);
        if (pass->cells) {
            assign_to_cells(&own.tile, gaussians->mixture->count, pass->cells + first);
            bwe_em_add_moments(pass, &own, sums);
            continue;
        }
        bwe_tile_score_density(&own.tile, gaussians);
        bwe_prefetch(pass->data->values + next * dim + half, half);
        for (size_t t = 0; t < own.tile.frames; t++)
            scores[t] += own.tile.level[t];
        if (pass->accumulates)
            bwe_em_add_scored_moments(pass, &own, sums);
    }
    bwe_em_finish_moments(pass, &own, sums);
    for (size_t t = 0; t < BWE_TILE; t++)
        sums[BWE_SUM_SCORE] += scores[t];
    sums[BWE_SUM_FRAMES] = (double)(end - block * BLOCK_FRAMES);
}

bwe_status bwe_em_pass_init(bwe_em_pass *pass, const bwe_mixture *mixture, const bwe_dataset *data,
                            bwe_pool *pool, bwe_arena *arena, bwe_error *err)
{
    *pass = (bwe_em_pass){data, pool, .accumulate = accumulate_block,
                          .blocks = bwe_divide_up(data->frames, BLOCK_FRAMES)};
    bwe_gaussians_init(&pass->gaussians, mixture, 0, mixture->dim, arena);
    bwe_em_moments_init(pass, arena);
    pass->width = BWE_SUM_MOMENTS + mixture->count * pass->moments;
    if (mixture->is_hmm)
        pass->width += (1 + mixture->states) * bwe_markov_width(mixture->states);
    pass->sums = BWE_NEW(arena, pass->width, double);
    pass->split_from = BWE_NEW(arena, mixture->count, size_t);
    return bwe_arena_check(arena, err);
}

/* Blocks are started in order, so that of one thread tells how far the others are. */
static void accumulate_and_advance(void *context, size_t block, int worker, double *sums)
{
    const bwe_em_pass *pass = context;
    const bwe_mixture *m = pass->gaussians.mixture;
    const size_t per_frame = m->count * pass->gaussians.width + m->states * m->states;
    bwe_progress progress = pass->progress;
    progress.done = (double)block / (double)pass->blocks;
    bwe_training_advance(pass->training, (double)pass->data->frames * (double)per_frame, worker,
                         &progress);
    pass->accumulate(context, block, worker, sums);
}

bwe_status bwe_em_expect(bwe_em_pass *pass, bool accumulates, double *log_likelihood,
                         bwe_error *err)
{
    BWE_TRY(
        bwe_gaussians_prepare(&pass->gaussians, bwe_pool_executor(pass->pool), "the model", err));
    pass->accumulates = accumulates;
    BWE_TRY(bwe_reduce(pass->pool, pass->blocks, accumulate_and_advance, pass, pass->sums,
                       accumulates ? pass->width : BWE_SUM_MOMENTS, err));
    const double bits = pass->sums[BWE_SUM_SCORE] / pass->sums[BWE_SUM_FRAMES];
    *log_likelihood = M_LN2 * (bits + pass->gaussians.log_jacobian);
    return BWE_OK;
}
