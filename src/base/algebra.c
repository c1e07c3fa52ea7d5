#include "base/algebra.h"

#include <float.h>
#include <math.h>

enum { MAX_SWEEPS = 60 };

bool bwe_cholesky(double *matrix, size_t n)
{
    for (size_t j = 0; j < n; j++) {
        double *pivot_row = matrix + j * n;
        if (!(pivot_row[j] > 0))
            return false;
        const double pivot = sqrt(pivot_row[j]);
        for (size_t k = j; k < n; k++)
            pivot_row[k] /= pivot;
        /* The updates go to the upper triangle, whose rows are contiguous in memory. Each finished
         * row of it is then moved to the matching column of the lower triangle. */
        for (size_t i = j + 1; i < n; i++) {
            double *row = matrix + i * n;
            row[j] = pivot_row[i];
            for (size_t k = i; k < n; k++)
                row[k] -= row[j] * pivot_row[k];
            pivot_row[i] = 0;
        }
    }
    return true;
}

void bwe_cholesky_solve(const double *factor, size_t n, double *b)
{
    for (size_t i = 0; i < n; i++) {
        for (size_t k = 0; k < i; k++)
            b[i] -= factor[i * n + k] * b[k];
        b[i] /= factor[i * n + i];
    }
    for (size_t i = n; i-- > 0;) {
        b[i] /= factor[i * n + i];
        for (size_t k = 0; k < i; k++)
            b[k] -= factor[i * n + k] * b[i];
    }
}

void bwe_invert_lower(double *factor, size_t n)
{
    for (size_t i = 0; i < n; i++) {
        double *row = factor + i * n;
        row[i] = 1 / row[i];
        for (size_t k = 0; k < i; k++) {
            const double weight = -row[k] * row[i];
            row[k] = 0;
            for (size_t j = 0; j <= k; j++)
                row[j] += weight * factor[k * n + j];
        }
    }
}

/* Applies a Givens rotation to two rows or two columns. */
static void rotate(double *a, double *b, size_t n, size_t stride, double cosine, double sine)
{
    for (size_t i = 0; i < n * stride; i += stride) {
        const double first = a[i], second = b[i];
        a[i] = cosine * first - sine * second;
        b[i] = sine * first + cosine * second;
    }
}

/* This is the cyclic Jacobi method. It is slower than the QR algorithm, but it is short, and it
 * finds small eigenvalues accurately. */
void bwe_eigen(double *matrix, size_t n, double *vectors)
{
    for (size_t i = 0; i < n * n; i++)
        vectors[i] = i % (n + 1) == 0;
    bool moved = true;
    for (int sweep = 0; moved && sweep < MAX_SWEEPS; sweep++) {
        moved = false;
        for (size_t p = 0; p < n; p++)
            for (size_t q = p + 1; q < n; q++) {
                const double pp = matrix[p * n + p], qq = matrix[q * n + q], pq = matrix[p * n + q];
                if (fabs(pq) <= DBL_EPSILON * (fabs(pp) + fabs(qq)))
                    continue;
                const double ratio = (qq - pp) / (2 * pq);
                const double tangent = copysign(1, ratio) / (fabs(ratio) + sqrt(1 + ratio * ratio));
                const double cosine = 1 / sqrt(1 + tangent * tangent), sine = tangent * cosine;
                rotate(matrix + p * n, matrix + q * n, n, 1, cosine, sine);
                rotate(matrix + p, matrix + q, n, n, cosine, sine);
                rotate(vectors + p * n, vectors + q * n, n, 1, cosine, sine);
                moved = true;
            }
    }
}
