#include "kernels/dense.h"

#include "base/memory.h"
#include "kernels/panel.h"

typedef enum { STORE, ADD, ADD_TO_DOUBLES } ending;

typedef struct {
    ending how;
    void *c;
    size_t c_row;
} destination;

#define EACH_SUM                                                                                   \
    UNROLL                                                                                         \
    for (int i = 0; i < rows; i++)                                                                 \
        UNROLL                                                                                     \
    for (int v = 0; v < vectors; v++)

INLINE void multiply_panel(int rows, int vectors, const bwe_product *p, destination to, size_t row,
                           size_t column)
{
    panel sums;
    if (p->bias) {
        EACH_SUM
            sums[i][v] = v_all(p->bias[row + i]);
    } else {
        EACH_SUM
            sums[i][v] = v_all(0);
    }
    panel_multiply(rows, vectors, sums, p->a + row * p->a_row, p->a_row, p->a_step, p->b + column,
                   p->b_step, p->depth);
    const size_t corner = row * to.c_row + column;
    if (to.how == ADD_TO_DOUBLES) {
        EACH_SUM
            v_add_to_doubles((double *)to.c + corner + i * to.c_row + v * LANES, sums[i][v]);
        return;
    }
    float *c = (float *)to.c + corner;
    if (to.how == ADD) {
        EACH_SUM
            sums[i][v] += v_load(c + i * to.c_row + v * LANES);
    }
    EACH_SUM
        v_store(c + i * to.c_row + v * LANES, sums[i][v]);
}

INLINE void multiply_strip(int vectors, const bwe_product *p, destination to, size_t column)
{
    size_t row = 0;
    /* Eight rows go as four and four: a panel of two cannot hide the latency of an FMA. */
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
    for (size_t column = 0, vectors; column < p.columns; column += vectors * LANES) {
        const size_t left = (p.columns - column) / LANES;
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
