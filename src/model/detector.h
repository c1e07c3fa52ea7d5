/* A speech detector: a small network from the context of x to the log odds that a frame is music or
 * a tone, and not speech. A pause between words counts as speech. */
#ifndef BWEKIT_MODEL_DETECTOR_H
#define BWEKIT_MODEL_DETECTOR_H

#include "model/context.h"
#include "model/network.h"

typedef struct {
    bwe_context context;
    bwe_network network;
    const float *weights; /* NULL if there is no detector */
} bwe_detector;

/* The predictor's context, with no look-ahead and a shorter span, so that speech is soon recognized
 * when the music stops. */
bwe_context bwe_detector_context(const bwe_context *predictor);

/* The arrays detector_1, detector_2, ... Loading leaves no weights if the container has none. */
BWE_MUST_USE bwe_status bwe_detector_save(const bwe_detector *detector, bwe_container *container,
                                          bwe_error *err);
BWE_MUST_USE bwe_status bwe_detector_load(bwe_detector *detector, const bwe_context *predictor,
                                          const bwe_container *container, bwe_arena *arena,
                                          bwe_error *err);

/* The state of one utterance. */
typedef struct {
    float *context, *row;
    float log_odds; /* averaged over the last 25 frames or so */
} bwe_detection;

/* The caller checks the arena. */
bwe_detection bwe_detection_make(const bwe_detector *detector, bwe_arena *arena);

/* Takes the next frame of x, and updates the average. Returns the log odds of this frame alone. */
float bwe_detect(const bwe_detector *detector, bwe_detection *detection, const float *x,
                 bool is_first);

#endif
