#include "train/network/optimizer.h"

#include "kernels/neural.h"
#include "parallel/parallel.h"
#include "train/checkpoint.h"
#include "train/network/fixed_point.h"

#include <string.h>

enum {
    LEAST_STEPS = 32, /* in an epoch, since one pass over very little data would learn nothing */
    WARM_UP_STEPS = 100,
    AVERAGED_ONE_IN = 10, /* the average covers about the last tenth of the steps so far */
    PATIENCE = 12,        /* epochs without a gain, after which training stops */
};

/* With fewer parameters than this for each thread, a step is over before they could all wake. */
enum { LEAST_PARAMETERS_PER_THREAD = 2048 };

/* Within an epoch, progress is shown after so many updates of a parameter, or some seconds. */
enum { WORK_PER_ADVANCE = 1 << 28 };

/* Blocks of the weights have so many rows, or BWE_PAD if a thread would get too few of them for the
 * work to be even. */
enum { BLOCK_ROWS = 48, LEAST_BLOCKS_PER_THREAD = 4 };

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
    size_t weights, size; /* the parameters of the network, and all of them */
    size_t epoch_steps, group_lanes, threads;
    bwe_pool *pool;
    float *sets, *transposed;
    bwe_fixed_point *fixed;             /* NULL if the products are in float */
    float *rows, *deltas, *derivatives; /* of the batch */
    float *gradients;                   /* for each worker */
    size_t gradient_size;
    bwe_row_block *block;
    size_t blocks;
    bwe_adam adam;
} optimizer;

static size_t reported_size(const bwe_objective *objective)
{
    return objective->network ? bwe_network_weights(objective->network) : objective->reported_size;
}

static float *set_of(const optimizer *self, size_t set)
{
    return self->sets + set * self->size;
}

static size_t lane_shares(const optimizer *self)
{
    return bwe_min(self->threads, BWE_LANES / self->group_lanes);
}

/* A share of the lanes is a run of whole groups, and is the same at every step. */
static size_t first_lane(const optimizer *self, size_t share)
{
    return share * (BWE_LANES / self->group_lanes) / lane_shares(self) * self->group_lanes;
}

/* Takes up to BWE_GROUP_LANES lanes through the network and back. */
static void pass_lanes(const optimizer *self, size_t share, size_t first, size_t count, int worker)
{
    const bwe_objective *objective = self->objective;
    const bwe_network *network = objective->network;
    const float *parameters = set_of(self, CURRENT);
    const size_t stride = network->stride;
    float *rows = self->rows + first * stride, *deltas = self->deltas + first * stride;
    float *derivatives = self->derivatives + first_lane(self, share) * stride;
    for (size_t lane = first; lane < first + count; lane += self->group_lanes)
        objective->fill_batch(objective->user, lane, self->rows + lane * stride);
    if (self->fixed)
        bwe_fixed_point_forward(self->fixed, share, parameters, derivatives, first, count);
    else
        bwe_network_forward(network, parameters, rows, derivatives, count);
    for (size_t lane = first; lane < first + count; lane += self->group_lanes)
        objective->loss_gradient(objective->user, parameters, lane, self->rows + lane * stride,
                                 self->deltas + lane * stride, worker);
    if (self->fixed)
        bwe_fixed_point_backward(self->fixed, share, derivatives, first, count);
    else
        bwe_network_backward(network, self->transposed, derivatives, deltas, count);
}

static void pass_share(void *context, size_t share, int worker)
{
    const optimizer *self = context;
    const bwe_objective *objective = self->objective;
    const size_t first = first_lane(self, share), end = first_lane(self, share + 1);

    for (size_t lane = first; objective->network && lane < end; lane += BWE_GROUP_LANES)
        pass_lanes(self, share, lane, bwe_min(BWE_GROUP_LANES, end - lane), worker);
    for (size_t lane = first; !objective->network && lane < end; lane += self->group_lanes)
        objective->loss_gradient(objective->user, set_of(self, CURRENT), lane, NULL, NULL, worker);
}

static void round_share(void *context, size_t share, int worker)
{
    (void)worker;
    const optimizer *self = context;
    const size_t first = first_lane(self, share);
    bwe_fixed_point_round_lanes(self->fixed, share, first, first_lane(self, share + 1) - first);
}

/* Brings the copies of a block that the passes read up to date. */
static void copy_weights(const optimizer *self, bwe_row_block block)
{
    if (self->fixed)
        bwe_fixed_point_set_weights(self->fixed, block, set_of(self, CURRENT));
    else
        bwe_network_transpose(self->objective->network, block, set_of(self, CURRENT),
                              self->transposed);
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
    bwe_neural()->update(&adam, gradient, self->weights, objective->extras);
}

/* Task 0 updates the extras, and each of the others one block of the weights. */
static void update_block(const optimizer *self, size_t index, int worker)
{
    const bwe_network *network = self->objective->network;
    float *gradient = self->gradients + (size_t)worker * self->gradient_size;
    if (index == 0) {
        update_extras(self, gradient);
        return;
    }
    const bwe_row_block block = self->block[index - 1];
    const bwe_layer *layer = &network->layer[block.layer];
    if (self->fixed)
        bwe_fixed_point_gradient(self->fixed, block, gradient);
    else
        bwe_network_gradient(network, block, self->rows, self->deltas, BWE_LANES, gradient);
    bwe_neural()->update(&self->adam, gradient, layer->weights + block.first * layer->columns,
                         block.rows * layer->columns);
    copy_weights(self, block);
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

static size_t update_shares(const optimizer *self)
{
    return bwe_min(self->threads, 1 + self->blocks);
}

/* A share has the same blocks at every step, so that their data stays in its thread's cache. */
static void update_share(void *context, size_t share, int worker)
{
    const optimizer *self = context;
    for (size_t i = share; i < 1 + self->blocks; i += update_shares(self))
        update_block(self, i, worker);
}

static void run_epoch(optimizer *self, int epoch, const bwe_training *training)
{
    const bwe_objective *objective = self->objective;
    for (size_t step = 1; step <= self->epoch_steps; step++) {
        schedule(self, (double)self->epoch_steps * epoch + (double)step,
                 (double)self->epoch_steps * training->iterations);
        if (objective->begin_batch)
            objective->begin_batch(objective->user, set_of(self, CURRENT));
        bwe_parallel_for(self->pool, lane_shares(self), pass_share, self);
        if (self->fixed)
            bwe_parallel_for(self->pool, lane_shares(self), round_share, self);
        bwe_parallel_for(self->pool, update_shares(self), update_share, self);
        if (training->advance && step % bwe_divide_up(WORK_PER_ADVANCE, self->size) == 0)
            training->advance(training->user,
                              &(bwe_progress){objective->stage, reported_size(objective), epoch,
                                              .done = (double)step / (double)self->epoch_steps});
    }
}

/* Counts the row blocks, and lists them unless `blocks` is NULL. They are cut from the end of each
 * matrix, so that no two of them write to the same cache line of the transposed weights. */
static size_t cut_blocks(const bwe_network *network, size_t block_rows, bwe_row_block *blocks)
{
    size_t count = 0;
    for (size_t l = 0; l < network->layers; l++)
        for (size_t end = network->layer[l].fan_in, rows; end > 0; end -= rows, count++) {
            rows = end < block_rows + BWE_PAD / 2 ? end : block_rows;
            if (blocks)
                blocks[count] = (bwe_row_block){l, end - rows, rows};
        }
    return count;
}

static void prepare_network(optimizer *self, const bwe_network *network, bwe_arena *arena)
{
    const bool are_enough =
        cut_blocks(network, BLOCK_ROWS, NULL) >= LEAST_BLOCKS_PER_THREAD * self->threads;
    const size_t block_rows = are_enough ? BLOCK_ROWS : BWE_PAD;
    self->blocks = cut_blocks(network, block_rows, NULL);
    self->block = BWE_NEW(arena, self->blocks, bwe_row_block);
    cut_blocks(network, block_rows, self->block);
    for (size_t l = 0; l < network->layers; l++)
        self->gradient_size =
            bwe_max(self->gradient_size, (block_rows + BWE_PAD) * network->layer[l].columns);

    self->transposed = BWE_NEW(arena, network->transposed_size, float);
    self->rows = bwe_network_rows(network, BWE_LANES, arena);
    self->deltas = BWE_NEW(arena, (BWE_LANES * network->stride), float);
    self->derivatives = BWE_NEW(arena, (BWE_LANES * network->stride), float);
    /* The kernels have the instructions that make integers faster only for x86. */
    if (BWE_ON_X86(self->objective->may_round, false))
        self->fixed =
            bwe_fixed_point_make(network, self->rows, self->deltas, lane_shares(self), arena);
}

static bwe_status prepare(optimizer *self, bwe_pool *pool, bwe_arena *arena, bwe_error *err)
{
    const bwe_objective *objective = self->objective;
    self->weights = objective->network ? objective->network->size : 0;
    self->size = self->weights + objective->extras;
    self->epoch_steps = bwe_max(LEAST_STEPS, bwe_divide_up(objective->epoch_frames, BWE_LANES));
    self->group_lanes = objective->group_lanes ? objective->group_lanes : BWE_GROUP_LANES;
    self->pool = pool;
    self->threads = bwe_min((size_t)bwe_pool_threads(pool),
                            bwe_max(1, self->size / LEAST_PARAMETERS_PER_THREAD));
    self->gradient_size = objective->extras;
    if (objective->network)
        prepare_network(self, objective->network, arena);
    self->sets = BWE_NEW(arena, (SETS * self->size), float);
    self->gradients = BWE_NEW(arena, update_shares(self) * self->gradient_size, float);
    BWE_TRY(bwe_arena_check(arena, err));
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
        copy_weights(self, self->block[s]);
    while (state->epochs < training->iterations &&
           state->epochs - state->epochs_at_gain < PATIENCE) {
        run_epoch(self, state->epochs++, training);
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
                                  &(bwe_progress){objective->stage, reported_size(objective),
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
