#include "kernels/dense.h"

#include "base/memory.h"
#include "kernels/vector.h"

/* A product is computed in panels, which are blocks of the result that are summed in registers. The
 * sums of a panel, one row of B and one broadcast element of A must all fit there. */
enum { PANEL_ROWS = 6, PANEL_VECTORS = REGISTERS == 32 ? 4 : 2 };

typedef enum { STORE, ADD, ADD_TO_DOUBLES } store_mode;

typedef struct {
    store_mode mode;
    void *c;
    size_t c_row;
} destination;

#define EACH_SUM                                                                                   \
    UNROLL                                                                                         \
    for (int i = 0; i < rows; i++)                                                                 \
        UNROLL                                                                                     \
    for (int v = 0; v < vectors; v++)

/* A product with one row, such as a single frame, takes more columns at once to hide the latency.
 */
enum { ROW_VECTORS = 12 };

/* `rows` and `vectors` must be constants at the call, or the sums would not stay in registers. */
INLINE void multiply_panel(int rows, int vectors, const bwe_product *p, destination to, size_t row,
                           size_t column)
{
    vfloat sums[PANEL_ROWS][ROW_VECTORS];
    if (p->bias) {
        EACH_SUM
            sums[i][v] = v_all(p->bias[row + i]);
    } else {
        EACH_SUM
            sums[i][v] = v_all(0);
    }
    const float *a = p->a + row * p->a_row, *b = p->b + column;
    for (size_t k = 0; k < p->depth; k++, a += p->a_step, b += p->b_step) {
        vfloat b_row[ROW_VECTORS];
        UNROLL
        for (int v = 0; v < vectors; v++)
            b_row[v] = v_load(b + v * LANES);
        UNROLL
        for (int i = 0; i < rows; i++) {
            const vfloat factor = v_all(a[i * p->a_row]);
            UNROLL
            for (int v = 0; v < vectors; v++)
                sums[i][v] += factor * b_row[v];
        }
    }
    const size_t corner = row * to.c_row + column;
    if (to.mode == ADD_TO_DOUBLES) {
        EACH_SUM
            v_add_to_doubles((double *)to.c + corner + i * to.c_row + v * LANES, sums[i][v]);
        return;
    }
    float *c = (float *)to.c + corner;
    if (to.mode == ADD) {
        EACH_SUM
            sums[i][v] += v_load(c + i * to.c_row + v * LANES);
    }
    EACH_SUM
        v_store(c + i * to.c_row + v * LANES, sums[i][v]);
}

INLINE void multiply_strip(int vectors, const bwe_product *p, destination to, size_t column)
{
    size_t row = 0;
    /* The last eight rows are taken as four and four, since a panel of two rows cannot hide the
     * latency of a multiply-add. */
    for (; row + PANEL_ROWS <= p->rows && row + 8 != p->rows; row += PANEL_ROWS)
        multiply_panel(PANEL_ROWS, vectors, p, to, row, column);
    for (; row + 4 <= p->rows; row += 4)
        multiply_panel(4, vectors, p, to, row, column);
    for (; row + 2 <= p->rows; row += 2)
        multiply_panel(2, vectors, p, to, row, column);
    if (row < p->rows)
        multiply_panel(1, vectors, p, to, row, column);
}

static void multiply_into(const bwe_product *product, destination to)
{
    const bwe_product p = *product; /* a copy, which the stores cannot alias */
    size_t column = 0;
    UNROLL
    for (int vectors = ROW_VECTORS; vectors >= 4; vectors -= BWE_PAD / LANES)
        for (; p.rows == 1 && column + vectors * LANES <= p.columns; column += vectors * LANES)
            multiply_panel(1, vectors, &p, to, 0, column);
    for (size_t vectors; column < p.columns; column += vectors * LANES) {
        const size_t left = (p.columns - column) / LANES;
        /* For the same reason, the last five vectors are taken as three and two. */
        vectors = LANES == BWE_PAD && left == 5 ? 3 : bwe_min(left, PANEL_VECTORS);
        if (LANES < BWE_PAD || vectors == PANEL_VECTORS)
            multiply_strip(PANEL_VECTORS, &p, to, column);
#if LANES == 16
        else if (vectors == 3)
            multiply_strip(3, &p, to, column);
        else if (vectors == 2)
            multiply_strip(2, &p, to, column);
        else
            multiply_strip(1, &p, to, column);
#endif
    }
}

static void multiply(const bwe_product *product, float *c, size_t c_row)
{
    multiply_into(product, (destination){STORE, c, c_row});
}

static void multiply_add(const bwe_product *product, float *c, size_t c_row)
{
    multiply_into(product, (destination){ADD, c, c_row});
}

static void multiply_sum(const bwe_product *product, double *c, size_t c_row)
{
    multiply_into(product, (destination){ADD_TO_DOUBLES, c, c_row});
}

INLINE void transpose_block(const float *from, size_t from_row, size_t rows, size_t columns,
                            float *to, size_t to_row)
{
    vfloat block[LANES];
    UNROLL
    for (size_t i = 0; i < LANES; i++)
        block[i] = i < rows ? v_load_first(from + i * from_row, columns) : v_all(0);
    v_transpose(block);
    UNROLL
    for (size_t j = 0; j < LANES; j++)
        if (j < columns)
            v_store_first(to + j * to_row, block[j], rows);
}

static void transpose(const float *from, size_t from_row, size_t rows, size_t columns, float *to,
                      size_t to_row)
{
    for (size_t i = 0; i < rows; i += LANES)
        for (size_t j = 0; j < columns; j += LANES) {
            const size_t height = bwe_min(LANES, rows - i), width = bwe_min(LANES, columns - j);
            const float *source = from + i * from_row + j;
            float *target = to + j * to_row + i;
            if (height == LANES && width == LANES)
                transpose_block(source, from_row, LANES, LANES, target, to_row);
            else
                transpose_block(source, from_row, height, width, target, to_row);
        }
}

BWE_DEFINE_KERNELS(dense) = {multiply, multiply_add, multiply_sum, transpose};
