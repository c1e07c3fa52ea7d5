/* Measuring estimates and quantizers over whole streams, in bounded memory: prediction gain,
 * spectral distortion and mutual information. docs/evaluation.md defines the figures.
 *
 * Where streams are compared, only their y counts, and their utterances are paired by position. It
 * is an error if they differ in their y or in their lengths, if only one of them is a residual, or
 * if they have no frames. A figure that is not defined is NaN.
 *
 * Where the streams hold several utterances, the two of each pair must also have the same name
 * after its last slash. An utterance that came through a pipe has no name. Files in a format
 * without names are refused only if their own names show that they are in another order. */
#ifndef BWEKIT_EVALUATE_H
#define BWEKIT_EVALUATE_H

#include "bwekit/parallel.h"
#include "bwekit/stream.h"

#ifdef __cplusplus
extern "C" {
#endif

/* ---- How streams are compared, and results reported ---- */

/* What one row of figures covers: the whole stream, an utterance or a frame. */
typedef enum { BWE_PER_STREAM, BWE_PER_UTTERANCE, BWE_PER_FRAME } bwe_detail;

/* The frames that one row describes. */
typedef struct {
    const char *utterance; /* NULL for the whole stream */
    uint64_t first;        /* counted from 0 within the utterance */
    uint64_t frames;
} bwe_frame_range;

/* `row` is called on the calling thread as each row is complete. The figures are indexed by the
 * measure's constants below. If it returns a failure, the evaluation stops with that status. */
typedef struct {
    bwe_detail detail;
    void *user;
    bwe_status (*row)(void *user, bwe_frame_range range, const double *figures, bwe_error *err);
    /* For readers with bwe_foreign.pass_invalid: frames that are not valid in one of the streams
     * are dropped from all, and added to *dropped. It is NULL for other readers. */
    uint64_t *dropped;
    bool by_order; /* utterances are paired whatever their names */
    /* Unless it is NULL, this is called after the rows of all frames that have arrived, so that
     * they can be passed on before the next read from a pipe. */
    bwe_status (*flush)(void *user, bwe_error *err);
} bwe_report;

/* ---- Prediction gain ---- */

/* Sums and means run over the frames of the row. LOW and HIGH are the ends of a 95% bootstrap
 * confidence interval, which is given only for a whole stream of two or more utterances. */
enum {
    BWE_PG,     /* 10 log10(sum |y - mean y|^2 / sum |y - estimate|^2) */
    BWE_PG_RAW, /* 10 log10(sum |y|^2 / sum |y - estimate|^2) */
    BWE_DCEP,   /* sqrt(mean |y - estimate|^2) */
    BWE_PG_LOW,
    BWE_PG_HIGH,
    BWE_RIVAL_PG,
    BWE_PG_DIFF, /* the estimate's gain minus the rival's */
    BWE_PG_DIFF_LOW,
    BWE_PG_DIFF_HIGH,
    BWE_GAIN_FIGURES,
};

/* The rival is a second estimate to compare with, or NULL. The seed is that of the bootstrap. */
BWE_MUST_USE bwe_status bwe_evaluate_gain(bwe_reader *reference, bwe_reader *estimate,
                                          bwe_reader *rival, uint64_t seed,
                                          const bwe_report *report, bwe_error *err);

/* ---- Spectral distortion ---- */

enum {
    BWE_SD,           /* the mean of bwe_spectral_distortion, in dB */
    BWE_SD_FIRST_BIN, /* then the percentages of frames in [0, 1), ..., [3, 4) and from 4 dB */
    BWE_SD_BINS = 5,
    BWE_SD_FIGURES = BWE_SD_FIRST_BIN + BWE_SD_BINS,
};

/* Both streams must hold whole LSF vectors. */
BWE_MUST_USE bwe_status bwe_evaluate_distortion(bwe_reader *reference, bwe_reader *quantized,
                                                bwe_pool *pool, const bwe_report *report,
                                                bwe_error *err);

/* ---- Mutual information ---- */

/* Reports one figure, in bits: the mean over frames of log2(p(x, y) / (p(x) p(y))), where all three
 * densities come from one GMM of [x | y]. */
BWE_MUST_USE bwe_status bwe_evaluate_information(const bwe_container *gmm, bwe_reader *reader,
                                                 bwe_pool *pool, const bwe_report *report,
                                                 bwe_error *err);

#ifdef __cplusplus
}
#endif

#endif
