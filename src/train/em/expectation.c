#include "train/em/expectation.h"

#include "parallel/parallel.h"

#include <math.h>
#include <string.h>

enum { BLOCK_FRAMES = 32 * BWE_TILE };

bwe_status bwe_expectation_init(bwe_expectation *pass, const bwe_mixture *mixture,
                                const bwe_dataset *data, bwe_pool *pool, bwe_arena *arena,
                                bwe_error *err)
{
    const size_t workers = (size_t)bwe_pool_threads(pool);
    *pass = (bwe_expectation){data, pool, .workers = BWE_NEW(arena, workers, bwe_em_worker)};
    bwe_gaussians_init(&pass->gaussians, mixture, 0, mixture->dim, arena);
    const size_t terms = bwe_moments_width(&pass->gaussians);
    pass->width = BWE_SUM_MOMENTS + mixture->count * terms;
    if (mixture->is_hmm)
        pass->width += (1 + mixture->states) * bwe_round_up(mixture->states, BWE_PAD);
    pass->sums = BWE_NEW(arena, pass->width, double);
    for (size_t worker = 0; pass->workers && worker < workers; worker++) {
        bwe_tile_init(&pass->workers[worker].tile, &pass->gaussians, arena);
        pass->workers[worker].scratch = (bwe_moments_scratch){
            BWE_NEW(arena, BWE_TILE * terms, float), BWE_NEW(arena, mixture->count, uint64_t)};
    }
    BWE_TRY(bwe_arena_check(arena, err));
    return mixture->is_hmm ? bwe_baum_welch_create(&pass->baum_welch, pass, arena, err) : BWE_OK;
}

static void assign_to_cells(bwe_tile *tile, size_t count, const uint32_t *cells)
{
    memset(tile->shares, 0, count * BWE_TILE * sizeof *tile->shares);
    for (size_t t = 0; t < tile->frames; t++)
        tile->shares[cells[t] * BWE_TILE + t] = 1;
}

static void gather_block(void *context, size_t block, int worker, double *sums)
{
    const bwe_expectation *pass = context;
    const bwe_gaussians *gaussians = &pass->gaussians;
    bwe_tile tile = pass->workers[worker].tile;
    const size_t dim = gaussians->dim;
    const size_t end = bwe_min((block + 1) * BLOCK_FRAMES, pass->data->frames);
    double bits[BWE_TILE] = {0};
    for (size_t first = block * BLOCK_FRAMES; first < end; first += BWE_TILE) {
        bwe_tile_load(&tile, gaussians, pass->data->values + first * dim, dim,
                      bwe_min(BWE_TILE, end - first));
        const size_t next = first + tile.frames;
        bwe_prefetch(pass->data->values + next * dim, bwe_min(BWE_TILE, end - next) * dim);
        if (pass->cells)
            assign_to_cells(&tile, gaussians->mixture->count, pass->cells + first);
        else
            bwe_tile_score_density(&tile, gaussians);
        for (size_t t = 0; t < tile.frames; t++)
            bits[t] += tile.level[t];
        if (pass->gathers)
            bwe_moments_add(gaussians, &tile, pass->workers[worker].scratch,
                            sums + BWE_SUM_MOMENTS);
    }
    for (size_t t = 0; t < BWE_TILE; t++)
        sums[BWE_SUM_BITS] += bits[t];
    sums[BWE_SUM_FRAMES] = (double)(end - block * BLOCK_FRAMES);
}

bwe_status bwe_expectation_run(bwe_expectation *pass, bool gathers, double *log_likelihood,
                               bwe_error *err)
{
    BWE_TRY(
        bwe_gaussians_prepare(&pass->gaussians, bwe_pool_executor(pass->pool), "the model", err));
    pass->gathers = gathers;
    if (pass->baum_welch)
        BWE_TRY(bwe_baum_welch_run(pass, err));
    else
        BWE_TRY(bwe_reduce(pass->pool, bwe_divide_up(pass->data->frames, BLOCK_FRAMES),
                           gather_block, pass, pass->sums, gathers ? pass->width : BWE_SUM_MOMENTS,
                           err));
    *log_likelihood =
        M_LN2 * (pass->sums[BWE_SUM_BITS] / pass->sums[BWE_SUM_FRAMES] + pass->gaussians.log_gain);
    return BWE_OK;
}

bwe_status bwe_mixture_score(const bwe_container *model, const bwe_dataset *data, bwe_pool *pool,
                             double *log_likelihood, bwe_error *err)
{
    BWE_SCRATCH(arena);
    bwe_mixture mixture;
    BWE_TRY(bwe_mixture_load(&mixture, model, &arena, err));
    BWE_TRY(bwe_layout_match(&data->layout, "the data to score", bwe_container_layout(model),
                             bwe_container_name(model),
                             BWE_USES_X | BWE_USES_Y | (mixture.is_hmm ? BWE_USES_TIME : 0), err));
    bwe_expectation pass;
    BWE_TRY(bwe_expectation_init(&pass, &mixture, data, pool, &arena, err));
    return bwe_expectation_run(&pass, false, log_likelihood, err);
}
