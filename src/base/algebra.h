/* Small dense algebra in double precision. Matrices are n by n and row-major. */
#ifndef BWEKIT_BASE_ALGEBRA_H
#define BWEKIT_BASE_ALGEBRA_H

#include <stdbool.h>
#include <stddef.h>

/* Replaces a symmetric matrix A by the lower triangular L with A = L L'. Returns false, leaving
 * garbage, unless A is positive definite. */
bool bwe_cholesky(double *matrix, size_t n);

/* Replaces b[n] by the solution v of L L' v = b, where L is `factor`. */
void bwe_cholesky_solve(const double *factor, size_t n, double *b);

/* Replaces a lower triangular matrix by its inverse. */
void bwe_invert_lower(double *factor, size_t n);

/* Diagonalizes a symmetric matrix in place, leaving its eigenvalues on the diagonal, unsorted.
 * Row i of `vectors` becomes the unit eigenvector of the i-th eigenvalue. */
void bwe_eigen(double *matrix, size_t n, double *vectors);

#endif
