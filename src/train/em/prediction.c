/* Discriminative training of a diagonal GMM: from the parameters that EM has found, Adam minimizes
 * the squared error of the estimate of y. prediction_loss.h has the formulas. */
#include "train/em/em.h"

#include "pipeline/filter.h"
#include "train/checkpoint.h"
#include "train/columns.h"
#include "train/em/prediction_loss.h"
#include "train/network/optimizer.h"
#include "train/split.h"

#include <math.h>
#include <string.h>

/* The optimizer validates after each of its epochs, and keeps the best. A GMM has so few parameters
 * that the differences between many short epochs are mostly noise, which would often select one
 * from before the learning rate has fallen. So there are few epochs, each of several passes. */
enum { EPOCHS = 4, PASSES_PER_EPOCH = 6, LEAST_EPOCH_FRAMES = 1 << 16 };
static const float peak_rate = 0.03F;

/* A weight must not underflow, since the model takes its logarithm. */
static const double least_weight = 1e-200;

typedef struct {
    const bwe_dataset *data;
    const bwe_training *training;
    bwe_split split;
    bwe_mixture candidate; /* the model that is being validated */
    bwe_prediction_loss loss;
    const float *scale; /* [dim]: undoes the gains of the loss, and is 0 for a constant y */
    size_t size;        /* of the parameters, with padding */
    bwe_random randoms[BWE_GROUPS];
    const float *frames[BWE_LANES]; /* the minibatch */
    bwe_prediction_expansion expansion;
    bwe_prediction_workspace *workspaces; /* [workers] */
    float *sums;                          /* [BWE_GROUPS][bwe_prediction_sum_size] */
} trainer;

/* The columns are measured again without the outliers, which may have inflated the model's own
 * scales so much that every step would be too long. */
static bwe_status standardize(trainer *self, bwe_arena *arena, bwe_error *err)
{
    const size_t dim = self->candidate.dim, x_dim = self->data->layout.x.dim;
    float *centre = BWE_NEW(arena, dim, float), *scale = BWE_NEW(arena, dim, float);
    float *gain = BWE_NEW(arena, dim, float), *weights = BWE_NEW(arena, dim - x_dim, float);
    double *means = BWE_NEW(arena, dim, double), *variances = BWE_NEW(arena, dim + 1, double);
    BWE_TRY(bwe_arena_check(arena, err));
    bwe_pool *pool = self->training->pool;
    double frames, y_variance = 0;
    BWE_TRY(
        bwe_measure_columns(self->data, self->split.is_inlier, pool, centre, scale, &frames, err));
    for (size_t i = 0; i < dim; i++) {
        means[i] = centre[i];
        gain[i] = 1 / scale[i];
    }
    BWE_TRY(bwe_column_moments(self->data, self->split.is_inlier, pool, means, variances, err));
    for (size_t i = x_dim; i < dim; i++)
        y_variance += variances[i];
    for (size_t i = x_dim; i < dim; i++) {
        scale[i] = variances[i] > 0 ? scale[i] : 0;
        weights[i - x_dim] = variances[i] > 0 ? (float)(variances[i] / y_variance) : 0;
    }
    self->scale = scale;
    self->loss =
        (bwe_prediction_loss){self->candidate.count, x_dim, dim - x_dim, centre, gain, weights};
    return BWE_OK;
}

static void to_parameters(const trainer *self, const bwe_mixture *gmm, float *row)
{
    const bwe_prediction_loss *loss = &self->loss;
    for (size_t k = 0; k < gmm->count; k++, row += bwe_prediction_row(loss)) {
        row[0] = (float)log(gmm->weights[k]);
        for (size_t i = 0, at = k * gmm->dim; i < gmm->dim; i++, at++) {
            const double gain = loss->gain[i], mean = (gmm->means[at] - loss->centre[i]) * gain;
            row[1 + i + (i < loss->x_dim ? 0 : loss->x_dim)] = (float)mean;
            if (i < loss->x_dim)
                row[1 + loss->x_dim + i] = (float)-log(gmm->covariances[at] * gain * gain);
        }
    }
}

/* The variances of y play no part in an estimate, and are left as they are. */
static void from_parameters(const trainer *self, const float *row, bwe_mixture *gmm)
{
    const bwe_prediction_loss *loss = &self->loss;
    double most = -INFINITY, total = 0;
    /* GCC 12 for AArch64 crashes on this loop if it is written with fmax. */
    for (size_t k = 0; k < gmm->count; k++) {
        const double log_weight = row[k * bwe_prediction_row(loss)];
        most = log_weight > most ? log_weight : most;
    }
    for (size_t k = 0; k < gmm->count; k++, row += bwe_prediction_row(loss)) {
        total += gmm->weights[k] = fmax(exp(row[0] - most), least_weight);
        for (size_t i = 0, at = k * gmm->dim; i < gmm->dim; i++, at++) {
            const double scale = self->scale[i];
            gmm->means[at] =
                loss->centre[i] + scale * row[1 + i + (i < loss->x_dim ? 0 : loss->x_dim)];
            if (i < loss->x_dim)
                gmm->covariances[at] = scale * scale * exp(-(double)row[1 + loss->x_dim + i]);
        }
    }
    for (size_t k = 0; k < gmm->count; k++)
        gmm->weights[k] /= total;
}

/* An estimate depends on its own frame alone, so the frames are drawn independently. */
static void draw_frames(trainer *self, size_t first)
{
    bwe_random random = self->randoms[first / BWE_GROUP_LANES];
    for (size_t lane = first; lane < first + BWE_GROUP_LANES;) {
        const size_t frame = bwe_random_below(&random, self->data->frames);
        self->frames[lane] = bwe_frame_of(self->data, frame);
        bwe_prefetch(self->frames[lane], bwe_round_up(self->candidate.dim, BWE_PAD));
        lane += self->split.is_training[frame];
    }
    self->randoms[first / BWE_GROUP_LANES] = random;
}

static void begin_batch(void *user, const float *parameters)
{
    trainer *self = user;
    bwe_prediction_expand(&self->loss, parameters, &self->expansion);
}

static void sum_group(void *user, const float *parameters, size_t first, const float *rows,
                      float *deltas, int worker)
{
    (void)parameters, (void)rows, (void)deltas;
    trainer *self = user;
    draw_frames(self, first);
    bwe_prediction_sum(&self->loss, &self->expansion, self->frames + first, BWE_GROUP_LANES,
                       &self->workspaces[worker],
                       self->sums + first / BWE_GROUP_LANES * bwe_prediction_sum_size(&self->loss));
}

static void finish_batch(void *user, float *gradient)
{
    const trainer *self = user;
    const size_t size = bwe_prediction_sum_size(&self->loss);
    float *total = self->sums;
    for (size_t group = 1; group < BWE_GROUPS; group++)
        for (size_t i = 0; i < size; i++)
            total[i] += total[group * size + i];
    bwe_prediction_gradient(&self->loss, &self->expansion, total, gradient);
}

/* The error of the model as it would be saved and used. */
static bwe_status validation_error(const trainer *self, const bwe_mixture *gmm, double *error,
                                   bwe_error *err)
{
    const bwe_dataset *data = self->data;
    bwe_container *container;
    bwe_model *model = NULL;
    bwe_status status = bwe_mixture_store(&container, gmm, &data->layout, NULL, err);
    if (status == BWE_OK)
        status = bwe_model_open(&model, container, err);
    if (status == BWE_OK) {
        const bwe_filter filter = bwe_prediction_filter(model, BWE_PREDICT);
        status = bwe_score(&filter, BWE_SQUARED_ERROR, &data->layout, data->values,
                           &self->split.validation, self->training->pool, NULL, error, err);
    }
    bwe_model_destroy(model);
    bwe_container_destroy(container);
    return status;
}

/* Parameters that have diverged make no valid model. That is no error: they are just not chosen. */
static bwe_status validate(void *user, const float *parameters, double *loss, bwe_error *err)
{
    trainer *self = user;
    from_parameters(self, parameters, &self->candidate);
    *loss = INFINITY;
    const bwe_status status = validation_error(self, &self->candidate, loss, err);
    return status == BWE_ENOMEM ? status : BWE_OK;
}

static bwe_status optimize(trainer *self, float *parameters, bwe_error *err)
{
    BWE_SCRATCH(scratch);
    const size_t workers = bwe_min(BWE_GROUPS, (size_t)bwe_pool_threads(self->training->pool));
    self->sums = BWE_NEW(&scratch, BWE_GROUPS * bwe_prediction_sum_size(&self->loss), float);
    bwe_prediction_expansion_init(&self->expansion, &self->loss, &scratch);
    self->workspaces = BWE_NEW(&scratch, workers, bwe_prediction_workspace);
    for (size_t i = 0; self->workspaces && i < workers; i++)
        bwe_prediction_workspace_init(&self->workspaces[i], &self->loss, &scratch);
    BWE_TRY(bwe_arena_check(&scratch, err));
    bwe_training training = *self->training;
    training.iterations = EPOCHS;
    for (size_t group = 0; group < BWE_GROUPS; group++)
        self->randoms[group] = bwe_random_start(training.seed, group);
    const size_t epoch_frames =
        bwe_max(LEAST_EPOCH_FRAMES, PASSES_PER_EPOCH * self->split.training.frames);
    const bwe_objective objective = {.extras = self->size,
                                     .epoch_frames = epoch_frames,
                                     .rate = peak_rate,
                                     .extra_rate = peak_rate,
                                     .stage = "prediction",
                                     .measure = "held-out error",
                                     .reported_size = self->candidate.count,
                                     .user = self,
                                     .begin_batch = begin_batch,
                                     .loss_gradient = sum_group,
                                     .finish_batch = finish_batch,
                                     .validate = validate};
    BWE_TRY(bwe_checkpoint_register(&training, "frame_draws", self->randoms, sizeof self->randoms,
                                    err));
    BWE_TRY(bwe_optimize(&objective, &training, parameters, err));
    bwe_checkpoint_unregister(&training, 1);
    return BWE_OK;
}

bwe_status bwe_minimize_prediction_error(bwe_mixture *gmm, const bwe_dataset *data,
                                         const bwe_training *training, bwe_network_result *result,
                                         bwe_error *err)
{
    BWE_SCRATCH(scratch);
    trainer self = {data, training};
    BWE_TRY(bwe_split_data(&self.split, data, training->pool, &scratch, err));
    *result = bwe_split_summary(&self.split);
    BWE_TRY(bwe_mixture_init(&self.candidate, (bwe_mixture_shape){.components = gmm->count},
                             gmm->dim, &scratch, err));
    self.candidate.centre = gmm->centre;
    self.candidate.scale = gmm->scale;
    memcpy(self.candidate.parameters, gmm->parameters, gmm->parameter_count * sizeof(double));
    BWE_TRY(standardize(&self, &scratch, err));
    self.size = bwe_round_up(gmm->count * bwe_prediction_row(&self.loss), BWE_PAD);
    float *parameters = BWE_NEW(&scratch, self.size, float);
    BWE_TRY(bwe_arena_check(&scratch, err));
    to_parameters(&self, gmm, parameters);
    BWE_TRY(optimize(&self, parameters, err));

    /* Even the optimizer's start has been rounded to float, so the model competes as it was. */
    double before, after;
    BWE_TRY(validation_error(&self, gmm, &before, err));
    BWE_TRY(validate(&self, parameters, &after, err));
    if (after < before)
        from_parameters(&self, parameters, gmm);
    gmm->is_discriminative = true;
    return BWE_OK;
}
