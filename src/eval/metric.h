/* What all measures share. A metric says which sums it keeps over frames, and how its figures
 * follow from them. The loop reads a stream in batches, adds each frame to the rows that it belongs
 * to, and reports those rows. */
#ifndef BWEKIT_EVAL_METRIC_H
#define BWEKIT_EVAL_METRIC_H

#include "bwekit/evaluate.h"
#include "io/source.h"
#include "pipeline/batch.h"

/* An array of sums begins with the number of frames, which the loop counts. */
enum { BWE_FRAME_COUNT, BWE_FIRST_SUM };

/* The confidence interval of figures[figure] goes to figures[low] and figures[low + 1]. */
typedef struct {
    size_t figure, low;
} bwe_interval;

/* In both functions, `origin` is the first frame of the row, about which sums may be taken. */
typedef struct {
    void *state;
    size_t sum_count; /* with the number of frames */
    /* Sees each batch before its frames are added. May be NULL. */
    void (*prepare)(void *state, const bwe_batch *batch);
    /* Adds frames of the batch to the sums. */
    void (*add)(const void *state, const bwe_batch *batch, size_t first, size_t frames,
                const float *origin, double *sums);
    /* The sums cover at least one frame. Figures that this never sets are NaN. */
    void (*find_figures)(const void *state, const float *origin, const double *sums,
                         double *figures);
    const bwe_interval *intervals;
    size_t interval_count;
    /* Of a comparison, or NULL. Its window counts even if the other streams do not record one. */
    const bwe_reader *reference;
} bwe_metric;

BWE_MUST_USE bwe_status bwe_metric_run(const bwe_metric *metric, bwe_reader *reader,
                                       const bwe_report *report, bwe_error *err);

/* ---- comparison.c ---- */

/* `reader` gives frames [y of the reference | y of the estimate], and with a rival, its y too. */
typedef struct {
    bwe_reader *reader, *pair, *triple;
} bwe_comparison;

#define BWE_SCOPED_COMPARISON(name)                                                                \
    __attribute__((cleanup(bwe_comparison_release))) bwe_comparison name = {0}

/* Checks that the streams match. The rival may be NULL. */
BWE_MUST_USE bwe_status bwe_comparison_open(bwe_comparison *comparison, bwe_reader *reference,
                                            bwe_reader *estimate, bwe_reader *rival,
                                            const bwe_report *report, bwe_error *err);
void bwe_comparison_release(bwe_comparison *comparison);

/* ---- frame_values.c ----
 *
 * The state of a metric whose sums are of values that each frame has on its own, such as its
 * spectral distortion. Threads compute the values, which the metric then sums in order, so that the
 * figures are the same for any number of threads. */

enum { BWE_MEASURE_BLOCK = 512 };

/* Computes values[count][per_frame] from frames[count][width], where count is at most
 * BWE_MEASURE_BLOCK. worker numbers the thread, so that the function can choose its scratch. */
typedef void bwe_frame_measure(const void *context, const float *frames, size_t count, int worker,
                               double *values);

typedef struct {
    bwe_frame_measure *measure;
    const void *context;
    size_t width, per_frame;
    bwe_pool *pool;
    double *values; /* [BWE_BATCH_FRAMES][per_frame] */
} bwe_frame_values;

/* The `prepare` of such a metric, which fills the values for the frames of the batch. */
void bwe_frame_values_prepare(void *state, const bwe_batch *batch);

#endif
