#include "model/mlp.h"

#include "model/kind.h"

#include <string.h>

enum { TILE_ROWS = 48 };

typedef struct {
    bwe_model model;
    bwe_mlp mlp;
} mlp_model;

typedef struct {
    bwe_predictor predictor;
    bwe_mlp_stream stream;
} mlp_predictor;

bwe_mlp_stream bwe_mlp_stream_start(const bwe_mlp *mlp, bwe_arena *arena)
{
    return (bwe_mlp_stream){BWE_NEW(arena, bwe_context_state(&mlp->context), float),
                            BWE_NEW(arena, mlp->context.x_dim, float),
                            bwe_network_rows(&mlp->network, TILE_ROWS, arena)};
}

static void estimate(const bwe_mlp *mlp, float *rows, const float *levels, size_t count, float *y)
{
    const bwe_network *network = &mlp->network;
    bwe_network_forward(network, mlp->weights, rows, NULL, count);
    for (size_t t = 0; t < count; t++)
        bwe_context_from_target(&mlp->context, levels[t],
                                rows + t * network->stride + network->first_output,
                                y + t * network->outputs);
}

static size_t advance(const bwe_mlp *mlp, bwe_mlp_stream *stream, const float *x, size_t stride,
                      size_t frames, float *y)
{
    const bwe_context *context = &mlp->context;
    const bwe_network *network = &mlp->network;
    size_t written = 0;
    for (size_t t = 0; t < frames;) {
        float levels[TILE_ROWS];
        size_t count = 0;
        for (; t < frames && count < TILE_ROWS; t++) {
            (stream->seen ? bwe_context_observe : bwe_context_begin)(context, stream->state,
                                                                     x + t * stride);
            if (stream->seen <= context->lookahead && ++stream->seen <= context->lookahead)
                continue;
            bwe_context_describe(context, stream->state,
                                 stream->rows + count * network->stride + network->first_input);
            levels[count++] = bwe_context_level(context, stream->state);
        }
        estimate(mlp, stream->rows, levels, count, y + written * network->outputs);
        written += count;
    }
    return written;
}

size_t bwe_mlp_push(const bwe_mlp *mlp, bwe_mlp_stream *stream, const float *x, size_t stride,
                    size_t frames, float *y)
{
    if (frames)
        memcpy(stream->last_x, x + (frames - 1) * stride, mlp->context.x_dim * sizeof *x);
    return advance(mlp, stream, x, stride, frames, y);
}

/* The last frame stands in for those after it. */
size_t bwe_mlp_flush(const bwe_mlp *mlp, bwe_mlp_stream *stream, float *y)
{
    const size_t padding = stream->seen ? mlp->context.lookahead : 0;
    const size_t written = advance(mlp, stream, stream->last_x, 0, padding, y);
    stream->seen = 0;
    return written;
}

const bwe_mlp *bwe_model_mlp(const bwe_model *model)
{
    return model->kind == &bwe_mlp_kind ? &((const mlp_model *)model)->mlp : NULL;
}

bool bwe_mlp_ignores_gain(const bwe_model *model)
{
    return bwe_model_mlp(model) && bwe_model_mlp(model)->context.x_level;
}

static bwe_status mlp_open(bwe_model *model, bwe_error *err)
{
    bwe_mlp *mlp = &((mlp_model *)model)->mlp;
    if (!model->x_dim)
        return bwe_fail(err, BWE_EDATA, "%s: is damaged: it lacks x",
                        bwe_container_name(model->container));
    BWE_TRY(bwe_context_load(&mlp->context, model->container, err));
    float *weights;
    BWE_TRY(bwe_network_load(&mlp->network, &weights, bwe_context_inputs(&mlp->context),
                             model->y_dim, 0, model->container, &model->arena, err));
    mlp->weights = weights;
    model->has_memory = true;
    model->delay = mlp->context.lookahead;
    model->multiplications = bwe_network_weights(&mlp->network);
    return BWE_OK;
}

static bwe_status mlp_start(bwe_predictor *predictor, bwe_error *err)
{
    ((mlp_predictor *)predictor)->stream =
        bwe_mlp_stream_start(bwe_model_mlp(predictor->model), &predictor->arena);
    return bwe_arena_check(&predictor->arena, err);
}

static size_t mlp_push(bwe_predictor *predictor, const float *x, size_t stride, size_t frames,
                       float *y)
{
    return bwe_mlp_push(bwe_model_mlp(predictor->model), &((mlp_predictor *)predictor)->stream, x,
                        stride, frames, y);
}

static size_t mlp_flush(bwe_predictor *predictor, float *y)
{
    return bwe_mlp_flush(bwe_model_mlp(predictor->model), &((mlp_predictor *)predictor)->stream, y);
}

const bwe_model_kind bwe_mlp_kind = {.type = "mlp",
                                     .model_bytes = sizeof(mlp_model),
                                     .predictor_bytes = sizeof(mlp_predictor),
                                     .open = mlp_open,
                                     .start = mlp_start,
                                     .push = mlp_push,
                                     .flush = mlp_flush};
