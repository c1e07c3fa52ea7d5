/* The loop that all measures share. It reads a stream in batches, lets a metric accumulate sums
 * over the frames, and reports a row for each frame, for each utterance or for the whole stream. */
#ifndef BWEKIT_EVAL_METRIC_H
#define BWEKIT_EVAL_METRIC_H

#include "bwekit/evaluate.h"
#include "io/source.h"
#include "pipeline/batch.h"

typedef struct {
    void *state;
    /* Sees each batch before its frames are added. May be NULL. */
    void (*prepare)(void *state, const bwe_batch *batch);
    /* Adds frames of the batch to the sums. `ends` says that they are the last of an utterance. */
    void (*add)(void *state, const bwe_batch *batch, size_t first, size_t frames, bool ends);
    /* Turns the sums, which cover at least one frame, into a row of figures, and resets them.
     * Figures that it does not set are NaN. */
    void (*finish_row)(void *state, double *figures);
} bwe_metric;

BWE_MUST_USE bwe_status bwe_metric_run(const bwe_metric *metric, bwe_reader *reader,
                                       const bwe_report *report, bwe_error *err);

/* Opens a reader of frames [y of the reference | y of other], after checking that the two match.
 * `earlier` is the reference itself, or else an earlier such reader, to which this adds a further
 * y. */
BWE_MUST_USE bwe_status bwe_compare_open(bwe_reader **out, const bwe_reader *reference,
                                         bwe_reader *earlier, bwe_reader *other,
                                         const bwe_report *report, bwe_error *err);

/* ---- frame_mean.c ----
 *
 * The metric for a value that each frame has on its own, such as its spectral distortion. Threads
 * compute the values, which are then summed in order, so the mean is the same for any number. */

enum { BWE_MEASURE_BLOCK = 512 };

/* Computes values[count] from frames[count][width], where count is at most BWE_MEASURE_BLOCK.
 * worker numbers the thread, so that the function can choose its scratch memory. */
typedef void bwe_frame_measure(const void *context, const float *frames, size_t count, int worker,
                               double *values);

/* Reports the mean as the first figure. With `histogram`, the values must not be negative, and the
 * percentages of frames in BWE_SD_BINS bins of width 1 follow. The last bin has no upper end. */
BWE_MUST_USE bwe_status bwe_frame_mean(bwe_reader *reader, bwe_frame_measure *measure,
                                       const void *context, bool histogram, bwe_pool *pool,
                                       const bwe_report *report, bwe_error *err);

#endif
