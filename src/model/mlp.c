#include "model/mlp.h"

#include <string.h>

/* Frames that go through the network at once. */
enum { TILE_ROWS = 48 };

typedef struct {
    bwe_predictor predictor;
    float *state, *last_x, *rows;
    size_t tile_rows;
    size_t seen; /* frames of this utterance, counted only to just past the look-ahead */
} mlp_predictor;

const bwe_mlp *bwe_model_mlp(const bwe_model *model)
{
    return model->kind == &bwe_mlp_kind ? (const bwe_mlp *)model : NULL;
}

bool bwe_mlp_ignores_gain(const bwe_model *model)
{
    return bwe_model_mlp(model) && bwe_model_mlp(model)->context.x_level;
}

void bwe_mlp_complete(bwe_mlp *mlp)
{
    bwe_model *model = &mlp->model;
    model->kind = &bwe_mlp_kind;
    model->x_dim = mlp->context.x_dim;
    model->y_dim = mlp->context.y_dim;
    model->has_memory = true;
    model->delay = mlp->context.lookahead;
    model->multiplications = bwe_network_weights(&mlp->network);
}

static bwe_status mlp_open(bwe_model *model, bwe_error *err)
{
    bwe_mlp *mlp = (bwe_mlp *)model;
    if (!model->x_dim)
        return bwe_fail(err, BWE_EDATA, "%s: is damaged: it lacks x",
                        bwe_container_name(model->container));
    BWE_TRY(bwe_context_load(&mlp->context, model->container, err));
    float *weights;
    BWE_TRY(bwe_network_load(&mlp->network, &weights, bwe_context_inputs(&mlp->context),
                             model->y_dim, 0, model->container, &model->arena, err));
    mlp->weights = weights;
    bwe_mlp_complete(mlp);
    return BWE_OK;
}

static bwe_status mlp_start(bwe_predictor *predictor, bwe_error *err)
{
    mlp_predictor *self = (mlp_predictor *)predictor;
    const bwe_mlp *mlp = (const bwe_mlp *)predictor->model;
    self->state = BWE_NEW(&predictor->arena, bwe_context_state(&mlp->context), float);
    self->last_x = BWE_NEW(&predictor->arena, mlp->context.x_dim, float);
    self->tile_rows = bwe_min(TILE_ROWS, predictor->block_frames);
    self->rows = bwe_network_rows(&mlp->network, self->tile_rows, &predictor->arena);
    return bwe_arena_check(&predictor->arena, err);
}

static size_t mlp_push(bwe_predictor *predictor, const float *x, size_t stride, size_t frames,
                       float *y)
{
    mlp_predictor *self = (mlp_predictor *)predictor;
    const bwe_mlp *mlp = (const bwe_mlp *)predictor->model;
    const bwe_context *context = &mlp->context;
    const bwe_network *network = &mlp->network;
    if (frames)
        memmove(self->last_x, x + (frames - 1) * stride, context->x_dim * sizeof *x);
    size_t written = 0;
    for (size_t t = 0; t < frames;) {
        float levels[TILE_ROWS];
        size_t count = 0;
        for (; t < frames && count < self->tile_rows; t++) {
            (self->seen ? bwe_context_observe : bwe_context_begin)(context, self->state,
                                                                   x + t * stride);
            self->seen = bwe_min(self->seen + 1, context->lookahead + 1);
            if (self->seen <= context->lookahead)
                continue;
            bwe_context_write_inputs(context, self->state,
                                     self->rows + count * network->stride + network->first_input);
            levels[count++] = bwe_context_level(context, self->state);
        }
        bwe_network_forward(network, mlp->weights, self->rows, NULL, count);
        for (size_t i = 0; i < count; i++, written++)
            bwe_context_from_target(context, levels[i],
                                    self->rows + i * network->stride + network->first_output,
                                    y + written * context->y_dim);
    }
    return written;
}

/* The last frame stands in for the look-ahead that lies past the end of the utterance. */
static size_t mlp_flush(bwe_predictor *predictor, float *y)
{
    mlp_predictor *self = (mlp_predictor *)predictor;
    const size_t padding = self->seen ? predictor->model->delay : 0;
    const size_t written = mlp_push(predictor, self->last_x, 0, padding, y);
    self->seen = 0;
    return written;
}

const bwe_model_kind bwe_mlp_kind = {.type = "mlp",
                                     .model_bytes = sizeof(bwe_mlp),
                                     .predictor_bytes = sizeof(mlp_predictor),
                                     .open = mlp_open,
                                     .start = mlp_start,
                                     .push = mlp_push,
                                     .flush = mlp_flush};
