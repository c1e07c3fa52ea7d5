/* The two halves of a Lloyd iteration: updating the cells, and moving the codewords. */
#include "train/lbg/centroids.h"

#include "bwekit/limits.h"
#include "parallel/parallel.h"

enum { SMALL_CELL = 8 }; /* vectors */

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
    const size_t end = bwe_cells_task_start(cells, task + 1);
    for (size_t cell = bwe_cells_task_start(cells, task); cell < end; cell++) {
        const double *sums = bwe_cell_sums(cells, cell);
        const double count = bwe_cell_count(cells, sums);
        /* A small cell has little to gain from overshooting, and could lose all its members. */
        const double overshoot = count < SMALL_CELL ? 0 : job->relaxation - 1;
        float *codeword = cells->codewords + cell * cells->members.dim;
        if (count == 0)
            continue;
        double centroid[BWE_MAX_DIM];
        bwe_cell_centroid(cells, sums, centroid);
        for (size_t j = 0, dim = cells->members.dim; j < dim; j++)
            codeword[j] = (float)(centroid[j] + overshoot * (centroid[j] - codeword[j]));
    }
}

void bwe_cells_move_codewords(bwe_cells *cells, double relaxation)
{
    bwe_parallel_for(cells->pool, bwe_cells_tasks(cells), move_codewords,
                     &(move_job){cells, relaxation});
}
