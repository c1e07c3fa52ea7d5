/* The cells of one part: their statistics over all ranks, and the new codewords that follow. */
#ifndef BWEKIT_TRAIN_LBG_CELLS_H
#define BWEKIT_TRAIN_LBG_CELLS_H

#include "bwekit/parallel.h"
#include "kernels/sums.h"
#include "vq/search_index.h"

/* This rank's vectors with their cells and errors. `label`, unless NULL, must first be called to
 * write those, for any ranges that cover the vectors. */
typedef struct {
    bwe_vectors vectors;
    const uint32_t *cells;
    const float *errors;
    void (*label)(void *context, size_t first, size_t count, int worker);
    void *context;
} bwe_members;

typedef struct {
    bwe_pool *pool;
    size_t dim, size; /* size counts the codewords in use */
    bool weighted;
    float *codewords;
    double *sums;          /* [size][bwe_cells_width] */
    double error, vectors; /* totals */
    size_t empty;          /* cells without a vector */
} bwe_cells;

static inline size_t bwe_cells_width(const bwe_cells *cells)
{
    return bwe_cell_row(cells->dim) * (cells->weighted ? 2 : 1);
}

static inline double bwe_cell_count(const bwe_cells *cells, const double *sums)
{
    return sums[cells->dim];
}

static inline double bwe_cell_error(const bwe_cells *cells, const double *sums)
{
    return sums[cells->dim + 1];
}

/* The sum of the weights of a column. */
static inline double bwe_cell_mass(const bwe_cells *cells, const double *sums, size_t column)
{
    return cells->weighted ? sums[bwe_cell_row(cells->dim) + column] : sums[cells->dim];
}

/* Writes sums[size][width], of all members or, with planes, of those beyond their cell's plane. */
BWE_MUST_USE bwe_status bwe_cells_sum(const bwe_cells *cells, const bwe_members *members,
                                      const float *planes, double *sums, bwe_error *err);

/* Fills in the sums and the totals. */
BWE_MUST_USE bwe_status bwe_cells_gather(bwe_cells *cells, const bwe_members *members,
                                         bwe_error *err);

/* Moves each codeword `stride` times the way to its centroid. Any stride between 0 and 2 lowers the
 * error, and one near 2 converges in far fewer iterations than 1. */
void bwe_cells_estimate(bwe_cells *cells, double stride);

typedef struct {
    size_t size; /* to grow to, if the cells can be split that often */
    bwe_search_index
        *search_index; /* with room for the codewords; NULL moves none that has members */
    double caution;    /* a codeword moves if the gain is over this share of the most it can lose */
    uint64_t seed;
    size_t unfilled, moved; /* results: cells that are still empty, and codewords that moved */
} bwe_reseeding;

/* After bwe_cells_gather: splits the cells where that gains most, using the codewords of empty
 * cells, then new codewords, and then those codewords that are least missed. */
BWE_MUST_USE bwe_status bwe_cells_reseed(bwe_cells *cells, const bwe_members *members,
                                         bwe_reseeding *plan, bwe_error *err);

#endif
