#include "eval/row.h"

#include "base/random.h"

#include <stdlib.h>
#include <string.h>

/* To bound time and memory, cluster c is merged into cluster c mod max_clusters. Sums of
 * independent clusters are independent too, so the interval keeps its meaning. */
enum { MAX_CLUSTERS = 1024, MAX_ROW_SUMS = 1 << 20, RESAMPLES = 2000, TAIL_PER_MILLE = 25 };

void bwe_rows_init(bwe_rows *rows, const bwe_metric *metric, size_t width, bool intervals,
                   uint64_t seed, bwe_arena *arena)
{
    const size_t most = bwe_min(MAX_CLUSTERS, MAX_ROW_SUMS / metric->sum_count);
    *rows = (bwe_rows){.metric = metric,
                       .width = width,
                       .max_clusters = intervals && metric->interval_count ? most : 1,
                       .seed = seed,
                       .arena = arena,
                       .total = BWE_NEW(arena, metric->sum_count, double),
                       .resampled = BWE_NEW(arena, metric->interval_count * RESAMPLES, double)};
}

bwe_status bwe_row_add(const bwe_rows *rows, bwe_row *row, uint64_t cluster, const bwe_batch *batch,
                       size_t first, size_t frames, bwe_error *err)
{
    const bwe_metric *metric = rows->metric;
    if (frames == 0)
        return BWE_OK;
    if (!row->sums) {
        row->sums = BWE_NEW(rows->arena, rows->max_clusters * metric->sum_count, double);
        row->origin = BWE_NEW(rows->arena, rows->width, float);
        BWE_TRY(bwe_arena_check(rows->arena, err));
    }
    if (row->frames == 0)
        memcpy(row->origin, batch->values + first * rows->width, rows->width * sizeof(float));
    cluster %= rows->max_clusters;
    double *sums = row->sums + cluster * metric->sum_count;
    metric->add(metric->state, batch, first, frames, row->origin, sums);
    sums[BWE_FRAME_COUNT] += (double)frames;
    row->frames += frames;
    row->clusters = bwe_max(row->clusters, cluster + 1);
    return BWE_OK;
}

/* Moves the clusters that have frames to the front, and counts them. */
static size_t gather_clusters(const bwe_row *row, size_t sum_count)
{
    size_t count = 0;
    for (size_t i = 0; i < row->clusters; i++)
        if (row->sums[i * sum_count + BWE_FRAME_COUNT] > 0 && count++ < i)
            memcpy(row->sums + (count - 1) * sum_count, row->sums + i * sum_count,
                   sum_count * sizeof *row->sums);
    return count;
}

static const double *choose(const bwe_row *row, size_t sum_count, size_t index, size_t count,
                            bwe_random *random)
{
    return row->sums + (random ? bwe_random_below(random, count) : index) * sum_count;
}

/* The figures of `count` clusters: each once, or if `random` is given, drawn with replacement. */
static void measure(const bwe_rows *rows, const bwe_row *row, size_t count, bwe_random *random,
                    double *figures)
{
    const bwe_metric *metric = rows->metric;
    const size_t sum_count = metric->sum_count;
    double *restrict total = memset(rows->total, 0, sum_count * sizeof *total);
    size_t i = 0;
    /* The total is loaded and stored once for four clusters, which are still added in order. */
    for (; i + 4 <= count; i += 4) {
        const double *a = choose(row, sum_count, i, count, random);
        const double *b = choose(row, sum_count, i + 1, count, random);
        const double *c = choose(row, sum_count, i + 2, count, random);
        const double *d = choose(row, sum_count, i + 3, count, random);
        for (size_t j = 0; j < sum_count; j++)
            total[j] = total[j] + a[j] + b[j] + c[j] + d[j];
    }
    for (; i < count; i++) {
        const double *sums = choose(row, sum_count, i, count, random);
        for (size_t j = 0; j < sum_count; j++)
            total[j] += sums[j];
    }
    metric->find_figures(metric->state, row->origin, total, figures);
}

static int compare(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

/* The factor by which the interval of n clusters is widened. Resamples vary less than new samples
 * would, by sqrt((n - 1) / n), and a spread that is itself estimated calls for the quantile of
 * Student's t in place of the normal one. Its Cornish-Fisher expansion is within 0.3% from 5
 * degrees of freedom on. */
static double small_sample_factor(size_t clusters)
{
    static const double t_quantiles[] = {12.706, 4.303, 3.182, 2.776};
    const double z = 1.96, freedom = (double)clusters - 1;
    const double first = (pow(z, 3) + z) / 4,
                 second = (5 * pow(z, 5) + 16 * pow(z, 3) + 3 * z) / 96;
    const double third = (3 * pow(z, 7) + 19 * pow(z, 5) + 17 * pow(z, 3) - 15 * z) / 384;
    const double t = clusters - 2 < BWE_COUNT(t_quantiles)
                         ? t_quantiles[clusters - 2]
                         : z + (first + (second + third / freedom) / freedom) / freedom;
    return sqrt((double)clusters / freedom) * t / z;
}

/* Gives the ends of the middle 95% of the values that are defined, each moved away from the figure
 * by the factor. */
static void find_interval(double *values, double figure, double factor, double *ends)
{
    size_t count = 0;
    for (size_t i = 0; i < RESAMPLES; i++)
        if (!isnan(values[i]))
            values[count++] = values[i];
    if (count == 0)
        return;
    qsort(values, count, sizeof *values, compare);
    const size_t tail = count * TAIL_PER_MILLE / 1000;
    ends[0] = values[tail];
    ends[1] = values[count - 1 - tail];
    for (size_t i = 0; i < 2 && isfinite(figure); i++)
        ends[i] = figure + factor * (ends[i] - figure);
}

static void bootstrap(const bwe_rows *rows, const bwe_row *row, size_t clusters, double *figures)
{
    const bwe_metric *metric = rows->metric;
    bwe_random random = bwe_random_start(rows->seed, 0);
    for (size_t draw = 0; draw < RESAMPLES; draw++) {
        double drawn[BWE_MAX_FIGURES];
        measure(rows, row, clusters, &random, drawn);
        for (size_t i = 0; i < metric->interval_count; i++)
            rows->resampled[i * RESAMPLES + draw] = drawn[metric->intervals[i].figure];
    }
    for (size_t i = 0; i < metric->interval_count; i++)
        find_interval(rows->resampled + i * RESAMPLES, figures[metric->intervals[i].figure],
                      small_sample_factor(clusters), figures + metric->intervals[i].low);
}

void bwe_row_finish(const bwe_rows *rows, bwe_row *row, double *figures)
{
    for (size_t i = 0; i < BWE_MAX_FIGURES; i++)
        figures[i] = NAN;
    if (row->frames == 0)
        return;
    const size_t sum_count = rows->metric->sum_count, clusters = gather_clusters(row, sum_count);
    measure(rows, row, clusters, NULL, figures);
    if (clusters > 1)
        bootstrap(rows, row, clusters, figures);
    memset(row->sums, 0, row->clusters * sum_count * sizeof *row->sums);
    row->frames = row->clusters = 0;
}
