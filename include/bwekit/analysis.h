/* Frames of samples to MFCCs or LSFs, as docs/features.md defines them. */
#ifndef BWEKIT_ANALYSIS_H
#define BWEKIT_ANALYSIS_H

#include "bwekit/layout.h"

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

/* Each fails if the audio `name`, sampled at this rate, lacks part of a band: the lower one, or
 * the one that is analysed. */
BWE_MUST_USE bwe_status bwe_check_speech_rate(int rate, const char *name, bwe_error *err);
BWE_MUST_USE bwe_status bwe_analyser_accepts(const bwe_analyser *analyser, int rate,
                                             const char *name, bwe_error *err);

/* Floats of scratch that bwe_analyse needs, aligned to 64 bytes. */
size_t bwe_analyser_scratch(const bwe_analyser *analyser);

/* Frame i is samples[i * hop][window], and becomes row i of features[frames][width]: the same bits
 * however frames are dealt to calls. Never allocates. */
void bwe_analyse(const bwe_analyser *analyser, const float *samples, size_t frames, float *features,
                 float *scratch);

#endif
