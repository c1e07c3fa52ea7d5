/* Training the network predictor.
 *
 * With o the network's outputs, t the target and v[d] the share of column d in the variance of y,
 * the loss of a frame is
 *
 *   1/2 sum_d v[d] (o[d] - t[d] - effect_share r[d])^2
 *
 * r is a random effect, as in a linear mixed model. Part of a recording's error is peculiar to it,
 * such as the treble of its microphone, and a network that learned it would only overfit. So each
 * training segment has a small linear model r = A p of its own error o - t, where p holds a 1 and
 * the first three columns of x less their running means. A is fitted alongside the network, by
 * normalized least mean squares, and is discarded afterwards. Validation uses the plain squared
 * error of y.
 *
 * Where the network gives a standard deviation s[b] for the level of each mel filter, and e[b] is
 * the error of that level, the loss also has a small multiple of the Gaussian negative
 * log-likelihood
 *
 *   sum_b log s[b] + e[b]^2 / (2 s[b]^2)
 *
 * in which e counts as a constant, so that the mean stays the least-squares estimate. */
#include "model/mlp.h"

#include "core/container.h"
#include "train/checkpoint.h"
#include "train/network/context_fit.h"
#include "train/network/detector.h"
#include "train/network/equalizer.h"
#include "train/network/optimizer.h"
#include "train/split.h"

#include <string.h>

/* Neighbouring frames are much alike, so a lane moves on by 1 to this many between minibatches. */
enum { LONGEST_STEP = 3 };

enum { EFFECT_TERMS = 4 }; /* the length of p */
/* A share under 1 leaves the network a reason to learn what all segments have in common. The rate
 * makes A an average over some tens of frames. */
static const float largest_effect_rate = 0.04F;

typedef struct {
    float effect_share, peak_rate, weight_decay;
} hyperparameters;

/* More data needs less regularization. Between these sizes, the values are interpolated. */
static const hyperparameters for_little = {0.9F, 6e-3F, 0.2F}, for_much = {0.6F, 4e-3F, 0.05F};
enum { LITTLE_FRAMES = 400000, MUCH_FRAMES = 1600000 };

/* So small a weight leaves the hidden layers to the mean. */
static const float likelihood_weight = 0.05F;

typedef struct {
    const bwe_dataset *data;
    const bwe_training *training;
    bwe_mlp mlp;
    bwe_split split;
    bwe_minibatch batch;
    float *error_weights; /* v[y_dim] */
    float *effects;       /* A[segment][y_dim][EFFECT_TERMS] */
    float effect_rate, effect_share;
    const float *equalizer; /* or NULL */
    float *target_offsets;  /* [lane][y_dim]: what it has added in this step */
    /* What each lane saw in this step, for the update of A. */
    float terms[BWE_LANES][EFFECT_TERMS]; /* p */
    float *unexplained;                   /* [lane][y_dim]: o - t - r */
} trainer;

static void fill_batch(void *user, size_t first, float *rows)
{
    trainer *self = user;
    const bwe_network *network = &self->mlp.network;
    for (size_t lane = first; lane < first + BWE_SMALL_GROUP_LANES;
         lane++, rows += network->stride) {
        bwe_random *random = &self->batch.cursors[lane].random;
        for (size_t steps = 1 + bwe_random_below(random, LONGEST_STEP); steps > 0; steps--)
            bwe_lane_advance(&self->batch, lane);
        bwe_lane_inputs(&self->batch, lane, true, rows + network->first_input);
        if (self->equalizer)
            bwe_equalize(self->equalizer, &self->mlp.context, random, rows + network->first_input,
                         self->target_offsets + lane * self->mlp.context.y_dim);
    }
}

static float *effects_of(const trainer *self, size_t lane)
{
    return self->effects +
           self->batch.cursors[lane].segment * self->mlp.context.y_dim * EFFECT_TERMS;
}

/* errors[y_dim] is o - t. A wild error is limited, so that one frame cannot upset a step. */
static void deviation_gradient(const bwe_mlp *mlp, const float *errors, const float *log_deviations,
                               float *deltas)
{
    const size_t y_dim = mlp->context.y_dim;
    const float *scale = mlp->context.scale + mlp->context.x_dim;
    for (size_t b = 0; b < y_dim; b++) {
        float error = 0;
        for (size_t d = 0; d < y_dim; d++)
            error += mlp->basis[b * y_dim + d] * scale[d] * errors[d];
        const float ratio = error / scale[0] * expf(-bwe_mlp_log_deviation(log_deviations[b]));
        deltas[b] = likelihood_weight / (float)y_dim * (1 - fminf(ratio * ratio, 25));
    }
}

static void lane_gradient(trainer *self, size_t lane, const float *outputs, float *deltas)
{
    const bwe_context *context = &self->mlp.context;
    const float *effects = effects_of(self, lane);
    float *terms = self->terms[lane];
    for (size_t k = 0; k < EFFECT_TERMS; k++)
        terms[k] =
            k ? bwe_context_mean_removed(context, bwe_lane_state(&self->batch, lane), k - 1) : 1;
    float *errors = deltas; /* each value is used just before its delta replaces it */
    bwe_lane_target(&self->batch, lane, errors);
    for (size_t d = 0; d < context->y_dim; d++)
        errors[d] = outputs[d] - errors[d] - self->target_offsets[lane * context->y_dim + d];
    if (self->mlp.basis)
        deviation_gradient(&self->mlp, errors, outputs + context->y_dim, deltas + context->y_dim);
    for (size_t d = 0; d < context->y_dim; d++) {
        const float error = errors[d];
        float effect = 0;
        for (size_t k = 0; k < EFFECT_TERMS; k++)
            effect += effects[d * EFFECT_TERMS + k] * terms[k];
        self->unexplained[lane * context->y_dim + d] = error - effect;
        deltas[d] = self->error_weights[d] * (error - self->effect_share * effect);
    }
}

static void loss_gradient(void *user, const float *parameters, size_t first, const float *rows,
                          float *deltas, int worker)
{
    (void)parameters, (void)worker;
    trainer *self = user;
    const bwe_network *network = &self->mlp.network;
    for (size_t i = 0; i < BWE_SMALL_GROUP_LANES; i++) {
        const size_t at = i * network->stride + network->first_output;
        lane_gradient(self, first + i, rows + at, deltas + at);
    }
}

/* One step of normalized least mean squares: A += rate (o - t - r) p' / |p|^2. */
static void fit_random_effects(void *user, float *extra_gradient)
{
    (void)extra_gradient;
    const trainer *self = user;
    const size_t y_dim = self->mlp.context.y_dim;
    for (size_t lane = 0; lane < BWE_LANES; lane++) {
        const float *terms = self->terms[lane];
        float *restrict effects = effects_of(self, lane);
        float power = 0;
        for (size_t k = 0; k < EFFECT_TERMS; k++)
            power += terms[k] * terms[k];
        const float rate = self->effect_rate / power;
        for (size_t d = 0; d < y_dim; d++)
            for (size_t k = 0; k < EFFECT_TERMS; k++)
                effects[d * EFFECT_TERMS + k] +=
                    rate * self->unexplained[lane * y_dim + d] * terms[k];
    }
}

/* All the lanes that are in one segment add their steps to the same A. With few segments there are
 * many such lanes, so each must move it less, or it would overshoot: together they take at most a
 * fifth of the full step. */
static float choose_effect_rate(const bwe_segments *segments)
{
    size_t longest = 0;
    for (size_t i = 0; i < segments->count; i++)
        longest = bwe_max(longest, segments->segment[i].end - segments->segment[i].first);
    const float lanes_in_longest = BWE_LANES * (float)longest / (float)segments->frames;
    return fminf(largest_effect_rate, 0.2F / lanes_in_longest);
}

static hyperparameters choose_hyperparameters(size_t frames)
{
    const double along =
        log((double)frames / LITTLE_FRAMES) / log((double)MUCH_FRAMES / LITTLE_FRAMES);
    const float much = (float)fmin(fmax(along, 0), 1), little = 1 - much;
    return (hyperparameters){little * for_little.effect_share + much * for_much.effect_share,
                             little * for_little.peak_rate + much * for_much.peak_rate,
                             little * for_little.weight_decay + much * for_much.weight_decay};
}

static bwe_status validate(void *user, const float *parameters, double *loss, bwe_error *err)
{
    trainer *self = user;
    self->mlp.weights = parameters;
    const bwe_filter filter = bwe_prediction_filter(&self->mlp.model, BWE_PREDICT);
    return bwe_score(&filter, BWE_SQUARED_ERROR, &self->data->layout, self->data->values,
                     &self->split.validation, self->training->pool, NULL, loss, err);
}

static bwe_status optimize(trainer *self, float *weights, bwe_error *err)
{
    BWE_SCRATCH(scratch);
    const bwe_training *training = self->training;
    const bwe_context *context = &self->mlp.context;
    const size_t effect_values = self->split.training.count * context->y_dim * EFFECT_TERMS;
    self->batch = (bwe_minibatch){self->data, &self->split.training, context};
    bwe_minibatch_start(&self->batch, training->seed, 1, &scratch);
    self->error_weights = BWE_NEW(&scratch, context->y_dim, float);
    self->effects = BWE_NEW(&scratch, effect_values, float);
    self->equalizer = bwe_equalizer_make(&self->data->layout, context, &scratch);
    self->target_offsets = BWE_NEW(&scratch, (BWE_LANES * context->y_dim), float);
    self->unexplained = BWE_NEW(&scratch, (BWE_LANES * context->y_dim), float);
    BWE_TRY(bwe_arena_check(&scratch, err));
    self->effect_rate = choose_effect_rate(&self->split.training);
    bwe_context_error_weights(context, self->error_weights);
    const hyperparameters chosen = choose_hyperparameters(self->split.training.frames);
    self->effect_share = chosen.effect_share;
    const bwe_objective objective = {.network = &self->mlp.network,
                                     .group_lanes = BWE_SMALL_GROUP_LANES,
                                     .may_round = true,
                                     .epoch_frames = self->split.training.frames,
                                     .rate = chosen.peak_rate,
                                     .decay = chosen.weight_decay,
                                     .stage = "mlp",
                                     .measure = "held-out error",
                                     .user = self,
                                     .fill_batch = fill_batch,
                                     .loss_gradient = loss_gradient,
                                     .finish_batch = fit_random_effects,
                                     .validate = validate};
    BWE_TRY(bwe_minibatch_register(&self->batch, training, err));
    BWE_TRY(bwe_checkpoint_register(training, "random_effects", self->effects,
                                    effect_values * sizeof(float), err));
    BWE_TRY(bwe_optimize(&objective, training, weights, err));
    bwe_checkpoint_unregister(training, BWE_MINIBATCH_REGIONS + 1);
    return BWE_OK;
}

/* Sets the context and the shape of the network, and with a start also its weights. */
static bwe_status plan(trainer *self, const bwe_mlp_design *design, bwe_arena *arena,
                       bwe_error *err)
{
    const bwe_layout *layout = &self->data->layout;
    bwe_mlp *mlp = &self->mlp;
    if (design->start) {
        const bwe_container *start = bwe_model_container(design->start);
        if (!bwe_model_mlp(design->start))
            return bwe_fail(err, BWE_EMISMATCH, "%s: is a %s, and only an mlp can be a start",
                            bwe_container_name(start), bwe_container_type(start));
        *mlp = *bwe_model_mlp(design->start);
        return bwe_model_accepts(design->start, layout, "the training data", true, err);
    }
    if (!layout->x.dim || !layout->y.dim)
        return bwe_fail_because(err, BWE_EDATA, BWE_CAUSE_SPLIT_UNKNOWN,
                                "the training data (%s) needs both x and y",
                                bwe_layout_describe(layout).text);
    if (design->lookahead > BWE_MAX_LOOKAHEAD)
        return bwe_fail(err, BWE_EINVAL, "the look-ahead is 0 to %d frames", BWE_MAX_LOOKAHEAD);
    BWE_TRY(bwe_context_fit(&mlp->context, self->data, self->split.is_training,
                            design->network.levels, self->training->pool, arena, err));
    mlp->context.lookahead = design->lookahead;
    BWE_TRY(bwe_network_plan(&mlp->network, bwe_context_inputs(&mlp->context), &design->network,
                             (1 + bwe_mlp_can_be_unsure(&mlp->context, layout)) * layout->y.dim,
                             err));
    bwe_mlp_complete(mlp, arena);
    return bwe_arena_check(arena, err);
}

/* The skip connection starts as the least-squares map from x. Where there is too little data to
 * learn more, early stopping then falls back on that. */
static bwe_status initialize(const trainer *self, float *weights, bwe_error *err)
{
    const bwe_mlp *mlp = &self->mlp;
    if (mlp->weights) {
        memcpy(weights, mlp->weights, mlp->network.size * sizeof *weights);
        return BWE_OK;
    }
    bwe_random random = bwe_random_start(self->training->seed, 0);
    bwe_network_randomize(&mlp->network, &random, weights);
    if (self->split.training.frames <= 2 * (mlp->context.x_dim + 1))
        return BWE_OK;
    BWE_SCRATCH(scratch);
    bwe_linear_map map;
    BWE_TRY(bwe_linear_fit(&map, self->data, self->split.is_training, true, self->training,
                           &scratch, err));
    bwe_network_set_linear(&mlp->network, &mlp->context, &map, weights);
    return BWE_OK;
}

bwe_status bwe_mlp_train(bwe_container **out, const bwe_dataset *data, const bwe_mlp_design *design,
                         const bwe_training *training, bwe_network_result *result, bwe_error *err)
{
    *out = NULL;
    BWE_SCRATCH(scratch);
    trainer self = {data, training};
    BWE_TRY(bwe_split_data(&self.split, data, training->pool, &scratch, err));
    *result = bwe_split_summary(&self.split);
    BWE_TRY(plan(&self, design, &scratch, err));
    if (design->non_speech && !self.mlp.basis)
        return bwe_fail(
            err, BWE_EMISMATCH,
            "a detector of non-speech is only for a network that treats MFCCs as levels and says "
            "how unsure it is of the upper band; train a new one on such features");
    if (design->non_speech)
        BWE_TRY(bwe_detector_train(&self.mlp.detector, &self.mlp.context, data, &self.split,
                                   design->non_speech, training, &result->detector_error, &scratch,
                                   err));
    float *weights = BWE_NEW(&scratch, self.mlp.network.size, float);
    BWE_TRY(bwe_arena_check(&scratch, err));
    BWE_TRY(initialize(&self, weights, err));
    BWE_TRY(optimize(&self, weights, err));
    BWE_TRY(bwe_container_create(out, "mlp", &data->layout, training->settings, err));
    self.mlp.weights = weights;
    return bwe_container_keep_if_ok(out, bwe_mlp_save(&self.mlp, *out, err));
}
