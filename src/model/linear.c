/* The linear predictor. It is stored as y = H'x + intercept, but is computed as
 * H'(x - centre) + at_centre. That loses less precision in float when x has a large mean. */
#include "kernels/dense.h"
#include "model/kind.h"

typedef struct {
    bwe_model model;
    const float *centre;
    float *weights;   /* [y_dim][x_dim] */
    float *at_centre; /* [y_dim]: the estimate for x = centre */
} linear_model;

typedef struct {
    bwe_predictor predictor;
    float *x, *y; /* tiles */
} linear_predictor;

static bwe_status linear_open(bwe_model *model, bwe_error *err)
{
    linear_model *self = (linear_model *)model;
    const size_t x_dim = model->x_dim, y_dim = model->y_dim;
    if (!x_dim || !y_dim)
        return bwe_fail(err, BWE_EDATA, "%s: is damaged: it lacks x or y",
                        bwe_container_name(model->container));
    bwe_array weights = {"weights", BWE_FLOAT64, x_dim, y_dim};
    bwe_array intercept = {"intercept", BWE_FLOAT64, 1, y_dim};
    bwe_array centre = {"centre", BWE_FLOAT32, 1, x_dim};
    BWE_TRY(bwe_container_get(model->container, &weights, err));
    BWE_TRY(bwe_container_get(model->container, &intercept, err));
    BWE_TRY(bwe_container_get(model->container, &centre, err));
    self->centre = centre.values;
    self->weights = BWE_NEW(&model->arena, y_dim * x_dim, float);
    self->at_centre = BWE_NEW(&model->arena, y_dim, float);
    BWE_TRY(bwe_arena_check(&model->arena, err));
    for (size_t j = 0; j < y_dim; j++) {
        double at_centre = ((const double *)intercept.values)[j];
        for (size_t i = 0; i < x_dim; i++) {
            const double weight = ((const double *)weights.values)[i * y_dim + j];
            self->weights[j * x_dim + i] = (float)weight;
            at_centre += weight * self->centre[i];
        }
        self->at_centre[j] = (float)at_centre;
    }
    model->multiplications = x_dim * y_dim;
    return BWE_OK;
}

static bwe_status linear_start(bwe_predictor *predictor, bwe_error *err)
{
    linear_predictor *self = (linear_predictor *)predictor;
    self->x = BWE_NEW(&predictor->arena, predictor->model->x_dim * BWE_TILE, float);
    self->y = BWE_NEW(&predictor->arena, predictor->model->y_dim * BWE_TILE, float);
    return bwe_arena_check(&predictor->arena, err);
}

static size_t linear_push(bwe_predictor *predictor, const float *x, size_t stride, size_t frames,
                          float *y)
{
    const linear_predictor *self = (linear_predictor *)predictor;
    const linear_model *model = (const linear_model *)predictor->model;
    const size_t x_dim = model->model.x_dim, y_dim = model->model.y_dim;
    const bwe_dense_kernels *dense = bwe_dense();
    for (size_t first = 0; first < frames; first += BWE_TILE) {
        const size_t count = bwe_min(BWE_TILE, frames - first);
        dense->transpose(x + first * stride, stride, count, x_dim, self->x, BWE_TILE);
        for (size_t i = 0; i < x_dim; i++) {
            const float centre = model->centre[i];
            for (size_t t = 0; t < count; t++)
                self->x[i * BWE_TILE + t] -= centre;
        }
        dense->multiply(&(bwe_product){y_dim, bwe_round_up(count, BWE_PAD), x_dim, model->weights,
                                       x_dim, 1, self->x, BWE_TILE},
                        self->y, BWE_TILE);
        /* This is added last, since a large mean in the sum would round every other term. */
        for (size_t j = 0; j < y_dim; j++) {
            const float at_centre = model->at_centre[j];
            for (size_t t = 0; t < count; t++)
                self->y[j * BWE_TILE + t] += at_centre;
        }
        dense->transpose(self->y, BWE_TILE, y_dim, count, y + first * y_dim, y_dim);
    }
    return frames;
}

const bwe_model_kind bwe_linear_kind = {.type = "linear",
                                        .model_bytes = sizeof(linear_model),
                                        .predictor_bytes = sizeof(linear_predictor),
                                        .open = linear_open,
                                        .start = linear_start,
                                        .push = linear_push};
