#include "vq/cells.h"

#include "base/parallel.h"

enum {
    PIECE = 4096,          /* vectors that stay in the cache between labelling and summing */
    BLOCK_PER_WORD = 16,   /* vectors, so that merging sums costs less than making them */
    BLOCKS_PER_THREAD = 8, /* with fewer, labelling is shared out more finely on its own */
    WORDS_PER_TASK = 2048,
    FEW_MEMBERS = 8,
};

typedef struct {
    bwe_members members;
    size_t dim, block;
    const float *planes;
} summing;

static void label_piece(void *context, size_t piece, int worker)
{
    const bwe_members *members = context;
    const size_t first = piece * PIECE;
    members->label(members->context, first, bwe_min(PIECE, members->vectors.count - first), worker);
}

static void sum_block(void *context, size_t block, int worker, double *sums)
{
    summing *job = context;
    const bwe_members *members = &job->members;
    const size_t end = bwe_min((block + 1) * job->block, members->vectors.count);
    for (size_t first = block * job->block; first < end; first += PIECE) {
        if (members->label)
            label_piece(&job->members, first / PIECE, worker);
        const bwe_vectors some = bwe_vectors_slice(&members->vectors, first, PIECE);
        bwe_sums()->add(&some, job->dim, members->cells + first, members->errors + first,
                        job->planes, sums);
    }
}

bwe_status bwe_cells_sum(const bwe_cells *cells, const bwe_members *members, const float *planes,
                         double *sums, bwe_error *err)
{
    const size_t count = members->vectors.count;
    summing job = {*members, cells->dim, bwe_round_up(BLOCK_PER_WORD * cells->size, PIECE), planes};
    const size_t blocks = bwe_divide_up(count, job.block);
    if (members->label && job.block > PIECE &&
        blocks < BLOCKS_PER_THREAD * (size_t)bwe_team_threads(cells->team)) {
        bwe_parallel_for(cells->team, bwe_divide_up(count, PIECE), label_piece, &job.members);
        job.members.label = NULL;
    }
    return bwe_reduce(cells->team, blocks, sum_block, &job, sums,
                      cells->size * bwe_cells_width(cells), err);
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

static void estimate_words(void *context, size_t task, int worker)
{
    (void)worker;
    const estimation *job = context;
    const bwe_cells *cells = job->cells;
    const size_t end = bwe_min((task + 1) * WORDS_PER_TASK, cells->size);
    for (size_t cell = task * WORDS_PER_TASK; cell < end; cell++) {
        const double *sums = cells->sums + cell * bwe_cells_width(cells);
        const double count = bwe_cell_count(cells, sums);
        /* A small cell has little to gain from overshooting, and could lose all its members. */
        const double overshoot = count < FEW_MEMBERS ? 0 : job->stride - 1;
        float *word = cells->words + cell * cells->dim;
        for (size_t j = 0; count > 0 && j < cells->dim; j++) {
            const double centroid = sums[j] / bwe_cell_mass(cells, sums, j);
            word[j] = (float)(centroid + overshoot * (centroid - word[j]));
        }
    }
}

void bwe_cells_estimate(bwe_cells *cells, double stride)
{
    bwe_parallel_for(cells->team, bwe_divide_up(cells->size, WORDS_PER_TASK), estimate_words,
                     &(estimation){cells, stride});
}
