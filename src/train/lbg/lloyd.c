/* Training one part. The codebook first grows from a single codeword by splitting cells, on a
 * sample of the vectors that grows with it. At the full size, Lloyd iterations run over all the
 * vectors. */
#include "base/random.h"
#include "parallel/parallel.h"
#include "train/checkpoint.h"
#include "train/lbg/assign.h"
#include "train/lbg/centroids.h"
#include "train/lbg/job.h"
#include "train/sample.h"

#include <string.h>

enum {
    GROWING_ITERATIONS = 3,   /* at each size */
    SAMPLE_PER_CODEWORD = 64, /* a sample has at least this many vectors per codeword */
    SAMPLE_FACTOR = 4,        /* each sample is this many times as large as the one before */
    SMALLEST_SAMPLE = 4096,
    MAX_STALLS = 32,      /* attempts in a row that may fail to fill more cells */
    REFITS_PER_BUILD = 8, /* the tree is built anew after this many iterations */
    /* Grouping the vectors pays for itself once codewords times passes reaches this. */
    MIN_GROUPING_WORK = 2000,
    GROUPING_BYTES = 34, /* that grouping takes for each vector, besides the copy of it */
    /* With low_memory, grouping may take this many bytes, plus half the size of the vectors. */
    LOW_MEMORY_BYTES = 80 << 20,
    WEIGHT_SAMPLE = 1024, /* vectors from which the mean weights are estimated */
    /* Relocating at most one codeword in this many does not call for more iterations. */
    FEW_RELOCATIONS = 256,
    MAX_RESTARTS = 30, /* of the count of iterations; see growth_is_unfinished */
};

/* The relocation thresholds. When a codeword is removed, its vectors go to many neighbours, so the
 * true loss is far below that of merging with one. Growth counts on that. At the full size, only
 * relocations that are sure to gain are made, so that the error falls. */
static const double growing_threshold = 0.5, final_threshold = 1;

/* The factor by which the size grows. It is under 2, so that the cells with most to gain are split
 * more often than the others. */
static const double growth = 1.5;

/* With the codewords, this is all that a checkpoint keeps. Its layout is part of that file. The
 * flags are not bools, since a damaged file may give them any value. */
typedef struct {
    uint64_t size, step; /* the codewords so far; the sample has one vector in `step` */
    uint64_t passes;
    uint64_t stalls, most_filled; /* see check_stall */
    double error; /* of the last pass, or infinite if the next cannot be compared with it */
    double converged_error; /* at the last convergence, or infinite */
    int32_t iteration;      /* at this size and step */
    uint8_t finishing; /* the stopping rule is met, and iterations go on only to fill empty cells */
    uint8_t done;
    uint16_t restarts;
} lloyd_state;

typedef struct {
    const bwe_lbg_job *job;
    const bwe_training *training;
    const bwe_part *part;
    const char *name;
    double vectors; /* over all ranks */
    lloyd_state state;
    bwe_cells cells;
    bwe_search_index search_index;
    int refits_left;
    bwe_assigner assigner;
    bwe_arena *sample_arena;
    size_t sample_step; /* of the sample that is in that arena */
} trainer;

/* The greatest step whose sample is still large enough for this many codewords. */
static size_t step_for(const trainer *self, size_t size)
{
    const double least = fmax(SMALLEST_SAMPLE, (double)size * SAMPLE_PER_CODEWORD);
    size_t step = 1;
    while (self->vectors / (double)(step * SAMPLE_FACTOR) >= least)
        step *= SAMPLE_FACTOR;
    return step;
}

/* Grouping changes the order of the vectors, and so the rounding of their sums. This decision must
 * therefore not depend on where a run was resumed. */
static bool should_group(const trainer *self, size_t count, size_t step)
{
    const size_t row_bytes = self->part->width * sizeof(float);
    const size_t weight_bytes = self->job->vectors->weights ? row_bytes : 0; /* are copied too */
    const size_t extra_bytes = count * (row_bytes / 2 + weight_bytes + GROUPING_BYTES);
    if (self->job->low_memory && extra_bytes > LOW_MEMORY_BYTES)
        return false;
    const double passes = step == 1 ? self->training->iterations : 4 * GROWING_ITERATIONS;
    const double full = (double)self->part->size;
    const double size = step == 1 ? full : fmin(full, (double)count / SAMPLE_PER_CODEWORD);
    /* From a given start, ignore the number of passes, so that the time grows evenly with it. */
    return self->job->from_start ? size > 64 : size > 32 && size * passes >= MIN_GROUPING_WORK;
}

static bwe_status take_sample(trainer *self, bwe_error *err)
{
    bwe_assigner *assigner = &self->assigner;
    bwe_arena *arena = self->sample_arena;
    bwe_pool *pool = self->training->pool;
    const size_t dim = self->part->width, step = self->sample_step = self->state.step;
    bwe_arena_release(arena);
    bwe_vectors sample = *self->job->vectors;
    if (step > 1)
        sample = bwe_vectors_sample(arena, pool, &sample, dim, step, self->training->seed);
    assigner->groups = (bwe_groups){sample};
    assigner->cells = BWE_NEW(arena, sample.count, uint32_t);
    assigner->errors = BWE_NEW(arena, sample.count, float);
    assigner->hinted = false;
    BWE_TRY(bwe_arena_check(arena, err));
    if (step == 1) {
        assigner->images = self->job->images;
        assigner->hinted = self->job->hints;
        if (self->job->hints)
            memcpy(assigner->cells, self->job->hints, sample.count * sizeof *assigner->cells);
    }
    if (!self->job->projection && should_group(self, sample.count, step))
        BWE_TRY(bwe_groups_form(&assigner->groups, arena, pool, &sample, dim, err));
    self->cells.members =
        (bwe_summands){assigner->groups.vectors, dim, assigner->cells, assigner->errors};
    return BWE_OK;
}

static bool is_growing(const trainer *self)
{
    return self->state.size < self->part->size || self->state.step > 1;
}

static const char *stage_name(const trainer *self)
{
    return self->job->stage ? self->job->stage : is_growing(self) ? "lbg" : "lloyd";
}

/* The callback of bwe_cells. */
static void assign_chunk(void *context, size_t first, size_t count, int worker)
{
    trainer *self = context;
    const bwe_vectors *vectors = &self->cells.members.vectors;
    bwe_assign(&self->assigner, first, count, worker);
    bwe_lbg_advance(self->training, vectors, self->state.size * self->part->width, worker,
                    &(bwe_progress){stage_name(self), self->state.size, self->state.iteration,
                                    .done = (double)first / (double)vectors->count});
}

/* The first half of an iteration: assigns the vectors to cells, and sums those. */
static bwe_status assign(trainer *self, bwe_error *err)
{
    if (self->sample_step != self->state.step)
        BWE_TRY(take_sample(self, err));
    bwe_executor *executor = bwe_pool_executor(self->training->pool);
    self->cells.size = self->state.size;
    if (self->refits_left-- > 0) {
        bwe_search_index_refit(&self->search_index, executor);
    } else {
        bwe_search_index_build(&self->search_index, executor, self->cells.codewords,
                               self->cells.size);
        self->refits_left = REFITS_PER_BUILD;
    }
    bwe_assigner_update(&self->assigner);
    BWE_TRY(bwe_cells_update(&self->cells, err));
    self->assigner.hinted = true;
    self->state.passes++;
    self->state.iteration++;
    return BWE_OK;
}

/* Carries out a plan of which the size and the threshold are set. */
static bwe_status split_cells(trainer *self, bwe_split_plan *plan, bwe_error *err)
{
    if (self->cells.empty == 0 && plan->size == self->cells.size && plan->threshold == 0)
        return BWE_OK;
    bwe_random random = bwe_random_start(self->training->seed, self->state.passes);
    plan->seed = bwe_random_bits(&random);
    plan->search_index = &self->search_index;
    BWE_TRY(bwe_cells_split(&self->cells, plan, err));
    self->state.size = self->cells.size;
    self->refits_left = 0;
    return BWE_OK;
}

static bwe_status too_few(const trainer *self, double count, const char *kind, bwe_error *err)
{
    return bwe_fail(err, BWE_EDATA,
                    "%s: only %.0f %s%s for %zu codewords; use more data or a smaller size",
                    self->name, count, kind, count == 1 ? "" : "s", self->part->size);
}

/* Detects data with fewer distinct vectors than codewords. Any cell with two distinct vectors is
 * soon split. So if the number of filled cells has long stopped rising, it is that of the distinct
 * vectors. */
static bwe_status check_stall(trainer *self, size_t filled, bwe_error *err)
{
    lloyd_state *state = &self->state;
    state->stalls = filled > state->most_filled ? 0 : state->stalls + 1;
    state->most_filled = bwe_max(state->most_filled, filled);
    if (state->stalls < MAX_STALLS)
        return BWE_OK;
    return too_few(self, (double)state->most_filled, "distinct vector", err);
}

/* The second half of an iteration, until the full size and all the vectors are reached. */
static bwe_status grow(trainer *self, bwe_error *err)
{
    lloyd_state *state = &self->state;
    const size_t size = state->size, filled = size - self->cells.empty, full = self->part->size;
    const bool settled =
        size == 1 || self->cells.error == 0 || state->iteration >= GROWING_ITERATIONS;
    bwe_cells_move_codewords(&self->cells, settled ? 1 : BWE_OVERRELAXATION);
    if (!settled)
        return BWE_OK;
    /* Count the sizes back from the full size, so that the last increase is not a small one. */
    size_t next = full;
    while (next > size + 1 && ceil((double)next / growth) > (double)size)
        next = bwe_min(next - 1, (size_t)ceil((double)next / growth));
    bwe_split_plan plan = {next, growing_threshold};
    BWE_TRY(split_cells(self, &plan, err));
    state->iteration = 0;
    if (state->step == 1)
        return check_stall(self, filled, err);
    if (size == full)
        state->step = 1;
    else if (state->size < next || plan.unfilled) /* the sample has too few distinct vectors */
        state->step /= SAMPLE_FACTOR;
    else
        state->step = bwe_min(state->step, step_for(self, next));
    return BWE_OK;
}

/* Whether a third of the error lies in cells that have over four times the mean error of a cell.
 * Such a cell may hold many clusters, and each relocation can only halve it. */
static bool error_is_concentrated(const bwe_cells *cells)
{
    const double high = 4 * cells->error / (double)cells->size;
    double sum = 0;
    for (size_t cell = 0; cell < cells->size; cell++) {
        const double error = bwe_cell_error(cells, bwe_cell_sums(cells, cell));
        sum += error > high ? error : 0;
    }
    return sum > cells->error / 3;
}

/* Among wide vectors, growth may leave many rare clusters in one cell. The splits that separate
 * them are the rest of its work, so the count of iterations starts after those. */
static bool growth_is_unfinished(const trainer *self, const bwe_split_plan *plan)
{
    const bwe_lbg_job *job = self->job;
    const bool was_grown = job->from_components || !job->from_start;
    const bool has_split = plan->relocated || self->cells.empty > plan->unfilled;
    return job->projection && was_grown && has_split && !self->state.finishing &&
           self->state.restarts < MAX_RESTARTS && error_is_concentrated(&self->cells);
}

/* A relocation needs further iterations to pay off. So it is usually tried only after iterations 2,
 * 4, 8 and so on in the first half of the run, and again when the error has converged. A start from
 * principal components has had the first two of those, unless the count was restarted. */
static bool relocation_is_due(const trainer *self, bool converged)
{
    const int iteration = self->state.iteration;
    const bool had_two = self->job->from_components && self->state.restarts == 0;
    const bool power_of_two = iteration > (had_two ? 4 : 1) && (iteration & (iteration - 1)) == 0;
    return converged || (power_of_two && iteration <= self->training->iterations / 2) ||
           error_is_concentrated(&self->cells);
}

/* The second half of an iteration at the full size. */
static bwe_status refine(trainer *self, bwe_error *err)
{
    const bwe_training *training = self->training;
    lloyd_state *state = &self->state;
    const double error = self->cells.error, gain = state->error - error;
    const bool plain = self->job->plain;
    const bool converged = bwe_training_converged(training, gain, error);
    /* Relocations that gained nothing since the last convergence are not tried again. */
    state->finishing |=
        converged && bwe_training_converged(training, state->converged_error - error, error);
    state->converged_error = converged ? error : state->converged_error;
    state->finishing |= state->iteration >= training->iterations;
    /* An iteration that may be the last, or the first from a given start, does not over-relax. */
    const bool exact = plain || state->finishing || converged || state->passes == 1;
    bwe_cells_move_codewords(&self->cells, exact ? 1 : BWE_OVERRELAXATION);
    const bool relocates = !plain && !state->finishing && relocation_is_due(self, converged);
    bwe_split_plan plan = {state->size, relocates ? final_threshold : 0};
    BWE_TRY(split_cells(self, &plan, err));
    state->finishing |= converged && plan.relocated <= state->size / FEW_RELOCATIONS;
    state->error = plan.relocated ? INFINITY : error;
    if (growth_is_unfinished(self, &plan)) {
        state->iteration = 0;
        state->restarts++;
    }
    /* Codewords that were just placed by a split get another iteration, except in a plain run. */
    state->done =
        state->finishing && (plain ? plan.unfilled : self->cells.empty + plan.relocated) == 0;
    if (!state->finishing || state->done)
        return BWE_OK;
    return check_stall(self, state->size - self->cells.empty, err);
}

static bwe_status iterate(trainer *self, bwe_error *err)
{
    const lloyd_state *state = &self->state;
    while (!state->done) {
        const bool growing = is_growing(self);
        BWE_TRY(assign(self, err));
        const bwe_progress progress = {
            .stage = stage_name(self),
            .size = state->size,
            .iteration = state->iteration,
            .measure = "error",
            .score = self->cells.error / self->cells.vectors,
            .done = growing ? (double)state->size / (double)self->part->size
                            : state->iteration / fmax(1, self->training->iterations)};
        BWE_TRY(growing ? grow(self, err) : refine(self, err));
        BWE_TRY(bwe_training_step(self->training, &progress, err));
    }
    return BWE_OK;
}

/* Counts the vectors of all ranks, and estimates their mean weights. The ranks must agree on those,
 * since they shape the tree, and so the choice of neighbours in split_merge.c. */
static void measure_data(trainer *self, float *mean_weights)
{
    const bwe_vectors *vectors = self->job->vectors;
    const size_t dim = self->part->width;
    double totals[BWE_MAX_DIM + 2] = {0}; /* the weights, how many were summed, and the vectors */
    for (size_t i = 0; vectors->weights && i < vectors->count;
         i += vectors->count / WEIGHT_SAMPLE + 1) {
        for (size_t j = 0; j < dim; j++)
            totals[j] += bwe_weights_at(vectors, i)[j];
        totals[dim]++;
    }
    totals[dim + 1] = (double)vectors->count;
    bwe_sum_ranks(self->training->pool, totals, dim + 2);
    self->vectors = totals[dim + 1];
    for (size_t j = 0; totals[dim] > 0 && j < dim; j++)
        mean_weights[j] = (float)(totals[j] / totals[dim]);
}

static bool state_is_valid(const trainer *self)
{
    const lloyd_state *state = &self->state;
    size_t step = step_for(self, 1);
    while (step > 1 && step != state->step)
        step /= SAMPLE_FACTOR;
    return state->step == step && state->size >= (state->done ? self->part->size : 1) &&
           state->size <= self->part->size && state->iteration >= 0 &&
           state->iteration < INT32_MAX / 2;
}

bwe_status bwe_lloyd_train(const bwe_lbg_job *job, const bwe_part *part, const char *name,
                           bwe_error *err)
{
    const bwe_training *training = job->training;
    BWE_SCRATCH(arena);
    BWE_SCRATCH(sample_arena);
    const size_t dim = part->width, size = part->size;
    trainer self = {job, training, part, name, .sample_arena = &sample_arena};
    float mean_weights[BWE_MAX_DIM];
    measure_data(&self, mean_weights);
    if (self.vectors < (double)size)
        return too_few(&self, self.vectors, "vector", err);

    self.search_index = bwe_search_index_reserve(&arena, size, dim);
    self.search_index.mean_weights = job->vectors->weights ? mean_weights : NULL;
    if (job->projection)
        bwe_search_index_project(&self.search_index, &arena, job->projection, size,
                                 bwe_pool_threads(training->pool));
    self.assigner =
        bwe_assigner_reserve(&arena, &self.search_index, bwe_pool_threads(training->pool), size);
    self.cells =
        (bwe_cells){training->pool, .codewords = (float *)part->codewords,
                    .members = {*job->vectors, dim}, .assign = assign_chunk, .context = &self};
    self.cells.sums = BWE_NEW(&arena, size * bwe_cells_width(&self.cells), double);
    BWE_TRY(bwe_arena_check(&arena, err));
    self.state = (lloyd_state){.size = job->from_start ? size : 1,
                               .step = job->from_start ? 1 : step_for(&self, 1),
                               .error = INFINITY,
                               .converged_error = INFINITY};
    BWE_TRY(bwe_checkpoint_register(training, "lloyd", &self.state, sizeof self.state, err));
    BWE_TRY(bwe_checkpoint_check(training, state_is_valid(&self), err));
    BWE_TRY(iterate(&self, err));
    bwe_checkpoint_unregister(training, 1);
    return BWE_OK;
}
