#include "bwekit/evaluate.h"

#include "eval/tally.h"
#include "model/gaussians.h"
#include "parallel/parallel.h"

enum { JOINT, OF_X, OF_Y, DENSITIES };
enum { PIECE_FRAMES = 8 * BWE_TILE };

typedef struct {
    bwe_arena *arena;
    bwe_pool *pool;
    bwe_gaussians gaussians[DENSITIES];
    bwe_tile *tiles; /* [workers][DENSITIES] */
    const bwe_batch *batch;
    double *bits; /* of each frame of the batch */
    double sum, frames;
} information_tally;

/* The scaling of the columns cancels in the ratio, so densities of z serve. */
static void measure_piece(void *context, size_t index, int worker)
{
    const information_tally *self = context;
    bwe_tile *tiles = self->tiles + (size_t)worker * DENSITIES;
    const size_t width = self->gaussians[JOINT].dim;
    const size_t end = bwe_min((index + 1) * PIECE_FRAMES, self->batch->frames);
    for (size_t first = index * PIECE_FRAMES; first < end; first += BWE_TILE) {
        const size_t frames = bwe_min(BWE_TILE, end - first);
        for (size_t i = 0; i < DENSITIES; i++) {
            bwe_tile_load(&tiles[i], &self->gaussians[i], self->batch->values + first * width,
                          width, frames);
            bwe_tile_score_density(&tiles[i], &self->gaussians[i]);
        }
        for (size_t t = 0; t < frames; t++)
            self->bits[first + t] =
                tiles[JOINT].level[t] - tiles[OF_X].level[t] - tiles[OF_Y].level[t];
    }
}

static bwe_status measure(void *context, const bwe_batch *batch, bwe_error *err)
{
    information_tally *self = context;
    const size_t pieces = bwe_divide_up(batch->frames, PIECE_FRAMES);
    if (!self->bits)
        self->bits = BWE_NEW(self->arena, batch->capacity, double);
    for (size_t i = 0; i < bwe_min(pieces, bwe_pool_threads(self->pool)) * DENSITIES; i++)
        if (!self->tiles[i].terms)
            bwe_tile_init(&self->tiles[i], &self->gaussians[i % DENSITIES], self->arena);
    BWE_TRY(bwe_arena_check(self->arena, err));
    self->batch = batch;
    bwe_parallel_for(self->pool, pieces, measure_piece, self);
    return BWE_OK;
}

static void add(void *context, const bwe_batch *batch, size_t first, size_t frames)
{
    (void)batch;
    information_tally *self = context;
    for (size_t t = first; t < first + frames; t++)
        self->sum += self->bits[t];
    self->frames += (double)frames;
}

static void close_extent(void *context, double *figures)
{
    information_tally *self = context;
    figures[0] = self->sum / self->frames;
    self->sum = self->frames = 0;
}

bwe_status bwe_evaluate_information(const bwe_container *gmm, bwe_reader *reader, bwe_pool *pool,
                                    const bwe_report *report, bwe_error *err)
{
    BWE_SCRATCH(arena);
    const char *name = bwe_container_name(gmm);
    const bwe_layout *layout = bwe_container_layout(gmm);
    bwe_mixture mixture;
    BWE_TRY(bwe_mixture_load(&mixture, gmm, &arena, err));
    if (mixture.is_hmm || !layout->x.dim || !layout->y.dim)
        return bwe_fail(err, BWE_EMISMATCH, "%s (%s, %s) is not a GMM of both x and y", name,
                        bwe_container_type(gmm), bwe_layout_describe(layout).text);
    BWE_TRY(bwe_layout_match(bwe_reader_layout(reader), bwe_reader_name(reader), layout, name,
                             BWE_USES_X | BWE_USES_Y, err));
    information_tally self = {&arena, pool};
    self.tiles = BWE_NEW(&arena, (size_t)bwe_pool_threads(pool) * DENSITIES, bwe_tile);
    bwe_gaussians_init(&self.gaussians[JOINT], &mixture, 0, mixture.dim, &arena);
    bwe_gaussians_init(&self.gaussians[OF_X], &mixture, 0, layout->x.dim, &arena);
    bwe_gaussians_init(&self.gaussians[OF_Y], &mixture, layout->x.dim, layout->y.dim, &arena);
    BWE_TRY(bwe_arena_check(&arena, err));
    for (size_t i = 0; i < DENSITIES; i++)
        BWE_TRY(bwe_gaussians_prepare(&self.gaussians[i], NULL, name, err));
    const bwe_tally tally = {&self, measure, add, NULL, close_extent};
    return bwe_tally_stream(&tally, reader, report, err);
}
