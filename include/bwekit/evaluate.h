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

/* What one row of figures covers. BWE_PER_PHONE gives a row for each sound class that has frames,
 * and then one for each such phone. */
typedef enum {
    BWE_PER_STREAM,
    BWE_PER_UTTERANCE,
    BWE_PER_FRAME,
    BWE_PER_GROUP,
    BWE_PER_PHONE,
} bwe_detail;

/* The frames that one row describes. */
typedef struct {
    const char *utterance; /* NULL unless the row is an utterance or a frame */
    uint64_t first;        /* counted from 0 within the utterance */
    uint64_t frames;
    const char *label; /* the name of a group, a phone or a sound class, and otherwise NULL */
    bool is_class;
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
    /* Figures that end in LOW and HIGH are the ends of a 95% confidence interval, from a bootstrap
     * with this seed. It resamples utterances, or their groups if those are given. Only the whole
     * stream, phones and sound classes have intervals, and only with two or more to resample. */
    uint64_t seed;
    /* A file with an utterance and its group on each line, or NULL. BWE_PER_GROUP needs it. */
    const char *group_file;
    /* For BWE_PER_PHONE: a directory with a .PHN file, as in TIMIT, below it for each utterance. If
     * may_read is not NULL, it is asked about each, and a file that it refuses is an error. */
    const char *phone_directory;
    bool (*may_read)(void *user, const char *path);
} bwe_report;

/* ---- Prediction gain ---- */

/* Sums and means run over the frames of the row. */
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

/* The rival is a second estimate to compare with, or NULL. */
BWE_MUST_USE bwe_status bwe_evaluate_gain(bwe_reader *reference, bwe_reader *estimate,
                                          bwe_reader *rival, const bwe_report *report,
                                          bwe_error *err);

/* ---- Spectral distortion ---- */

enum {
    BWE_SD,           /* the mean of bwe_spectral_distortion, in dB */
    BWE_SD_FIRST_BIN, /* then the percentages of frames in [0, 1), ..., [3, 4) and from 4 dB */
    BWE_SD_BINS = 5,
    BWE_SD_LOW = BWE_SD_FIRST_BIN + BWE_SD_BINS,
    BWE_SD_HIGH,
    BWE_RIVAL_SD,
    BWE_SD_DIFF, /* the mean distortion minus the rival's */
    BWE_SD_DIFF_LOW,
    BWE_SD_DIFF_HIGH,
    BWE_SD_FIGURES,
};

/* All streams must hold whole LSF vectors. The rival may be NULL. */
BWE_MUST_USE bwe_status bwe_evaluate_distortion(bwe_reader *reference, bwe_reader *quantized,
                                                bwe_reader *rival, bwe_pool *pool,
                                                const bwe_report *report, bwe_error *err);

/* ---- Mutual information ---- */

enum { BWE_MI, BWE_MI_LOW, BWE_MI_HIGH, BWE_MI_FIGURES };

/* BWE_MI is in bits: the mean over frames of log2(p(x, y) / (p(x) p(y))), where all three densities
 * come from one GMM of [x | y]. A GMM that was trained for prediction is refused. */
BWE_MUST_USE bwe_status bwe_evaluate_information(const bwe_container *gmm, bwe_reader *reader,
                                                 bwe_pool *pool, const bwe_report *report,
                                                 bwe_error *err);

#ifdef __cplusplus
}
#endif

#endif
