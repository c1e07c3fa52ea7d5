/* Evaluates the LPC envelope 1 / |A(w)|^2 directly from LSFs, without forming the predictor. With
 * u = 2 - 2 cos w, and u_i the same function of LSF i,
 *
 *   |A(w)|^2 = gain[0] (product of u - u_i over i = 0, 2, ...)^2
 *            + gain[1] (product of u - u_i over i = 1, 3, ...)^2,
 *
 * where the gains are cos^2(w/2) and sin^2(w/2) for an even order, 1/4 and sin^2 w for an odd. */
#ifndef BWEKIT_KERNELS_ENVELOPE_H
#define BWEKIT_KERNELS_ENVELOPE_H

#include "bwekit/spectral.h"
#include "kernels/dispatch.h"

/* One frequency w of the spectrum. */
typedef struct {
    float u, gain[2];
} bwe_envelope_bin;

/* The frequencies bin[bins] over which a measure is averaged, for LSFs of this order. */
typedef struct {
    size_t order, bins;
    const bwe_envelope_bin *bin;
} bwe_envelope_band;

/* bwekit/spectral.h defines these measures. `weighting` is BWE_WEIGHTS_PA or BWE_WEIGHTS_SD. */
typedef struct {
    void (*weights)(bwe_weighting weighting, const bwe_envelope_band *band, const float *lsf,
                    size_t stride, size_t frames, float *weights, size_t weights_stride);
    void (*distortion)(const bwe_envelope_band *band, const float *a, size_t a_stride,
                       const float *b, size_t b_stride, size_t frames, float *sd_db);
} bwe_envelope_kernels;

BWE_DECLARE_KERNELS(envelope)

#endif
