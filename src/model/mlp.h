/* The network predictor: a multilayer perceptron from the context of x to the target.
 *
 * If y is the upper band's MFCCs, the network also says how unsure it is. After the y_dim outputs
 * of the mean come as many more, one for each mel filter: the log of the standard deviation of the
 * error of that filter's level, in units of the deviation of y0. */
#ifndef BWEKIT_MODEL_MLP_H
#define BWEKIT_MODEL_MLP_H

#include "model/detector.h"
#include "model/kind.h"
#include "model/network.h"

/* The trainer fills one in around the weights that it is testing, and predicts with it as with any
 * other model. */
typedef struct {
    bwe_model model;
    bwe_context context;
    bwe_network network;
    const float *weights;
    const float
        *basis; /* [y_dim][y_dim], from cepstra to levels; NULL with no standard deviations */
    bwe_detector detector;
} bwe_mlp;

/* Whether a network with this context can give standard deviations for the y of the layout. */
bool bwe_mlp_can_be_unsure(const bwe_context *context, const bwe_layout *layout);

/* Sets mlp->model and the basis from the context and the network. The caller checks the arena. */
void bwe_mlp_complete(bwe_mlp *mlp, bwe_arena *arena);

BWE_MUST_USE bwe_status bwe_mlp_save(const bwe_mlp *mlp, bwe_container *container, bwe_error *err);

/* Limits an output that is the log of a standard deviation. */
static inline float bwe_mlp_log_deviation(float output)
{
    return bwe_clamp_magnitude(output, 5);
}

/* NULL if the model is of another kind. */
const bwe_mlp *bwe_model_mlp(const bwe_model *model);

#endif
