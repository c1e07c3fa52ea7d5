/* The losses of the closed-loop coder for one frame, and their gradients.
 *
 * codec/loop.h defines the network's outputs m, s, U and B. Below, t is the frame's target, D its
 * number of columns, and w its error weights, with |v|_w^2 = sum_j w[j] v[j]^2.
 *
 * The likelihood loss is the negative log-density of the target under a Student t distribution with
 * n = 12 degrees of freedom, which is nearly Gaussian but bounds the gradient of an outlier:
 *
 *   z = (S U)^-1 (t - m)                                        the whitened prediction error
 *   L_likelihood = (n + D) / 2 ln(1 + |z|^2 / n) + sum_j ln s[j]
 *
 * Where the loop has deviations d, they take the place of s in this loss, once there is a codebook.
 *
 * The distortion loss is the error of the reconstruction r = m + S (U c + B l) from the codeword
 * that the search chose, in units of a fixed normalizer N, which is the mean error when its stage
 * begins:
 *
 *   e = |r - t|_w^2 / N
 *   L_distortion = e + a e^2                                    a is the outlier weight
 *
 * The recovery loss makes channel errors fade. A second decoder had a wrong or lost frame k frames
 * ago, and the right indices since. With r' its reconstruction:
 *
 *   g = sqrt(|r' - r|_w^2 / N)
 *   L_recovery = b (min(k, 30) / 30)^2 sqrt(g^2 + 0.01)         b is the recovery weight
 *
 * Each function adds its derivatives by the network's outputs to the deltas. The decoder's memory
 * counts as a constant input, so no gradient flows back through time. */
#ifndef BWEKIT_TRAIN_CLOSED_LOOP_LOSSES_H
#define BWEKIT_TRAIN_CLOSED_LOOP_LOSSES_H

#include "codec/loop.h"

/* One decoder's view of a frame. The vectors have room for loop->width floats. */
typedef struct {
    const float *outputs; /* of the network */
    float *deltas;        /* the derivatives of the loss by those */
    float *scales;        /* s */
    float *decoded;       /* r */
    float *gradient;      /* the derivatives of the loss by r */
} bwe_decoding;

typedef struct {
    float normalizer;      /* N */
    float outlier_weight;  /* a */
    float recovery_weight; /* b */
} bwe_loss_settings;

/* Returns L_likelihood in bits, and writes z to whitened[width], with zeros as its latent values.
 * Adds `weight` times its derivatives in nats to the deltas, and overwrites frame->gradient. */
double bwe_likelihood_loss(const bwe_loop *loop, bwe_decoding *frame, const float *target,
                           float weight, float *whitened);

/* The same with the deviations, which replace frame->scales. */
double bwe_likelihood_loss_of_deviations(const bwe_loop *loop, bwe_decoding *frame,
                                         const float *target, float weight, float *whitened);

/* Returns L_distortion, and sets frame->gradient. Past e = 25 the loss goes on as a straight line
 * in sqrt(e), like Huber's. Its gradient then stops growing, so that no single frame can upset the
 * training. */
double bwe_distortion_loss(const bwe_loop *loop, bwe_loss_settings settings, bwe_decoding *frame,
                           const float *target, const float *weights);

/* Returns L_recovery, less its value at g = 0, and gives g. Sets the gradient of the corrupted
 * decoder, and adds to that of the clean one. */
double bwe_recovery_loss(const bwe_loop *loop, bwe_loss_settings settings,
                         size_t frames_since_error, bwe_decoding *clean, bwe_decoding *corrupted,
                         const float *weights, float *gap);

/* These two apply the chain rule to frame->gradient, for the reconstruction of this codeword. The
 * first adds to the deltas, and the second writes the derivatives by the codeword's own values. */
void bwe_backpropagate_to_outputs(const bwe_loop *loop, const bwe_decoding *frame,
                                  const float *codeword, const float *reconstruction);
void bwe_backpropagate_to_codeword(const bwe_loop *loop, const bwe_decoding *frame,
                                   float *codeword_gradient);

/* Writes, for each column j of the whitened error z, the weighted error that z[j] = 1 alone causes.
 */
void bwe_whitened_weights(const bwe_loop *loop, const bwe_decoding *frame, const float *weights,
                          float *whitened_weights);

#endif
