#include "model/mlp.h"

#include "bwekit/linear.h"
#include "io/progress.h"
#include "model/descent.h"

#include <string.h>

/* A walker passes over up to this many frames between two that it trains on. */
enum { LONGEST_STEP = 3 };

/* Part of a recording's error is its own quirk, such as its microphone's treble, and no other
 * recording shares it. A network would learn those by heart. So each piece has a small linear
 * model of its own, on a constant and a few contrasts, which takes most of that error away from
 * the network: the random effects of a mixed model. They serve in training only. */
enum { QUIRK_TERMS = 4 };
static const float quirk_share = 0.9F, quirk_rate = 0.04F;

static const float peak_rate = 6e-3F, weight_decay = 0.2F;

typedef struct {
    const bwe_dataset *data;
    bwe_team *team;
    bwe_mlp mlp;
    bwe_pieces training, held_out;
    bwe_walker walkers[BWE_WALKERS];
    float *states; /* of their contexts */
    size_t state_size;
    float *importance; /* [y_dim]: makes the loss on targets proportional to the error in y */
    float *quirks;     /* [piece][y_dim][QUIRK_TERMS] */
    float *misses;     /* [walker][y_dim]: the error that the quirks left in this step */
    float quirk_rate;
    float terms[BWE_WALKERS][QUIRK_TERMS];
} lesson;

static void pose(void *context, size_t first, float *rows, int worker)
{
    (void)worker;
    lesson *self = context;
    const bwe_network *network = &self->mlp.network;
    for (size_t i = first; i < first + BWE_WALKER_GROUP; i++, rows += network->stride) {
        bwe_walker *w = &self->walkers[i];
        float *state = self->states + i * self->state_size;
        for (size_t steps = 1 + bwe_random_below(&w->random, LONGEST_STEP); steps > 0; steps--)
            bwe_walk(w, &self->training, self->data, &self->mlp.context, state);
        bwe_prefetch_frames(self->data, w->at + self->mlp.context.lookahead + 1, LONGEST_STEP);
        bwe_context_describe(&self->mlp.context, state, rows + network->first_input);
        bwe_context_disturb(&self->mlp.context, &w->random, rows + network->first_input);
    }
}

static float *quirks_of(const lesson *self, size_t walker_number)
{
    return self->quirks +
           self->walkers[walker_number].piece * self->mlp.context.y_dim * QUIRK_TERMS;
}

static void judge_walker(lesson *self, size_t i, const float *outputs, float *deltas)
{
    const bwe_context *context = &self->mlp.context;
    const float *state = self->states + i * self->state_size, *quirks = quirks_of(self, i);
    float *terms = self->terms[i], *target = deltas;
    for (size_t k = 0; k < QUIRK_TERMS; k++)
        terms[k] = k ? bwe_context_contrast(context, state, k - 1) : 1;
    bwe_context_to_target(context, bwe_context_level(context, state),
                          bwe_frame_of(self->data, self->walkers[i].at) + context->x_dim, target);
    for (size_t d = 0; d < context->y_dim; d++) {
        const float error = outputs[d] - target[d];
        float quirk = 0;
        for (size_t k = 0; k < QUIRK_TERMS; k++)
            quirk += quirks[d * QUIRK_TERMS + k] * terms[k];
        self->misses[i * context->y_dim + d] = error - quirk;
        deltas[d] = self->importance[d] * (error - quirk_share * quirk);
    }
}

static void judge(void *context, size_t first, const float *rows, float *deltas, int worker)
{
    (void)worker;
    lesson *self = context;
    const bwe_network *network = &self->mlp.network;
    for (size_t i = 0; i < BWE_WALKER_GROUP; i++) {
        const size_t at = i * network->stride + network->first_output;
        judge_walker(self, first + i, rows + at, deltas + at);
    }
}

/* Normalized least mean squares. All walkers on a piece saw the same quirks, so with few pieces
 * each must move them less. */
static void fit_quirks(void *context, float *gradient)
{
    (void)gradient;
    const lesson *self = context;
    const size_t y_dim = self->mlp.context.y_dim;
    for (size_t i = 0; i < BWE_WALKERS; i++) {
        const float *terms = self->terms[i];
        float *restrict quirks = quirks_of(self, i);
        float power = 0;
        for (size_t k = 0; k < QUIRK_TERMS; k++)
            power += terms[k] * terms[k];
        const float rate = self->quirk_rate / power;
        for (size_t d = 0; d < y_dim; d++)
            for (size_t k = 0; k < QUIRK_TERMS; k++)
                quirks[d * QUIRK_TERMS + k] += rate * self->misses[i * y_dim + d] * terms[k];
    }
}

static bwe_status validate(void *context, const float *parameters, double *loss, bwe_error *err)
{
    lesson *self = context;
    self->mlp.weights = parameters;
    return bwe_mlp_error(&self->mlp, self->data, &self->held_out, self->team, loss, err);
}

static bwe_status prepare(lesson *self, uint64_t seed, bwe_arena *arena, bwe_error *err)
{
    const bwe_context *context = &self->mlp.context;
    BWE_TRY(bwe_pieces_split(self->data, &self->training, &self->held_out, arena, err));
    self->state_size = bwe_context_state(context);
    self->states = BWE_NEW(arena, (BWE_WALKERS * self->state_size), float);
    self->importance = BWE_NEW(arena, context->y_dim, float);
    self->quirks = BWE_NEW(arena, (self->training.count * context->y_dim * QUIRK_TERMS), float);
    self->misses = BWE_NEW(arena, (BWE_WALKERS * context->y_dim), float);
    BWE_TRY(bwe_arena_check(arena, err));
    size_t longest = 0;
    for (const bwe_piece *p = self->training.piece; p < self->training.piece + self->training.count;
         p++)
        longest = bwe_max(longest, p->end - p->first);
    const float crowd = BWE_WALKERS * (float)longest / (float)self->training.frames;
    self->quirk_rate = fminf(quirk_rate, 0.2F / crowd);
    for (size_t i = 0; i < BWE_WALKERS; i++)
        self->walkers[i].random = bwe_random_start(seed, 1 + i);
    bwe_context_shares(context, self->importance);
    return BWE_OK;
}

bwe_status bwe_mlp_learn(const bwe_mlp *mlp, const bwe_dataset *data, size_t frames,
                         const bwe_training *training, float *weights, double *error,
                         bwe_error *err)
{
    BWE_SCRATCH(scratch);
    lesson self = {data, training->team, *mlp};
    BWE_TRY(prepare(&self, training->seed, &scratch, err));
    bwe_random random = bwe_random_start(training->seed, 0);
    if (mlp->weights)
        memcpy(weights, mlp->weights, mlp->network.size * sizeof *weights);
    else
        bwe_network_randomize(&mlp->network, &random, weights);
    const bwe_descent descent = {.network = &mlp->network,
                                 .epoch_frames = bwe_min(frames, self.training.frames),
                                 .rate = peak_rate,
                                 .decay = weight_decay,
                                 .stage = "mlp",
                                 .measure = "held-out error",
                                 .context = &self,
                                 .pose = pose,
                                 .judge = judge,
                                 .conclude = fit_quirks,
                                 .validate = validate};
    BWE_TRY(bwe_training_track(training, "walkers", self.walkers, sizeof self.walkers, err));
    BWE_TRY(bwe_training_track(training, "contexts", self.states,
                               BWE_WALKERS * self.state_size * sizeof(float), err));
    BWE_TRY(bwe_training_track(
        training, "quirks", self.quirks,
        self.training.count * mlp->context.y_dim * QUIRK_TERMS * sizeof(float), err));
    BWE_TRY(bwe_descend(&descent, training, weights, error, err));
    bwe_training_untrack(training, 3);
    return BWE_OK;
}

/* Starts the direct weights at the least-squares map from x. Early stopping can then fall back on
 * that, where there is too little data for more. */
static bwe_status start_linear(bwe_mlp *mlp, const bwe_dataset *data, const bwe_training *training,
                               bwe_arena *arena, bwe_error *err)
{
    const bwe_context *context = &mlp->context;
    const bwe_layer *last = &mlp->network.layer[mlp->network.layers - 1];
    float *weights = BWE_NEW(arena, mlp->network.size, float);
    BWE_TRY(bwe_arena_check(arena, err));
    bwe_random random = bwe_random_start(training->seed, 0);
    bwe_network_randomize(&mlp->network, &random, weights);
    bwe_container *linear;
    BWE_TRY(bwe_linear_train(&linear, data, true, training, err));
    bwe_array map = {"weights", BWE_FLOAT64};
    const bwe_status status = bwe_container_get(linear, &map, err);
    for (size_t i = 0; status == BWE_OK && i < 2 * context->x_dim; i++)
        for (size_t j = 0; j < context->y_dim; j++) {
            const size_t column = i % context->x_dim;
            const bool in_target = context->y_level && column == 0 && j == 0;
            const double weight =
                ((const double *)map.values)[column * context->y_dim + j] - in_target;
            weights[last->weights + (1 + i) * last->columns + j] =
                (float)(weight * context->scale[column] / context->scale[context->x_dim + j]);
        }
    bwe_container_destroy(linear);
    mlp->weights = weights;
    return status;
}

static bwe_status begin(bwe_mlp *mlp, const bwe_dataset *data, const bwe_mlp_design *design,
                        const bwe_training *training, bwe_arena *arena, bwe_error *err)
{
    if (design->start) {
        const bwe_container *start = bwe_model_container(design->start);
        if (!bwe_model_mlp(design->start))
            return bwe_fail(err, BWE_EMISMATCH, "%s: is a %s, and only an mlp can be a start",
                            bwe_container_name(start), bwe_container_type(start));
        *mlp = *bwe_model_mlp(design->start);
        return bwe_model_accepts(design->start, &data->layout, "the training data", true, err);
    }
    if (!data->layout.x.dim || !data->layout.y.dim)
        return bwe_fail(err, BWE_EDATA, "the training data (%s) needs both x and y; see -l X+Y",
                        bwe_layout_describe(&data->layout).text);
    if (design->lookahead > BWE_MAX_LOOKAHEAD)
        return bwe_fail(err, BWE_EINVAL, "the look-ahead is 0 to %d frames", BWE_MAX_LOOKAHEAD);
    const bwe_context shape = {data->layout.x.dim, data->layout.y.dim, design->lookahead};
    BWE_TRY(bwe_network_plan(&mlp->network, bwe_context_inputs(&shape), &design->network,
                             shape.y_dim, err));
    BWE_TRY(bwe_context_fit(&mlp->context, data, design->network.levels, training, arena, err));
    mlp->context.lookahead = design->lookahead;
    const bool settled = data->frames > 2 * (shape.x_dim + 1);
    return settled ? start_linear(mlp, data, training, arena, err) : BWE_OK;
}

bwe_status bwe_mlp_train(bwe_container **out, const bwe_dataset *data, const bwe_mlp_design *design,
                         const bwe_training *training, bwe_error *err)
{
    *out = NULL;
    BWE_SCRATCH(scratch);
    bwe_mlp mlp = {0};
    BWE_TRY(begin(&mlp, data, design, training, &scratch, err));
    float *weights = BWE_NEW(&scratch, mlp.network.size, float);
    BWE_TRY(bwe_arena_check(&scratch, err));
    double loss;
    BWE_TRY(bwe_mlp_learn(&mlp, data, data->frames, training, weights, &loss, err));

    bwe_container *model;
    BWE_TRY(bwe_container_create(&model, "mlp", &data->layout, training->settings, err));
    bwe_status status = bwe_context_save(&mlp.context, model, err);
    if (status == BWE_OK)
        status = bwe_network_save(&mlp.network, weights, model, err);
    if (status == BWE_OK)
        *out = model;
    else
        bwe_container_destroy(model);
    return status;
}
