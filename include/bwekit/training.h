/* Training predictors and closed-loop coders; bwekit/lbg.h adds codebooks. Every trainer makes a
 * container. It writes the same bytes for any number of threads, and also when it is stopped and
 * resumed. */
#ifndef BWEKIT_TRAINING_H
#define BWEKIT_TRAINING_H

#include "bwekit/codec.h"
#include "bwekit/model.h"
#include "bwekit/parallel.h"
#include "bwekit/quantizer.h"
#include "bwekit/stream.h"
#include <signal.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Features held in memory. A caller may also fill one in over its own arrays. In a cluster job,
 * each rank has its share. */
typedef struct {
    bwe_layout layout;
    size_t frames, utterances;
    float *values;  /* [frames][width] */
    size_t *starts; /* [utterances + 1]: the first frame of each utterance, then `frames` */
} bwe_dataset;

/* Reads the whole stream, on the threads of bwe_reader_use_pool. Without keep_x, the dataset has an
 * empty x. No frames is an error. */
BWE_MUST_USE bwe_status bwe_dataset_load(bwe_dataset **out, bwe_reader *reader, bool keep_x,
                                         bwe_error *err);
/* Only for a dataset that the library has loaded, and never for one that the caller filled in. */
void bwe_dataset_destroy(bwe_dataset *dataset);

/* What a trainer reports after an iteration. */
typedef struct {
    const char *stage; /* such as "lbg" or "em" */
    size_t size;       /* codewords, Gaussians or weights at this stage */
    int iteration;     /* completed in this stage */
    const char *measure;
    double score;
    double done; /* a rough share of the stage, 0 to 1 */
} bwe_progress;

typedef struct bwe_checkpoint bwe_checkpoint;

/* What every trainer is given: threads, a stopping rule, and where to report and save progress. */
typedef struct {
    bwe_pool *pool;
    uint64_t seed;
    int iterations;             /* at most */
    double tolerance;           /* stop under this relative gain; 0 runs all iterations */
    const char *settings;       /* recorded in the result; may be NULL */
    bwe_checkpoint *checkpoint; /* may be NULL */
    /* Called after each iteration, on the thread that called the trainer. May be NULL. */
    void (*report)(void *user, const bwe_progress *progress);
    void *user;
    /* The same, but called often within an iteration that is long. `done` is then the share of that
     * iteration, and there is no measure or score. May be NULL. */
    void (*advance)(void *user, const bwe_progress *progress);
} bwe_training;

/* Keeps a trainer's state in the regular file `path`, and resumes from that file if it exists.
 * `job` identifies the data and the settings: the checkpoint of another job is refused.
 * When *stop becomes nonzero, the trainer saves its state and fails with BWE_ESTOPPED.
 * path, job and stop must outlive the checkpoint. */
BWE_MUST_USE bwe_status bwe_checkpoint_open(bwe_checkpoint **out, const char *path, const char *job,
                                            const volatile sig_atomic_t *stop, bwe_error *err);
void bwe_checkpoint_destroy(bwe_checkpoint *checkpoint);

/* The linear predictor y = H'x + c, by least squares. Of `training`, only the pool, the settings
 * and `advance` matter. Constant or dependent columns of x are allowed; fewer frames than unknowns
 * per column of y is an error. */
BWE_MUST_USE bwe_status bwe_linear_train(bwe_container **out, const bwe_dataset *data,
                                         bool intercept, const bwe_training *training,
                                         bwe_error *err);

typedef struct {
    int iterations;
    double log_likelihood;          /* of the saved model, in nats per frame */
    size_t reseeded;                /* times that a Gaussian without frames was moved */
    size_t outliers, first_outlier; /* frames left out for a wild value; see bwe_network_result */
} bwe_em_result;

/* A Gaussian mixture or an ergodic hidden Markov model of [x | y], by EM. It starts from LBG, or
 * from `start` if that is not NULL: a model of this shape, or for an HMM also a diagonal GMM with
 * as many Gaussians in all. */
BWE_MUST_USE bwe_status bwe_mixture_train(bwe_container **out, const bwe_dataset *data,
                                          bwe_mixture_shape shape, const bwe_container *start,
                                          const bwe_training *training, bwe_em_result *result,
                                          bwe_error *err);

/* The mean log-likelihood of the data in nats per frame, computed as in training. */
BWE_MUST_USE bwe_status bwe_mixture_score(const bwe_container *model, const bwe_dataset *data,
                                          bwe_pool *pool, double *log_likelihood, bwe_error *err);

/* How the trainer of a network used the frames. It holds out about one in 16 for validation. It
 * leaves out those with a value far from all others, such as a mark for a missing value. */
typedef struct {
    size_t trained, validated, outliers;
    size_t first_outlier; /* its number in the dataset, or SIZE_MAX if another rank has them all */
    bool is_linear;       /* see bwe_pvq_train */
    /* If a detector of non-speech was trained, the mean squared error of its probabilities.
     * Guessing gives 0.25. */
    double detector_error;
} bwe_network_result;

/* As bwe_linear_train, but leaves out the frames with a wild value if they harm the fit on the
 * others, and counts them in the result. With a NULL result, it leaves out none. */
BWE_MUST_USE bwe_status bwe_linear_train_robustly(bwe_container **out, const bwe_dataset *data,
                                                  bool intercept, const bwe_training *training,
                                                  bwe_network_result *result, bwe_error *err);

/* A diagonal GMM that is trained as by bwe_mixture_train, and then by Adam for the squared error of
 * its estimate of y. It is never worse on the validation frames than EM left it. It is no density,
 * so whatever needs a likelihood refuses it. If `start` is such a model, EM is left out.
 * training->iterations limits EM alone. Fails with BWE_EINVAL over several ranks. */
BWE_MUST_USE bwe_status bwe_gmm_train_for_prediction(bwe_container **out, const bwe_dataset *data,
                                                     size_t components, const bwe_container *start,
                                                     const bwe_training *training,
                                                     bwe_network_result *result, bwe_error *err);

typedef struct {
    bwe_network_design network;
    size_t lookahead;       /* frames; 0 is causal */
    const bwe_model *start; /* an MLP to go on from, which overrides the above; or NULL */
    /* The x of music and tones, or NULL. The model then gets a detector for such sounds, to which a
     * receiver adds little or no upper band. Otherwise it keeps any detector of the start. */
    const bwe_dataset *non_speech;
} bwe_mlp_design;

/* A small network that predicts y from x and its context. training->iterations counts epochs. The
 * result is the network that did best on the validation frames. Training stops
 * early when their error has not fallen by training->tolerance for several epochs. */
BWE_MUST_USE bwe_status bwe_mlp_train(bwe_container **out, const bwe_dataset *data,
                                      const bwe_mlp_design *design, const bwe_training *training,
                                      bwe_network_result *result, bwe_error *err);

typedef struct {
    bwe_network_design network;
    bwe_codebook codebook;  /* its shape: the codewords are not read */
    const bwe_coder *start; /* a closed-loop coder to go on from, which overrides these; or NULL */
    double mean_bits;       /* 0 for a fixed rate; see bwe_lbg_design */
} bwe_pvq_design;

/* A closed-loop coder, which is a predictor and a quantizer in one container. x may be empty.
 * training->iterations counts epochs in closed loop, and the stopping rule is that of
 * bwe_mlp_train. Fails with BWE_EDATA if a part has more codewords than there are distinct frames
 * of y.
 *
 * Unless it goes on from a start, the coder must clearly beat the linear predictor with a codebook
 * of the same structure. Otherwise that pair is saved, in the same form, and result->is_linear is
 * set. */
BWE_MUST_USE bwe_status bwe_pvq_train(bwe_container **out, const bwe_dataset *data,
                                      const bwe_pvq_design *design, const bwe_training *training,
                                      bwe_network_result *result, bwe_error *err);

/* The prediction gain of any model on the data, in dB. */
BWE_MUST_USE bwe_status bwe_model_gain(const bwe_model *model, const bwe_dataset *data,
                                       bwe_pool *pool, double *pg_db, bwe_error *err);

/* Encodes and decodes the y of the data, over all ranks, with a codebook or a closed-loop coder.
 * The distortion is the mean spectral distortion in dB for LSFs, and otherwise the root of the mean
 * squared error of a vector. */
BWE_MUST_USE bwe_status bwe_coding_distortion(const bwe_container *codebook,
                                              const bwe_dataset *data, bwe_pool *pool,
                                              double *distortion, bwe_error *err);

#ifdef __cplusplus
}
#endif

#endif
