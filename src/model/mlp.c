#include "model/mlp.h"

#include "dsp/tables.h"
#include "model/caution.h"

#include <string.h>

/* Frames that go through the network at once. */
enum { TILE_ROWS = 48 };

typedef struct {
    bwe_predictor predictor;
    float *state, *last_x, *rows;
    size_t tile_rows;
    bwe_detection detection;
    bool is_detecting;
    bwe_edge_mean edge_mean;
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

bool bwe_mlp_can_be_unsure(const bwe_context *context, const bwe_layout *layout)
{
    return context->y_level && layout->y.kind == BWE_KIND_UPPER_MFCC &&
           layout->y.dim == layout->y.whole && layout->y.dim <= BWE_MAX_MFCCS;
}

void bwe_mlp_complete(bwe_mlp *mlp, bwe_arena *arena)
{
    bwe_model *model = &mlp->model;
    model->kind = &bwe_mlp_kind;
    model->x_dim = mlp->context.x_dim;
    model->y_dim = mlp->context.y_dim;
    model->has_memory = true;
    model->delay = mlp->context.lookahead;
    const bwe_layer *last = &mlp->network.layer[mlp->network.layers - 1];
    const size_t deviations = last->outputs - model->y_dim;
    model->multiplications = bwe_network_weights(&mlp->network) - deviations * last->fan_in;
    mlp->basis = deviations ? bwe_inverse_dct(0, deviations, arena) : NULL;
}

bwe_status bwe_mlp_save(const bwe_mlp *mlp, bwe_container *container, bwe_error *err)
{
    BWE_TRY(bwe_context_save(&mlp->context, container, err));
    BWE_TRY(bwe_network_save(&mlp->network, mlp->weights, "layer", container, err));
    const int32_t deviations = (int32_t)(mlp->network.outputs - mlp->context.y_dim);
    if (deviations)
        BWE_TRY(bwe_container_add(container,
                                  (bwe_array){"deviations", BWE_INT32, 1, 1, &deviations}, err));
    return bwe_detector_save(&mlp->detector, container, err);
}

static bwe_status mlp_open(bwe_model *model, bwe_error *err)
{
    bwe_mlp *mlp = (bwe_mlp *)model;
    if (!model->x_dim)
        return bwe_fail(err, BWE_EDATA, "%s: is damaged: it lacks x",
                        bwe_container_name(model->container));
    BWE_TRY(bwe_context_load(&mlp->context, model->container, err));
    const bool is_unsure =
        bwe_container_has(model->container, "deviations") &&
        bwe_mlp_can_be_unsure(&mlp->context, bwe_container_layout(model->container));
    float *weights;
    BWE_TRY(bwe_network_load(&mlp->network, &weights, bwe_context_inputs(&mlp->context),
                             (1 + is_unsure) * model->y_dim, 0, "layer", model->container,
                             &model->arena, err));
    mlp->weights = weights;
    BWE_TRY(bwe_detector_load(&mlp->detector, &mlp->context, model->container, &model->arena, err));
    bwe_mlp_complete(mlp, &model->arena);
    return bwe_arena_check(&model->arena, err);
}

static bwe_status mlp_start(bwe_predictor *predictor, bwe_error *err)
{
    mlp_predictor *self = (mlp_predictor *)predictor;
    const bwe_mlp *mlp = (const bwe_mlp *)predictor->model;
    self->state = BWE_NEW(&predictor->arena, bwe_context_state(&mlp->context), float);
    self->last_x = BWE_NEW(&predictor->arena, mlp->context.x_dim, float);
    self->tile_rows = bwe_min(TILE_ROWS, predictor->block_frames);
    self->rows = bwe_network_rows(&mlp->network, self->tile_rows, &predictor->arena);
    if (mlp->detector.weights)
        self->detection = bwe_detection_make(&mlp->detector, &predictor->arena);
    return bwe_arena_check(&predictor->arena, err);
}

/* Returns whether an estimate is due. The detector runs only while its verdict is needed. */
static bool observe(mlp_predictor *self, const float *x, bool is_cautious)
{
    const bwe_mlp *mlp = (const bwe_mlp *)self->predictor.model;
    (self->seen ? bwe_context_observe : bwe_context_begin)(&mlp->context, self->state, x);
    const bool was_detecting = self->seen && self->is_detecting;
    self->is_detecting = is_cautious && mlp->detector.weights;
    if (self->is_detecting)
        bwe_detect(&mlp->detector, &self->detection, x, !was_detecting);
    self->seen = bwe_min(self->seen + 1, mlp->context.lookahead + 1);
    return self->seen > mlp->context.lookahead;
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
    const bool is_cautious = predictor->caution > 0 && mlp->basis;
    size_t written = 0;
    for (size_t t = 0; t < frames;) {
        float levels[TILE_ROWS];
        bwe_frame_evidence evidence[TILE_ROWS];
        size_t count = 0;
        for (; t < frames && count < self->tile_rows; t++) {
            if (!observe(self, x + t * stride, is_cautious))
                continue;
            bwe_context_write_inputs(context, self->state,
                                     self->rows + count * network->stride + network->first_input);
            bwe_context_level_and_peak(context, self->state, &evidence[count].level_db,
                                       &evidence[count].peak_db);
            evidence[count].log_odds = self->is_detecting ? self->detection.log_odds : -INFINITY;
            evidence[count].edge = predictor->edge;
            levels[count++] = bwe_context_level(context, self->state);
        }
        bwe_network_forward(network, mlp->weights, self->rows, NULL, count);
        for (size_t i = 0; i < count; i++, written++, y += context->y_dim) {
            const float *outputs = self->rows + i * network->stride + network->first_output;
            bwe_context_from_target(context, levels[i], outputs, y);
            if (is_cautious)
                bwe_apply_caution(mlp, predictor->caution, outputs, evidence[i], &self->edge_mean,
                                  y);
        }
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
    self->edge_mean = (bwe_edge_mean){0};
    return written;
}

const bwe_model_kind bwe_mlp_kind = {.type = "mlp",
                                     .model_bytes = sizeof(bwe_mlp),
                                     .predictor_bytes = sizeof(mlp_predictor),
                                     .open = mlp_open,
                                     .start = mlp_start,
                                     .push = mlp_push,
                                     .flush = mlp_flush};
