/* The interface that each kind of model implements. Its own structures for a model and a predictor
 * have a bwe_model and a bwe_predictor as their first member, and take all their memory from the
 * arena of that member. */
#ifndef BWEKIT_MODEL_KIND_H
#define BWEKIT_MODEL_KIND_H

#include "base/memory.h"
#include "bwekit/model.h"
#include "dsp/edge.h"

typedef struct {
    const char *type; /* of its containers */
    size_t model_bytes, predictor_bytes;
    /* These two get an object that is zeroed but for that first member, and complete it. `open`
     * checks every array of the container, and sets has_memory, delay and multiplications. */
    bwe_status (*open)(bwe_model *model, bwe_error *err);
    bwe_status (*start)(bwe_predictor *predictor, bwe_error *err);
    size_t (*push)(bwe_predictor *predictor, const float *x, size_t stride, size_t frames,
                   float *y);
    size_t (*flush)(bwe_predictor *predictor, float *y); /* NULL if it has no memory */
} bwe_model_kind;

struct bwe_model {
    bwe_arena arena;
    const bwe_model_kind *kind;
    const bwe_container *container;
    size_t x_dim, y_dim;
    bool has_memory;
    size_t delay, multiplications;
};

struct bwe_predictor {
    bwe_arena arena;
    const bwe_model *model;
    size_t block_frames;
    /* A receiver sets these for model/caution.h. The edge is that of the frame whose estimate comes
     * out next. A caution of 0 gives the mean, and so does a model with no standard deviations. */
    float caution;
    bwe_band_edge edge;
};

/* As bwe_predictor_create, for a caller that pushes at most this many frames at a time. The
 * predictor may then take less memory. It still accepts more. */
BWE_MUST_USE bwe_status bwe_predictor_create_for(bwe_predictor **out, const bwe_model *model,
                                                 size_t block_frames, bwe_error *err);

extern const bwe_model_kind bwe_linear_kind, bwe_gmm_kind, bwe_full_gmm_kind, bwe_hmm_kind,
    bwe_mlp_kind;

#endif
