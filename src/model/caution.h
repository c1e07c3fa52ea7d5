/* Turns the mean estimate of the upper band into a cautious one.
 *
 * The mean is too loud half the time, and a band that is too loud is heard as hiss, whereas one
 * that is too quiet only sounds a little dull. So the level L[b] of each mel filter is lowered by a
 * multiple of the standard deviation s[b] that the network gives for it. With the caution a, and
 * the logistic function g, that is in dB
 *
 *   s[b] g((L[b] - peak + 42) / 4.5) (1.15 a - 1.35 min(a, 1) g((y0 - x0 - 4.5) / 4))
 *
 * The first g spares what lies far under the running peak of x0, where an error is not heard. The
 * second spares fricatives, whose upper band is the louder: turning those down makes a lisp.
 *
 * Where a detector finds music or a tone, the whole band is lowered too, by up to 40 min(a, 1) dB.
 */
#ifndef BWEKIT_MODEL_CAUTION_H
#define BWEKIT_MODEL_CAUTION_H

#include "model/mlp.h"

/* What is known of a frame besides the network's outputs. */
typedef struct {
    float level_db, peak_db; /* x0, and its running peak */
    float log_odds;          /* that it is not speech */
} bwe_frame_evidence;

/* Changes y[y_dim], which is the mean estimate. The network must give standard deviations. */
void bwe_apply_caution(const bwe_mlp *mlp, float caution, const float *outputs,
                       bwe_frame_evidence evidence, float *y);

#endif
