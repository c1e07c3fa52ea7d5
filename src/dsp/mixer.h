/* Adds the two bands without clipping. Where the sum would pass full scale, the upper band gives
 * way; the lower one is turned down only where it passes full scale by itself. */
#ifndef BWEKIT_DSP_MIXER_H
#define BWEKIT_DSP_MIXER_H

#include <stdint.h>

enum { BWE_MIXER_BLOCK = 64 };

/* Gains move in a straight line across each block, so the mixer needs the blocks on both sides:
 * it reads lower and upper from -BWE_MIXER_BLOCK up to 2 BWE_MIXER_BLOCK. */
void bwe_mix_block(const float *lower, const float *upper, int16_t out[BWE_MIXER_BLOCK]);

#endif
