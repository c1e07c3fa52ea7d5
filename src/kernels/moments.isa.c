#include "kernels/moments.h"

#include "kernels/vector.h"

#define EACH_VECTOR                                                                                \
    UNROLL                                                                                         \
    for (size_t v = 0, at = 0; v < vectors; v++, at += LANES)

INLINE void expand_columns(size_t columns, size_t first, const bwe_standardizer *s,
                           const float *frames, size_t stride, size_t count, const float *factors,
                           float *rows, size_t width)
{
    const vfloat centre = v_load_first(s->centre + first, columns);
    const vfloat gain = v_load_first(s->gain + first, columns);
    float *linear = rows + 1 + first, *squares = linear + s->dim;
    for (size_t t = 0; t < count; t++) {
        const float *frame = frames + t * stride + first;
        const vfloat z =
            ((columns == LANES ? v_load(frame) : v_load_first(frame, columns)) - centre) * gain;
        v_store_first(linear + t * width, factors[t] * z, columns);
        v_store_first(squares + t * width, factors[t] * z * z, columns);
    }
}

/* The last vector of a row overlaps the one before, so that it too is whole. */
static void expand_rows(const bwe_standardizer *s, const float *frames, size_t stride, size_t count,
                        const float *factors, float *rows, size_t width)
{
    const size_t dim = s->dim;
    for (size_t t = 0; t < count; t++)
        rows[t * width] = factors[t];
    if (dim < LANES)
        expand_columns(dim, 0, s, frames, stride, count, factors, rows, width);
    for (size_t first = 0; dim >= LANES && first < dim; first += LANES)
        expand_columns(LANES, bwe_min(first, dim - LANES), s, frames, stride, count, factors, rows,
                       width);
}

enum { STRIP = LANES == 4 ? 2 * BWE_PAD : 3 * BWE_PAD }; /* floats that are summed in registers */

/* Adds a strip of columns to each row that has its bit in `present`. */
INLINE void add_strips(size_t vectors, uint64_t present, const float *weights,
                       const uint64_t *marks, const float *terms, size_t width, double *sums)
{
    for (; present; present &= present - 1) {
        const size_t row = (unsigned)__builtin_ctzll(present);
        vfloat sum[STRIP / LANES] = {0};
        uint64_t bits = marks[row];
        do {
            const size_t t = (unsigned)__builtin_ctzll(bits);
            EACH_VECTOR
                sum[v] += weights[row * BWE_TILE + t] * v_load(terms + t * width + at);
        } while (bits &= bits - 1);
        EACH_VECTOR
            v_add_to_doubles(sums + row * width + at, sum[v]);
    }
}

/* If this were inlined, GCC would spend an instruction on the address of each vector. */
__attribute__((noinline)) static void add_columns(bool is_whole_strip, uint64_t present,
                                                  const float *weights, const uint64_t *marks,
                                                  const float *terms, size_t width, double *sums)
{
    if (is_whole_strip)
        add_strips(STRIP / LANES, present, weights, marks, terms, width, sums);
    else
        add_strips(BWE_PAD / LANES, present, weights, marks, terms, width, sums);
}

/* The rows that have marks are found 64 at a time, which saves a branch that could not be
 * predicted. */
static void add_marked(const float *weights, const uint64_t *marks, size_t rows, const float *terms,
                       size_t width, double *sums)
{
    for (size_t first = 0; first < rows; first += 64) {
        uint64_t present = 0;
        for (size_t row = bwe_min(first + 64, rows); row-- > first;)
            present = 2 * present + (marks[row] != 0);
        for (size_t done = 0; done < width; done += done + STRIP <= width ? STRIP : BWE_PAD)
            add_columns(done + STRIP <= width, present, weights + first * BWE_TILE, marks + first,
                        terms + done, width, sums + first * width + done);
    }
}

enum { GATHERED_VECTORS = LANES == 16 ? 2 : 3 };

/* Writes a strip of the columns of rows[t] = roots[t] z, and adds roots[t] rows[t] to the sums. */
INLINE void gather_strip(size_t first, const bwe_standardizer *s, const float *const *frames,
                         const float *roots, size_t count, float *rows, double *sums)
{
    const size_t vectors = GATHERED_VECTORS, dim = s->dim, stride = bwe_scatter_stride(dim);
    size_t from[GATHERED_VECTORS], columns[GATHERED_VECTORS];
    vfloat centre[GATHERED_VECTORS], gain[GATHERED_VECTORS], sum[GATHERED_VECTORS];
    EACH_VECTOR {
        from[v] = bwe_min(first + at, dim);
        columns[v] = bwe_min(LANES, dim - from[v]);
        centre[v] = v_load_first(s->centre + from[v], columns[v]);
        gain[v] = v_load_first(s->gain + from[v], columns[v]);
        sum[v] = v_all(0);
    }
    for (size_t t = 0; t < count; t++) {
        const float *frame = frames[t], root = roots[t];
        EACH_VECTOR {
            const vfloat value =
                (v_load_first(frame + from[v], columns[v]) - centre[v]) * gain[v] * root;
            v_store(rows + t * stride + first + at, value);
            sum[v] += root * value;
        }
    }
    EACH_VECTOR
        if (columns[v])
            v_add_to_doubles(sums + first + at, sum[v]);
}

enum { PANEL_ROWS = REGISTERS == 32 ? 8 : 4, PANEL_VECTORS = 3, MOST_ROWS = 8 };

INLINE void add_panel(size_t height, size_t vectors, size_t top, size_t left, const float *rows,
                      size_t count, size_t dim, double *sums)
{
    const size_t stride = bwe_scatter_stride(dim);
    vfloat panel[MOST_ROWS][PANEL_VECTORS], part[PANEL_VECTORS];
    UNROLL
    for (size_t i = 0; i < height; i++)
        EACH_VECTOR
            panel[i][v] = v_all(0);
    for (const float *row = rows; row < rows + count * stride; row += stride) {
        EACH_VECTOR
            part[v] = v_load(row + left + at);
        UNROLL
        for (size_t i = 0; i < height; i++)
            EACH_VECTOR
                panel[i][v] += row[top + i] * part[v];
    }
    UNROLL
    for (size_t i = 0; i < height; i++)
        EACH_VECTOR
            v_add_to_doubles(sums + bwe_scatter_row(dim, top + i) + left + at, panel[i][v]);
}

/* Each frame is scaled by the root of its weight, so that the sum is a matrix times its own
 * transpose. */
static void add_scatter(const bwe_standardizer *s, const float *const *frames, const float *weights,
                        size_t count, float *rows, double *sums)
{
    float roots[BWE_SCATTER_FRAMES];
    vfloat total = v_all(0);
    for (size_t t = 0; t < count; t += LANES) {
        const vfloat weight = v_load_first(weights + t, bwe_min(LANES, count - t));
        v_store(roots + t, v_sqrt(weight));
        total += weight;
    }
    sums[0] += v_total(total)[0];
    const size_t dim = s->dim;
    for (size_t first = 0; first < dim; first += GATHERED_VECTORS * LANES)
        gather_strip(first, s, frames, roots, count, rows, sums + BWE_SCATTER_FIRST);
    /* A panel one vector wide needs eight rows to hide the latency of a multiply-add. */
    size_t top = 0;
    for (; top < dim && top + MOST_ROWS <= LANES; top += MOST_ROWS)
        add_panel(MOST_ROWS, 1, top, 0, rows, count, dim, sums);
    for (; top < dim; top += PANEL_ROWS)
        for (size_t left = 0, vectors; left < top + PANEL_ROWS; left += vectors * LANES) {
            const size_t needed = bwe_divide_up(top + PANEL_ROWS - left, LANES);
            vectors = needed == 4 ? 2 : bwe_min(needed, PANEL_VECTORS);
            if (vectors == 3)
                add_panel(PANEL_ROWS, 3, top, left, rows, count, dim, sums);
            else if (vectors == 2)
                add_panel(PANEL_ROWS, 2, top, left, rows, count, dim, sums);
            else
                add_panel(PANEL_ROWS, 1, top, left, rows, count, dim, sums);
        }
}

BWE_DEFINE_KERNELS(moments) = {expand_rows, add_marked, add_scatter};
