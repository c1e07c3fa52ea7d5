/* Each algorithm here works on a range of rows by halving it: it finishes one half, takes that
 * half's part out of the other by a matrix product, and then finishes the other. So nearly all the
 * arithmetic is in large products. */
#include "algebra/algebra.h"

#include "kernels/doubles.h"

#include <math.h>
#include <string.h>

/* A product of which only the upper triangle is needed is made in bands of this many rows. */
enum { BAND_ROWS = 24 };

static double *at(const bwe_equations *e, size_t row, size_t column)
{
    return e->values + row * e->stride + column;
}

/* Where it can, this cuts at a multiple of 8, which keeps the vectors of the products aligned. */
static size_t middle_of(size_t first, size_t end)
{
    const size_t half = (end - first) / 2;
    return first + (half < 8 ? half : bwe_round_up(half, 8));
}

static void divide_row(const bwe_equations *e, size_t row, size_t first, size_t end, double divisor)
{
    const double factor = 1 / divisor;
    for (double *value = at(e, row, first); value < at(e, row, end); value++)
        *value *= factor;
}

static bool factor_rows(const bwe_equations *e, size_t first, size_t end)
{
    if (end - first == 1) {
        const double pivot = *at(e, first, first);
        if (pivot > 0)
            divide_row(e, first, first, e->columns, sqrt(pivot));
        return pivot > 0;
    }
    const size_t middle = middle_of(first, end);
    if (!factor_rows(e, first, middle))
        return false;
    for (size_t row = middle; row < end; row += BAND_ROWS)
        bwe_doubles()->multiply_add(
            &(bwe_double_product){bwe_min(BAND_ROWS, end - row), e->columns - row, middle - first,
                                  at(e, first, row), 1, e->stride, at(e, first, row), e->stride},
            -1, at(e, row, row), e->stride);
    return factor_rows(e, middle, end);
}

bool bwe_cholesky(const bwe_equations *equations)
{
    return !equations->rows || factor_rows(equations, 0, equations->rows);
}

static void substitute_rows(const bwe_equations *e, size_t first, size_t end)
{
    if (end - first == 1) {
        divide_row(e, first, e->rows, e->columns, *at(e, first, first));
        return;
    }
    const size_t middle = middle_of(first, end);
    substitute_rows(e, middle, end);
    bwe_doubles()->multiply_add(&(bwe_double_product){middle - first, e->columns - e->rows,
                                                      end - middle, at(e, first, middle), e->stride,
                                                      1, at(e, middle, e->rows), e->stride},
                                -1, at(e, first, e->rows), e->stride);
    substitute_rows(e, first, middle);
}

void bwe_back_substitute(const bwe_equations *equations)
{
    if (equations->rows)
        substitute_rows(equations, 0, equations->rows);
}

/* Solves U'W = I by forward substitution. W grows below the diagonal, and each part of U is cleared
 * after its last use. */
static void invert_rows(const bwe_equations *e, size_t first, size_t end)
{
    if (end - first == 1) {
        const double pivot = *at(e, first, first);
        *at(e, first, first) = 1;
        divide_row(e, first, 0, end, pivot);
        return;
    }
    const size_t middle = middle_of(first, end);
    invert_rows(e, first, middle);
    bwe_doubles()->multiply_add(&(bwe_double_product){end - middle, middle, middle - first,
                                                      at(e, first, middle), 1, e->stride,
                                                      at(e, first, 0), e->stride},
                                -1, at(e, middle, 0), e->stride);
    for (size_t row = first; row < middle; row++)
        memset(at(e, row, middle), 0, (end - middle) * sizeof(double));
    invert_rows(e, middle, end);
}

bool bwe_inverse_cholesky(double *matrix, size_t n)
{
    const bwe_equations equations = {matrix, n, n, n};
    if (!bwe_cholesky(&equations))
        return false;
    for (size_t row = 0; row < n; row++)
        memset(matrix + row * n, 0, row * sizeof *matrix);
    if (n)
        invert_rows(&equations, 0, n);
    return true;
}
