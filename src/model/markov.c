#include "model/markov.h"

#include "kernels/hmm.h"

#include <string.h>

void bwe_markov_init(bwe_markov *markov, const bwe_mixture *mixture, bwe_arena *arena)
{
    const size_t states = mixture->states, width = bwe_markov_width(states);
    *markov = (bwe_markov){states, width, BWE_NEW(arena, width, float),
                           BWE_NEW(arena, states * width, float)};
}

void bwe_markov_prepare(bwe_markov *markov, const bwe_mixture *mixture)
{
    const size_t states = markov->states;
    for (size_t from = 0; from < states; from++) {
        markov->initial[from] = (float)mixture->initial[from];
        for (size_t to = 0; to < states; to++)
            markov->transitions[from * markov->width + to] =
                (float)mixture->transitions[from * states + to];
    }
}

void bwe_markov_step(const bwe_markov *markov, const float *before, const float *emissions,
                     size_t count, float *alpha, float *scales)
{
    const size_t width = markov->width;
    if (before)
        bwe_hmm()->propagate(before, markov->transitions, count, markov->states, width, alpha);
    for (size_t row = 0; !before && row < count; row++)
        memcpy(alpha + row * width, markov->initial, width * sizeof *alpha);
    bwe_hmm()->forward(alpha, emissions, count, width, scales);
}
