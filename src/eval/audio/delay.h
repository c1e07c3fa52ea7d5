/* Finds the delay of decoded speech against its original. */
#ifndef BWEKIT_EVAL_AUDIO_DELAY_H
#define BWEKIT_EVAL_AUDIO_DELAY_H

#include "eval/audio/periodogram.h"

/* The longest delay that is found, early or late, in samples. */
enum { BWE_LONGEST_DELAY = BWE_MEASURED_RATE };

typedef struct {
    bool found;        /* otherwise the two are no more alike than unrelated speech is */
    ptrdiff_t samples; /* positive if the decoded signal is late */
} bwe_delay;

/* It is exact for a codec that keeps the waveform, and within a few milliseconds for a vocoder.
 * Gain and polarity do not matter. Fails only for lack of memory. */
BWE_MUST_USE bwe_status bwe_find_delay(bwe_signal reference, bwe_signal decoded, bwe_delay *delay,
                                       bwe_error *err);

/* Cuts both signals to the part that they share at this delay, which may be none. */
void bwe_align(bwe_signal *reference, bwe_signal *decoded, ptrdiff_t delay);

#endif
