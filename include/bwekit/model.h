/* Predicting y from x. The linear predictor, the GMM, the HMM and the network are all used through
 * this one interface; bwekit/training.h trains them.
 *
 * Open a model from its container, and create a predictor for each stream. Push the frames of x in
 * blocks of any size, and flush at the end of each utterance. */
#ifndef BWEKIT_MODEL_H
#define BWEKIT_MODEL_H

#include "bwekit/core.h"
#include "bwekit/limits.h"

#ifdef __cplusplus
extern "C" {
#endif

/* The size of a GMM or an HMM. */
typedef struct {
    size_t states;     /* 0 for a GMM */
    size_t components; /* Gaussians in the GMM, or in each state */
    bool full;         /* whether covariances are full; an HMM's are always diagonal */
} bwe_mixture_shape;

/* Fails with BWE_EMISMATCH unless the container holds a GMM or an HMM. */
BWE_MUST_USE bwe_status bwe_mixture_shape_of(const bwe_container *model, bwe_mixture_shape *shape,
                                             bwe_error *err);

/* Whether the first columns of x and y are levels in dB, so that a change of the recording gain
 * adds the same amount to both. If so, a network is made independent of that gain. */
typedef enum {
    BWE_LEVELS_AUTO, /* yes for MFCCs from our own analysis, and otherwise no */
    BWE_LEVELS_YES,
    BWE_LEVELS_NO,
} bwe_levels;

/* The size of a network. */
typedef struct {
    size_t layers; /* hidden layers: 1 to BWE_MAX_LAYERS */
    size_t widths[BWE_MAX_LAYERS];
    bwe_levels levels;
} bwe_network_design;

typedef struct bwe_model bwe_model;         /* immutable; threads may share it */
typedef struct bwe_predictor bwe_predictor; /* one utterance's state, and scratch; one per thread */

/* The container must outlive the model. */
BWE_MUST_USE bwe_status bwe_model_open(bwe_model **out, const bwe_container *container,
                                       bwe_error *err);
void bwe_model_destroy(bwe_model *model);

/* Whether bwe_model_open takes containers of this type. */
bool bwe_is_model(const bwe_container *container);

const bwe_container *bwe_model_container(const bwe_model *model);
const bwe_layout *bwe_model_layout(const bwe_model *model);

/* Whether an estimate depends on other frames than its own. */
bool bwe_model_has_memory(const bwe_model *model);

/* Frames of x that must follow a frame before its estimate comes out. */
size_t bwe_model_delay(const bwe_model *model);

/* The multiplications per frame, counted from the predictor's formula and not from the code. */
size_t bwe_model_multiplications(const bwe_model *model);

/* Whether the model is a network that treats the first columns as levels; see bwe_levels. */
bool bwe_mlp_ignores_gain(const bwe_model *model);

/* Fails with BWE_EMISMATCH unless the stream `name` has the x that this model needs, and with
 * uses_y its y too. */
BWE_MUST_USE bwe_status bwe_model_accepts(const bwe_model *model, const bwe_layout *layout,
                                          const char *name, bool uses_y, bwe_error *err);

/* The model must outlive the predictor, which starts at the beginning of an utterance.
 * None of the calls that follow allocates or fails. */
BWE_MUST_USE bwe_status bwe_predictor_create(bwe_predictor **out, const bwe_model *model,
                                             bwe_error *err);
void bwe_predictor_destroy(bwe_predictor *predictor);

/* Takes the next frames of x, `stride` floats apart, writes the estimates that are then due to
 * y[][y_dim], and returns how many: all of them, unless the model has a delay. The
 * estimates do not depend on how many frames each call is given. */
size_t bwe_predictor_push(bwe_predictor *predictor, const float *x, size_t stride, size_t frames,
                          float *y);

/* Ends the utterance. Writes the remaining estimates, which are at most as many as the delay, and
 * returns their number. The predictor is then ready for the next utterance. */
size_t bwe_predictor_flush(bwe_predictor *predictor, float *y);

#ifdef __cplusplus
}
#endif

#endif
