/* The spectral envelope of speech. There are two sections:
 *
 *   analysis            frames of samples to MFCCs or LSFs
 *   measures on LSFs    the weights of a quantizer's distance, and spectral distortion
 *
 * Both belong to the runtime. */
#ifndef BWEKIT_SPECTRAL_H
#define BWEKIT_SPECTRAL_H

#include "bwekit/core.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Analysis
 *
 * An analyser holds the settings and tables of one analysis. docs/features.md defines it. */

typedef struct bwe_analyser bwe_analyser; /* immutable; threads may share it */

enum { BWE_NARROW_RATE = 8000 }; /* of telephone speech */

typedef struct {
    double window_ms, hop_ms;
    int rate;
    int low_hz, split_hz, high_hz; /* x covers low_hz to split_hz, and y goes on to high_hz */
    int lower, upper;              /* the cepstra of x and of y; either may be 0 */
} bwe_mfcc_settings;

/* The analysis of Song and Hahn: 20 ms at 16 kHz, with 15 cepstra of 50-3700 Hz and 5 of 3700-8000
 * Hz. */
bwe_mfcc_settings bwe_mfcc_defaults(void);

/* The settings that made the MFCCs of a stream or a model, and the defaults for all that its layout
 * leaves unknown. */
bwe_mfcc_settings bwe_mfcc_settings_of(const bwe_layout *layout);

/* Windows and hops are rounded to whole samples, and the layout records the result. In an LSF
 * frame, x is empty, and y is `order` LSFs in radians. */
BWE_MUST_USE bwe_status bwe_analyser_create_mfcc(bwe_analyser **out,
                                                 const bwe_mfcc_settings *settings, bwe_error *err);
BWE_MUST_USE bwe_status bwe_analyser_create_lsf(bwe_analyser **out, double window_ms, double hop_ms,
                                                int rate, int order, bwe_error *err);
void bwe_analyser_destroy(bwe_analyser *analyser);

const bwe_layout *bwe_analyser_layout(const bwe_analyser *analyser);

/* The sampling rate that its input must have, in Hz, and its window and hop in samples. */
int bwe_analyser_rate(const bwe_analyser *analyser);
size_t bwe_analyser_window(const bwe_analyser *analyser);
size_t bwe_analyser_hop(const bwe_analyser *analyser);

/* How many complete frames there are in this many samples. */
size_t bwe_analyser_frames(const bwe_analyser *analyser, size_t samples);

/* How many floats of scratch bwe_analyse needs. They must be aligned to 64 bytes. */
size_t bwe_analyser_scratch(const bwe_analyser *analyser);

/* Frame i is the `window` samples from samples[i * hop] on, with a full scale of 1. It becomes row
 * i of features[frames][width], where width is that of the layout. A frame gives the same bits
 * whether it is analysed alone or with others. This never allocates memory. */
void bwe_analyse(const bwe_analyser *analyser, const float *samples, size_t frames, float *features,
                 float *scratch);

/* Measures on LSFs
 *
 * These concern the LPC envelope 1 / |A|^2 that an LSF vector stands for. `lsf` describes the
 * vectors. Its dim is their order, from 2 to 32, and its rate chooses the band over which a measure
 * is averaged, in bins of a 512-point spectrum:
 *
 *   under 12 kHz   bins 7 to 192, which at 8 kHz is 100-3000 Hz
 *   from 12 kHz    bins 2 to 224, which at 16 kHz is 50-7000 Hz
 *
 * Vectors are in radians, and a stride is the number of floats from one frame to the next. These
 * calls cannot fail and allocate nothing, and their results are finite for any finite input. A
 * frame gives the same bits whether it is passed alone or with others. */

/* The weights w of the distance sum w[i] (a[i] - b[i])^2. */
typedef enum {
    /* All are 1. This suits vectors of any kind and width. */
    BWE_WEIGHTS_NONE,
    /* Paliwal and Atal's: the envelope at each LSF to the power 0.3, with the last two weights
     * multiplied by 0.64 and 0.16. */
    BWE_WEIGHTS_PA,
    /* The mean over the band of the squared derivative of the envelope in dB by each LSF. The
     * distance then approximates the squared spectral distortion, in dB^2. */
    BWE_WEIGHTS_SD,
    BWE_WEIGHTS_COUNT,
} bwe_weighting;

/* Their names, "none", "pa" and "sd", followed by NULL. */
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
