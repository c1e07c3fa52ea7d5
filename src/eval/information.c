/* The mutual information of x and y under a GMM of both. The densities of x alone and of y alone
 * are the GMM's marginals. */
#include "eval/metric.h"
#include "model/gaussians.h"
#include "parallel/parallel.h"

enum { JOINT, OF_X, OF_Y, DENSITIES };

typedef struct {
    bwe_gaussians gaussians[DENSITIES];
    bwe_tile *tiles; /* [threads][DENSITIES] */
} densities;

/* The Gaussians give log2 densities of standardized columns. The standardization changes p(x, y)
 * and p(x) p(y) by the same factor, so it cancels in their ratio. */
static void measure_information(const void *context, const float *frames, size_t count, int worker,
                                double *bits)
{
    const densities *self = context;
    bwe_tile *tiles = self->tiles + (size_t)worker * DENSITIES;
    const size_t width = self->gaussians[JOINT].dim;
    for (size_t first = 0; first < count; first += BWE_TILE) {
        const size_t rows = bwe_min(BWE_TILE, count - first);
        for (size_t i = 0; i < DENSITIES; i++) {
            bwe_tile_load(&tiles[i], &self->gaussians[i], frames + first * width, width, rows);
            bwe_tile_score_density(&tiles[i], &self->gaussians[i]);
        }
        for (size_t t = 0; t < rows; t++)
            bits[first + t] = tiles[JOINT].level[t] - tiles[OF_X].level[t] - tiles[OF_Y].level[t];
    }
}

static void add(const void *state, const bwe_batch *batch, size_t first, size_t frames,
                const float *origin, double *sums)
{
    (void)batch, (void)origin;
    const double *bits = ((const bwe_frame_values *)state)->values;
    double sum = sums[BWE_FIRST_SUM];
    for (size_t t = first; t < first + frames; t++)
        sum += bits[t];
    sums[BWE_FIRST_SUM] = sum;
}

static void find_figures(const void *state, const float *origin, const double *sums,
                         double *figures)
{
    (void)state, (void)origin;
    figures[BWE_MI] = sums[BWE_FIRST_SUM] / sums[BWE_FRAME_COUNT];
}

bwe_status bwe_evaluate_information(const bwe_container *gmm, bwe_reader *reader, bwe_pool *pool,
                                    const bwe_report *report, bwe_error *err)
{
    BWE_SCRATCH(arena);
    const char *name = bwe_container_name(gmm);
    const bwe_layout *layout = bwe_container_layout(gmm);
    bwe_mixture mixture;
    BWE_TRY(bwe_mixture_load_density(&mixture, gmm, &arena, err));
    if (mixture.is_hmm || !layout->x.dim || !layout->y.dim)
        return bwe_fail(err, BWE_EMISMATCH, "%s (%s, %s) is not a GMM of both x and y", name,
                        bwe_container_type(gmm), bwe_layout_describe(layout).text);
    BWE_TRY(bwe_layout_match(bwe_reader_layout(reader), bwe_reader_name(reader), layout, name,
                             BWE_USES_X | BWE_USES_Y, err));
    const size_t tiles = (size_t)bwe_pool_threads(pool) * DENSITIES;
    densities self = {.tiles = BWE_NEW(&arena, tiles, bwe_tile)};
    bwe_gaussians_init(&self.gaussians[JOINT], &mixture, 0, mixture.dim, &arena);
    bwe_gaussians_init(&self.gaussians[OF_X], &mixture, 0, layout->x.dim, &arena);
    bwe_gaussians_init(&self.gaussians[OF_Y], &mixture, layout->x.dim, layout->y.dim, &arena);
    BWE_TRY(bwe_arena_check(&arena, err));
    for (size_t i = 0; i < DENSITIES; i++)
        BWE_TRY(bwe_gaussians_prepare(&self.gaussians[i], NULL, name, err));
    for (size_t i = 0; i < tiles; i++)
        bwe_tile_init(&self.tiles[i], &self.gaussians[i % DENSITIES], &arena);
    bwe_frame_values values = {.measure = measure_information,
                               .context = &self,
                               .width = mixture.dim,
                               .per_frame = 1,
                               .pool = pool,
                               .values = BWE_NEW(&arena, BWE_BATCH_FRAMES, double)};
    BWE_TRY(bwe_arena_check(&arena, err));
    const bwe_metric metric = {.state = &values,
                               .sum_count = BWE_FIRST_SUM + 1,
                               .prepare = bwe_frame_values_prepare,
                               .add = add,
                               .find_figures = find_figures,
                               .intervals = &(const bwe_interval){BWE_MI, BWE_MI_LOW},
                               .interval_count = 1};
    return bwe_metric_run(&metric, reader, report, err);
}
