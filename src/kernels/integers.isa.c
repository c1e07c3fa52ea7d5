#include "kernels/integers.h"

#include "base/memory.h"
#include "kernels/vector_integers.h"

/* As in dense.isa.c, a panel is a block of the result that is summed in registers. */
enum { PANEL_ROWS = 6, PAD_VECTORS = BWE_PAD / LANES, PANEL_VECTORS = REGISTERS == 32 ? 4 : 2 };

enum { BYTE_OFFSET = 128 };

/* Adding this to a float leaves the nearest integer in its low bits. */
static const float rounder = 0x1.8p23F;

/* Every sum of squares starts from this, which also keeps it out of the denormals. */
static const float least_squares = 1e-30F;

INLINE vint load_words(const uint32_t *words)
{
    return (vint)v_load((const float *)words);
}

/* Products of bytes are summed in the two halves of a word, which may wrap on the way. Each kind of
 * sum has its own array, since GCC spends an instruction on every cast between them. */
INLINE void multiply_panel(bool bytes, size_t rows, size_t vectors, const bwe_integer_product *p,
                           size_t row, size_t column, const vshort_bits *start)
{
    vshort_bits halves[PANEL_ROWS][PANEL_VECTORS];
    vbits sums[PANEL_ROWS][PANEL_VECTORS];
    EACH (i, rows)
        EACH (v, vectors)
            halves[i][v] = start[v], sums[i][v] = (vbits){0};
    const uint32_t *a = p->a + row * p->a_row, *b = p->b + column;
    for (size_t k = 0; k < p->depth; k++, a += p->a_step, b += p->b_step) {
        vint right[PANEL_VECTORS];
        EACH (v, vectors)
            right[v] = load_words(b + v * LANES);
        EACH (i, rows)
            EACH (v, vectors) {
                const vint left = (vint)((vbits){0} + a[i * p->a_row]);
                if (bytes) {
                    halves[i][v] += v_multiply_bytes(left, right[v]);
                    V_FINISH(halves[i][v]);
                } else {
                    sums[i][v] += (vbits)v_multiply_pairs(left, right[v]);
                    V_FINISH(sums[i][v]);
                }
            }
    }
    EACH (i, rows)
        EACH (v, vectors) {
            if (bytes)
                sums[i][v] = (vbits)v_multiply_pairs((vint)halves[i][v], (vint){0} + 0x10001);
            V_FINISH(sums[i][v]);
            vfloat value =
                __builtin_convertvector((vint)sums[i][v], vfloat) * p->row_scales[row + i];
            if (p->column_scales)
                value *= v_load(p->column_scales + column + v * LANES);
            v_store(p->c + (row + i) * p->c_row + column + v * LANES, value);
        }
}

INLINE void multiply_strip(bool bytes, size_t vectors, const bwe_integer_product *p, size_t column)
{
    /* The sums start at minus what the offset of the left bytes will add. */
    const vint offsets = (vint)((vbits){0} + BYTE_OFFSET * 0x01010101U);
    vshort_bits start[PANEL_VECTORS] = {0};
    for (size_t k = 0; bytes && k < p->depth; k++)
        EACH (v, vectors)
            start[v] -=
                v_multiply_bytes(offsets, load_words(p->b + k * p->b_step + column + v * LANES));
    size_t row = 0;
    for (; row + PANEL_ROWS <= p->rows; row += PANEL_ROWS)
        multiply_panel(bytes, PANEL_ROWS, vectors, p, row, column, start);
    for (; row + 2 <= p->rows; row += 2)
        multiply_panel(bytes, 2, vectors, p, row, column, start);
    if (row < p->rows)
        multiply_panel(bytes, 1, vectors, p, row, column, start);
}

INLINE void multiply(bool bytes, bwe_integer_product p)
{
    size_t column = 0;
    for (; column + PANEL_VECTORS * LANES <= p.columns; column += PANEL_VECTORS * LANES)
        multiply_strip(bytes, PANEL_VECTORS, &p, column);
    for (; LANES == BWE_PAD && column < p.columns; column += LANES)
        multiply_strip(bytes, 1, &p, column);
}

static void multiply_shorts(const bwe_integer_product *product)
{
    multiply(false, *product);
}

static void multiply_bytes(const bwe_integer_product *product)
{
    multiply(true, *product);
}

INLINE float rounder_for(bwe_integer_type type)
{
    return type == BWE_LEFT_BYTES ? rounder + BYTE_OFFSET : rounder;
}

INLINE void measure_rows(bwe_float_rows m, const float *factors, float length, float *scales)
{
    for (size_t i = 0; i < m.rows; i++, m.values += m.stride) {
        vfloat sums[PAD_VECTORS];
        EACH (v, PAD_VECTORS)
            sums[v] = v_all(least_squares);
        for (size_t j = 0; j < m.columns; j += BWE_PAD)
            EACH (v, PAD_VECTORS) {
                const vfloat value = v_load(m.values + j + v * LANES) *
                                     (factors ? v_load(factors + j + v * LANES) : v_all(1));
                sums[v] += value * value;
            }
        for (size_t v = 1; v < PAD_VECTORS; v++)
            sums[0] += sums[v];
        scales[i] = sqrtf(v_total(sums[0])[0]) / length;
    }
}

/* The compiler vectorizes this, with the narrowing instructions that the target has. */
INLINE void round_row(bool bytes, const float *restrict row, const float *restrict factors,
                      size_t columns, float gain, float shift, uint8_t *restrict to)
{
    for (size_t j = 0; j < columns / BWE_PAD * BWE_PAD; j++) {
        const float shifted = row[j] * (factors ? factors[j] : 1) * gain + shift;
        uint32_t bits;
        memcpy(&bits, &shifted, sizeof bits);
        if (bytes)
            to[j] = (uint8_t)bits;
        else
            memcpy(to + 2 * j, &(uint16_t){(uint16_t)bits}, sizeof(uint16_t));
    }
}

/* All the scales are found first, so that no row waits for its root. */
INLINE void round_scaled_rows(bwe_float_rows m, const float *factors, float length,
                              bwe_integer_rows to, float *scales)
{
    measure_rows(m, factors, length, scales);
    for (size_t i = 0; i < m.rows; i++) {
        const float *row = m.values + i * m.stride, gain = 1 / scales[i];
        uint8_t *integers = (uint8_t *)to.words + i * to.stride * sizeof(uint32_t);
        if (to.type == BWE_SHORTS)
            round_row(false, row, factors, m.columns, gain, rounder, integers);
        else
            round_row(true, row, factors, m.columns, gain, rounder_for(to.type), integers);
    }
}

static void round_rows(const bwe_float_rows *from, const float *factors, float length,
                       const bwe_integer_rows *to, float *scales)
{
    if (factors)
        round_scaled_rows(*from, factors, length, *to, scales);
    else
        round_scaled_rows(*from, NULL, length, *to, scales);
}

static void column_squares(const bwe_float_rows *from, float *sums)
{
    const bwe_float_rows m = *from; /* a copy, which the stores cannot alias */
    for (size_t j = 0; j < m.columns; j += BWE_PAD) {
        vfloat sum[PAD_VECTORS];
        EACH (v, PAD_VECTORS)
            sum[v] = v_all(least_squares);
        for (const float *row = m.values + j; row < m.values + m.rows * m.stride; row += m.stride)
            EACH (v, PAD_VECTORS)
                sum[v] += v_load(row + v * LANES) * v_load(row + v * LANES);
        EACH (v, PAD_VECTORS)
            v_store(sums + j + v * LANES, sum[v]);
    }
}

static void round_columns(const bwe_float_rows *from, const float *gains,
                          const bwe_integer_rows *to)
{
    const bwe_float_rows m = *from;
    const float shift = rounder_for(to->type);
    for (size_t i = 0; i < m.rows; i += 4) {
        float *words = (float *)to->words + i / 4 * to->stride;
        for (size_t j = 0; j < m.columns; j += LANES) {
            vbits word = {0};
            EACH (byte, 4) {
                const vbits bits =
                    (vbits)(v_load(m.values + (i + byte) * m.stride + j) * v_load(gains + j) +
                            shift);
                word |= (bits & 255) << 8 * byte;
            }
            v_store(words + j, (vfloat)word);
        }
    }
}

BWE_DEFINE_KERNELS(integers) = {multiply_shorts, multiply_bytes, round_rows, column_squares,
                                round_columns};
