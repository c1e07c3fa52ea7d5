#include "train/lbg/lloyd.h"

#include "base/random.h"
#include "parallel/parallel.h"
#include "train/checkpoint.h"
#include "train/lbg/assign.h"
#include "train/lbg/cells.h"

enum {
    GROWING_ITERATIONS = 3,   /* at each size */
    SAMPLE_PER_CODEWORD = 64, /* vectors, at least, while growing */
    SAMPLE_FACTOR = 4,        /* from one sample to the next */
    SMALLEST_SAMPLE = 4096,
    MOST_STALLS = 32, /* tries to fill the cells, in a row, that fill no more of them */
    REFITS_PER_BUILD = 8,
    WORTH_GROUPING = 2000,   /* codewords times passes */
    GROUPING_BYTES = 34,     /* per vector, besides its copy */
    FRUGAL_BYTES = 80 << 20, /* that grouping may take, besides half the size of the vectors */
    WEIGHT_SAMPLE = 1024,
    FEW_MOVES = 256, /* one codeword in so many does not call for more iterations */
};

/* A codeword's members spread over many neighbours, so its removal loses far less than merging
 * does. Growth counts on that. At the full size only sure moves are made, so that the error falls.
 */
static const double bold_caution = 0.5, full_caution = 1;

/* Under 2, so that the cells with most to gain are split more often than the others. */
static const double growth = 1.5;

/* All that the result depends on, besides the codewords. */
typedef struct {
    uint64_t size, step; /* codewords so far; one vector in `step` is in use */
    uint64_t passes;
    uint64_t stalls, most_filled;
    double error;      /* of the last pass, if the next is comparable, or else infinite */
    int32_t iteration; /* at this size and step */
    bool closing, done;
    bool unused[2];
} lloyd_state;

typedef struct {
    const bwe_training *training;
    const bwe_lloyd *part;
    double vectors; /* over all ranks */
    lloyd_state state;
    bwe_cells cells;
    bwe_search_index search_index;
    int refits_left;
    bwe_assigner assigner;
    bwe_arena *sample_arena;
    size_t sample_step;
} trainer;

static size_t step_for(const trainer *job, size_t size)
{
    const double least = fmax(SMALLEST_SAMPLE, (double)size * SAMPLE_PER_CODEWORD);
    size_t step = 1;
    while (job->vectors / (double)(step * SAMPLE_FACTOR) >= least)
        step *= SAMPLE_FACTOR;
    return step;
}

/* The order of the vectors shapes the sums, so this may not depend on where a run resumed. */
static bool worth_grouping(const trainer *job, size_t count, size_t step)
{
    const bwe_lloyd *part = job->part;
    if (part->frugal && count * (part->dim * sizeof(float) / 2 + GROUPING_BYTES) > FRUGAL_BYTES)
        return false;
    const double passes = step == 1 ? job->training->iterations : 4 * GROWING_ITERATIONS;
    const double codewords = step == 1
                                 ? (double)part->size
                                 : fmin((double)part->size, (double)count / SAMPLE_PER_CODEWORD);
    /* A given start is grouped even for one pass, so that time grows evenly with the passes. */
    return part->started ? codewords > 64 : codewords > 32 && codewords * passes >= WORTH_GROUPING;
}

static bwe_status take_sample(trainer *job, bwe_error *err)
{
    const bwe_lloyd *part = job->part;
    bwe_assigner *assigner = &job->assigner;
    bwe_arena *arena = job->sample_arena;
    bwe_pool *pool = job->training->pool;
    const size_t step = job->sample_step = job->state.step;
    bwe_arena_release(arena);
    const bwe_vectors sample = step == 1 ? part->vectors
                                         : bwe_vectors_sample(arena, pool, &part->vectors,
                                                              part->dim, step, job->training->seed);
    assigner->groups = (bwe_groups){sample};
    assigner->cells = BWE_NEW(arena, sample.count, uint32_t);
    assigner->errors = BWE_NEW(arena, sample.count, float);
    assigner->hinted = false;
    BWE_TRY(bwe_arena_check(arena, err));
    if (!worth_grouping(job, sample.count, step))
        return BWE_OK;
    return bwe_groups_form(&assigner->groups, arena, pool, &sample, part->dim, err);
}

static bwe_members members_of(trainer *job)
{
    bwe_assigner *assigner = &job->assigner;
    return (bwe_members){assigner->groups.vectors, assigner->cells, assigner->errors, bwe_assign,
                         assigner};
}

static bwe_status assign(trainer *job, bwe_error *err)
{
    if (job->sample_step != job->state.step)
        BWE_TRY(take_sample(job, err));
    job->cells.size = job->state.size;
    if (job->refits_left-- > 0) {
        bwe_search_index_refit(&job->search_index, bwe_pool_executor(job->training->pool));
    } else {
        bwe_search_index_build(&job->search_index, bwe_pool_executor(job->training->pool),
                               job->cells.codewords, job->cells.size);
        job->refits_left = REFITS_PER_BUILD;
    }
    const bwe_members members = members_of(job);
    BWE_TRY(bwe_cells_gather(&job->cells, &members, err));
    job->assigner.hinted = true;
    job->state.passes++;
    job->state.iteration++;
    return BWE_OK;
}

/* Refills empty cells, grows to `size`, and moves codewords unless caution is 0. */
static bwe_status reseed(trainer *job, size_t size, double caution, bwe_reseeding *plan,
                         bwe_error *err)
{
    bwe_random random = bwe_random_start(job->training->seed, job->state.passes);
    *plan = (bwe_reseeding){size, caution > 0 ? &job->search_index : NULL, caution,
                            bwe_random_bits(&random)};
    if (job->cells.empty == 0 && size == job->cells.size && caution == 0)
        return BWE_OK;
    const bwe_members members = members_of(job);
    BWE_TRY(bwe_cells_reseed(&job->cells, &members, plan, err));
    job->state.size = job->cells.size;
    job->refits_left = 0;
    return BWE_OK;
}

static bwe_status too_few(const bwe_lloyd *part, double count, const char *kind, bwe_error *err)
{
    return bwe_fail(err, BWE_EDATA,
                    "%s: only %.0f %s for %zu codewords; use more data or a smaller size",
                    part->name, count, kind, part->size);
}

/* A cell with two distinct vectors is soon split. So when the count of filled cells stays the
 * same, it is that of the distinct vectors. */
static bwe_status check_stall(trainer *job, size_t filled, bwe_error *err)
{
    lloyd_state *state = &job->state;
    state->stalls = filled > state->most_filled ? 0 : state->stalls + 1;
    state->most_filled = bwe_max(state->most_filled, filled);
    if (state->stalls < MOST_STALLS)
        return BWE_OK;
    return too_few(job->part, (double)state->most_filled,
                   state->most_filled == 1 ? "distinct vector" : "distinct vectors", err);
}

static bwe_status grow(trainer *job, bwe_error *err)
{
    lloyd_state *state = &job->state;
    const size_t size = state->size, filled = size - job->cells.empty, full = job->part->size;
    const bool ripe = size == 1 || job->cells.error == 0 || state->iteration >= GROWING_ITERATIONS;
    bwe_cells_estimate(&job->cells, ripe ? 1 : BWE_OVERRELAXATION);
    if (!ripe)
        return BWE_OK;
    /* The steps are counted back from the full size, so that the last is not a small one. */
    size_t next = full;
    while (next > size + 1 && ceil((double)next / growth) > (double)size)
        next = bwe_min(next - 1, (size_t)ceil((double)next / growth));
    bwe_reseeding plan;
    BWE_TRY(reseed(job, next, bold_caution, &plan, err));
    state->iteration = 0;
    if (state->step == 1)
        return check_stall(job, filled, err);
    if (size == full)
        state->step = 1;
    else if (state->size < next || plan.unfilled)
        state->step /= SAMPLE_FACTOR;
    else
        state->step = bwe_min(state->step, step_for(job, next));
    return BWE_OK;
}

/* Moves need iterations to pay off, so they come early, and again once the error has settled. */
static bool moves_are_due(const trainer *job, bool converged)
{
    const int iteration = job->state.iteration;
    const bool power_of_two = iteration > 1 && (iteration & (iteration - 1)) == 0;
    return converged || (power_of_two && iteration <= job->training->iterations / 2);
}

static bwe_status refine(trainer *job, bwe_error *err)
{
    const bwe_training *training = job->training;
    lloyd_state *state = &job->state;
    const double error = job->cells.error, gain = state->error - error;
    const bool plain = bwe_lloyd_is_plain(training, job->part->started);
    const bool converged = bwe_training_converged(training, gain, error);
    state->closing |= state->iteration >= training->iterations;
    const bool exact = plain || state->closing || converged || state->passes == 1;
    bwe_cells_estimate(&job->cells, exact ? 1 : BWE_OVERRELAXATION);
    const bool moves = !plain && !state->closing && moves_are_due(job, converged);
    bwe_reseeding plan;
    BWE_TRY(reseed(job, state->size, moves ? full_caution : 0, &plan, err));
    state->closing |= converged && plan.moved <= state->size / FEW_MOVES;
    state->error = plan.moved ? INFINITY : error;
    state->done = state->closing && (plain ? plan.unfilled : job->cells.empty + plan.moved) == 0;
    if (!state->closing || state->done)
        return BWE_OK;
    return check_stall(job, state->size - job->cells.empty, err);
}

static bwe_status iterate(trainer *job, bwe_error *err)
{
    const lloyd_state *state = &job->state;
    while (!state->done) {
        const bool growing = state->size < job->part->size || state->step > 1;
        BWE_TRY(assign(job, err));
        const bwe_progress progress = {
            .stage = growing ? "lbg" : "lloyd",
            .size = state->size,
            .iteration = state->iteration,
            .measure = "error",
            .score = job->cells.error / job->cells.vectors,
            .done = growing ? (double)state->size / (double)job->part->size
                            : state->iteration / fmax(1, job->training->iterations)};
        BWE_TRY(growing ? grow(job, err) : refine(job, err));
        BWE_TRY(bwe_training_step(job->training, &progress, err));
    }
    return BWE_OK;
}

/* Finds what the ranks must agree on: the count of vectors, whether they have weights, and the
 * typical weights. totals has room for dim + 2. */
static void survey(trainer *job, double *totals, float *mean_weights)
{
    const bwe_vectors *vectors = &job->part->vectors;
    const size_t dim = job->part->dim;
    for (size_t i = 0; vectors->weights && i < vectors->count;
         i += vectors->count / WEIGHT_SAMPLE + 1) {
        for (size_t j = 0; j < dim; j++)
            totals[j] += bwe_weights_at(vectors, i)[j];
        totals[dim]++;
    }
    totals[dim + 1] = (double)vectors->count;
    bwe_sum_ranks(job->training->pool, totals, dim + 2);
    job->vectors = totals[dim + 1];
    job->cells.weighted = totals[dim] > 0;
    for (size_t j = 0; job->cells.weighted && j < dim; j++)
        mean_weights[j] = (float)(totals[j] / totals[dim]);
}

bwe_status bwe_lloyd_train(const bwe_training *training, const bwe_lloyd *part, bwe_error *err)
{
    if (part->started && training->iterations == 0)
        return BWE_OK;
    BWE_SCRATCH(arena);
    BWE_SCRATCH(sample_arena);
    const size_t dim = part->dim, size = part->size;
    trainer job = {.training = training,
                   .part = part,
                   .cells = {.pool = training->pool, .dim = dim, .codewords = part->codewords},
                   .sample_arena = &sample_arena};
    double *totals = BWE_NEW(&arena, dim + 2, double);
    float *mean_weights = BWE_NEW(&arena, dim, float);
    BWE_TRY(bwe_arena_check(&arena, err));
    survey(&job, totals, mean_weights);
    if (job.vectors < (double)size)
        return too_few(part, job.vectors, job.vectors == 1 ? "vector" : "vectors", err);

    job.search_index = bwe_search_index_reserve(&arena, size, dim);
    job.search_index.mean_weights = job.cells.weighted ? mean_weights : NULL;
    job.assigner.search_index = &job.search_index;
    job.assigner.scratch =
        bwe_assigner_reserve(&arena, bwe_pool_threads(training->pool), size, dim);
    job.cells.sums = BWE_NEW(&arena, size * bwe_cells_width(&job.cells), double);
    BWE_TRY(bwe_arena_check(&arena, err));
    job.state = (lloyd_state){.size = part->started ? size : 1,
                              .step = part->started ? 1 : step_for(&job, 1),
                              .error = INFINITY};
    bwe_status status =
        bwe_checkpoint_register(training, "lloyd", &job.state, sizeof job.state, err);
    if (status == BWE_OK && (job.state.size - 1 >= size || job.state.step - 1 > step_for(&job, 1)))
        status = bwe_fail(err, BWE_EDATA, "the checkpoint is damaged; remove it to start again");
    if (status == BWE_OK)
        status = iterate(&job, err);
    bwe_checkpoint_unregister(training, 1);
    return status;
}
