/* Augmentation for other microphones: a random smooth frequency response, applied to x and y alike.
 * In dB it is a sum of cosines over the mel scale, from the bottom of x to the top of y. Such a
 * response adds a constant to the cepstra of all frames, so of a network's inputs it changes only
 * the running mean. */
#ifndef BWEKIT_TRAIN_NETWORK_EQUALIZER_H
#define BWEKIT_TRAIN_NETWORK_EQUALIZER_H

#include "base/random.h"
#include "model/context.h"

/* Returns what each cosine adds to the standardized x and to the target, or NULL if the frames are
 * not our MFCCs with their levels. The caller checks the arena. */
const float *bwe_equalizer_make(const bwe_layout *layout, const bwe_context *context,
                                bwe_arena *arena);

/* Draws a response. Adds its effect to the inputs, and writes that on the target. */
void bwe_equalize(const float *equalizer, const bwe_context *context, bwe_random *random,
                  float *inputs, float *target_offsets);

#endif
