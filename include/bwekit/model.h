/* Predictors of y from x. Every kind of model is used through this one interface. */
#ifndef BWEKIT_MODEL_H
#define BWEKIT_MODEL_H

#include "bwekit/container.h"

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

#endif
