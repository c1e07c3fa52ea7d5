/* Joint refinement alternates two steps. The search chooses every vector's path; then each stage
 * in turn moves to the centroids of what the other stages leave, which is Gauss-Seidel on the
 * least-squares problem of all the codewords. */
#include "train/lbg/stages.h"

#include "base/random.h"
#include "parallel/parallel.h"
#include "train/checkpoint.h"
#include "train/lbg/cells.h"
#include "train/lbg/lloyd.h"

enum { ENCODE_BLOCK = 1024 };

/* Most iterations do as well with a fraction of the survivors. */
enum { ROUGH, FINE, DONE };
enum { ROUGH_FRACTION = 4, FEWEST_ROUGH_SURVIVORS = 8 };

typedef struct {
    const bwe_vectors *vectors;
    uint32_t *indices;
    bwe_search search;
    bwe_search_scratch *scratch; /* one for each thread */
} encoding;

static void encode_block(void *context, size_t block, int worker)
{
    const encoding *job = context;
    const bwe_vectors some = bwe_vectors_slice(job->vectors, block * ENCODE_BLOCK, ENCODE_BLOCK);
    bwe_search_run(&job->search, &job->scratch[worker], &some,
                   job->indices + block * ENCODE_BLOCK * job->search.codebook->parts);
}

bwe_status bwe_codebook_encode(bwe_pool *pool, const bwe_codebook *codebook,
                               const bwe_vectors *vectors, uint32_t *indices, bwe_error *err)
{
    BWE_SCRATCH(arena);
    const size_t blocks = bwe_divide_up(vectors->count, ENCODE_BLOCK);
    const size_t workers = bwe_min(blocks, (size_t)bwe_pool_threads(pool));
    encoding job = {vectors, indices, .scratch = BWE_NEW(&arena, workers, bwe_search_scratch)};
    for (size_t worker = 0; job.scratch && worker < workers; worker++)
        job.scratch[worker] = bwe_search_scratch_reserve(&arena, codebook);
    BWE_TRY(bwe_search_build(&job.search, codebook, NULL, &arena, err));
    bwe_parallel_for(pool, blocks, encode_block, &job);
    return BWE_OK;
}

/* One stage's view of the paths. */
typedef struct {
    const bwe_codebook *codebook;
    const bwe_vectors *vectors;
    uint32_t *indices; /* [vector][parts] */
    size_t stage;      /* may be `parts`, which leaves no stage out */
    float *targets;    /* [vector][dim]: the vector, less the codewords of the other stages */
    uint32_t *cells;
    float *errors;
} stage_view;

static void subtract_others(const stage_view *view, size_t vector)
{
    const bwe_codebook *codebook = view->codebook;
    const size_t dim = codebook->dim;
    float *restrict target = view->targets + vector * dim;
    const float *from = bwe_values_at(view->vectors, vector);
    for (size_t p = 0; p < codebook->parts; p++) {
        if (p == view->stage)
            continue;
        const float *codeword =
            codebook->part[p].codewords + view->indices[vector * codebook->parts + p] * dim;
        for (size_t j = 0; j < dim; j++)
            target[j] = from[j] - codeword[j];
        from = target;
    }
}

static void subtract_block(void *context, size_t block, int worker)
{
    (void)worker;
    const stage_view *view = context;
    const size_t end = bwe_min((block + 1) * ENCODE_BLOCK, view->vectors->count);
    for (size_t vector = block * ENCODE_BLOCK; vector < end; vector++)
        subtract_others(view, vector);
}

bwe_status bwe_stages_subtract(bwe_pool *pool, const bwe_vectors *vectors,
                               const bwe_codebook *codebook, size_t stages, float *residuals,
                               bwe_error *err)
{
    BWE_SCRATCH(arena);
    bwe_codebook front = *codebook;
    front.structure = stages == 1 ? BWE_FULL : BWE_MULTISTAGE;
    front.parts = stages;
    front.survivors = 1;
    stage_view view = {&front, vectors, BWE_NEW(&arena, vectors->count * stages, uint32_t), stages,
                       residuals};
    BWE_TRY(bwe_arena_check(&arena, err));
    BWE_TRY(bwe_codebook_encode(pool, &front, vectors, view.indices, err));
    bwe_parallel_for(pool, bwe_divide_up(vectors->count, ENCODE_BLOCK), subtract_block, &view);
    return BWE_OK;
}

static void label_stage(void *context, size_t first, size_t count, int worker)
{
    (void)worker;
    const stage_view *view = context;
    const size_t dim = view->codebook->dim;
    for (size_t vector = first; vector < first + count; vector++) {
        subtract_others(view, vector);
        view->cells[vector] = view->indices[vector * view->codebook->parts + view->stage];
        if (view->stage > 0) /* only the first stage's errors are those of the search */
            continue;
        const float *codeword = view->codebook->part[0].codewords + view->cells[vector] * dim;
        const float *weights = bwe_weights_at(view->vectors, vector);
        float error = 0;
        for (size_t j = 0; j < dim; j++) {
            const float difference = view->targets[vector * dim + j] - codeword[j];
            error += (weights ? weights[j] : 1) * difference * difference;
        }
        view->errors[vector] = error;
    }
}

typedef struct {
    const bwe_training *training;
    bool plain;
    float *codewords;
    stage_view view;
    bwe_cells cells;
    struct {
        double error;
        int32_t iteration;
        uint32_t phase;
    } state;
} refinement;

/* Makes the cells those of one stage. */
static bwe_status gather_stage(refinement *job, size_t stage, bwe_members *members, bwe_error *err)
{
    stage_view *view = &job->view;
    const bwe_part *part = &view->codebook->part[stage];
    view->stage = stage;
    job->cells.size = part->size;
    job->cells.codewords = job->codewords + (part->codewords - job->codewords);
    *members = (bwe_members){*view->vectors, view->cells, view->errors, label_stage, view};
    members->vectors.values = view->targets;
    members->vectors.stride = part->width;
    return bwe_cells_gather(&job->cells, members, err);
}

/* The new codewords have no paths yet, so this comes after all stages have moved, and for only one.
 */
static bwe_status refill(refinement *job, size_t stage, bwe_error *err)
{
    bwe_members members;
    BWE_TRY(gather_stage(job, stage, &members, err));
    bwe_random random = bwe_random_start(job->training->seed, (uint64_t)job->state.iteration);
    bwe_reseeding plan = {.size = job->cells.size, .seed = bwe_random_bits(&random)};
    return bwe_cells_reseed(&job->cells, &members, &plan, err);
}

/* Returns the mean error of the paths that were just found. */
static double advance(refinement *job)
{
    const bwe_training *training = job->training;
    const double error = job->cells.error / job->cells.vectors;
    const int left = training->iterations - ++job->state.iteration;
    const bool converged = bwe_training_converged(training, job->state.error - error, error);
    job->state.error = error;
    if (left <= 0) {
        job->state.phase = DONE;
    } else if (converged || (job->state.phase == ROUGH && left <= training->iterations / 4)) {
        job->state.phase++;
        job->state.error = INFINITY;
    }
    return error;
}

static bwe_status refine_once(refinement *job, bwe_error *err)
{
    const bwe_training *training = job->training;
    bwe_codebook codebook = *job->view.codebook;
    if (job->state.phase == ROUGH)
        codebook.survivors = bwe_max(FEWEST_ROUGH_SURVIVORS, codebook.survivors / ROUGH_FRACTION);
    BWE_TRY(
        bwe_codebook_encode(training->pool, &codebook, job->view.vectors, job->view.indices, err));
    bwe_progress progress = {.stage = "joint", .measure = "error"};
    size_t emptiest = 0, most_empty = 0;
    for (size_t stage = 0; stage < codebook.parts; stage++) {
        bwe_members members;
        BWE_TRY(gather_stage(job, stage, &members, err));
        if (stage == 0)
            progress.score = advance(job);
        const bool exact = job->plain || job->state.phase == DONE;
        bwe_cells_estimate(&job->cells, exact ? 1 : BWE_OVERRELAXATION);
        if (job->cells.empty > most_empty) {
            most_empty = job->cells.empty;
            emptiest = stage;
        }
        progress.size += job->cells.size;
    }
    if (most_empty && job->state.phase != DONE)
        BWE_TRY(refill(job, emptiest, err));
    progress.iteration = job->state.iteration;
    progress.done = (double)progress.iteration / training->iterations;
    return bwe_training_step(training, &progress, err);
}

bwe_status bwe_stages_refine(const bwe_training *training, const bwe_vectors *vectors,
                             const bwe_codebook *codebook, float *codewords, bool started,
                             bwe_error *err)
{
    BWE_SCRATCH(arena);
    const size_t count = vectors->count;
    double weighted = count && vectors->weights;
    bwe_sum_ranks(training->pool, &weighted, 1);
    refinement job = {
        .training = training,
        .plain = bwe_lloyd_is_plain(training, started),
        .codewords = codewords,
        .view = {.codebook = codebook,
                 .vectors = vectors,
                 .indices = BWE_NEW(&arena, count * codebook->parts, uint32_t),
                 .targets = BWE_NEW(&arena, count * codebook->dim, float),
                 .cells = BWE_NEW(&arena, count, uint32_t),
                 .errors = BWE_NEW(&arena, count, float)},
        .cells = {.pool = training->pool, .dim = codebook->dim, .weighted = weighted > 0},
        .state = {.error = INFINITY,
                  .phase = training->iterations == 0                                  ? DONE
                           : started || codebook->survivors <= FEWEST_ROUGH_SURVIVORS ? FINE
                                                                                      : ROUGH}};
    job.cells.sums =
        BWE_NEW(&arena, bwe_largest_part(codebook) * bwe_cells_width(&job.cells), double);
    BWE_TRY(bwe_arena_check(&arena, err));
    bwe_status status =
        bwe_checkpoint_register(training, "joint", &job.state, sizeof job.state, err);
    while (status == BWE_OK && job.state.phase < DONE)
        status = refine_once(&job, err);
    bwe_checkpoint_unregister(training, 1);
    return status;
}
