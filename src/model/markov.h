/* An HMM's transitions in the form that the kernels use, and the forward step on them. */
#ifndef BWEKIT_MODEL_MARKOV_H
#define BWEKIT_MODEL_MARKOV_H

#include "kernels/dispatch.h"
#include "model/mixture.h"

typedef struct {
    size_t states, width; /* see bwe_markov_width */
    float *initial;       /* [width] */
    float *transitions;   /* [states][width]: the probability of going from the row to the column */
} bwe_markov;

/* The number of states with padding. In a large matrix, an odd number of cache lines spreads a
 * column over all cache sets. */
static inline size_t bwe_markov_width(size_t states)
{
    return bwe_round_up(states, BWE_PAD) | (states > 256 ? BWE_PAD : 0);
}

/* The first only allocates, and the caller checks the arena. The second copies the mixture's
 * current probabilities. */
void bwe_markov_init(bwe_markov *markov, const bwe_mixture *mixture, bwe_arena *arena);
void bwe_markov_prepare(bwe_markov *markov, const bwe_mixture *mixture);

/* One step of the scaled forward recursion, for `count` sequences. alpha[count][width] gets the
 * probabilities of the states given the frames so far. `before` holds those of the previous frame,
 * or is NULL at the first. scales[count] gets the likelihood of this frame given the earlier ones,
 * up to the same factor as the emissions. */
void bwe_markov_step(const bwe_markov *markov, const float *before, const float *emissions,
                     size_t count, float *alpha, float *scales);

#endif
