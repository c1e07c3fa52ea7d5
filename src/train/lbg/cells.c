#include "train/lbg/cells.h"

#include "parallel/parallel.h"

#include <string.h>

enum {
    PIECE = 4096,            /* vectors that stay in the cache between labelling and summing */
    BLOCK_PER_CODEWORD = 16, /* vectors, so that merging sums costs less than making them */
    BLOCKS_PER_THREAD = 8,   /* with fewer, labelling is shared out more finely on its own */
    MOST_FOR_BLOCKS =
        2048, /* codewords; sums of more are too large for each block to have its own */
    CODEWORDS_PER_TASK = 2048,
    FEW_MEMBERS = 8,
};

typedef struct {
    const bwe_cells *cells;
    bwe_members members;
    const float *planes;
    double *sums;
    size_t share; /* vectors in a block, or cells of a thread */
} summing;

static void label_piece(void *context, size_t piece, int worker)
{
    const bwe_members *members = context;
    const size_t first = piece * PIECE;
    members->label(members->context, first, bwe_min(PIECE, members->vectors.count - first), worker);
}

static bwe_summands summands_from(const summing *job, size_t first)
{
    const bwe_members *members = &job->members;
    return (bwe_summands){bwe_vectors_slice(&members->vectors, first, PIECE), job->cells->dim,
                          members->cells + first, members->errors + first, job->planes};
}

static void sum_block(void *context, size_t block, int worker, double *sums)
{
    summing *job = context;
    const size_t end = bwe_min((block + 1) * job->share, job->members.vectors.count);
    uint32_t every[PIECE];
    for (uint32_t i = 0; i < PIECE; i++)
        every[i] = i;
    for (size_t first = block * job->share; first < end; first += PIECE) {
        if (job->members.label)
            label_piece(&job->members, first / PIECE, worker);
        const bwe_summands some = summands_from(job, first);
        bwe_sums()->add(&some, every, some.vectors.count, sums);
    }
}

/* Each cell is summed in the order of the vectors, so how the cells are shared changes no bit. */
static void sum_own_cells(void *context, size_t task, int worker)
{
    (void)worker;
    const summing *job = context;
    const size_t low = task * job->share, owned = bwe_min(job->share, job->cells->size - low);
    const size_t width = bwe_cells_width(job->cells);
    memset(job->sums + low * width, 0, owned * width * sizeof *job->sums);
    for (size_t first = 0; first < job->members.vectors.count; first += PIECE) {
        const bwe_summands some = summands_from(job, first);
        uint32_t list[PIECE];
        size_t listed = 0;
        for (uint32_t i = 0; i < some.vectors.count; i++) {
            list[listed] = i;
            listed += some.cells[i] - low < owned;
        }
        bwe_sums()->add(&some, list, listed, job->sums);
    }
}

bwe_status bwe_cells_sum(const bwe_cells *cells, const bwe_members *members, const float *planes,
                         double *sums, bwe_error *err)
{
    const size_t count = members->vectors.count, width = cells->size * bwe_cells_width(cells);
    const size_t threads = (size_t)bwe_pool_threads(cells->pool);
    summing job = {cells, *members, planes, sums,
                   bwe_round_up(BLOCK_PER_CODEWORD * cells->size, PIECE)};
    const size_t blocks = bwe_divide_up(count, job.share);
    const bool by_cells = cells->size > MOST_FOR_BLOCKS;
    if (members->label &&
        (by_cells || (job.share > PIECE && blocks < BLOCKS_PER_THREAD * threads))) {
        bwe_parallel_for(cells->pool, bwe_divide_up(count, PIECE), label_piece, &job.members);
        job.members.label = NULL;
    }
    if (!by_cells)
        return bwe_reduce(cells->pool, blocks, sum_block, &job, sums, width, err);
    job.share = bwe_divide_up(cells->size, threads);
    bwe_parallel_for(cells->pool, bwe_divide_up(cells->size, job.share), sum_own_cells, &job);
    bwe_sum_ranks(cells->pool, sums, width);
    return BWE_OK;
}

bwe_status bwe_cells_gather(bwe_cells *cells, const bwe_members *members, bwe_error *err)
{
    BWE_TRY(bwe_cells_sum(cells, members, NULL, cells->sums, err));
    cells->error = cells->vectors = 0;
    cells->empty = 0;
    for (size_t cell = 0; cell < cells->size; cell++) {
        const double *sums = cells->sums + cell * bwe_cells_width(cells);
        cells->vectors += bwe_cell_count(cells, sums);
        cells->empty += bwe_cell_count(cells, sums) == 0;
        cells->error += bwe_cell_error(cells, sums);
    }
    return BWE_OK;
}

typedef struct {
    const bwe_cells *cells;
    double stride;
} estimation;

static void estimate_codewords(void *context, size_t task, int worker)
{
    (void)worker;
    const estimation *job = context;
    const bwe_cells *cells = job->cells;
    const size_t end = bwe_min((task + 1) * CODEWORDS_PER_TASK, cells->size);
    for (size_t cell = task * CODEWORDS_PER_TASK; cell < end; cell++) {
        const double *sums = cells->sums + cell * bwe_cells_width(cells);
        const double count = bwe_cell_count(cells, sums);
        /* A small cell has little to gain from overshooting, and could lose all its members. */
        const double overshoot = count < FEW_MEMBERS ? 0 : job->stride - 1;
        float *codeword = cells->codewords + cell * cells->dim;
        for (size_t j = 0; count > 0 && j < cells->dim; j++) {
            const double centroid = sums[j] / bwe_cell_mass(cells, sums, j);
            codeword[j] = (float)(centroid + overshoot * (centroid - codeword[j]));
        }
    }
}

void bwe_cells_estimate(bwe_cells *cells, double stride)
{
    bwe_parallel_for(cells->pool, bwe_divide_up(cells->size, CODEWORDS_PER_TASK),
                     estimate_codewords, &(estimation){cells, stride});
}
