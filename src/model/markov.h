/* An HMM's transitions in the form that the kernels use, and the forward step on them. */
#ifndef BWEKIT_MODEL_MARKOV_H
#define BWEKIT_MODEL_MARKOV_H

#include "model/mixture.h"

typedef struct {
    size_t states, width; /* width pads the states to whole vectors */
    float *initial;       /* [width] */
    float *forward;       /* [states][width]: from, to */
} bwe_markov;

/* Check the arena afterwards. */
void bwe_markov_init(bwe_markov *markov, const bwe_mixture *mixture, bwe_arena *arena);
void bwe_markov_prepare(bwe_markov *markov, const bwe_mixture *mixture);

/* Moves `count` chains on by one frame: alpha[count][width] gets the probabilities of the states
 * given the frames so far, from those of the frame before, or NULL at the start. evidence[count]
 * gets the likelihood of this frame given the earlier ones, in the scale of the emissions. */
void bwe_markov_step(const bwe_markov *markov, const float *before, const float *emissions,
                     size_t count, float *alpha, float *scales);

#endif
