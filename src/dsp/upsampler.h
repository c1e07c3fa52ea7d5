/* Brings the core codec's audio to the rate of the analysis, packet by packet, with a low-pass
 * filter that ends just above the lower band.
 *
 * The filter is symmetric, so a sample is final only 5 ms later. An analysis cannot wait for that.
 * The newest 5 ms are therefore filtered provisionally, from audio that is continued by odd
 * reflection, and filtered again with the next packet. Only the last few samples are much affected,
 * and a frame's window gives those little weight. */
#ifndef BWEKIT_DSP_UPSAMPLER_H
#define BWEKIT_DSP_UPSAMPLER_H

#include "base/memory.h"

typedef struct {
    size_t factor;
    size_t half_length; /* core samples that the filter reads on each side */
    const float *taps;  /* [factor][2 half_length] */
} bwe_upsampling_filter;

/* For both calls that take an arena, the caller checks it. */
bwe_upsampling_filter bwe_upsampling_filter_make(int core_rate, size_t factor, double split_hz,
                                                 bwe_arena *arena);

typedef struct {
    const bwe_upsampling_filter *filter;
    size_t packet; /* in core samples */
    size_t length; /* of the signal */
    float *input;  /* where the caller puts the next packet */
    float *signal; /* the newest output, which begins as silence; padded to whole vectors */
} bwe_upsampler;

/* The signal holds at least `length` samples. */
bwe_upsampler bwe_upsampler_make(const bwe_upsampling_filter *filter, size_t packet, size_t length,
                                 bwe_arena *arena);

/* Takes the packet at `input`. Returns the end of the signal, which is the end of that packet. */
const float *bwe_upsample(bwe_upsampler *upsampler);

#endif
