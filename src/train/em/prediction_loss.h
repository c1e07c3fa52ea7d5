/* The squared error of a diagonal GMM's estimate of y, and its gradient.
 *
 * All columns are standardized. For a frame [z | y], with the log weights a, the means m and log
 * precisions p of z, and the means u of y,
 *
 *   s_k = a_k + 1/2 sum_i (p_ki - exp(p_ki) (z_i - m_ki)^2)
 *   g   = softmax(s)
 *   e   = sum_k g_k u_k - y
 *   E   = 1/2 sum_j v_j e_j^2
 *
 * where v_j is the share of column j in the variance of y. So E is proportional to the squared
 * error in the units of the features. Its derivative by a score is
 *
 *   d_k = g_k sum_j v_j e_j (u_kj - y_j - e_j)
 *
 * A score is linear in the terms [1, z, z^2], so the derivatives by a, m and p follow from the sums
 * of d_k times each term, just as the M-step of EM follows from those of g_k. */
#ifndef BWEKIT_TRAIN_EM_PREDICTION_LOSS_H
#define BWEKIT_TRAIN_EM_PREDICTION_LOSS_H

#include "base/memory.h"

/* The parameters are an array [count][1 + 2 x_dim + y_dim], in which a row is [a | m | p | u]. */
typedef struct {
    size_t count, x_dim, y_dim;
    const float *centre, *gain; /* [x_dim + y_dim]: a column is standardized to (v - centre) gain */
    const float *error_weights; /* v[y_dim] */
} bwe_prediction_loss;

static inline size_t bwe_prediction_row(const bwe_prediction_loss *loss)
{
    return 1 + 2 * loss->x_dim + loss->y_dim;
}

/* What all the frames of a minibatch need of the parameters. */
typedef struct {
    const float *parameters;
    float *precisions;   /* [count][x_dim] */
    float *coefficients; /* [count][1 + 2 x_dim]: those of the terms in log2(e) s */
} bwe_prediction_expansion;

/* One thread's scratch. The arrays up to `deltas` are tiles, with a frame in each column. */
typedef struct {
    float *terms;      /* [1 | z | z^2 | y], in which e and then v e take the place of y */
    float *estimates;  /* [y_dim] */
    float *posteriors; /* g[count] */
    float *deltas;     /* d[count] */
    float *transposed; /* [BWE_TILE][columns]: the factor on the right of a sum over frames */
} bwe_prediction_workspace;

/* These only allocate, and the caller checks the arena. */
void bwe_prediction_expansion_init(bwe_prediction_expansion *expansion,
                                   const bwe_prediction_loss *loss, bwe_arena *arena);
void bwe_prediction_workspace_init(bwe_prediction_workspace *workspace,
                                   const bwe_prediction_loss *loss, bwe_arena *arena);

/* The gradient of a minibatch takes three steps. The first expands the parameters, which must then
 * stay as they are. */
void bwe_prediction_expand(const bwe_prediction_loss *loss, const float *parameters,
                           bwe_prediction_expansion *expansion);

/* The second writes sums[bwe_prediction_sum_size] over frames[count]. The sums of several calls may
 * be added. count is a multiple of BWE_PAD, and at most BWE_TILE. */
size_t bwe_prediction_sum_size(const bwe_prediction_loss *loss);
void bwe_prediction_sum(const bwe_prediction_loss *loss, const bwe_prediction_expansion *expansion,
                        const float *const *frames, size_t count,
                        const bwe_prediction_workspace *workspace, float *sums);

/* The third writes the gradient of the sum of E over those frames, in the shape of the parameters.
 *
 * The derivatives by u_kj are divided by v_j. Adam's steps do not depend on such a factor until it
 * is so small that they stop, which would leave a column in small units untrained. */
void bwe_prediction_gradient(const bwe_prediction_loss *loss,
                             const bwe_prediction_expansion *expansion, const float *sums,
                             float *gradient);

#endif
