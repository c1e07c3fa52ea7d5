/* The error of a model or a coder on frames that are in memory, as trainers need it. */
#ifndef BWEKIT_EVAL_SCORE_H
#define BWEKIT_EVAL_SCORE_H

#include "pipeline/filter.h"

/* Frames first .. end - 1, which are treated as one utterance. */
typedef struct {
    size_t first, end;
} bwe_segment;

typedef struct {
    bwe_segment *segment;
    size_t count, frames;
} bwe_segments;

typedef enum {
    BWE_SQUARED_ERROR,       /* |y - result|^2 */
    BWE_SPECTRAL_DISTORTION, /* in dB, for whole LSF vectors */
} bwe_measure;

/* `show` is called on the caller's thread for about every hundredth of the frames. */
typedef struct {
    void (*show)(const void *user, double done);
    const void *user;
} bwe_score_progress;

/* Runs the filter, whose results must be estimates of y, over these segments of values[][width].
 * Gives the mean of the measure over the frames of all ranks. `progress` may be NULL. */
BWE_MUST_USE bwe_status bwe_score(const bwe_filter *filter, bwe_measure measure,
                                  const bwe_layout *layout, const float *values,
                                  const bwe_segments *segments, bwe_pool *pool,
                                  const bwe_score_progress *progress, double *mean, bwe_error *err);

#endif
