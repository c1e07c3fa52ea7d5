/* The cells of one part. A cell holds the training vectors that are coded by one codeword. From the
 * sums over a cell follow its centroid, and what splitting it or merging it would change. */
#ifndef BWEKIT_TRAIN_LBG_CENTROIDS_H
#define BWEKIT_TRAIN_LBG_CENTROIDS_H

#include "bwekit/parallel.h"
#include "kernels/vq/sums.h"
#include "vq/search_index.h"

typedef struct {
    bwe_pool *pool;
    size_t size;      /* the codewords in use */
    float *codewords; /* [size][members.dim] */
    /* This rank's vectors, with the cell and the error of each. */
    bwe_summands members;
    /* Writes the cells and errors of `count` members from `first` on. It is called just before they
     * are summed, so that they are still in the cache. It is NULL if they are known already. */
    void (*assign)(void *context, size_t first, size_t count, int worker);
    void *context;

    /* bwe_cells_update sets the rest, over all ranks. */
    double *sums;          /* [size][bwe_cells_width], laid out as in kernels/vq/sums.h */
    double error, vectors; /* the totals of all cells */
    size_t empty;          /* cells without a vector */
} bwe_cells;

static inline size_t bwe_cells_width(const bwe_cells *cells)
{
    return bwe_cell_row(cells->members.dim) * (cells->members.vectors.weights ? 2 : 1);
}

static inline const double *bwe_cell_sums(const bwe_cells *cells, size_t cell)
{
    return cells->sums + cell * bwe_cells_width(cells);
}

/* These three read the sums of one cell: its number of vectors, their total error, and the sum of
 * their weights in one column. */
static inline double bwe_cell_count(const bwe_cells *cells, const double *sums)
{
    return sums[cells->members.dim];
}

static inline double bwe_cell_error(const bwe_cells *cells, const double *sums)
{
    return sums[cells->members.dim + 1];
}

static inline double bwe_cell_weight(const bwe_cells *cells, const double *sums, size_t column)
{
    const size_t dim = cells->members.dim;
    return sums[cells->members.vectors.weights ? bwe_cell_row(dim) + column : dim];
}

/* Writes centroid[dim] from the sums of a cell that is not empty. */
static inline void bwe_cell_centroid(const bwe_cells *cells, const double *sums,
                                     double *restrict centroid)
{
    const size_t dim = cells->members.dim;
    if (cells->members.vectors.weights)
        for (size_t j = 0; j < dim; j++)
            centroid[j] = sums[j] / sums[bwe_cell_row(dim) + j];
    else
        for (size_t j = 0; j < dim; j++)
            centroid[j] = sums[j] / sums[dim];
}

/* Work on all the cells is divided into tasks. These give their number, and the first cell of each.
 * A task ends where the next one starts. */
size_t bwe_cells_tasks(const bwe_cells *cells);
size_t bwe_cells_task_start(const bwe_cells *cells, size_t task);

/* Assigns every vector to a cell, and fills in the sums and the totals. */
BWE_MUST_USE bwe_status bwe_cells_update(bwe_cells *cells, bwe_error *err);

/* Writes sums[size][width]. Without planes, it assigns the vectors and sums them all. With one
 * plane for each cell, it keeps the assignment and sums only the vectors on the positive side. */
BWE_MUST_USE bwe_status bwe_cells_sum(const bwe_cells *cells, const float *planes, double *sums,
                                      bwe_error *err);

/* Moves each codeword c to c + relaxation * (centroid - c). Any factor between 0 and 2 lowers the
 * error, and one near 2 converges in far fewer iterations than 1 does. */
void bwe_cells_move_codewords(bwe_cells *cells, double relaxation);

typedef struct {
    size_t size; /* to grow to, if there are enough cells that can be split */
    /* The relocation threshold. A codeword is taken from its cell if a split elsewhere gains more
     * than this times the loss of merging its cell with a neighbour. 0 relocates none. */
    double threshold;
    bwe_search_index *search_index; /* scratch for finding neighbours, unless the threshold is 0 */
    uint64_t seed;
    size_t unfilled, relocated; /* the results: cells that are still empty, and codewords taken */
} bwe_split_plan;

/* Splits the cells where that lowers the error most. It follows bwe_cells_update. The second
 * codeword of a split comes from an empty cell if there is one, then from growth, and then from
 * relocation. */
BWE_MUST_USE bwe_status bwe_cells_split(bwe_cells *cells, bwe_split_plan *plan, bwe_error *err);

#endif
