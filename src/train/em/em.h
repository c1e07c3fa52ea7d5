/* Training a GMM or an HMM of the frames v = [x | y] by expectation-maximization (EM). It maximizes
 * the log-likelihood, which for a GMM with the weights w, means m and covariances C is
 *
 *   L = sum_t ln sum_k w_k N(v_t; m_k, C_k)
 *
 * In an HMM each state s has such a mixture b_s. With the initial probabilities p and the
 * transition probabilities a, each segment of an utterance adds a sum over all its sequences of
 * states:
 *
 *   L = sum_segments ln sum_(s_1 .. s_T) p[s_1] b_s1(v_1) prod_(t > 1) a[s_(t-1)][s_t] b_st(v_t)
 *
 * The E-step finds g_tk, the posterior probability of Gaussian k at frame t. For an HMM, it does so
 * by the forward-backward algorithm, and EM is then called Baum-Welch. With the occupancy n_k =
 * sum_t g_tk, the M-step sets
 *
 *   m_k = sum_t g_tk v_t / n_k
 *   C_k = sum_t g_tk (v_t - m_k) (v_t - m_k)' / n_k
 *
 * It makes w proportional to n within each state, and p and each row of a proportional to the
 * expected counts of first states and of transitions. model/mixture.h has the floors. */
#ifndef BWEKIT_TRAIN_EM_EM_H
#define BWEKIT_TRAIN_EM_EM_H

#include "algebra/algebra.h"
#include "bwekit/training.h"
#include "kernels/moments.h"
#include "model/gaussians.h"
#include "parallel/parallel.h"

typedef struct bwe_baum_welch bwe_baum_welch;

/* The frames that wait to be added to the moments of one Gaussian with a full covariance. */
typedef struct {
    size_t count;
    const float *frames[BWE_SCATTER_FRAMES];
    float posteriors[BWE_SCATTER_FRAMES];
} bwe_pending_frames;

/* One thread's scratch. */
typedef struct {
    bwe_tile tile;
    float *rows;                 /* a frame in each, for the kernels of kernels/moments.h */
    bwe_pending_frames *pending; /* [count], if the covariances are full */
    bwe_floor_workspace *floor;  /* for the M-step of those */
} bwe_em_worker;

/* The E-step, which is one pass over the data. */
typedef struct {
    const bwe_dataset *data;
    bwe_pool *pool;
    bwe_gaussians gaussians;
    bwe_em_worker *workers;
    bwe_accumulator *accumulate; /* is called for each of the blocks, with this as its context */
    size_t blocks;
    bwe_baum_welch *baum_welch; /* NULL for a GMM */
    const uint32_t *cells; /* if set, g_tk is 1 for k = cells[t], and the frames are not scored */
    bool accumulates;      /* if false, the frames are only scored */
    const bwe_training *training; /* if set, a long pass tells it how far it is */
    bwe_progress progress;        /* with this stage, size and iteration */

    /* sums[width] holds, in this order:
     *   the total score in bits, and the number of frames;
     *   from BWE_SUM_MOMENTS on, [count][moments]: see moments.c;
     *   for an HMM, the expected counts. */
    double *sums;
    size_t width, moments;
    size_t *split_from; /* [count]: see bwe_em_maximize */
} bwe_em_pass;

enum { BWE_SUM_SCORE, BWE_SUM_FRAMES, BWE_SUM_MOMENTS = 8 };

/* expectation.c */

/* Prepares the pass of a GMM. The mixture and the data must outlive it. */
BWE_MUST_USE bwe_status bwe_em_pass_init(bwe_em_pass *pass, const bwe_mixture *mixture,
                                         const bwe_dataset *data, bwe_pool *pool, bwe_arena *arena,
                                         bwe_error *err);

/* Fills the sums under the mixture's current parameters, and gives L in nats per frame. */
BWE_MUST_USE bwe_status bwe_em_expect(bwe_em_pass *pass, bool accumulates, double *log_likelihood,
                                      bwe_error *err);

/* moments.c */

/* Sets pass->moments, and allocates the workers. The caller checks the arena. */
void bwe_em_moments_init(bwe_em_pass *pass, bwe_arena *arena);

/* Adds the worker's tile to the moments in sums. Its responsibilities must hold g. */
void bwe_em_add_moments(const bwe_em_pass *pass, bwe_em_worker *worker, double *sums);

/* The same for a tile as bwe_tile_score_density leaves it. */
void bwe_em_add_scored_moments(const bwe_em_pass *pass, bwe_em_worker *worker, double *sums);

/* With full covariances, this must follow the last tile of a block, and the frames of all its tiles
 * must stay in place until then. */
void bwe_em_finish_moments(const bwe_em_pass *pass, const bwe_em_worker *worker, double *sums);

/* The occupancy of Gaussian k after a pass. */
static inline double bwe_em_occupancy(const bwe_em_pass *pass, size_t k)
{
    return pass->sums[BWE_SUM_MOMENTS + k * pass->moments];
}

/* For a positive occupancy, replaces the mean[dim] with which Gaussian k made the pass by that of
 * its frames, and gives their covariance[covariance_size] in the units of z. */
void bwe_em_sample_moments(const bwe_em_pass *pass, size_t k, double *mean, double *covariance);

/* maximization.c */

/* Sets the weights, means and covariances from the sums. A Gaussian k with almost no occupancy is
 * reseeded: it takes half of another, whose number goes to split_from[k]. For all the others,
 * split_from[k] = k. */
BWE_MUST_USE bwe_status bwe_em_maximize(const bwe_em_pass *pass, bwe_mixture *mixture,
                                        bwe_error *err);

/* baum_welch.c */

/* After bwe_em_pass_init: makes the pass that of an HMM, with the mixture's current transitions. */
BWE_MUST_USE bwe_status bwe_baum_welch_init(bwe_em_pass *pass, bwe_arena *arena, bwe_error *err);

/* After bwe_em_maximize: sets the initial and transition probabilities, also for the next pass. */
void bwe_baum_welch_maximize(const bwe_em_pass *pass, bwe_mixture *mixture);

/* initialization.c */

/* Fills the parameters of a mixture whose shape, centre and scale are set. They come from the model
 * `start`, or if that is NULL, from the cells of an LBG codebook. Whether `start` is a density is
 * for the caller to check. */
BWE_MUST_USE bwe_status bwe_em_initialize(bwe_mixture *mixture, const bwe_dataset *data,
                                          const bwe_container *start, const bwe_training *training,
                                          bwe_error *err);

/* prediction.c */

/* Trains a diagonal GMM further, for the squared error of its estimate of y, and marks it as
 * discriminative. Its parameters stay as they are unless others do better on validation frames. */
BWE_MUST_USE bwe_status bwe_minimize_prediction_error(bwe_mixture *gmm, const bwe_dataset *data,
                                                      const bwe_training *training,
                                                      bwe_network_result *result, bwe_error *err);

#endif
