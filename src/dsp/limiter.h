/* Adds the two bands without passing full scale. */
#ifndef BWEKIT_DSP_LIMITER_H
#define BWEKIT_DSP_LIMITER_H

#include <stddef.h>
#include <stdint.h>

/* The output is sum_gain (lower + upper_gain upper). Both gains start at 1. */
typedef struct {
    float sum_gain, upper_gain;
} bwe_limiter;

/* Writes out[count]. The gains move in straight lines over `ramp` samples, and both bands must be
 * known, at least roughly, for that many beyond count. */
void bwe_limit(bwe_limiter *limiter, const float *lower, const float *upper, size_t count,
               size_t ramp, float *out);

/* Rounds what the limiter gave, which needs no clipping. */
void bwe_round_to_pcm16(const float *samples, size_t count, int16_t *out);

#endif
