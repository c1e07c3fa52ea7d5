/* The Gaussians of a mixture over a range of its columns, in a form that scores a tile of frames.
 *
 * A frame v is first standardized to z = (v - centre) / scale. The score of Gaussian k is
 *
 *   log2(weight_k N(z; mean_k, covariance_k))
 *
 * With diagonal covariances, this is linear in the terms [1, z, z^2]. So one matrix product scores
 * all Gaussians on all frames. With full ones, it is a constant less the squared length of the
 * whitened frame, which is a triangular matrix times the terms [1, z].
 *
 * Both forms lose precision by cancellation in two cases. One is a narrow Gaussian far from the
 * centre, which is called ill-conditioned here, and the other is a frame far from every Gaussian.
 * Where the rounding error could pass 0.01 nats, the score is computed again in double, from the
 * difference between the frame and the mean. */
#ifndef BWEKIT_MODEL_GAUSSIANS_H
#define BWEKIT_MODEL_GAUSSIANS_H

#include "base/tasks.h"
#include "kernels/dispatch.h"
#include "model/mixture.h"

/* EM may leave posteriors under this out of its statistics. On speech most are that small, and the
 * log-likelihood that EM reaches changes by about 1e-5 nats per frame. */
#define BWE_LEAST_POSTERIOR 1e-5F

typedef struct {
    const bwe_mixture *mixture;
    size_t first, dim;   /* the range of columns */
    size_t terms;        /* the number of terms */
    float *gain;         /* [dim]: 1 / scale */
    double log_jacobian; /* log2 of the product of the gains; add it to get a density of v */
    size_t width;        /* the coefficients of each Gaussian */
    float *constants;    /* [count]: the constant in each score */
    float *coefficients; /* [count][width]: those of z and z^2, or the triangular matrix */
    double *whiteners; /* [count][dim or dim * dim]: inverse Cholesky factors of covariances of z */
    double *log_normalizers; /* [count]: each Gaussian's score at its own mean */
    double *rounding;        /* [count]: a bound on the rounding error of a score near the mean */
    size_t *ill_conditioned, ill_count; /* a list of the Gaussians whose bound is too large */
    double lowest_safe_score;           /* a frame whose best score is lower is scored again */
} bwe_gaussians;

/* Up to BWE_TILE frames and their scores. Each thread has its own. */
typedef struct {
    const float *values; /* the frames, `stride` floats apart */
    size_t stride, frames;
    float *terms; /* [terms][BWE_TILE] */
    /* [count][BWE_TILE]: the posterior probability of each Gaussian, given the frame and its state.
     * During bwe_tile_score, this holds the scores. */
    float *responsibilities;
    float *emissions; /* [states][BWE_TILE]: each state's density of z, divided by 2^level */
    double *level;    /* [BWE_TILE]: the best score of each frame, which keeps emissions in range */
    uint64_t *marks;  /* [count]: a bit for each frame whose posterior is worth adding */
    double *exact;    /* [dim + count]: scratch for work in double */
} bwe_tile;

/* These only allocate, and the caller checks the arena. The mixture must outlive the Gaussians. */
void bwe_gaussians_init(bwe_gaussians *gaussians, const bwe_mixture *mixture, size_t first,
                        size_t dim, bwe_arena *arena);
void bwe_tile_init(bwe_tile *tile, const bwe_gaussians *gaussians, bwe_arena *arena);

/* Computes the coefficients from the mixture's current parameters. Fails if a covariance is not
 * positive definite. `name` stands for the mixture in the message. */
BWE_MUST_USE bwe_status bwe_gaussians_prepare(bwe_gaussians *gaussians, bwe_executor *executor,
                                              const char *name, bwe_error *err);

/* Fills in the tile's terms. `values` points at column 0 of the mixture, and frames <= BWE_TILE. */
void bwe_tile_load(bwe_tile *tile, const bwe_gaussians *gaussians, const float *values,
                   size_t stride, size_t frames);

/* Fills in the responsibilities, emissions and levels of the frames that were loaded. */
void bwe_tile_score(bwe_tile *tile, const bwe_gaussians *gaussians);

/* The same for a GMM, except that each level becomes log2 of the density of z. It also fills in the
 * marks. Only the marked responsibilities are valid, and they have yet to be divided by the
 * emissions. */
void bwe_tile_score_density(bwe_tile *tile, const bwe_gaussians *gaussians);

#endif
