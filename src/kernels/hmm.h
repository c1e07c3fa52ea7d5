/* The scaled forward-backward recursion of an HMM, apart from the products with the transition
 * matrix, which kernels/dense.h makes. Each call takes one frame of `count` sequences. A sequence
 * has a row of `width` floats: its states, padded with zeros to a multiple of BWE_PAD. Values too
 * small to matter are set to 0, since arithmetic on denormal numbers is slow. */
#ifndef BWEKIT_KERNELS_HMM_H
#define BWEKIT_KERNELS_HMM_H

#include "kernels/dispatch.h"

typedef struct {
    /* On entry, alpha holds the probabilities of the states given the earlier frames. Multiplies
     * them by the emission densities, and divides each row by its sum. Those sums are the scaling
     * factors, which go to scales[count]. */
    void (*forward)(float *alpha, const float *emissions, size_t count, size_t width,
                    float *scales);
    /* Replaces emissions by emissions * beta / scale, which is the message to the frame before.
     * Replaces beta by alpha * beta, the probabilities of the states given the whole sequence. */
    void (*backward)(float *beta, const float *alpha, float *emissions, size_t count, size_t width,
                     const float *scales);
} bwe_hmm_kernels;

BWE_DECLARE_KERNELS(hmm)

#endif
