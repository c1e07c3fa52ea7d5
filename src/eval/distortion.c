/* The spectral distortion between streams of LSFs: its mean, and a histogram for outliers. */
#include "bwekit/spectral.h"
#include "eval/metric.h"

/* The sums of the distortion, of the rival's, and the number of frames in each bin. */
enum { DISTORTION = BWE_FIRST_SUM, RIVAL_DISTORTION, FIRST_BIN, SUMS = FIRST_BIN + BWE_SD_BINS };

/* A frame holds the reference LSFs, and then one or two quantized sets. */
typedef struct {
    const bwe_side *lsf;
    size_t sets;
} frame_form;

static void measure_distortion(const void *context, const float *frames, size_t count, int worker,
                               double *values)
{
    (void)worker;
    const frame_form *form = context;
    const size_t order = form->lsf->dim, width = (1 + form->sets) * order;
    for (size_t set = 0; set < form->sets; set++) {
        float sd_db[BWE_MEASURE_BLOCK];
        bwe_spectral_distortion(form->lsf, frames, width, frames + (1 + set) * order, width, count,
                                sd_db);
        for (size_t t = 0; t < count; t++)
            values[t * form->sets + set] = sd_db[t];
    }
}

static void add(const void *state, const bwe_batch *batch, size_t first, size_t frames,
                const float *origin, double *sums)
{
    (void)batch, (void)origin;
    const bwe_frame_values *self = state;
    for (size_t t = first; t < first + frames; t++) {
        const double *sd_db = self->values + t * self->per_frame;
        for (size_t set = 0; set < self->per_frame; set++)
            sums[DISTORTION + set] += sd_db[set];
        sums[FIRST_BIN + bwe_min((size_t)sd_db[0], BWE_SD_BINS - 1)]++;
    }
}

static void find_figures(const void *state, const float *origin, const double *sums,
                         double *figures)
{
    (void)origin;
    const double frames = sums[BWE_FRAME_COUNT];
    figures[BWE_SD] = sums[DISTORTION] / frames;
    for (size_t bin = 0; bin < BWE_SD_BINS; bin++)
        figures[BWE_SD_FIRST_BIN + bin] = 100 * sums[FIRST_BIN + bin] / frames;
    if (((const bwe_frame_values *)state)->per_frame > 1) {
        figures[BWE_RIVAL_SD] = sums[RIVAL_DISTORTION] / frames;
        figures[BWE_SD_DIFF] = figures[BWE_SD] - figures[BWE_RIVAL_SD];
    }
}

bwe_status bwe_evaluate_distortion(bwe_reader *reference, bwe_reader *quantized, bwe_reader *rival,
                                   bwe_pool *pool, const bwe_report *report, bwe_error *err)
{
    static const bwe_interval intervals[] = {{BWE_SD, BWE_SD_LOW}, {BWE_SD_DIFF, BWE_SD_DIFF_LOW}};
    const bwe_layout *layout = bwe_reader_layout(reference);
    if (err && !bwe_layout_is_lsf(layout))
        err->lsf = (bwe_lsf_form){.rate = bwe_reader_layout(quantized)->y.rate};
    if (!bwe_layout_is_lsf(layout))
        return bwe_fail_because(err, BWE_EMISMATCH,
                                layout->y.kind == BWE_KIND_FOREIGN
                                    ? BWE_CAUSE_LSFS_UNDECLARED
                                    : BWE_CAUSE_DISTORTION_NEEDS_LSFS,
                                "%s (%s) does not hold whole LSF vectors",
                                bwe_reader_name(reference), bwe_layout_describe(layout).text);
    BWE_SCOPED_COMPARISON(comparison);
    BWE_TRY(bwe_comparison_open(&comparison, reference, quantized, rival, report, err));
    BWE_SCRATCH(arena);
    const frame_form form = {&layout->y, rival ? 2 : 1};
    bwe_frame_values values = {.measure = measure_distortion,
                               .context = &form,
                               .width = (1 + form.sets) * layout->y.dim,
                               .per_frame = form.sets,
                               .pool = pool,
                               .values = BWE_NEW(&arena, BWE_BATCH_FRAMES * form.sets, double)};
    BWE_TRY(bwe_arena_check(&arena, err));
    const bwe_metric metric = {.state = &values,
                               .sum_count = SUMS,
                               .prepare = bwe_frame_values_prepare,
                               .add = add,
                               .find_figures = find_figures,
                               .intervals = intervals,
                               .interval_count = form.sets,
                               .reference = reference};
    return bwe_metric_run(&metric, comparison.reader, report, err);
}
