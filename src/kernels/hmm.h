/* The scaled forward-backward recursion of an HMM. Each call takes one frame of `count` sequences.
 * A sequence has a row of `width` floats: its states, padded with zeros to a multiple of BWE_PAD.
 * Values too small to matter are set to 0, since arithmetic on denormal numbers is slow. */
#ifndef BWEKIT_KERNELS_HMM_H
#define BWEKIT_KERNELS_HMM_H

#include "kernels/dispatch.h"

/* A state whose posterior is under this sends no message to the frame before. Over a segment of
 * some hundred frames, the paths that are so lost have a probability of about 1e-6 in all. */
#define BWE_LEAST_STATE_POSTERIOR 1e-9F

typedef struct {
    /* to[count][width] = from[count][width] times matrix[states][width], where `from` is not
     * negative. Its zeros are skipped where that is faster, which changes no bit of the result. */
    void (*propagate)(const float *from, const float *matrix, size_t count, size_t states,
                      size_t width, float *to);
    /* On entry, alpha holds the probabilities of the states given the earlier frames. Multiplies
     * them by the emission densities, and divides each row by its sum. Those sums are the scaling
     * factors, which go to scales[count]. */
    void (*forward)(float *alpha, const float *emissions, size_t count, size_t width,
                    float *scales);
    /* Replaces emissions by emissions * beta / scale, which is the message to the frame before.
     * Replaces beta by alpha * beta, the probabilities of the states given the whole sequence.
     * Both become 0 where those are not over BWE_LEAST_STATE_POSTERIOR. */
    void (*backward)(float *beta, const float *alpha, float *emissions, size_t count, size_t width,
                     const float *scales);
} bwe_hmm_kernels;

BWE_DECLARE_KERNELS(hmm)

#endif
