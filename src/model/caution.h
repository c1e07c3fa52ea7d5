/* Turns the mean estimate of the upper band into the one that a receiver plays. Below, L[b] is the
 * level of mel filter b in dB, s[b] the standard deviation that the network gives for it, a the
 * caution, and g the logistic function.
 *
 * 1. If the audio still holds the edge of the upper band, that tells part of the error. With
 *
 *      f = edge - below - 0.5 (L[0] - below)
 *
 *    less its running mean, which takes out the channel, L[b] rises by min(a, 1) w[b] s[b] f.
 *
 * 2. The mean is too loud half the time, and a band that is too loud is heard as hiss, whereas one
 *    that is too quiet only sounds a little dull. So L[b] is lowered by
 *
 *      s[b] g((L[b] - peak + 49) / 4.5) (0.82 a^(2/3) - 1.22 min(a, 1) g((y0 - x0 - 4.5) / 4))
 *
 *    The first g spares what lies far under the running peak of x0, where an error is not heard.
 *    The second spares fricatives, in which the upper band is louder than the lower one, since
 *    turning those down makes a lisp.
 *
 * 3. Where a detector finds music or a tone, the whole band is lowered by up to 40 min(a, 1) dB. */
#ifndef BWEKIT_MODEL_CAUTION_H
#define BWEKIT_MODEL_CAUTION_H

#include "model/mlp.h"

/* What is known of a frame besides the network's outputs. */
typedef struct {
    float level_db, peak_db; /* x0, and its running peak */
    float log_odds;          /* that it is not speech */
    bwe_band_edge edge;
} bwe_frame_evidence;

/* The running mean of f, and the weight of the frames in it. They start at zero. */
typedef struct {
    float mean, weight;
} bwe_edge_mean;

/* Changes y[y_dim], which is the mean estimate. The network must give standard deviations. */
void bwe_apply_caution(const bwe_mlp *mlp, float caution, const float *outputs,
                       bwe_frame_evidence evidence, bwe_edge_mean *edge_mean, float *y);

#endif
