/* A small network that predicts y from x and its context. */
#ifndef BWEKIT_MLP_H
#define BWEKIT_MLP_H

#include "bwekit/dataset.h"
#include "bwekit/limits.h"
#include "bwekit/model.h"
#include "bwekit/training.h"

/* Whether the first columns of x and y are levels in dB, which the recording gain moves alike.
 * If so, the network never sees that gain. */
typedef enum {
    BWE_LEVELS_AUTO, /* as the layout says; foreign vectors are put to a trial */
    BWE_LEVELS_YES,
    BWE_LEVELS_NO,
} bwe_levels;

typedef struct {
    size_t layers; /* hidden: 1 to BWE_MAX_LAYERS */
    size_t widths[BWE_MAX_LAYERS];
    bwe_levels levels;
} bwe_network_design;

typedef struct {
    bwe_network_design network;
    size_t lookahead;       /* frames; 0 is causal */
    const bwe_model *start; /* an MLP to go on from, which overrides the above; or NULL */
} bwe_mlp_design;

/* training->iterations counts epochs. The result is the best one on utterances that the trainer
 * holds out, and it stops when that has not gained training->tolerance for some epochs. */
BWE_MUST_USE bwe_status bwe_mlp_train(bwe_container **out, const bwe_dataset *data,
                                      const bwe_mlp_design *design, const bwe_training *training,
                                      bwe_error *err);

/* Whether the model is an MLP that takes the first columns for levels. */
bool bwe_mlp_ignores_gain(const bwe_model *model);

/* The prediction gain of an MLP on data with the layout that it was trained on. */
BWE_MUST_USE bwe_status bwe_mlp_gain(const bwe_model *model, const bwe_dataset *data,
                                     bwe_team *team, double *pg_db, bwe_error *err);

#endif
