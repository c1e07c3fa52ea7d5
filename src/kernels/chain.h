/* The steps of the scaled forward-backward recursion that follow the transition product.
 * Each takes `count` chains at once, as rows of `width` floats: the states, padded with zeros to a
 * multiple of BWE_PAD. Values too small to matter become 0, which keeps denormals out. */
#ifndef BWEKIT_KERNELS_CHAIN_H
#define BWEKIT_KERNELS_CHAIN_H

#include "kernels/dispatch.h"

typedef struct {
    /* alpha holds the predicted state probabilities. Multiplies them by the emissions, and divides
     * each row by its sum, which goes to evidence[count]. */
    void (*observe)(float *alpha, const float *emissions, size_t count, size_t width,
                    float *evidence);
    /* emissions becomes emissions * beta / evidence, the message to the step before, and beta
     * becomes alpha * beta, the probabilities of the states given the whole chain. */
    void (*look_back)(float *beta, const float *alpha, float *emissions, size_t count, size_t width,
                      const float *evidence);
} bwe_chain_kernels;

BWE_DECLARE_KERNELS(chain)

#endif
