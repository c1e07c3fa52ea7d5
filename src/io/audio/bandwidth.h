/* Tells telephone speech that was stored at a higher rate from true wideband speech. It compares
 * the power near 5.3 kHz with that near 2.5 kHz, in 4 ms of every 16. In wideband speech the upper
 * is rarely more than 20 dB below the lower, and after upsampling it is 40 to 70 dB below. */
#ifndef BWEKIT_IO_AUDIO_BANDWIDTH_H
#define BWEKIT_IO_AUDIO_BANDWIDTH_H

#include "bwekit/audio.h"

enum { BWE_MAX_BANDWIDTH_TAPS = 768 }; /* 4 ms at 192 kHz, above which nothing is measured */

typedef struct {
    size_t taps; /* of each band-pass filter, or 0 if there is nothing more to measure */
    float filters[2][BWE_MAX_BANDWIDTH_TAPS];
    float held[BWE_MAX_BANDWIDTH_TAPS]; /* the samples of a segment that is not yet complete */
    size_t phase;                       /* samples since the start of the last segment */
    bwe_band_powers powers;
} bwe_bandwidth_meter;

/* Nothing is measured at a rate that is too low for an upper band, such as 0. */
void bwe_bandwidth_start(bwe_bandwidth_meter *meter, int rate);
void bwe_bandwidth_add(bwe_bandwidth_meter *meter, const float *samples, size_t count);

#endif
