/* Spectral analysis of speech, and measures on the envelopes that it gives. */
#ifndef BWEKIT_SPECTRAL_H
#define BWEKIT_SPECTRAL_H

#include "bwekit/core.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Frames of samples to MFCCs or LSFs, as docs/features.md defines them. */

typedef struct bwe_analyser bwe_analyser; /* immutable; threads may share it */

enum { BWE_NARROW_RATE = 8000, BWE_MFCC_RATE = 16000, BWE_LOWER_MFCCS = 15, BWE_UPPER_MFCCS = 5 };

/* Windows and hops are rounded to whole samples, and the layout records the result.
 * MFCC frames are [15 | 5], or [15 | ] with lower_only. LSF frames are [ | order]. */
BWE_MUST_USE bwe_status bwe_analyser_create_mfcc(bwe_analyser **out, double window_ms,
                                                 double hop_ms, bool lower_only, bwe_error *err);
BWE_MUST_USE bwe_status bwe_analyser_create_lsf(bwe_analyser **out, double window_ms, double hop_ms,
                                                int rate, int order, bwe_error *err);
void bwe_analyser_destroy(bwe_analyser *analyser);

const bwe_layout *bwe_analyser_layout(const bwe_analyser *analyser);

/* The rate that it takes, and its window and hop in samples. */
int bwe_analyser_rate(const bwe_analyser *analyser);
size_t bwe_analyser_window(const bwe_analyser *analyser);
size_t bwe_analyser_hop(const bwe_analyser *analyser);

/* How many frames this many samples hold. */
size_t bwe_analyser_frames(const bwe_analyser *analyser, size_t samples);

/* Floats of scratch that bwe_analyse needs, aligned to 64 bytes. */
size_t bwe_analyser_scratch(const bwe_analyser *analyser);

/* Frame i is samples[i * hop][window], and becomes row i of features[frames][width]: the same bits
 * however frames are dealt to calls. Never allocates. */
void bwe_analyse(const bwe_analyser *analyser, const float *samples, size_t frames, float *features,
                 float *scratch);

/* Measures on the envelope 1 / |A|^2 of an LSF vector. `lsf` describes the vectors: its dim is
 * their order, 2 to 32, and its rate chooses the band, in bins of a 512-point spectrum:
 *
 *   under 12 kHz   bins 7 to 192, which at 8 kHz is 100-3000 Hz
 *   from 12 kHz    bins 2 to 224, which at 16 kHz is 50-7000 Hz
 *
 * Vectors are in radians, and strides count floats from frame to frame. Nothing allocates or
 * fails, results are finite for any finite input, and a frame's result is the same bits however
 * the frames are dealt to calls. */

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

#ifdef __cplusplus
}
#endif

#endif
