/* The network predictor: a multilayer perceptron from the context of x to the target. */
#ifndef BWEKIT_MODEL_MLP_H
#define BWEKIT_MODEL_MLP_H

#include "model/context.h"
#include "model/kind.h"
#include "model/network.h"

/* The trainer fills one in around the weights that it is testing, and predicts with it as with any
 * other model. */
typedef struct {
    bwe_model model;
    bwe_context context;
    bwe_network network;
    const float *weights;
} bwe_mlp;

/* Sets mlp->model from the context and the network. */
void bwe_mlp_complete(bwe_mlp *mlp);

/* NULL if the model is of another kind. */
const bwe_mlp *bwe_model_mlp(const bwe_model *model);

#endif
