/* Preparing the training of one part. Wide vectors get a projection, which prunes their search.
 *
 * A pass over very wide vectors is bound by the speed of memory, and growing a codebook takes about
 * a hundred passes. So it is grown on the vectors' leading principal components. The cells that
 * this gives are the start for Lloyd iterations on the whole vectors, of which few are then needed.
 */
#include "parallel/parallel.h"
#include "train/checkpoint.h"
#include "train/distinct.h"
#include "train/lbg/centroids.h"
#include "train/lbg/job.h"
#include "train/sample.h"

enum {
    BLOCK = 1024, /* vectors in one task */
    /* The vectors have at least this many times as many columns as the codebook is grown on. */
    REDUCTION = 3,
    MAX_COMPONENTS = 2 * BWE_IMAGE_PAD,
    REDUCED_ITERATIONS = 4,
    /* In fewer columns a projection has no axes, and speech trains faster with groups. */
    LEAST_TO_PROJECT = BWE_IMAGE_PAD,
};

/* A sample of the vectors of all ranks, which is the same on each. */
static bwe_status share_sample(const bwe_lbg_job *job, size_t dim, bwe_vectors *sample,
                               bwe_arena *arena, bwe_error *err)
{
    bwe_pool *pool = job->training->pool;
    const size_t ranks = (size_t)bwe_pool_ranks(pool), rank = (size_t)bwe_pool_rank(pool);
    double *counts = BWE_NEW(arena, ranks, double), total = 0;
    BWE_TRY(bwe_arena_check(arena, err));
    counts[rank] = (double)job->vectors->count;
    bwe_sum_ranks(pool, counts, ranks);
    for (size_t r = 0; r < ranks; r++)
        total += counts[r];
    const size_t step = (size_t)total / BWE_PROJECTION_SAMPLE + 1;
    size_t first = 0, count = 0;
    for (size_t r = 0; r < ranks; r++) {
        first = r == rank ? count : first;
        count += bwe_divide_up((size_t)counts[r], step);
    }
    const bwe_vectors own = bwe_vectors_sample(arena, pool, job->vectors, dim, step, 0);
    double *sums = BWE_NEW(arena, count * dim, double);
    float *values = BWE_NEW(arena, count * dim, float);
    BWE_TRY(bwe_arena_check(arena, err));
    for (size_t i = 0; i < own.count * dim; i++)
        sums[first * dim + i] = own.values[i];
    bwe_sum_ranks(pool, sums, count * dim);
    for (size_t i = 0; i < count * dim; i++)
        values[i] = (float)sums[i];
    *sample = (bwe_vectors){count, values, .stride = dim};
    return BWE_OK;
}

typedef struct {
    const bwe_lbg_job *job;
    float **scratch; /* one for each thread */
} projecting;

static void project_block(void *context, size_t block, int worker)
{
    const projecting *self = context;
    const bwe_lbg_job *job = self->job;
    const bwe_vectors some = bwe_vectors_slice(job->vectors, block * BLOCK, BLOCK);
    bwe_project(job->projection, &some, self->scratch[worker],
                bwe_images_from(job->projection, job->images, block * BLOCK));
}

/* Fits the projection, and gives the job both that and the images of its vectors. */
static bwe_status project(bwe_lbg_job *job, const bwe_part *part, bwe_projection *projection,
                          bwe_arena *arena, bwe_error *err)
{
    BWE_SCRATCH(scratch);
    bwe_pool *pool = job->training->pool;
    bwe_vectors sample;
    BWE_TRY(share_sample(job, part->width, &sample, &scratch, err));
    BWE_TRY(bwe_projection_fit(projection, bwe_pool_executor(pool), &sample, part->width,
                               bwe_max(part->size / 2, BWE_IMAGE_PAD), arena, err));
    job->projection = projection;
    if (!projection->axes)
        return BWE_OK;
    job->images = bwe_images_reserve(arena, projection, job->vectors->count);
    const size_t threads = (size_t)bwe_pool_threads(pool);
    projecting self = {job, BWE_NEW(&scratch, threads, float *)};
    for (size_t i = 0; self.scratch && i < threads; i++)
        self.scratch[i] = bwe_projection_scratch(&scratch, part->width);
    BWE_TRY(bwe_arena_check(arena, err));
    BWE_TRY(bwe_arena_check(&scratch, err));
    bwe_parallel_for(pool, bwe_divide_up(job->vectors->count, BLOCK), project_block, &self);
    return BWE_OK;
}

typedef struct {
    const bwe_lbg_job *job;
    size_t dim;
    float *values;
} reducing;

/* The last coordinate of an image is no principal component, so the last column is left at zero. */
static void reduce_block(void *context, size_t block, int worker)
{
    (void)worker;
    const reducing *self = context;
    const size_t width = self->job->projection->width, dim = self->dim;
    const size_t end = bwe_min((block + 1) * BLOCK, self->job->vectors->count);
    const int16_t *rows = self->job->images.rows;
    const float unit = 1 / self->job->projection->scale;
    for (size_t i = block * BLOCK; i < end; i++)
        for (size_t j = 0; j + 1 < dim; j++)
            self->values[i * dim + j] = unit * (float)rows[i * width + j];
}

/* Moves the part's codewords to the centroids of these cells. */
static bwe_status find_centroids(const bwe_lbg_job *job, const bwe_part *part,
                                 const uint32_t *cell_of, bwe_error *err)
{
    BWE_SCRATCH(arena);
    bwe_cells cells = {
        job->training->pool,
        part->size,
        (float *)part->codewords,
        {*job->vectors, part->width, cell_of, BWE_NEW(&arena, job->vectors->count, float)}};
    cells.sums = BWE_NEW(&arena, part->size * bwe_cells_width(&cells), double);
    BWE_TRY(bwe_arena_check(&arena, err));
    BWE_TRY(bwe_cells_update(&cells, err));
    bwe_cells_move_codewords(&cells, 1);
    return BWE_OK;
}

/* Trains on the first `dim` principal components. The cells that this gives become the job's hints,
 * and their centroids the part's codewords. It does nothing if the components tell too few vectors
 * apart. Meanwhile the narrow codewords lie in the place of the wide ones, where the checkpoint
 * keeps them. */
static bwe_status start_from_components(bwe_lbg_job *job, const bwe_part *part, size_t dim,
                                        const char *name, bwe_arena *arena, bwe_error *err)
{
    BWE_SCRATCH(scratch);
    bwe_training training = *job->training;
    const size_t count = job->vectors->count;
    reducing self = {job, dim, BWE_NEW(&scratch, count * dim, float)};
    uint32_t *cells = BWE_NEW(arena, count, uint32_t);
    BWE_TRY(bwe_arena_check(&scratch, err));
    BWE_TRY(bwe_arena_check(arena, err));
    bwe_parallel_for(training.pool, bwe_divide_up(count, BLOCK), reduce_block, &self);
    const bwe_vectors components = {count, self.values, .stride = dim};
    const bwe_status status =
        bwe_require_distinct(training.pool, &components, dim, 2 * part->size, "", err);
    if (status != BWE_OK)
        return status == BWE_EDATA ? BWE_OK : status;

    training.iterations = (int)bwe_min((size_t)training.iterations, REDUCED_ITERATIONS);
    const bwe_codebook narrow = {BWE_FULL, dim, 1, 1, {{part->size, 0, dim, part->codewords}}};
    BWE_TRY(bwe_part_train(&(bwe_lbg_job){&training, &components, .stage = "projected"},
                           narrow.part, name, err));
    BWE_TRY(bwe_codebook_encode(training.pool, &narrow, &components, cells, err));
    BWE_TRY(find_centroids(job, part, cells, err));
    job->hints = cells;
    return BWE_OK;
}

bwe_status bwe_part_train(const bwe_lbg_job *given, const bwe_part *part, const char *name,
                          bwe_error *err)
{
    const bwe_training *training = given->training;
    if (given->from_start && training->iterations == 0)
        return BWE_OK;
    if (given->vectors->weights || part->width < LEAST_TO_PROJECT ||
        !bwe_projection_pays(part->size, part->width))
        return bwe_lloyd_train(given, part, name, err);
    BWE_SCRATCH(arena);
    bwe_lbg_job job = *given;
    bwe_projection projection;
    BWE_TRY(project(&job, part, &projection, &arena, err));
    const size_t components = bwe_min(bwe_min(projection.width, MAX_COMPONENTS),
                                      part->width / REDUCTION / BWE_IMAGE_PAD * BWE_IMAGE_PAD);
    if (job.from_start || !projection.axes || components == 0 || training->iterations == 0)
        return bwe_lloyd_train(&job, part, name, err);

    uint64_t has_start = 0;
    BWE_TRY(bwe_checkpoint_register(training, "has_start", &has_start, sizeof has_start, err));
    if (!has_start)
        BWE_TRY(start_from_components(&job, part, components, name, &arena, err));
    has_start = has_start || job.hints;
    job.from_start = job.from_components = has_start;
    BWE_TRY(bwe_lloyd_train(&job, part, name, err));
    bwe_checkpoint_unregister(training, 1);
    return BWE_OK;
}
