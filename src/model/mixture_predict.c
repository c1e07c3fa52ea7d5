/* Prediction by a GMM or an HMM. The estimate with the least mean squared error is
 *
 *   y = sum_k P(k | x) (mean_k,y + C_k,yx C_k,xx^-1 (x - mean_k,x))
 *
 * over the Gaussians k, where C_k is the covariance. If that is diagonal, the second term is 0. In
 * an HMM, P(k | x) is conditioned on the x of all frames so far, by the forward recursion. */
#include "kernels/dense.h"
#include "kernels/doubles.h"
#include "kernels/gaussian.h"
#include "model/gaussians.h"
#include "model/kind.h"
#include "model/markov.h"

#include <string.h>

typedef struct {
    bwe_model model;
    bwe_mixture mixture;
    bwe_gaussians of_x; /* the marginal densities of x */
    bwe_markov markov;
    /* Each Gaussian's estimate of y - centre is linear in the first `inputs` terms of the tile.
     * Those are the constant 1 alone if it is diagonal, and [1, z] if it is full. */
    size_t inputs;
    float *regressions; /* [y_dim][inputs][count] */
} mixture_model;

typedef struct {
    bwe_predictor predictor;
    bwe_tile tile;
    float *averaged; /* [y_dim][inputs][BWE_TILE]: the regressions, averaged by P(k | x) */
    float *y;        /* [y_dim][BWE_TILE] */
    /* [BWE_TILE][width]. alpha has an extra row in front, for the previous tile's last frame. */
    float *alpha, *emissions;
    bool continues; /* false at the start of an utterance */
} mixture_predictor;

/* Writes slopes[x_dim][y_dim], those of y on z in Gaussian k. They are the inverse covariance of z,
 * which is W'W for the whitener W, times the covariance of z with y. As many values again after
 * them serve as scratch. */
static void regress(const mixture_model *self, size_t k, double *slopes)
{
    const size_t x_dim = self->model.x_dim, y_dim = self->model.y_dim, size = x_dim * y_dim;
    const double *whitener = self->of_x.whiteners + k * x_dim * x_dim;
    for (size_t i = 0; i < x_dim; i++)
        for (size_t j = 0; j < y_dim; j++)
            slopes[i * y_dim + j] =
                self->of_x.gain[i] * bwe_mixture_covariance(&self->mixture, k, i, x_dim + j);
    double *whitened = memset(slopes + size, 0, size * sizeof *slopes);
    bwe_doubles()->multiply_add(
        &(bwe_double_product){x_dim, y_dim, x_dim, whitener, x_dim, 1, slopes, y_dim}, 1, whitened,
        y_dim);
    memset(slopes, 0, size * sizeof *slopes);
    bwe_doubles()->multiply_add(
        &(bwe_double_product){x_dim, y_dim, x_dim, whitener, 1, x_dim, whitened, y_dim}, 1, slopes,
        y_dim);
}

static bwe_status prepare_regressions(mixture_model *self, bwe_error *err)
{
    BWE_SCRATCH(scratch);
    const bwe_mixture *m = &self->mixture;
    const size_t x_dim = self->model.x_dim, y_dim = self->model.y_dim;
    double *slopes = BWE_NEW(&scratch, m->full ? 2 * x_dim * y_dim : 0, double);
    BWE_TRY(bwe_arena_check(&scratch, err));
    for (size_t k = 0; k < m->count; k++) {
        const double *mean = m->means + k * m->dim;
        if (m->full)
            regress(self, k, slopes);
        for (size_t j = 0; j < y_dim; j++) {
            float *regression = self->regressions + j * self->inputs * m->count + k;
            double offset = mean[x_dim + j] - m->centre[x_dim + j];
            for (size_t i = 0; i + 1 < self->inputs; i++) {
                const double slope = slopes[i * y_dim + j];
                regression[(1 + i) * m->count] = (float)slope;
                offset -= slope * (mean[i] - m->centre[i]) * self->of_x.gain[i];
            }
            regression[0] = (float)offset;
        }
    }
    return BWE_OK;
}

static bwe_status mixture_open(bwe_model *model, bwe_error *err)
{
    mixture_model *self = (mixture_model *)model;
    const bwe_mixture *m = &self->mixture;
    BWE_TRY(bwe_mixture_load(&self->mixture, model->container, &model->arena, err));
    bwe_gaussians_init(&self->of_x, m, 0, model->x_dim, &model->arena);
    bwe_markov_init(&self->markov, m, &model->arena);
    self->inputs = m->full ? 1 + model->x_dim : 1;
    self->regressions = BWE_NEW(&model->arena, model->y_dim * self->inputs * m->count, float);
    BWE_TRY(bwe_arena_check(&model->arena, err));
    BWE_TRY(bwe_gaussians_prepare(&self->of_x, NULL, bwe_container_name(model->container), err));
    bwe_markov_prepare(&self->markov, m);
    BWE_TRY(prepare_regressions(self, err));
    model->has_memory = m->is_hmm;
    model->multiplications = m->count * (self->of_x.width + model->y_dim * self->inputs) +
                             (m->is_hmm ? m->states * (m->states + 1) : 0);
    return BWE_OK;
}

static bwe_status mixture_start(bwe_predictor *predictor, bwe_error *err)
{
    mixture_predictor *self = (mixture_predictor *)predictor;
    const mixture_model *model = (const mixture_model *)predictor->model;
    bwe_arena *arena = &predictor->arena;
    bwe_tile_init(&self->tile, &model->of_x, arena);
    self->averaged = BWE_NEW(arena, model->model.y_dim * model->inputs * BWE_TILE, float);
    self->y = BWE_NEW(arena, model->model.y_dim * BWE_TILE, float);
    self->alpha = BWE_NEW(arena, (1 + BWE_TILE) * model->markov.width, float);
    self->emissions = BWE_NEW(arena, BWE_TILE * model->markov.width, float);
    return bwe_arena_check(arena, err);
}

/* Runs the forward recursion over the tile, and multiplies each Gaussian's responsibility by the
 * probability of its state. */
static void apply_state_probabilities(mixture_predictor *self, const mixture_model *model)
{
    bwe_tile *tile = &self->tile;
    const size_t states = model->markov.states, width = model->markov.width;
    bwe_dense()->transpose(tile->emissions, BWE_TILE, states, tile->frames, self->emissions, width);
    for (size_t t = 0; t < tile->frames; t++, self->continues = true) {
        float scale;
        bwe_markov_step(&model->markov, self->continues ? self->alpha + t * width : NULL,
                        self->emissions + t * width, 1, self->alpha + (t + 1) * width, &scale);
    }
    memcpy(self->alpha, self->alpha + tile->frames * width, width * sizeof(float));
    bwe_dense()->transpose(self->alpha + width, width, tile->frames, states, tile->emissions,
                           BWE_TILE);
    bwe_gaussian()->weight_rows(tile->responsibilities, tile->frames, states,
                                model->mixture.per_state, tile->emissions);
}

static void average_estimates(mixture_predictor *self, const mixture_model *model, float *y)
{
    const bwe_tile *tile = &self->tile;
    const size_t y_dim = model->model.y_dim, count = model->mixture.count, inputs = model->inputs;
    bwe_dense()->multiply(&(bwe_product){y_dim * inputs, bwe_round_up(tile->frames, BWE_PAD), count,
                                         model->regressions, count, 1, tile->responsibilities,
                                         BWE_TILE},
                          self->averaged, BWE_TILE);
    for (size_t j = 0; j < y_dim; j++) {
        float *row = self->y + j * BWE_TILE;
        const float centre = model->mixture.centre[model->model.x_dim + j];
        bwe_gaussian()->column_dot(self->averaged + j * inputs * BWE_TILE, tile->terms,
                                   tile->frames, inputs, row);
        for (size_t t = 0; t < tile->frames; t++)
            row[t] += centre;
    }
    bwe_dense()->transpose(self->y, BWE_TILE, y_dim, tile->frames, y, y_dim);
}

static size_t mixture_push(bwe_predictor *predictor, const float *x, size_t stride, size_t frames,
                           float *y)
{
    mixture_predictor *self = (mixture_predictor *)predictor;
    const mixture_model *model = (const mixture_model *)predictor->model;
    for (size_t first = 0; first < frames; first += BWE_TILE) {
        bwe_tile_load(&self->tile, &model->of_x, x + first * stride, stride,
                      bwe_min(BWE_TILE, frames - first));
        bwe_tile_score(&self->tile, &model->of_x);
        if (model->mixture.is_hmm)
            apply_state_probabilities(self, model);
        average_estimates(self, model, y + first * model->model.y_dim);
    }
    return frames;
}

static size_t mixture_flush(bwe_predictor *predictor, float *y)
{
    (void)y;
    ((mixture_predictor *)predictor)->continues = false;
    return 0;
}

#define MIXTURE_KIND(type)                                                                         \
    {                                                                                              \
        type, sizeof(mixture_model), sizeof(mixture_predictor), mixture_open, mixture_start,       \
            mixture_push, mixture_flush                                                            \
    }

const bwe_model_kind bwe_gmm_kind = MIXTURE_KIND("gmm");
const bwe_model_kind bwe_full_gmm_kind = MIXTURE_KIND("gmm_full");
const bwe_model_kind bwe_hmm_kind = MIXTURE_KIND("hmm");
