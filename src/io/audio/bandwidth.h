/* Tells speech that was stored at a higher rate from speech that fills its band. It compares the
 * power 1.3 kHz above a band limit with that near 2.5 kHz, in 4 ms of every 16. At 5.3 kHz,
 * wideband speech is rarely more than 20 dB below that, and upsampled telephone speech is 40 to 70
 * dB below. */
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

/* The band limit of upsampled audio that would leave the band of y empty, or most of it: 4 kHz, 8
 * kHz and so on. It is 0 if y describes too little above any such limit. */
int bwe_band_limit_for(const bwe_side *y);

/* Nothing is measured at a rate that is too low for sound above the limit, such as 0. */
void bwe_bandwidth_start(bwe_bandwidth_meter *meter, int rate, int limit_hz);
void bwe_bandwidth_add(bwe_bandwidth_meter *meter, const float *samples, size_t count);

#endif
