/* Measures on the envelope 1 / |A|^2 of an LSF vector. `lsf` describes the vectors: its dim is
 * their order, 2 to 32, and its rate chooses the band, in bins of a 512-point spectrum:
 *
 *   under 12 kHz   bins 7 to 192, which at 8 kHz is 100-3000 Hz
 *   from 12 kHz    bins 2 to 224, which at 16 kHz is 50-7000 Hz
 *
 * Vectors are in radians, and strides count floats from frame to frame. Nothing allocates or
 * fails, results are finite for any finite input, and a frame's result is the same bits however
 * the frames are dealt to calls. */
#ifndef BWEKIT_SPECTRAL_H
#define BWEKIT_SPECTRAL_H

#include "bwekit/layout.h"

/* The weights w of the distance sum w[i] (a[i] - b[i])^2. */
typedef enum {
    BWE_WEIGHTS_NONE, /* all 1, for vectors of any kind and width */
    BWE_WEIGHTS_PA,   /* the envelope at each LSF to the power 0.3; the last two times 0.64, 0.16 */
    BWE_WEIGHTS_SD,   /* the band's mean of (d envelope in dB / d LSF)^2: the distance is in dB^2 */
    BWE_WEIGHTS_COUNT,
} bwe_weighting;

/* "none", "pa", "sd", NULL */
extern const char *const bwe_weighting_names[BWE_WEIGHTS_COUNT + 1];

/* Writes lsf->dim positive weights for each frame. */
void bwe_lsf_weights(bwe_weighting weighting, const bwe_side *lsf, const float *vectors,
                     size_t stride, size_t frames, float *weights, size_t weights_stride);

/* sd_db[t] is the rms difference in dB, over the band, between the envelopes of a and b. */
void bwe_spectral_distortion(const bwe_side *lsf, const float *a, size_t a_stride, const float *b,
                             size_t b_stride, size_t frames, float *sd_db);

#endif
