/* Dense linear algebra in double precision. Matrices are row-major. */
#ifndef BWEKIT_ALGEBRA_ALGEBRA_H
#define BWEKIT_ALGEBRA_ALGEBRA_H

#include "base/memory.h"

/* This keeps several partial sums, so that an addition need not wait for the one before. */
static inline double bwe_dot(const double *a, const double *b, size_t count)
{
    double sums[4] = {0};
    size_t i = 0;
    for (; i + 4 <= count; i += 4)
        for (size_t part = 0; part < 4; part++)
            sums[part] += a[i + part] * b[i + part];
    for (; i < count; i++)
        sums[0] += a[i] * b[i];
    return (sums[0] + sums[1]) + (sums[2] + sums[3]);
}

/* cholesky.c */

/* The equations A X = B as one matrix [A | B], where A is symmetric and only its upper triangle is
 * read. B may have no columns. */
typedef struct {
    double *values;
    size_t rows, columns, stride; /* stride is the number of doubles from one row to the next */
} bwe_equations;

/* Replaces the upper triangle of A by U with A = U'U, and B by U'^-1 B. Leaves garbage below the
 * diagonal. Returns false unless A is positive definite. */
bool bwe_cholesky(const bwe_equations *equations);

/* After bwe_cholesky, replaces B by the solution X. */
void bwe_back_substitute(const bwe_equations *equations);

/* Replaces a symmetric matrix[n][n] by the lower triangular W for which W'W is its inverse. Returns
 * false, leaving garbage, unless it is positive definite. */
bool bwe_inverse_cholesky(double *matrix, size_t n);

/* eigen.c. Here n is at most BWE_MAX_DIM, and the error of an eigenvalue is a small multiple of the
 * rounding error of the largest. */

/* One thread's scratch for matrices of size n. The caller checks the arena. */
typedef struct bwe_floor_workspace bwe_floor_workspace;
bwe_floor_workspace *bwe_floor_workspace_make(size_t n, bwe_arena *arena);

/* Raises the eigenvalues of a symmetric matrix[n][n] that are under `least` to it. */
void bwe_floor_eigenvalues(double *matrix, size_t n, double least, bwe_floor_workspace *workspace);

#endif
