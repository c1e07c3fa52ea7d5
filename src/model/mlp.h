/* The network predictor, as its model and its trainer share it. */
#ifndef BWEKIT_MODEL_MLP_H
#define BWEKIT_MODEL_MLP_H

#include "model/context.h"
#include "model/network.h"
#include "model/pieces.h"

typedef struct {
    bwe_context context;
    bwe_network network;
    const float *weights;
} bwe_mlp;

/* NULL if the model is of another kind. */
const bwe_mlp *bwe_model_mlp(const bwe_model *model);

/* One utterance on its way through an MLP. */
typedef struct {
    float *state, *last_x, *rows;
    size_t seen; /* frames observed, counted to just past the look-ahead */
} bwe_mlp_stream;

/* Check the arena afterwards. */
bwe_mlp_stream bwe_mlp_stream_start(const bwe_mlp *mlp, bwe_arena *arena);

/* As bwe_predictor_push and bwe_predictor_flush. */
size_t bwe_mlp_push(const bwe_mlp *mlp, bwe_mlp_stream *stream, const float *x, size_t stride,
                    size_t frames, float *y);
size_t bwe_mlp_flush(const bwe_mlp *mlp, bwe_mlp_stream *stream, float *y);

/* The mean over the pieces' frames of the squared error in y. */
BWE_MUST_USE bwe_status bwe_mlp_error(const bwe_mlp *mlp, const bwe_dataset *data,
                                      const bwe_pieces *pieces, bwe_team *team, double *error,
                                      bwe_error *err);

/* Trains weights[network.size], from those of the MLP if it has any, and gives the error on the
 * pieces held out. An epoch has at most `frames`. */
BWE_MUST_USE bwe_status bwe_mlp_learn(const bwe_mlp *mlp, const bwe_dataset *data, size_t frames,
                                      const bwe_training *training, float *weights, double *error,
                                      bwe_error *err);

/* Measures the data, and settles which columns are levels. The arena keeps centre and scale.
 * Refuses frames that are out of their order. */
BWE_MUST_USE bwe_status bwe_context_fit(bwe_context *context, const bwe_dataset *data,
                                        bwe_levels levels, const bwe_training *training,
                                        bwe_arena *arena, bwe_error *err);

#endif
