/* The sums behind one row of a table, and its figures with their confidence intervals.
 *
 * Neighbouring frames are far from independent, so the intervals come from a cluster bootstrap. A
 * cluster is an utterance or a group of utterances, and a row keeps the sums of each apart. */
#ifndef BWEKIT_EVAL_ROW_H
#define BWEKIT_EVAL_ROW_H

#include "eval/metric.h"

enum { BWE_MAX_FIGURES = 16 };

/* Start with all zeros. A row takes its memory when it gets its first frame. */
typedef struct {
    uint64_t frames;
    size_t clusters; /* 1 more than the highest number of a cluster that has frames */
    double *sums;    /* [max_clusters][sum_count] */
    float *origin;   /* [width]: its first frame */
} bwe_row;

/* What the rows of a table share. */
typedef struct {
    const bwe_metric *metric;
    size_t width; /* of a frame */
    size_t max_clusters;
    uint64_t seed;
    bwe_arena *arena;
    double *total;     /* [sum_count] */
    double *resampled; /* [interval_count][resamples] */
} bwe_rows;

/* Without `intervals`, all frames of a row are one cluster. The caller checks the arena. */
void bwe_rows_init(bwe_rows *rows, const bwe_metric *metric, size_t width, bool intervals,
                   uint64_t seed, bwe_arena *arena);

/* Adds frames of the batch, which belong to the cluster with this number, to a row. */
BWE_MUST_USE bwe_status bwe_row_add(const bwe_rows *rows, bwe_row *row, uint64_t cluster,
                                    const bwe_batch *batch, size_t first, size_t frames,
                                    bwe_error *err);

/* Fills figures[BWE_MAX_FIGURES], with NaN for those that are not defined, and empties the row. */
void bwe_row_finish(const bwe_rows *rows, bwe_row *row, double *figures);

#endif
