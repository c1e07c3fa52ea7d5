/* The symmetric eigenproblem. Householder reflections reduce the matrix A to a tridiagonal T, and
 * the implicit QR algorithm with Wilkinson's shift diagonalizes that by Givens rotations:
 *
 *   A = Q T Q',  Q = H_(n-1) .. H_1
 *   D = G T G',  G = G_last .. G_1
 *
 * The eigenvectors are the columns of Q G'. */
#include "base/algebra.h"

#include "bwekit/limits.h"
#include "kernels/doubles.h"

#include <float.h>
#include <math.h>
#include <string.h>

/* An eigenvalue takes under two sweeps on average. The limit ends the work on a matrix with NaN. */
enum { SWEEPS_PER_ROW = 8 };

typedef struct {
    double diagonal[BWE_MAX_DIM], beside[BWE_MAX_DIM]; /* beside[i] is T[i][i + 1] */
    double negligible;                                 /* a value that counts as 0 */
    size_t unfinished; /* from this row on, the diagonal holds eigenvalues */
} tridiagonal;

/* One QR step, which rotates rows i and i + 1 for each i from `first` to first + count - 1. */
typedef struct {
    size_t first, count;
} sweep;

static double dot(const double *a, const double *b, size_t count)
{
    double sum = 0;
    for (size_t i = 0; i < count; i++)
        sum += a[i] * b[i];
    return sum;
}

/* Replaces x[count] by the v for which H = I - v v' leaves only the last element of x, and returns
 * what H makes of that element. */
static double make_reflector(double *x, size_t count, double negligible)
{
    const double last = x[count - 1], rest = dot(x, x, count - 1);
    if (rest <= negligible * negligible) {
        memset(x, 0, count * sizeof *x);
        return last;
    }
    const double length = copysign(sqrt(rest + last * last), last);
    const double factor = 1 / sqrt(length * (length + last));
    x[count - 1] += length;
    for (size_t i = 0; i < count; i++)
        x[i] *= factor;
    return -length;
}

/* Works from the last row up, and leaves the v of H_k in row k, before the diagonal. H A H is
 * A - v w' - w v', where w = A v - (v'A v / 2) v. That update is put off until the next product
 * A v, so that a step passes over the matrix only once. */
static void tridiagonalize(double *matrix, size_t n, tridiagonal *t)
{
    double largest = 0;
    for (size_t i = 0; i < n * n; i++)
        largest = fabs(matrix[i]) > largest ? fabs(matrix[i]) : largest;
    t->negligible = DBL_EPSILON * largest;
    t->unfinished = n;
    double w[BWE_MAX_DIM], product[BWE_MAX_DIM];
    const double *v = memset(w, 0, n * sizeof *w);
    for (size_t k = n; k-- > 0;) {
        double *row = matrix + k * n;
        for (size_t j = 0; j <= k; j++)
            row[j] -= v[k] * w[j] + w[k] * v[j];
        t->diagonal[k] = row[k];
        if (k == 0)
            break;
        t->beside[k - 1] = make_reflector(row, k, t->negligible);
        bwe_doubles()->update_and_multiply(matrix, n, k, v, w, row, product);
        v = row;
        const double half = dot(v, product, k) / 2;
        for (size_t j = 0; j < k; j++)
            w[j] = product[j] - half * v[j];
    }
}

/* Replaces z[rows][columns] by H z, where H is the reflection with the vector v[rows]. */
static void reflect(const double *v, size_t rows, size_t columns, double *z, size_t stride)
{
    double along[BWE_MAX_DIM];
    memset(along, 0, columns * sizeof *along);
    bwe_doubles()->multiply_add(&(bwe_double_product){1, columns, rows, v, 0, 1, z, stride}, 1,
                                along, 0);
    bwe_doubles()->multiply_add(&(bwe_double_product){rows, columns, 1, v, 1, 0, along, 0}, -1, z,
                                stride);
}

static double wilkinson_shift(const tridiagonal *t, size_t last)
{
    const double half = (t->diagonal[last - 1] - t->diagonal[last]) / 2;
    const double square = t->beside[last - 1] * t->beside[last - 1];
    return t->diagonal[last] - square / (half + copysign(sqrt(half * half + square), half));
}

/* Makes one step on the last block of T that does not split, and writes its rotations. If that
 * block is a single row, the step has no rotations, and finishes the row. */
static sweep qr_step(tridiagonal *t, bwe_rotation *rotations)
{
    double *d = t->diagonal, *e = t->beside;
    const size_t last = t->unfinished - 1;
    size_t first = last;
    while (first > 0 && fabs(e[first - 1]) > t->negligible)
        first--;
    if (first == last) {
        t->unfinished--;
        return (sweep){first, 0};
    }
    double x = d[first] - wilkinson_shift(t, last), bulge = e[first];
    for (size_t k = first; k < last; k++) {
        const double length = sqrt(x * x + bulge * bulge);
        const double c = length > 0 ? x / length : 1, s = length > 0 ? bulge / length : 0;
        const double change = (d[k + 1] - d[k]) * s + 2 * c * e[k];
        *rotations++ = (bwe_rotation){c, s};
        d[k] += s * change;
        d[k + 1] -= s * change;
        x = e[k] = c * change - e[k];
        if (k > first)
            e[k - 1] = length;
        if (k + 1 < last) {
            bulge = s * e[k + 1];
            e[k + 1] *= c;
        }
    }
    return (sweep){first, last - first};
}

static void transpose(const double *from, size_t from_row, size_t rows, size_t columns, double *to)
{
    for (size_t j = 0; j < columns; j++)
        for (size_t i = 0; i < rows; i++)
            to[j * rows + i] = from[i * from_row + j];
}

static void set_diagonal(double *matrix, size_t n, double value)
{
    memset(matrix, 0, n * n * sizeof *matrix);
    for (size_t i = 0; i < n; i++)
        matrix[i * n + i] = value;
}

void bwe_eigen(double *matrix, size_t n, double *vectors)
{
    tridiagonal t;
    tridiagonalize(matrix, n, &t);
    set_diagonal(vectors, n, 1);
    for (size_t k = 1; k < n; k++)
        reflect(matrix + k * n, k, k, vectors, n);
    transpose(memcpy(matrix, vectors, n * n * sizeof *matrix), n, n, n, vectors);
    for (size_t steps = 0; t.unfinished && steps < SWEEPS_PER_ROW * n; steps++) {
        bwe_rotation rotations[BWE_MAX_DIM];
        const sweep step = qr_step(&t, rotations);
        bwe_doubles()->rotate(rotations, step.count, 1, vectors + step.first * n, n, n);
    }
    set_diagonal(matrix, n, 0);
    for (size_t i = 0; i < n; i++)
        matrix[i * n + i] = t.diagonal[i];
}

/* With the eigenvalues l and eigenvectors z, the floored matrix is both
 *
 *   A + sum over l < least of (least - l) z z'   and   least I + sum over l > least of (l - least)
 * z z'
 *
 * So only the eigenvectors on one side of the floor are needed, and the side with fewer is taken.
 * The QR algorithm stops once it has their eigenvalues. Its rotations are kept, and are then
 * applied in reverse to those vectors alone. */
struct bwe_floor_workspace {
    tridiagonal t;
    double least, side;       /* side is 1 for the eigenvalues over the floor, or -1 */
    double *matrix, *vectors; /* the vectors are columns */
    sweep *sweeps;
    bwe_rotation *rotations;
    size_t sweep_count, rotation_count;
};

enum { VECTOR_PAD = 8 };

bwe_floor_workspace *bwe_floor_workspace_make(size_t n, bwe_arena *arena)
{
    bwe_floor_workspace *work = BWE_NEW(arena, 1, bwe_floor_workspace);
    if (!work)
        return NULL;
    work->matrix = BWE_NEW(arena, n * n, double);
    work->vectors = BWE_NEW(arena, n * bwe_round_up(n, VECTOR_PAD), double);
    work->sweeps = BWE_NEW(arena, SWEEPS_PER_ROW * n, sweep);
    work->rotations = BWE_NEW(arena, SWEEPS_PER_ROW * n * n, bwe_rotation);
    return work;
}

/* How far an eigenvalue is from the floor, on the side that is wanted. */
static double excess(const bwe_floor_workspace *work, size_t row)
{
    return work->side * (work->t.diagonal[row] - work->least);
}

/* The number of wanted eigenvalues in the unfinished rows. By Sylvester's law of inertia, it is
 * that of the positive pivots of side (T - least I). */
static size_t count_wanted(const bwe_floor_workspace *work)
{
    size_t count = 0;
    double pivot = 1;
    for (size_t i = 0; i < work->t.unfinished; i++) {
        const double beside = i ? work->t.beside[i - 1] : 0;
        pivot = excess(work, i) - beside * beside / (pivot != 0 ? pivot : -DBL_MIN);
        count += pivot > 0;
    }
    return count;
}

/* Returns the number of wanted eigenvalues, all of which are then in finished rows. */
static size_t find_eigenvalues(bwe_floor_workspace *work, size_t n)
{
    size_t found = 0, left = count_wanted(work);
    work->sweep_count = work->rotation_count = 0;
    while (left && work->t.unfinished && work->sweep_count < SWEEPS_PER_ROW * n) {
        const sweep step = qr_step(&work->t, work->rotations + work->rotation_count);
        work->sweeps[work->sweep_count++] = step;
        work->rotation_count += step.count;
        if (step.count || !(excess(work, step.first) > 0))
            continue;
        found++;
        /* Rounding can put an eigenvalue on the other side than it was counted on. */
        if (--left == 0)
            left = count_wanted(work);
    }
    return found;
}

/* Makes vectors[n][stride], in which each eigenvector has the square root of its excess as its
 * length. */
static void find_eigenvectors(const bwe_floor_workspace *work, size_t n, size_t stride)
{
    memset(work->vectors, 0, n * stride * sizeof *work->vectors);
    for (size_t row = work->t.unfinished, column = 0; row < n; row++)
        if (excess(work, row) > 0)
            work->vectors[row * stride + column++] = sqrt(excess(work, row));
    const bwe_rotation *end = work->rotations + work->rotation_count;
    for (size_t i = work->sweep_count; i-- > 0; end -= work->sweeps[i].count) {
        const sweep step = work->sweeps[i];
        if (step.count)
            bwe_doubles()->rotate(end - 1, step.count, -1,
                                  work->vectors + (step.first + step.count) * stride, stride,
                                  stride);
    }
    for (size_t k = 1; k < n; k++)
        reflect(work->matrix + k * n, k, stride, work->vectors, stride);
}

void bwe_floor_eigenvalues(double *matrix, size_t n, double least, bwe_floor_workspace *work)
{
    /* Usually none is under the floor, which a Cholesky factorization shows sooner. */
    memcpy(work->matrix, matrix, n * n * sizeof *matrix);
    for (size_t i = 0; i < n; i++)
        work->matrix[i * n + i] -= least;
    if (bwe_cholesky(&(bwe_equations){work->matrix, n, n, n}))
        return;
    tridiagonalize(memcpy(work->matrix, matrix, n * n * sizeof *matrix), n, &work->t);
    work->least = least;
    work->side = 1;
    if (2 * count_wanted(work) > n)
        work->side = -1;
    const size_t count = find_eigenvalues(work, n), stride = bwe_round_up(count, VECTOR_PAD);
    find_eigenvectors(work, n, stride);
    if (work->side > 0)
        set_diagonal(matrix, n, least);
    transpose(work->vectors, stride, n, count, work->matrix);
    bwe_doubles()->multiply_add(
        &(bwe_double_product){n, n, count, work->vectors, stride, 1, work->matrix, n}, 1, matrix,
        n);
}
