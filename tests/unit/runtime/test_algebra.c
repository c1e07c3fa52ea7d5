#include "../support.h"
#include "algebra/algebra.h"
#include "kernels/doubles.h"

#include <math.h>

static const size_t sizes[] = {1, 2, 3, 7, 20, 61};

static double *random_doubles(bwe_random *random, size_t count)
{
    double *values = test_memory(count, sizeof *values);
    for (size_t i = 0; i < count; i++)
        values[i] = bwe_random_normal(random);
    return values;
}

static double *copy_of(const double *values, size_t count)
{
    return memcpy(test_memory(count, sizeof *values), values, count * sizeof *values);
}

static void check_same(const double *values, const double *expected, size_t count, double tolerance)
{
    for (size_t i = 0; i < count; i++)
        assert_near(values[i], expected[i], tolerance);
}

TEST(products_match_a_plain_loop_and_touch_nothing_else)
{
    enum { SIDE = 203, SIZE = SIDE * SIDE };
    static const size_t shapes[][3] = {
        {1, 45, 9}, {9, 1, 130}, {14, 39, 1}, {199, 7, 3}, {5, 5, 0}};
    bwe_random random = bwe_random_start(1, 0);
    const double *a = random_doubles(&random, SIZE), *b = random_doubles(&random, SIZE);
    for (size_t s = 0; s < BWE_COUNT(shapes); s++) {
        const bwe_double_product p = {shapes[s][0], shapes[s][1], shapes[s][2], a, 1, SIDE, b,
                                      SIDE};
        double *expected = copy_of(a, SIZE);
        for (size_t i = 0; i < p.rows; i++)
            for (size_t j = 0; j < p.columns; j++)
                for (size_t k = 0; k < p.depth; k++)
                    expected[i * SIDE + j] -= 3 * a[k * SIDE + i] * b[k * SIDE + j];
        EACH_ISA (isa) {
            double *c = copy_of(a, SIZE);
            bwe_doubles_for(isa)->multiply_add(&p, -3, c, SIDE);
            check_same(c, expected, SIZE, 1e-12);
        }
    }
}

TEST(updates_and_rotations_match_a_plain_loop)
{
    enum { N = 43, STRIDE = 45, SIZE = N * STRIDE };
    bwe_random random = bwe_random_start(2, 0);
    double *a = random_doubles(&random, SIZE);
    for (size_t i = 0; i < N * N; i++)
        a[i / N * STRIDE + i % N] = a[i % N * STRIDE + i / N];
    const double *v = a + 5, *w = a + 99, *u = a + 200;
    const bwe_rotation rotations[] = {{0.6, 0.8}, {-0.28, 0.96}, {0, -1}};
    double *updated = copy_of(a, SIZE), *rotated = copy_of(a, SIZE), expected[STRIDE] = {0};
    for (size_t i = 0; i < N; i++)
        for (size_t j = 0; j < N; j++)
            expected[j] += u[i] * (updated[i * STRIDE + j] -= v[i] * w[j] + w[i] * v[j]);
    for (size_t i = 0; i < 3; i++)
        for (double *p = rotated + i * STRIDE; p < rotated + i * STRIDE + N; p++) {
            const double first = p[0], second = p[STRIDE];
            const bwe_rotation rotation = rotations[2 - i];
            p[0] = rotation.cosine * first + rotation.sine * second;
            p[STRIDE] = rotation.cosine * second - rotation.sine * first;
        }
    EACH_ISA (isa) {
        const bwe_doubles_kernels *kernels = bwe_doubles_for(isa);
        double *c = copy_of(a, SIZE), product[STRIDE] = {9};
        kernels->update_and_multiply(c, STRIDE, N, v, w, u, product);
        for (size_t i = 0; i < N; i++)
            check_same(c + i * STRIDE, updated + i * STRIDE, i + 1, 1e-13);
        check_same(product, expected, STRIDE, 1e-12);
        kernels->rotate(rotations, 3, memcpy(c, a, SIZE * sizeof *c), STRIDE, N);
        check_same(c, rotated, SIZE, 1e-14);
    }
}

/* The rows of a random orthogonal matrix, by Gram-Schmidt, done twice. */
static double *random_basis(bwe_random *random, size_t n)
{
    double *basis = random_doubles(random, n * n);
    for (size_t round = 0; round < 2 * n; round++) {
        double *row = basis + round / 2 * n;
        for (const double *other = basis; other <= row; other += n) {
            double dot = 0;
            for (size_t j = 0; j < n; j++)
                dot += row[j] * other[j];
            for (size_t j = 0; j < n; j++)
                row[j] = other < row ? row[j] - dot * other[j] : row[j] / sqrt(dot);
        }
    }
    return basis;
}

/* The matrix with these eigenvectors, and these eigenvalues raised to `least`. */
static double *compose(const double *basis, const double *values, size_t n, double least)
{
    double *matrix = test_memory(n * n, sizeof *matrix);
    for (size_t e = 0; e < n; e++)
        for (size_t i = 0; i < n * n; i++)
            matrix[i] += fmax(values[e], least) * (basis[e * n + i / n] * basis[e * n + i % n]);
    return matrix;
}

TEST(cholesky_solves_and_inverts)
{
    bwe_random random = bwe_random_start(3, 0);
    for (size_t s = 0; s < BWE_COUNT(sizes); s++) {
        const size_t n = sizes[s], stride = n + 3;
        double values[61], inverses[61];
        for (size_t e = 0; e < n; e++)
            inverses[e] = 1 / (values[e] = exp(bwe_random_normal(&random)));
        const double *basis = random_basis(&random, n), *x = random_doubles(&random, 2 * n);
        double *a = compose(basis, values, n, 0), *both = test_memory(n * stride, sizeof *both);
        for (size_t i = 0; i < n; i++)
            for (size_t j = 0; j < n; j++) {
                both[i * stride + j] = j >= i ? a[i * n + j] : NAN;
                both[i * stride + n] += a[i * n + j] * x[2 * j];
                both[i * stride + n + 1] += a[i * n + j] * x[2 * j + 1];
            }
        const bwe_equations equations = {both, n, n + 2, stride};
        assert_true(bwe_cholesky(&equations));
        bwe_back_substitute(&equations);
        assert_true(bwe_inverse_cholesky(a, n));
        for (size_t i = 0; i < n; i++) {
            check_same(both + i * stride + n, x + 2 * i, 2, 1e-11);
            for (size_t j = i + 1; j < n; j++)
                assert_near(a[i * n + j], 0, 0);
            values[i] = 1;
        }
        check_same(compose(a, values, n, 0), compose(basis, inverses, n, 0), n * n, 1e-11);
        values[n / 2] = -1e-6;
        assert_false(bwe_inverse_cholesky(compose(basis, values, n, -1), n));
    }
}

static const double least = 1e-3;

/* Eigenvalues of low rank, of nearly full rank, repeated, at the floor, graded, and all zero. */
enum { SPECTRA = 6 };
static void make_spectrum(size_t kind, size_t n, bwe_random *random, double *values)
{
    for (size_t e = 0; e < n; e++) {
        const double draw = bwe_random_uniform(random);
        const double kinds[SPECTRA] = {
            e % 8 ? 1e-5 * draw : 9 * draw,        e % 8 ? draw : -1e-9 * draw, (double)(e % 2),
            e % 3 == 2 ? draw : e % 3 ? least : 0, pow(10, -12 * draw),         0};
        values[e] = kinds[kind];
    }
}

static void check_eigenvalues(const double *basis, const double *values, size_t n)
{
    const double *matrix = compose(basis, values, n, -INFINITY);
    BWE_SCRATCH(arena);
    bwe_floor_workspace *workspace = bwe_floor_workspace_make(n, &arena);
    assert_ok(bwe_arena_check(&arena, &err));
    for (int use = 0; use < 2; use++) {
        double *floored = copy_of(matrix, n * n);
        bwe_floor_eigenvalues(floored, n, least, workspace);
        check_same(floored, compose(basis, values, n, least), n * n, 1e-13);
    }
}

TEST(eigenvalues_are_floored_in_matrices_made_from_them)
{
    bwe_random random = bwe_random_start(4, 0);
    for (size_t s = 0; s < BWE_COUNT(sizes); s++) {
        const size_t n = sizes[s];
        double values[61], *identity = test_memory(n * n, sizeof *identity);
        for (size_t i = 0; i < n; i++)
            identity[i * n + i] = 1;
        for (size_t kind = 0; kind < SPECTRA; kind++) {
            make_spectrum(kind, n, &random, values);
            check_eigenvalues(random_basis(&random, n), values, n);
            check_eigenvalues(identity, values, n);
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(products_match_a_plain_loop_and_touch_nothing_else),
        cmocka_unit_test(updates_and_rotations_match_a_plain_loop),
        cmocka_unit_test(cholesky_solves_and_inverts),
        cmocka_unit_test(eigenvalues_are_floored_in_matrices_made_from_them),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
