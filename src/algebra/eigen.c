/* The symmetric eigenproblem. Householder reflections reduce the matrix A to a tridiagonal T, and
 * the implicit QR algorithm with Wilkinson's shift diagonalizes that by Givens rotations:
 *
 *   A = Q T Q',  Q = H_(n-1) .. H_1
 *   D = G T G',  G = G_last .. G_1
 *
 * The eigenvectors are the columns of Q G'. The reduction starts at the last row of A, and leaves
 * the large eigenvalues near its start. The QR algorithm splits them off soonest if they are at the
 * top, so the rows of T are numbered in the reverse order of those of A. */
#include "algebra/algebra.h"

#include "bwekit/limits.h"
#include "kernels/doubles.h"

#include <float.h>
#include <math.h>
#include <string.h>

/* An eigenvalue takes under two sweeps on average. The limit ends the work on a matrix with NaN. */
enum { SWEEPS_PER_ROW = 8 };

/* So many reflections are applied at once, to so many columns. */
enum { GROUP = 12, STRIP = 64 };

typedef struct {
    double diagonal[BWE_MAX_DIM], beside[BWE_MAX_DIM]; /* beside[i] is T[i][i + 1] */
    double negligible;                                 /* a value that counts as 0 */
    size_t unfinished; /* the QR algorithm is done with the rows from this one on */
} tridiagonal;

/* One QR step, which rotates rows i and i + 1 for each i from `first` to first + count - 1. */
typedef struct {
    size_t first, count;
} sweep;

/* Replaces x[count] by the v for which H = I - v v' leaves only the last element of x, and returns
 * what H makes of that element. */
static double make_reflector(double *x, size_t count, double negligible)
{
    const double last = x[count - 1], rest = bwe_dot(x, x, count - 1);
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

/* Works from the last row up, and leaves the v of H_k in row k, which is 0 from the diagonal on. H
 * A H is A - v w' - w v', where w = A v - (v'A v / 2) v. That update is put off until the next
 * product A v, so that a step passes over the matrix only once. */
static void tridiagonalize(double *matrix, size_t n, tridiagonal *t)
{
    double squares = 0;
    for (size_t i = 0; i < n; i++)
        squares += bwe_dot(matrix + i * n, matrix + i * n, i + 1);
    t->negligible = DBL_EPSILON * sqrt(squares / (double)bwe_max(n, 1));
    t->unfinished = n;
    double w[BWE_MAX_DIM], product[BWE_MAX_DIM];
    const double *v = memset(w, 0, n * sizeof *w);
    for (size_t k = n; k-- > 0;) {
        double *row = matrix + k * n;
        for (size_t j = 0; j <= k; j++)
            row[j] -= v[k] * w[j] + w[k] * v[j];
        t->diagonal[n - 1 - k] = row[k];
        memset(row + k, 0, (n - k) * sizeof *row);
        if (k == 0)
            break;
        t->beside[n - 1 - k] = make_reflector(row, k, t->negligible);
        bwe_doubles()->update_and_multiply(matrix, n, k, v, w, row, product);
        v = row;
        const double half = bwe_dot(v, product, k) / 2;
        for (size_t j = 0; j < k; j++)
            w[j] = product[j] - half * v[j];
    }
}

/* Replaces z[n][columns] by Q z, from the reflectors that tridiagonalize left. They are applied in
 * groups: with their vectors as the rows of V, z becomes z - V'Y. Row i of Y is v_i'z, corrected
 * for the reflections before it. */
static void reflect(const double *reflectors, size_t n, double *z, size_t columns)
{
    const bwe_doubles_kernels *kernels = bwe_doubles();
    for (size_t first = 1; first < n; first += GROUP) {
        const size_t count = bwe_min(GROUP, n - first), rows = first + count - 1;
        const double *v = reflectors + first * n;
        double overlaps[GROUP][GROUP];
        for (size_t i = 0; i < count; i++)
            for (size_t j = 0; j < i; j++)
                overlaps[i][j] = bwe_dot(v + i * n, v + j * n, first + j);
        for (size_t left = 0; left < columns; left += STRIP) {
            const size_t width = bwe_min(STRIP, columns - left);
            _Alignas(64) double y[GROUP * STRIP] = {0};
            kernels->multiply_add(
                &(bwe_double_product){count, width, rows, v, n, 1, z + left, columns}, 1, y, STRIP);
            for (size_t i = 1; i < count; i++)
                kernels->multiply_add(
                    &(bwe_double_product){1, width, i, overlaps[i], 0, 1, y, STRIP}, -1,
                    y + i * STRIP, STRIP);
            kernels->multiply_add(&(bwe_double_product){rows, width, count, v, 1, n, y, STRIP}, -1,
                                  z + left, columns);
        }
    }
}

static double wilkinson_shift(const tridiagonal *t, size_t last)
{
    const double half = (t->diagonal[last - 1] - t->diagonal[last]) / 2;
    const double square = t->beside[last - 1] * t->beside[last - 1];
    return t->diagonal[last] - square / (half + copysign(sqrt(half * half + square), half));
}

/* The first row of the last unfinished block of T that does not split. */
static size_t last_block(const tridiagonal *t)
{
    size_t first = t->unfinished - 1;
    while (first > 0 && fabs(t->beside[first - 1]) > t->negligible)
        first--;
    return first;
}

/* Makes one step on that block, which must have two rows or more, and writes its rotations. */
static sweep qr_step(tridiagonal *t, size_t first, bwe_rotation *rotations)
{
    double *d = t->diagonal, *e = t->beside;
    const size_t last = t->unfinished - 1;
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

/* With the eigenvalues l and eigenvectors z, the floored matrix equals each of
 *
 *   A + sum over l < least of (least - l) z z'
 *   least I + sum over l > least of (l - least) z z'
 *
 * So only the eigenvectors on one side of the floor are needed, and the side with fewer is taken.
 * The QR algorithm skips each block of T that has none of their eigenvalues. Its rotations are
 * kept, and are then applied in reverse to those vectors alone. */
struct bwe_floor_workspace {
    tridiagonal t;
    double least, side;       /* side is 1 for the eigenvalues over the floor, or -1 */
    double *matrix, *vectors; /* the vectors are columns */
    sweep *sweeps;
    bwe_rotation *rotations;
    size_t sweep_count, rotation_count;
};

enum { VECTOR_PAD = 8 }; /* doubles in the widest SIMD vector */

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

/* The number of wanted eigenvalues in the unfinished rows from `first` on. By Sylvester's law of
 * inertia, it is that of the positive pivots of side (T - least I). */
static size_t count_wanted(const bwe_floor_workspace *work, size_t first)
{
    size_t count = 0;
    double pivot = 1;
    for (size_t i = first; i < work->t.unfinished; i++) {
        const double beside = i > first ? work->t.beside[i - 1] : 0;
        pivot = excess(work, i) - beside * beside / (pivot != 0 ? pivot : -DBL_MIN);
        count += pivot > 0;
    }
    return count;
}

/* Returns the number of wanted eigenvalues, which are then on the diagonal. The other rows have no
 * excess. */
static size_t find_eigenvalues(bwe_floor_workspace *work, size_t n)
{
    tridiagonal *t = &work->t;
    size_t found = 0, block = n, left = 0;
    work->sweep_count = work->rotation_count = 0;
    while (t->unfinished && work->sweep_count < SWEEPS_PER_ROW * n) {
        /* Rounding can put an eigenvalue on the other side than it was counted on, so a block is
         * counted again before it is skipped. */
        const size_t first = last_block(t);
        if (first + 1 == t->unfinished) {
            const bool is_wanted = excess(work, --t->unfinished) > 0;
            found += is_wanted;
            left -= is_wanted && left;
            continue;
        }
        if (first != block || !left)
            left = count_wanted(work, block = first);
        if (!left) {
            t->unfinished = first;
            continue;
        }
        const sweep step = qr_step(t, first, work->rotations + work->rotation_count);
        work->sweeps[work->sweep_count++] = step;
        work->rotation_count += step.count;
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
            work->vectors[(n - 1 - row) * stride + column++] = sqrt(excess(work, row));
    const bwe_rotation *rotations = work->rotations + work->rotation_count;
    for (size_t i = work->sweep_count; i-- > 0;) {
        const sweep step = work->sweeps[i];
        rotations -= step.count;
        bwe_doubles()->rotate(rotations, step.count,
                              work->vectors + (n - 1 - step.first - step.count) * stride, stride,
                              stride);
    }
    reflect(work->matrix, n, work->vectors, stride);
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
    if (2 * count_wanted(work, 0) > n)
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
