/* Measures over whole streams. */
#ifndef BWEKIT_EVALUATE_H
#define BWEKIT_EVALUATE_H

#include "bwekit/parallel.h"
#include "bwekit/stream.h"

#ifdef __cplusplus
extern "C" {
#endif

/* The y of an estimate against the y of a reference, over whole streams and in bounded memory.
 * Utterances are paired by position. Streams whose y or lengths differ, a residual against what is
 * none, and streams of no frames are errors. A figure that is not defined is NaN. */

/* What one set of figures stands for. */
typedef enum { BWE_PER_STREAM, BWE_PER_UTTERANCE, BWE_PER_FRAME } bwe_detail;

typedef struct {
    const char *utterance; /* NULL for the whole stream */
    uint64_t first, frames;
} bwe_extent;

/* Receives figures as they come: those that the measure lists below, in that order. */
typedef struct {
    bwe_detail detail;
    void *context;
    bwe_status (*row)(void *context, bwe_extent extent, const double *figures, bwe_error *err);
} bwe_report;

/* Intervals are of 95%, from resampling utterances, and only for a whole stream of two or more. */
enum {
    BWE_PG,     /* 10 log10(sum |y - mean y|^2 / sum |y - estimate|^2), the mean over the extent */
    BWE_PG_RAW, /* the same without the mean */
    BWE_DCEP,   /* the root of the mean of |y - estimate|^2 */
    BWE_PG_LOW,
    BWE_PG_HIGH,
    BWE_RIVAL_PG,
    BWE_PG_DIFF, /* the estimate's gain less the rival's */
    BWE_PG_DIFF_LOW,
    BWE_PG_DIFF_HIGH,
    BWE_GAIN_FIGURES,
};

/* rival may be NULL. */
BWE_MUST_USE bwe_status bwe_evaluate_gain(bwe_reader *reference, bwe_reader *estimate,
                                          bwe_reader *rival, uint64_t seed,
                                          const bwe_report *report, bwe_error *err);

enum {
    BWE_SD,           /* the mean of bwe_spectral_distortion */
    BWE_SD_FIRST_BIN, /* then the percentages of frames in [0, 1), ..., [3, 4) and from 4 dB */
    BWE_SD_BINS = 5,
    BWE_SD_FIGURES = BWE_SD_FIRST_BIN + BWE_SD_BINS,
};

/* Both streams hold whole LSF vectors. */
BWE_MUST_USE bwe_status bwe_evaluate_distortion(bwe_reader *reference, bwe_reader *quantized,
                                                bwe_pool *pool, const bwe_report *report,
                                                bwe_error *err);

/* The mutual information of x and y under a GMM of both. */

/* Reports one figure: the mean over frames of log2 p(x, y) / (p(x) p(y)), in bits. */
BWE_MUST_USE bwe_status bwe_evaluate_information(const bwe_container *gmm, bwe_reader *reader,
                                                 bwe_pool *pool, const bwe_report *report,
                                                 bwe_error *err);

#ifdef __cplusplus
}
#endif

#endif
