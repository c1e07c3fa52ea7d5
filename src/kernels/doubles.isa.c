#include "kernels/doubles.h"

#include "base/memory.h"
#include "kernels/vector_doubles.h"

enum { DOUBLES = LANES / 2 }; /* in a vector */

/* As in dense.isa.c, a panel is a block of the result that is summed in registers. A product is
 * made in blocks of so many rows and steps that their part of A stays in the L2 cache. */
enum { PANEL_ROWS = 6, PANEL_VECTORS = REGISTERS == 32 ? 4 : 2, WIDE = 4 };
enum { BLOCK_ROWS = 32 * PANEL_ROWS, BLOCK_DEPTH = 128 };

/* The functions below take `vectors` vectors from each row, and `count` doubles from each vector.
 */
#define EACH_VECTOR                                                                                \
    UNROLL                                                                                         \
    for (size_t v = 0, at = 0; v < vectors; v++, at += DOUBLES)
#define EACH_ROW                                                                                   \
    UNROLL                                                                                         \
    for (size_t i = 0; i < rows; i++)
#define ACROSS_COLUMNS(columns, most, operation, ...)                                              \
    do {                                                                                           \
        size_t j = 0;                                                                              \
        for (; j + DOUBLES * (most) <= (columns); j += DOUBLES * (most))                           \
            operation(most, DOUBLES, j, __VA_ARGS__);                                              \
        for (; j + DOUBLES <= (columns); j += DOUBLES)                                             \
            operation(1, DOUBLES, j, __VA_ARGS__);                                                 \
        if (j < (columns))                                                                         \
            operation(1, (columns) % DOUBLES, j, __VA_ARGS__);                                     \
    } while (0)

INLINE void multiply_panel(size_t vectors, size_t count, size_t column, size_t rows, size_t row,
                           const bwe_double_product *p, double factor, double *c, size_t c_row)
{
    vdouble sums[PANEL_ROWS][WIDE];
    EACH_ROW
    EACH_VECTOR
        sums[i][v] = (vdouble){0};
    const double *a = p->a + row * p->a_row, *b = p->b + column;
    for (size_t k = 0; k < p->depth; k++) {
        vdouble b_row[WIDE];
        EACH_VECTOR
            b_row[v] = v_load_doubles(b + k * p->b_step + at, count);
        EACH_ROW
        EACH_VECTOR
            sums[i][v] += a[i * p->a_row + k * p->a_step] * b_row[v];
    }
    EACH_ROW
    EACH_VECTOR {
        double *to = c + (row + i) * c_row + column + at;
        v_store_doubles(to, v_load_doubles(to, count) + factor * sums[i][v], count);
    }
}

INLINE void multiply_strip(size_t vectors, size_t count, size_t column, size_t rows,
                           const bwe_double_product *p, double factor, double *c, size_t c_row)
{
    size_t row = 0;
    for (; row + PANEL_ROWS <= rows; row += PANEL_ROWS)
        multiply_panel(vectors, count, column, PANEL_ROWS, row, p, factor, c, c_row);
    for (; row < rows; row += 2)
        multiply_panel(vectors, count, column, 2, row, p, factor, c, c_row);
}

static void multiply_add(const bwe_double_product *product, double factor, double *c, size_t c_row)
{
    bwe_double_product p = *product;
    for (size_t k = 0; k < product->depth; k += BLOCK_DEPTH)
        for (size_t row = 0; row < product->rows; row += BLOCK_ROWS) {
            p.depth = bwe_min(BLOCK_DEPTH, product->depth - k);
            p.rows = bwe_min(BLOCK_ROWS, product->rows - row);
            p.a = product->a + row * p.a_row + k * p.a_step;
            p.b = product->b + k * p.b_step;
            const size_t even = p.rows - p.rows % 2;
            double *block = c + row * c_row;
            if (even)
                ACROSS_COLUMNS(p.columns, PANEL_VECTORS, multiply_strip, even, &p, factor, block,
                               c_row);
            if (even < p.rows)
                ACROSS_COLUMNS(p.columns, WIDE, multiply_panel, 1, even, &p, factor, block, c_row);
        }
}

enum { UPDATED_ROWS = REGISTERS == 32 && DOUBLES >= 4 ? 4 : 2 }; /* as many as the registers hold */

/* Some rows, with their elements of v, w and u, and the sums of their products with u. */
typedef struct {
    double *a;
    size_t a_row;
    double v[UPDATED_ROWS], w[UPDATED_ROWS], u[UPDATED_ROWS];
    vdouble sums[UPDATED_ROWS];
} row_group;

INLINE void update_vector(size_t rows, size_t count, size_t j, row_group *group, const double *v,
                          const double *w, const double *u, double *product, bool is_mirrored)
{
    const vdouble v_part = v_load_doubles(v + j, count), w_part = v_load_doubles(w + j, count);
    const vdouble u_part = v_load_doubles(u + j, count);
    vdouble sum = v_load_doubles(product + j, count);
    EACH_ROW
    {
        double *place = group->a + i * group->a_row + j;
        const vdouble value =
            v_load_doubles(place, count) - group->v[i] * w_part - group->w[i] * v_part;
        v_store_doubles(place, value, count);
        group->sums[i] += value * u_part;
        sum += group->u[i] * value;
    }
    if (is_mirrored)
        v_store_doubles(product + j, sum, count);
}

/* The square blocks on the diagonal, one vector wide, are kept whole. An element to the left of
 * them also stands for its mirror image. */
INLINE void update_rows(size_t rows, size_t first, double *a, size_t a_row, size_t n,
                        const double *v, const double *w, const double *u, double *product)
{
    row_group group = {a + first * a_row, a_row};
    EACH_ROW
    group.v[i] = v[first + i], group.w[i] = w[first + i], group.u[i] = u[first + i];
    const size_t block = first - first % DOUBLES;
    for (size_t j = 0; j < block; j += DOUBLES)
        update_vector(rows, DOUBLES, j, &group, v, w, u, product, true);
    update_vector(rows, rows > 1 ? DOUBLES : bwe_min(DOUBLES, n - block), block, &group, v, w, u,
                  product, false);
    EACH_ROW
    {
        double total = 0;
        UNROLL
        for (size_t lane = 0; lane < DOUBLES; lane++)
            total += group.sums[i][lane];
        product[first + i] = total;
    }
}

static void update_and_multiply(double *a, size_t a_row, size_t n, const double *v, const double *w,
                                const double *u, double *product)
{
    size_t row = 0;
    for (; row + UPDATED_ROWS <= n - n % DOUBLES; row += UPDATED_ROWS)
        update_rows(UPDATED_ROWS, row, a, a_row, n, v, w, u, product);
    for (; row < n; row++)
        update_rows(1, row, a, a_row, n, v, w, u, product);
}

/* The row that two successive rotations share stays in registers. */
INLINE void rotate_strip(size_t vectors, size_t count, size_t column, const bwe_rotation *rotations,
                         size_t steps, double *row, size_t step)
{
    vdouble shared[WIDE];
    row += column;
    EACH_VECTOR
        shared[v] = v_load_doubles(row + at, count);
    for (size_t i = steps; i-- > 0; row += step) {
        const bwe_rotation r = rotations[i];
        EACH_VECTOR {
            const vdouble next = v_load_doubles(row + step + at, count);
            v_store_doubles(row + at, r.cosine * shared[v] + r.sine * next, count);
            shared[v] = r.cosine * next - r.sine * shared[v];
        }
    }
    EACH_VECTOR
        v_store_doubles(row + at, shared[v], count);
}

static void rotate(const bwe_rotation *rotations, size_t count, double *rows, size_t stride,
                   size_t columns)
{
    ACROSS_COLUMNS(columns, WIDE, rotate_strip, rotations, count, rows, stride);
}

BWE_DEFINE_KERNELS(doubles) = {multiply_add, update_and_multiply, rotate};
