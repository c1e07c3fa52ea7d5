#include "model/descent.h"

#include "base/parallel.h"
#include "io/progress.h"
#include "kernels/neural.h"

#include <string.h>

enum {
    SLAB_ROWS = 48,
    LEAST_STEPS = 32, /* in an epoch: tiny data needs steps, not passes */
    WARM_UP_STEPS = 100,
    AVERAGED_ONE_IN = 10,     /* the result is a mean over about this share of the steps so far */
    PATIENCE = 12,            /* epochs without a gain */
    SHARED_WEIGHTS = 1 << 12, /* a smaller network's step is over before a thread wakes */
};

/* Each is an array of all parameters. */
enum { CURRENT, MEAN, SQUARE, AVERAGE, BEST, SETS };

/* With the sets, this is the whole state. */
typedef struct {
    double best_loss, loss_at_gain;
    int32_t epochs, epochs_at_gain;
} standing;

typedef struct {
    const bwe_descent *descent;
    size_t size, epoch_steps;
    bwe_team *team;
    float *sets, *mirror;
    float *rows, *deltas;      /* of the batch */
    float *slopes, *gradients; /* for each worker */
    size_t gradient_size;
    bwe_slab *slab;
    size_t slabs;
    bwe_adam adam;
} trainer;

static float *set_of(const trainer *self, size_t set)
{
    return self->sets + set * self->size;
}

static void pass_group(void *context, size_t group, int worker)
{
    const trainer *self = context;
    const bwe_descent *descent = self->descent;
    const bwe_network *network = descent->network;
    const size_t first = group * BWE_WALKER_GROUP;
    float *rows = self->rows + first * network->stride;
    float *deltas = self->deltas + first * network->stride;
    float *slopes = self->slopes + (size_t)worker * BWE_WALKER_GROUP * network->stride;
    descent->pose(descent->context, first, rows, worker);
    bwe_network_forward(network, set_of(self, CURRENT), rows, slopes, BWE_WALKER_GROUP);
    descent->judge(descent->context, first, rows, deltas, worker);
    bwe_network_backward(network, self->mirror, slopes, deltas, BWE_WALKER_GROUP);
}

static void update_extras(const trainer *self, float *gradient)
{
    const bwe_descent *descent = self->descent;
    memset(gradient, 0, descent->extras * sizeof *gradient);
    if (descent->conclude)
        descent->conclude(descent->context, gradient);
    bwe_adam adam = self->adam;
    adam.keep = 1;
    adam.rate *= descent->extra_rate / descent->rate;
    bwe_neural()->update(&adam, gradient, descent->network->size, descent->extras);
}

static void update_slab(void *context, size_t index, int worker)
{
    const trainer *self = context;
    const bwe_network *network = self->descent->network;
    float *gradient = self->gradients + (size_t)worker * self->gradient_size;
    if (index == 0) {
        update_extras(self, gradient);
        return;
    }
    const bwe_slab slab = self->slab[index - 1];
    const bwe_layer *layer = &network->layer[slab.layer];
    bwe_network_gradient(network, slab, self->rows, self->deltas, BWE_WALKERS, gradient);
    bwe_neural()->update(&self->adam, gradient, layer->weights + slab.first * layer->columns,
                         slab.rows * layer->columns);
    bwe_network_mirror(network, slab, set_of(self, CURRENT), self->mirror);
}

/* The rate rises briefly and falls to zero in a straight line. Each running mean is a plain mean
 * until it is long enough, which takes the place of Adam's bias correction. */
static void schedule(trainer *self, double step, double steps)
{
    const double rate =
        self->descent->rate * fmin(1, step / WARM_UP_STEPS) * (1 - (step - 1) / steps);
    self->adam.rate = (float)rate;
    self->adam.keep = (float)(1 - rate * self->descent->decay);
    self->adam.mean_rate = (float)fmax(0.1, 1 / step);
    self->adam.square_rate = (float)fmax(0.01, 1 / step);
    self->adam.average_rate = (float)fmin(1, AVERAGED_ONE_IN / step);
}

typedef struct {
    trainer *self;
    bwe_task *task;
    size_t count, runs;
} shared_step;

static void take_run(void *context, size_t run, int worker)
{
    const shared_step *step = context;
    for (size_t i = run; i < step->count; i += step->runs)
        step->task(step->self, i, worker);
}

/* Each thread gets the same tasks at every step, so that their data stays in its cache. */
static void share_in_runs(trainer *self, size_t count, bwe_task *task)
{
    shared_step step = {self, task, count, bwe_min(count, bwe_team_threads(self->team))};
    bwe_parallel_for(self->team, step.runs, take_run, &step);
}

static void run_epoch(trainer *self, int epoch, int epochs)
{
    for (size_t step = 1; step <= self->epoch_steps; step++) {
        schedule(self, (double)self->epoch_steps * epoch + (double)step,
                 (double)self->epoch_steps * epochs);
        share_in_runs(self, BWE_WALKERS / BWE_WALKER_GROUP, pass_group);
        share_in_runs(self, 1 + self->slabs, update_slab);
    }
}

/* Cuts from the end of each matrix, so that no two slabs write to one cache line of the mirror. */
static size_t cut_slabs(const bwe_network *network, bwe_slab *slabs)
{
    size_t count = 0;
    for (size_t l = 0; l < network->layers; l++)
        for (size_t end = network->layer[l].depth, rows; end > 0; end -= rows, count++) {
            rows = end < SLAB_ROWS + BWE_PAD ? end : SLAB_ROWS;
            if (slabs)
                slabs[count] = (bwe_slab){l, end - rows, rows};
        }
    return count;
}

static bwe_status prepare(trainer *self, bwe_team *team, bwe_arena *arena, bwe_error *err)
{
    const bwe_descent *descent = self->descent;
    const bwe_network *network = descent->network;
    self->size = network->size + descent->extras;
    self->epoch_steps = bwe_max(LEAST_STEPS, bwe_divide_up(descent->epoch_frames, BWE_WALKERS));
    self->team = self->size >= SHARED_WEIGHTS ? team : NULL;
    self->slabs = cut_slabs(network, NULL);
    self->gradient_size = descent->extras;
    for (size_t l = 0; l < network->layers; l++)
        self->gradient_size =
            bwe_max(self->gradient_size, (SLAB_ROWS + BWE_PAD) * network->layer[l].columns);
    const size_t workers = (size_t)bwe_team_threads(self->team);
    self->sets = BWE_NEW(arena, (SETS * self->size), float);
    self->mirror = BWE_NEW(arena, network->mirror_size, float);
    self->rows = bwe_network_rows(network, BWE_WALKERS, arena);
    self->deltas = BWE_NEW(arena, (BWE_WALKERS * network->stride), float);
    self->slopes = BWE_NEW(arena, (BWE_WALKERS * network->stride), float);
    self->gradients =
        BWE_NEW(arena, bwe_min(workers, self->slabs + 1) * self->gradient_size, float);
    self->slab = BWE_NEW(arena, self->slabs, bwe_slab);
    BWE_TRY(bwe_arena_check(arena, err));
    cut_slabs(network, self->slab);
    self->adam = (bwe_adam){.floor = 1e-6F,
                            .weights = set_of(self, CURRENT),
                            .mean = set_of(self, MEAN),
                            .square = set_of(self, SQUARE),
                            .average = set_of(self, AVERAGE)};
    return BWE_OK;
}

static bwe_status run(trainer *self, standing *state, const bwe_training *training, bwe_error *err)
{
    const bwe_descent *descent = self->descent;
    for (size_t s = 0; s < self->slabs; s++)
        bwe_network_mirror(descent->network, self->slab[s], set_of(self, CURRENT), self->mirror);
    if (descent->adopt)
        descent->adopt(descent->context, set_of(self, CURRENT));
    while (state->epochs < training->iterations &&
           state->epochs - state->epochs_at_gain < PATIENCE) {
        run_epoch(self, state->epochs++, training->iterations);
        double loss;
        BWE_TRY(descent->validate(descent->context, set_of(self, AVERAGE), &loss, err));
        if (loss < state->best_loss) {
            state->best_loss = loss;
            memcpy(set_of(self, BEST), set_of(self, AVERAGE), self->size * sizeof(float));
        }
        if (!bwe_training_converged(training, state->loss_at_gain - state->best_loss,
                                    state->best_loss)) {
            state->loss_at_gain = state->best_loss;
            state->epochs_at_gain = state->epochs;
        }
        BWE_TRY(bwe_training_step(
            training,
            &(bwe_progress){descent->stage, bwe_network_weights(descent->network), state->epochs,
                            descent->measure, loss, (double)state->epochs / training->iterations},
            err));
    }
    return BWE_OK;
}

bwe_status bwe_descend(const bwe_descent *descent, const bwe_training *training, float *parameters,
                       double *loss, bwe_error *err)
{
    BWE_SCRATCH(scratch);
    trainer self = {descent};
    BWE_TRY(prepare(&self, training->team, &scratch, err));
    const size_t bytes = self.size * sizeof *parameters;
    memcpy(set_of(&self, CURRENT), parameters, bytes);
    memcpy(set_of(&self, BEST), parameters, bytes);
    standing state = {0};
    BWE_TRY(descent->validate(descent->context, parameters, &state.best_loss, err));
    state.loss_at_gain = state.best_loss;
    BWE_TRY(bwe_training_track(training, "standing", &state, sizeof state, err));
    BWE_TRY(bwe_training_track(training, "parameters", self.sets, SETS * bytes, err));
    BWE_TRY(run(&self, &state, training, err));
    bwe_training_untrack(training, 2);
    memcpy(parameters, set_of(&self, BEST), bytes);
    *loss = state.best_loss;
    return BWE_OK;
}
