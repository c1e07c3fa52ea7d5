/* Predictors of y from x. Every kind of model is used through this one interface. */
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

/* Whether the first columns of x and y are levels in dB, which the recording gain moves alike.
 * If so, a network never sees that gain. */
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

/* Per frame, as the definition of the predictor counts them. */
size_t bwe_model_multiplications(const bwe_model *model);

/* Whether the model is a network that takes the first columns for levels. */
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
 * y[][y_dim], and returns how many: all of them, unless the model has a delay. An estimate is the
 * same bits however the frames are dealt to calls. */
size_t bwe_predictor_push(bwe_predictor *predictor, const float *x, size_t stride, size_t frames,
                          float *y);

/* Ends the utterance: writes the estimates still owed (at most the delay), returns how many, and
 * is ready for the next utterance. */
size_t bwe_predictor_flush(bwe_predictor *predictor, float *y);

#ifdef __cplusplus
}
#endif

#endif
