/* There are two ways to sum the cells on several threads. With a small codebook, each block of
 * vectors gets its own sums, and those are reduced. With a large one, each thread owns a range of
 * cells, and picks their vectors out of all. Neither result depends on the number of threads. */
#include "train/lbg/centroids.h"

#include "parallel/parallel.h"

#include <string.h>

enum {
    CHUNK = 4096, /* vectors that stay in the cache between being assigned and being summed */
    /* A block has at least this many vectors per codeword, so that adding its sums to the others
     * costs less than making them. */
    BLOCK_PER_CODEWORD = 16,
    /* With fewer blocks than this the load would be uneven, so the assignment gets a pass of its
     * own, in chunks. */
    BLOCKS_PER_THREAD = 8,
    MAX_SIZE_FOR_BLOCKS = 2048, /* codewords */
    CODEWORDS_PER_TASK = 2048,
    SMALL_CELL = 8, /* vectors */
};

typedef struct {
    const bwe_cells *cells;
    const float *planes;
    double *sums;
    bool assigned;
    size_t per_task; /* the vectors in a block, or the cells of a thread */
} sum_job;

static bwe_summands chunk_at(const sum_job *job, size_t first)
{
    const bwe_summands *all = &job->cells->members;
    return (bwe_summands){bwe_vectors_slice(&all->vectors, first, CHUNK), all->dim,
                          all->cells + first, all->errors + first, job->planes};
}

static void assign_chunk(void *context, size_t chunk, int worker)
{
    const bwe_cells *cells = ((const sum_job *)context)->cells;
    const size_t first = chunk * CHUNK;
    cells->assign(cells->context, first, bwe_min(CHUNK, cells->members.vectors.count - first),
                  worker);
}

static void sum_block(void *context, size_t block, int worker, double *sums)
{
    sum_job *job = context;
    const size_t end = bwe_min((block + 1) * job->per_task, job->cells->members.vectors.count);
    uint32_t all[CHUNK];
    for (uint32_t i = 0; i < CHUNK; i++)
        all[i] = i;
    for (size_t first = block * job->per_task; first < end; first += CHUNK) {
        if (!job->assigned)
            assign_chunk(job, first / CHUNK, worker);
        const bwe_summands chunk = chunk_at(job, first);
        bwe_sums()->add(&chunk, all, chunk.vectors.count, sums);
    }
}

/* Each cell is summed in the order of the vectors, whichever thread owns it. */
static void sum_own_cells(void *context, size_t task, int worker)
{
    (void)worker;
    const sum_job *job = context;
    const size_t low = task * job->per_task, owned = bwe_min(job->per_task, job->cells->size - low);
    const size_t width = bwe_cells_width(job->cells);
    memset(job->sums + low * width, 0, owned * width * sizeof *job->sums);
    for (size_t first = 0; first < job->cells->members.vectors.count; first += CHUNK) {
        const bwe_summands chunk = chunk_at(job, first);
        uint32_t list[CHUNK];
        size_t listed = 0;
        for (uint32_t i = 0; i < chunk.vectors.count; i++) {
            list[listed] = i;
            listed += chunk.cells[i] - low < owned;
        }
        bwe_sums()->add(&chunk, list, listed, job->sums);
    }
}

bwe_status bwe_cells_sum(const bwe_cells *cells, const float *planes, double *sums, bwe_error *err)
{
    const size_t count = cells->members.vectors.count, width = cells->size * bwe_cells_width(cells);
    const size_t threads = (size_t)bwe_pool_threads(cells->pool);
    sum_job job = {cells, planes, sums, .assigned = planes != NULL,
                   .per_task = bwe_round_up(BLOCK_PER_CODEWORD * cells->size, CHUNK)};
    const size_t blocks = bwe_divide_up(count, job.per_task);
    const bool by_cells = cells->size > MAX_SIZE_FOR_BLOCKS;
    if (!job.assigned &&
        (by_cells || (job.per_task > CHUNK && blocks < BLOCKS_PER_THREAD * threads))) {
        bwe_parallel_for(cells->pool, bwe_divide_up(count, CHUNK), assign_chunk, &job);
        job.assigned = true;
    }
    if (!by_cells)
        return bwe_reduce(cells->pool, blocks, sum_block, &job, sums, width, err);
    job.per_task = bwe_divide_up(cells->size, threads);
    bwe_parallel_for(cells->pool, bwe_divide_up(cells->size, job.per_task), sum_own_cells, &job);
    bwe_sum_ranks(cells->pool, sums, width);
    return BWE_OK;
}

bwe_status bwe_cells_update(bwe_cells *cells, bwe_error *err)
{
    BWE_TRY(bwe_cells_sum(cells, NULL, cells->sums, err));
    cells->error = cells->vectors = 0;
    cells->empty = 0;
    for (size_t cell = 0; cell < cells->size; cell++) {
        const double *sums = bwe_cell_sums(cells, cell);
        cells->vectors += bwe_cell_count(cells, sums);
        cells->empty += bwe_cell_count(cells, sums) == 0;
        cells->error += bwe_cell_error(cells, sums);
    }
    return BWE_OK;
}

typedef struct {
    const bwe_cells *cells;
    double relaxation;
} move_job;

static void move_codewords(void *context, size_t task, int worker)
{
    (void)worker;
    const move_job *job = context;
    const bwe_cells *cells = job->cells;
    const size_t end = bwe_min((task + 1) * CODEWORDS_PER_TASK, cells->size);
    for (size_t cell = task * CODEWORDS_PER_TASK; cell < end; cell++) {
        const double *sums = bwe_cell_sums(cells, cell);
        const double count = bwe_cell_count(cells, sums);
        /* A small cell has little to gain from overshooting, and could lose all its members. */
        const double overshoot = count < SMALL_CELL ? 0 : job->relaxation - 1;
        float *codeword = cells->codewords + cell * cells->members.dim;
        for (size_t j = 0; count > 0 && j < cells->members.dim; j++) {
            const double centroid = sums[j] / bwe_cell_weight(cells, sums, j);
            codeword[j] = (float)(centroid + overshoot * (centroid - codeword[j]));
        }
    }
}

void bwe_cells_move_codewords(bwe_cells *cells, double relaxation)
{
    bwe_parallel_for(cells->pool, bwe_divide_up(cells->size, CODEWORDS_PER_TASK), move_codewords,
                     &(move_job){cells, relaxation});
}
