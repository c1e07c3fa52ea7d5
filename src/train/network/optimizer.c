#include "train/network/optimizer.h"

#include "kernels/neural.h"
#include "parallel/parallel.h"
#include "train/checkpoint.h"

#include <string.h>

enum {
    BLOCK_ROWS = 48,
    LEAST_STEPS = 32, /* in an epoch, since one pass over very little data would learn nothing */
    WARM_UP_STEPS = 100,
    AVERAGED_ONE_IN = 10, /* the average covers about the last tenth of the steps so far */
    PATIENCE = 12,        /* epochs without a gain, after which training stops */
    LEAST_WEIGHTS_FOR_THREADS =
        1 << 12, /* with fewer, a step is over before another thread could wake */
};

/* Each is an array as long as the parameters: their present values, Adam's two moments, the running
 * average, and the best average so far. */
enum { CURRENT, MEAN, SQUARE, AVERAGE, BEST, SETS };

/* This and the sets are the whole state, which a checkpoint keeps. */
typedef struct {
    double best_loss, loss_at_gain;
    int32_t epochs, epochs_at_gain;
} early_stopping;

typedef struct {
    const bwe_objective *objective;
    size_t size, epoch_steps;
    bwe_pool *pool;
    float *sets, *transposed;
    float *rows, *deltas;           /* of the batch */
    float *derivatives, *gradients; /* for each worker */
    size_t gradient_size;
    bwe_row_block *block;
    size_t blocks;
    bwe_adam adam;
} optimizer;

static float *set_of(const optimizer *self, size_t set)
{
    return self->sets + set * self->size;
}

static void pass_group(void *context, size_t group, int worker)
{
    const optimizer *self = context;
    const bwe_objective *objective = self->objective;
    const bwe_network *network = objective->network;
    const size_t first = group * BWE_GROUP_LANES;
    float *rows = self->rows + first * network->stride;
    float *deltas = self->deltas + first * network->stride;
    float *derivatives = self->derivatives + (size_t)worker * BWE_GROUP_LANES * network->stride;
    objective->fill_batch(objective->user, first, rows);
    bwe_network_forward(network, set_of(self, CURRENT), rows, derivatives, BWE_GROUP_LANES);
    objective->loss_gradient(objective->user, set_of(self, CURRENT), first, rows, deltas, worker);
    bwe_network_backward(network, self->transposed, derivatives, deltas, BWE_GROUP_LANES);
}

static void update_extras(const optimizer *self, float *gradient)
{
    const bwe_objective *objective = self->objective;
    memset(gradient, 0, objective->extras * sizeof *gradient);
    if (objective->finish_batch)
        objective->finish_batch(objective->user, gradient);
    bwe_adam adam = self->adam;
    adam.decay_factor = 1;
    adam.rate *= objective->extra_rate / objective->rate;
    bwe_neural()->update(&adam, gradient, objective->network->size, objective->extras);
}

/* Task 0 updates the extras, and each of the others one block of the weights. */
static void update_block(void *context, size_t index, int worker)
{
    const optimizer *self = context;
    const bwe_network *network = self->objective->network;
    float *gradient = self->gradients + (size_t)worker * self->gradient_size;
    if (index == 0) {
        update_extras(self, gradient);
        return;
    }
    const bwe_row_block block = self->block[index - 1];
    const bwe_layer *layer = &network->layer[block.layer];
    bwe_network_gradient(network, block, self->rows, self->deltas, BWE_LANES, gradient);
    bwe_neural()->update(&self->adam, gradient, layer->weights + block.first * layer->columns,
                         block.rows * layer->columns);
    bwe_network_transpose(network, block, set_of(self, CURRENT), self->transposed);
}

/* Each of Adam's moments is a plain mean of the steps so far until there are enough of them for its
 * usual rate (0.1 and 0.01, for betas of 0.9 and 0.99). That takes the place of bias correction. */
static void schedule(optimizer *self, double step, double steps)
{
    const double rate =
        self->objective->rate * fmin(1, step / WARM_UP_STEPS) * (1 - (step - 1) / steps);
    self->adam.rate = (float)rate;
    self->adam.decay_factor = (float)(1 - rate * self->objective->decay);
    self->adam.mean_rate = (float)fmax(0.1, 1 / step);
    self->adam.square_rate = (float)fmax(0.01, 1 / step);
    self->adam.average_rate = (float)fmin(1, AVERAGED_ONE_IN / step);
}

typedef struct {
    optimizer *self;
    bwe_task *task;
    size_t count, shares;
} shared_step;

static void run_share(void *context, size_t share, int worker)
{
    const shared_step *step = context;
    for (size_t i = share; i < step->count; i += step->shares)
        step->task(step->self, i, worker);
}

/* Each thread gets the same tasks at every step, so that their data stays in its cache. */
static void share_tasks(optimizer *self, size_t count, bwe_task *task)
{
    shared_step step = {self, task, count, bwe_min(count, bwe_pool_threads(self->pool))};
    bwe_parallel_for(self->pool, step.shares, run_share, &step);
}

static void run_epoch(optimizer *self, int epoch, int epochs)
{
    for (size_t step = 1; step <= self->epoch_steps; step++) {
        schedule(self, (double)self->epoch_steps * epoch + (double)step,
                 (double)self->epoch_steps * epochs);
        share_tasks(self, BWE_GROUPS, pass_group);
        share_tasks(self, 1 + self->blocks, update_block);
    }
}

/* Counts the row blocks, and lists them unless `blocks` is NULL. They are cut from the end of each
 * matrix, so that no two of them write to the same cache line of the transposed weights. */
static size_t cut_blocks(const bwe_network *network, bwe_row_block *blocks)
{
    size_t count = 0;
    for (size_t l = 0; l < network->layers; l++)
        for (size_t end = network->layer[l].fan_in, rows; end > 0; end -= rows, count++) {
            rows = end < BLOCK_ROWS + BWE_PAD ? end : BLOCK_ROWS;
            if (blocks)
                blocks[count] = (bwe_row_block){l, end - rows, rows};
        }
    return count;
}

static bwe_status prepare(optimizer *self, bwe_pool *pool, bwe_arena *arena, bwe_error *err)
{
    const bwe_objective *objective = self->objective;
    const bwe_network *network = objective->network;
    self->size = network->size + objective->extras;
    self->epoch_steps = bwe_max(LEAST_STEPS, bwe_divide_up(objective->epoch_frames, BWE_LANES));
    self->pool = self->size >= LEAST_WEIGHTS_FOR_THREADS ? pool : NULL;
    self->blocks = cut_blocks(network, NULL);
    self->gradient_size = objective->extras;
    for (size_t l = 0; l < network->layers; l++)
        self->gradient_size =
            bwe_max(self->gradient_size, (BLOCK_ROWS + BWE_PAD) * network->layer[l].columns);
    const size_t workers = (size_t)bwe_pool_threads(self->pool);
    self->sets = BWE_NEW(arena, (SETS * self->size), float);
    self->transposed = BWE_NEW(arena, network->transposed_size, float);
    self->rows = bwe_network_rows(network, BWE_LANES, arena);
    self->deltas = BWE_NEW(arena, (BWE_LANES * network->stride), float);
    self->derivatives = BWE_NEW(arena, (BWE_LANES * network->stride), float);
    self->gradients =
        BWE_NEW(arena, bwe_min(workers, self->blocks + 1) * self->gradient_size, float);
    self->block = BWE_NEW(arena, self->blocks, bwe_row_block);
    BWE_TRY(bwe_arena_check(arena, err));
    cut_blocks(network, self->block);
    self->adam = (bwe_adam){.epsilon = 1e-6F,
                            .weights = set_of(self, CURRENT),
                            .mean = set_of(self, MEAN),
                            .square = set_of(self, SQUARE),
                            .average = set_of(self, AVERAGE)};
    return BWE_OK;
}

static bwe_status run(optimizer *self, early_stopping *state, const bwe_training *training,
                      bwe_error *err)
{
    const bwe_objective *objective = self->objective;
    for (size_t s = 0; s < self->blocks; s++)
        bwe_network_transpose(objective->network, self->block[s], set_of(self, CURRENT),
                              self->transposed);
    while (state->epochs < training->iterations &&
           state->epochs - state->epochs_at_gain < PATIENCE) {
        run_epoch(self, state->epochs++, training->iterations);
        double loss;
        BWE_TRY(objective->validate(objective->user, set_of(self, AVERAGE), &loss, err));
        if (loss < state->best_loss) {
            state->best_loss = loss;
            memcpy(set_of(self, BEST), set_of(self, AVERAGE), self->size * sizeof(float));
        }
        if (!bwe_training_converged(training, state->loss_at_gain - state->best_loss,
                                    state->best_loss)) {
            state->loss_at_gain = state->best_loss;
            state->epochs_at_gain = state->epochs;
        }
        BWE_TRY(bwe_training_step(training,
                                  &(bwe_progress){objective->stage,
                                                  bwe_network_weights(objective->network),
                                                  state->epochs, objective->measure, loss,
                                                  (double)state->epochs / training->iterations},
                                  err));
    }
    return BWE_OK;
}

bwe_status bwe_optimize(const bwe_objective *objective, const bwe_training *training,
                        float *parameters, bwe_error *err)
{
    BWE_SCRATCH(scratch);
    optimizer self = {objective};
    BWE_TRY(prepare(&self, training->pool, &scratch, err));
    const size_t bytes = self.size * sizeof *parameters;
    memcpy(set_of(&self, CURRENT), parameters, bytes);
    memcpy(set_of(&self, BEST), parameters, bytes);
    early_stopping state = {0};
    BWE_TRY(objective->validate(objective->user, parameters, &state.best_loss, err));
    state.loss_at_gain = state.best_loss;
    BWE_TRY(bwe_checkpoint_register(training, "early_stopping", &state, sizeof state, err));
    BWE_TRY(bwe_checkpoint_register(training, "parameters", self.sets, SETS * bytes, err));
    BWE_TRY(bwe_checkpoint_check(
        training, state.epochs_at_gain >= 0 && state.epochs >= state.epochs_at_gain, err));
    BWE_TRY(run(&self, &state, training, err));
    bwe_checkpoint_unregister(training, 2);
    memcpy(parameters, set_of(&self, BEST), bytes);
    return BWE_OK;
}
