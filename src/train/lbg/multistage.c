/* The joint refinement of a multistage codebook, in which y_t is coded as the sum over the stages s
 * of the codewords c_s[i_s(t)]. Two steps alternate. The M-best search chooses the indices i_s(t)
 * of every vector. With those fixed, the error is quadratic in all the codewords, and one sweep of
 * block Gauss-Seidel lowers it: each stage in turn moves to the centroids of what the other stages
 * leave. The parts of a split stage take their turns like stages, each in its own columns. */
#include "base/random.h"
#include "parallel/parallel.h"
#include "train/checkpoint.h"
#include "train/lbg/centroids.h"
#include "train/lbg/job.h"

#include <string.h>

enum { BLOCK = 1024 }; /* vectors in one task */

/* The phases of the refinement. The early iterations do as well with a quarter of the survivors,
 * which is faster. The codebook's own search takes over at convergence, or for the last quarter of
 * the run. */
enum { REDUCED_SEARCH, FULL_SEARCH, DONE };
enum { REDUCTION = 4, MIN_SURVIVORS = 8 };

/* What one part has to quantize, given the indices of all parts. */
typedef struct {
    const bwe_codebook *codebook;
    const bwe_vectors *vectors;
    uint32_t *indices; /* [vector][parts] */
    size_t stage;      /* the number of the part; if this is `parts`, all are subtracted */
    /* [vector][dim]: the vector, less the codewords of the other parts. Each row begins with the
     * part's own columns. If those are interleaved, their weights are in a matrix like it. */
    float *targets, *weights;
    uint32_t *cells;
    float *errors;
    bool incremental; /* the targets are those of the part before, and need only an update */
} stage_view;

static void subtract_others(const stage_view *view, size_t vector)
{
    const bwe_codebook *codebook = view->codebook;
    const size_t dim = codebook->dim;
    float *target = view->targets + vector * dim;
    const float *from = bwe_values_at(view->vectors, vector);
    for (size_t p = 0; p < codebook->parts; p++) {
        if (p == view->stage)
            continue;
        const bwe_part *part = &codebook->part[p];
        const size_t index = view->indices[vector * codebook->parts + p];
        if (part->width == dim) {
            const float *codeword = part->codewords + index * dim;
            for (size_t j = 0; j < dim; j++)
                target[j] = from[j] - codeword[j];
        } else {
            memmove(target, from, dim * sizeof *target);
            bwe_part_subtract(part, index, target);
        }
        from = target;
    }
    if (from != target)
        memcpy(target, from, dim * sizeof *target);
}

/* As subtract_others, but from the target of the part before, so that the cost does not grow with
 * the number of stages. */
static void update_target(const stage_view *view, size_t vector)
{
    const bwe_codebook *codebook = view->codebook;
    const size_t dim = codebook->dim, p = view->stage;
    const uint32_t *indices = view->indices + vector * codebook->parts;
    const float *before = codebook->part[p - 1].codewords + indices[p - 1] * dim;
    const float *own = codebook->part[p].codewords + indices[p] * dim;
    float *restrict target = view->targets + vector * dim;
    for (size_t j = 0; j < dim; j++)
        target[j] = target[j] - before[j] + own[j];
}

static void subtract_block(void *context, size_t block, int worker)
{
    (void)worker;
    const stage_view *view = context;
    const size_t end = bwe_min((block + 1) * BLOCK, view->vectors->count);
    for (size_t vector = block * BLOCK; vector < end; vector++)
        subtract_others(view, vector);
}

bwe_status bwe_stage_residuals(const bwe_lbg_job *job, size_t first, float *residuals,
                               bwe_error *err)
{
    BWE_SCRATCH(arena);
    bwe_pool *pool = job->training->pool;
    const bwe_vectors *vectors = job->vectors;
    const size_t parts = bwe_stage_parts(job->codebook, first);
    bwe_codebook stage = {parts == 1 ? BWE_FULL : BWE_SPLIT, job->codebook->dim, parts, 1};
    memcpy(stage.part, job->codebook->part + first, parts * sizeof *stage.part);
    stage_view view = {&stage, vectors, BWE_NEW(&arena, vectors->count * parts, uint32_t), parts,
                       residuals};
    BWE_TRY(bwe_arena_check(&arena, err));
    BWE_TRY(bwe_codebook_encode(pool, &stage, vectors, view.indices, err));
    bwe_parallel_for(pool, bwe_divide_up(vectors->count, BLOCK), subtract_block, &view);
    return BWE_OK;
}

/* The error of a vector, from its target for the first part. */
static float search_error(const stage_view *view, size_t vector)
{
    const size_t dim = view->codebook->dim;
    const bwe_part *part = &view->codebook->part[0];
    const float *target = view->targets + vector * dim;
    const float *codeword = part->codewords + view->cells[vector] * part->width;
    const float *weights = bwe_weights_at(view->vectors, vector);
    if (!weights && part->width == dim)
        return bwe_bounds()->error(target, codeword, dim);
    float error = 0;
    for (size_t j = 0, own = 0; j < dim; j++) {
        const bool is_own = own < part->width && j == bwe_part_column(part, own);
        const float difference = is_own ? target[j] - codeword[own++] : target[j];
        error += (weights ? weights[j] : 1) * difference * difference;
    }
    return error;
}

/* The callback of bwe_cells: writes the targets and the cells of one part. */
static void assign_stage(void *context, size_t first, size_t count, int worker)
{
    (void)worker;
    const stage_view *view = context;
    const bwe_part *part = &view->codebook->part[view->stage];
    const size_t dim = view->codebook->dim;
    for (size_t vector = first; vector < first + count; vector++) {
        (view->incremental ? update_target : subtract_others)(view, vector);
        view->cells[vector] = view->indices[vector * view->codebook->parts + view->stage];
        /* The error is wanted as the search left it, so only before any part has moved. */
        if (view->stage == 0)
            view->errors[vector] = search_error(view, vector);
        if (part->width < dim)
            bwe_part_gather(part, view->targets + vector * dim, view->targets + vector * dim);
        if (part->gap && view->weights)
            bwe_part_gather(part, bwe_weights_at(view->vectors, vector),
                            view->weights + vector * dim);
    }
}

typedef struct {
    const bwe_training *training;
    bool plain;
    stage_view view;
    bwe_cells cells;
    struct {          /* with the codewords, this is all that a checkpoint keeps */
        double error; /* of the last iteration, or infinite at the start of a phase */
        int32_t iteration;
        uint32_t phase;
    } state;
} refinement;

/* Makes self->cells those of one stage, and sums them. */
static bwe_status sum_stage(refinement *self, size_t stage, bwe_error *err)
{
    const bwe_part *part = &self->view.codebook->part[stage];
    const bwe_vectors *vectors = self->view.vectors;
    const bwe_vectors columns = bwe_vectors_columns(vectors, part->first);
    const size_t dim = self->view.codebook->dim;
    /* The first stage's target may be so large that its rounding would spoil the others. */
    self->view.incremental =
        stage > 1 && stage == self->view.stage + 1 && part->width == dim && part[-1].width == dim;
    self->view.stage = stage;
    self->cells.members.dim = part->width;
    self->cells.members.vectors = (bwe_vectors){vectors->count, self->view.targets,
                                                part->gap ? self->view.weights : columns.weights,
                                                dim, part->gap ? dim : vectors->weight_stride};
    self->cells.size = part->size;
    self->cells.codewords = (float *)part->codewords;
    return bwe_cells_update(&self->cells, err);
}

/* Uses the codewords of a stage's empty cells to split others. That makes the indices out of date,
 * so it is done at the end of an iteration, and for only one stage. */
static bwe_status refill(refinement *self, size_t stage, bwe_error *err)
{
    BWE_TRY(sum_stage(self, stage, err));
    bwe_random random = bwe_random_start(self->training->seed, (uint64_t)self->state.iteration);
    bwe_split_plan plan = {.size = self->cells.size, .seed = bwe_random_bits(&random)};
    return bwe_cells_split(&self->cells, &plan, err);
}

/* The tolerance is wider here than for one part, for two reasons. Unless the stages are small, an
 * iteration costs many times as much. And K codewords overfit N vectors by about K / N of their
 * error. Every iteration adds a little to that, which lowers the training error but does nothing
 * for other vectors. */
enum { WIDER_TOLERANCE = 4, CHEAP_EXTENSIONS = 2048, TOLERANCE_PER_OVERFIT = 1000 };

static bool has_converged(const refinement *self, double error)
{
    const bwe_codebook *codebook = self->view.codebook;
    const double codewords = (double)bwe_codebook_values(codebook) / (double)codebook->dim;
    bwe_training training = *self->training;
    const double cost = codewords * (double)codebook->survivors / CHEAP_EXTENSIONS;
    training.tolerance *= fmin(fmax(cost, 1), WIDER_TOLERANCE) +
                          TOLERANCE_PER_OVERFIT * codewords / self->cells.vectors;
    return bwe_training_converged(&training, self->state.error - error, error);
}

/* Counts an iteration, and ends the phase if that is due. Returns the mean error of the search. */
static double count_iteration(refinement *self)
{
    const bwe_training *training = self->training;
    const double error = self->cells.error / self->cells.vectors;
    const int left = training->iterations - ++self->state.iteration;
    const bool converged = has_converged(self, error);
    self->state.error = error;
    if (left <= 0) {
        self->state.phase = DONE;
    } else if (converged ||
               (self->state.phase == REDUCED_SEARCH && left <= training->iterations / 4)) {
        self->state.phase++;
        self->state.error = INFINITY;
    }
    return error;
}

static bwe_status refine_once(refinement *self, bwe_error *err)
{
    const bwe_training *training = self->training;
    bwe_codebook codebook = *self->view.codebook;
    if (self->state.phase == REDUCED_SEARCH)
        codebook.survivors = bwe_max(MIN_SURVIVORS, codebook.survivors / REDUCTION);
    bwe_progress progress = {"joint", .iteration = self->state.iteration};
    for (size_t p = 0; p < codebook.parts; p++)
        progress.size += codebook.part[p].size;
    BWE_TRY(bwe_codebook_encode_reporting(training, progress, &codebook, self->view.vectors,
                                          self->view.indices, err));
    progress.measure = "error";
    size_t emptiest = 0, most_empty = 0;
    for (size_t stage = 0; stage < codebook.parts; stage++) {
        BWE_TRY(sum_stage(self, stage, err));
        if (stage == 0)
            progress.score = count_iteration(self);
        const bool exact = self->plain || self->state.phase == DONE;
        bwe_cells_move_codewords(&self->cells, exact ? 1 : BWE_OVERRELAXATION);
        if (self->cells.empty > most_empty) {
            most_empty = self->cells.empty;
            emptiest = stage;
        }
    }
    if (most_empty && self->state.phase != DONE)
        BWE_TRY(refill(self, emptiest, err));

    progress.iteration = self->state.iteration;
    progress.done = (double)progress.iteration / training->iterations;
    return bwe_training_step(training, &progress, err);
}

static bwe_status prepare(refinement *self, const bwe_lbg_job *job, bwe_arena *arena,
                          bwe_error *err)
{
    const bwe_codebook *codebook = job->codebook;
    const size_t count = job->vectors->count, dim = codebook->dim;
    bool interleaved = false;
    for (size_t p = 0; p < codebook->parts; p++)
        interleaved |= codebook->part[p].gap > 0;
    const stage_view view = {
        .codebook = codebook,
        .vectors = job->vectors,
        .indices = BWE_NEW(arena, count * codebook->parts, uint32_t),
        .targets = BWE_NEW(arena, count * dim, float),
        .weights = job->vectors->weights && interleaved ? BWE_NEW(arena, count * dim, float) : NULL,
        .cells = BWE_NEW(arena, count, uint32_t),
        .errors = BWE_NEW(arena, count, float)};
    const bwe_vectors targets = {count, view.targets, job->vectors->weights, dim,
                                 job->vectors->weight_stride};
    *self = (refinement){job->training, job->plain, view, .state.error = INFINITY};
    if (job->from_start || codebook->survivors <= MIN_SURVIVORS)
        self->state.phase = FULL_SEARCH;
    self->cells =
        (bwe_cells){job->training->pool, .members = {targets, dim, view.cells, view.errors},
                    .assign = assign_stage, .context = &self->view};
    self->cells.sums =
        BWE_NEW(arena, bwe_largest_part(codebook) * bwe_cells_width(&self->cells), double);
    return bwe_arena_check(arena, err);
}

bwe_status bwe_joint_iteration(const bwe_lbg_job *job, double relaxation, double *counts,
                               double *error, bwe_error *err)
{
    BWE_SCRATCH(arena);
    refinement self;
    BWE_TRY(prepare(&self, job, &arena, err));
    BWE_TRY(bwe_codebook_encode(job->training->pool, job->codebook, job->vectors, self.view.indices,
                                err));
    for (size_t p = 0; p < job->codebook->parts; p++) {
        BWE_TRY(sum_stage(&self, p, err));
        if (p == 0)
            *error = self.cells.error / self.cells.vectors;
        for (size_t cell = 0; cell < self.cells.size; cell++)
            *counts++ = bwe_cell_count(&self.cells, bwe_cell_sums(&self.cells, cell));
        if (relaxation > 0)
            bwe_cells_move_codewords(&self.cells, relaxation);
    }
    return BWE_OK;
}

bwe_status bwe_multistage_refine(const bwe_lbg_job *job, bwe_error *err)
{
    if (job->training->iterations == 0)
        return BWE_OK;
    BWE_SCRATCH(arena);
    refinement self;
    BWE_TRY(prepare(&self, job, &arena, err));
    BWE_TRY(bwe_checkpoint_register(job->training, "joint", &self.state, sizeof self.state, err));
    const int done = self.state.iteration;
    BWE_TRY(bwe_checkpoint_check(
        job->training, done >= 0 && done <= job->training->iterations && self.state.phase <= DONE,
        err));
    while (self.state.phase < DONE)
        BWE_TRY(refine_once(&self, err));
    bwe_checkpoint_unregister(job->training, 1);
    return BWE_OK;
}
