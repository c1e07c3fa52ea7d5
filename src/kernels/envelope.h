/* The LPC envelope straight from LSFs. With u = 2 - 2 cos w,
 *
 *   |A(w)|^2 = gain[0] (product of u - u_i over i = 0, 2, ...)^2
 *            + gain[1] (product of u - u_i over i = 1, 3, ...)^2,
 *
 * where the gains are cos^2(w/2) and sin^2(w/2) for an even order, 1/4 and sin^2 w for an odd. */
#ifndef BWEKIT_KERNELS_ENVELOPE_H
#define BWEKIT_KERNELS_ENVELOPE_H

#include "kernels/dispatch.h"

typedef struct {
    float u, gain[2];
} bwe_envelope_bin;

typedef struct {
    size_t order, bins;
    const bwe_envelope_bin *bin;
} bwe_envelope_band;

typedef void bwe_weights_kernel(const bwe_envelope_band *band, const float *lsf, size_t stride,
                                size_t frames, float *weights, size_t weights_stride);

/* As bwekit/spectral.h defines them. */
typedef struct {
    bwe_weights_kernel *pa_weights, *sd_weights;
    void (*distortion)(const bwe_envelope_band *band, const float *a, size_t a_stride,
                       const float *b, size_t b_stride, size_t frames, float *sd_db);
} bwe_envelope_kernels;

BWE_DECLARE_KERNELS(envelope)

#endif
