/* What a kind of model implements. Its model and its predictor each begin with one of these
 * structures, and keep all their memory in that one's arena. */
#ifndef BWEKIT_MODEL_KIND_H
#define BWEKIT_MODEL_KIND_H

#include "base/memory.h"
#include "bwekit/model.h"

typedef struct {
    const char *type; /* of its containers */
    size_t model_bytes, predictor_bytes;
    /* These complete a zeroed object whose common fields are set. open checks every array, and
     * sets the three figures. */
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
};

extern const bwe_model_kind bwe_linear_kind, bwe_gmm_kind, bwe_full_gmm_kind, bwe_hmm_kind,
    bwe_mlp_kind;

#endif
