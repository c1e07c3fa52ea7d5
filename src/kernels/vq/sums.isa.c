#include "kernels/vq/sums.h"

#include "base/memory.h"
#include "kernels/vector.h"

enum { ROWS_AHEAD = 32, CELLS_AHEAD = 8, WIDE_FLOATS_AHEAD = 2048, LINE_BYTES = 64 };

/* Returns a mask of all ones if vector i lies on the side of its cell's plane to which the normal
 * points, or if there are no planes. The first `whole` columns fill whole SIMD vectors. */
INLINE vint is_included(const bwe_summands *in, size_t i, size_t whole, size_t vectors)
{
    if (!in->planes)
        return ~(vint){0};
    const size_t dim = in->dim;
    const float *y = bwe_values_at(&in->vectors, i), *plane = in->planes + in->cells[i] * dim * 2;
    vfloat sum = v_all(0);
    for (size_t j = 0; j < whole; j += LANES)
        sum += (v_load(y + j) - v_load(plane + j)) * v_load(plane + dim + j);
    for (size_t j = whole; j < vectors * LANES && j < dim; j += LANES) {
        const size_t width = bwe_min(LANES, dim - j);
        sum += (v_load_first(y + j, width) - v_load_first(plane + j, width)) *
               v_load_first(plane + dim + j, width);
    }
    return v_total(sum) > 0;
}

INLINE void prefetch(const void *start, size_t bytes)
{
    for (size_t at = 0; at < bytes; at += LINE_BYTES)
        __builtin_prefetch((const char *)start + at);
}

/* Adds the columns from `first` on, and the count and the error, where `included` is set. */
INLINE void add_columns(bool weighted, size_t first, size_t vectors, const bwe_summands *in,
                        size_t i, vint included, double *to)
{
    const size_t dim = in->dim;
    const float *y = bwe_values_at(&in->vectors, i), *weights = bwe_weights_at(&in->vectors, i);
    for (size_t j = first; j < vectors * LANES; j += LANES) {
        const size_t at = bwe_min(j, dim), taken = bwe_min(LANES, dim - at);
        const vint past = v_lane_numbers() + (int32_t)j - (int32_t)dim;
        vfloat value = v_load_first(y + at, taken);
        if (weighted) {
            const vfloat weight = v_load_first(weights + at, taken);
            value *= weight;
            v_add_to_doubles(to + bwe_cell_row(dim) + j, (vfloat)((vint)weight & included));
        }
        /* The two lanes after the last column add 1 to the count, and the error to its sum. */
        const vint tail =
            ((past == 0) & (vint)v_all(1)) | ((past == 1) & (vint)v_all(in->errors[i]));
        v_add_to_doubles(to + j, (vfloat)(((vint)value | tail) & included));
    }
}

INLINE void add_listed(bool weighted, size_t vectors, const bwe_summands *summands,
                       const uint32_t *list, size_t count, double *sums)
{
    const bwe_summands in = *summands; /* a copy, which the stores cannot alias */
    const size_t width = bwe_cell_row(in.dim) * (weighted ? 2 : 1);
    for (size_t next = 0; next < count; next++) {
        /* Each step has so many dependent instructions that the processor does not reach the loads
         * of later steps early enough by itself. */
        const size_t later = list[bwe_min(next + ROWS_AHEAD, count - 1)];
        const size_t soon = list[bwe_min(next + CELLS_AHEAD, count - 1)];
        prefetch(bwe_values_at(&in.vectors, later), vectors * sizeof(vfloat));
        if (weighted)
            prefetch(bwe_weights_at(&in.vectors, later), vectors * sizeof(vfloat));
        __builtin_prefetch(in.cells + later);
        __builtin_prefetch(in.errors + later);
        __builtin_prefetch(bwe_values_at(&in.vectors, later) + in.dim - 1);
        prefetch(sums + in.cells[soon] * width, (weighted ? 4 : 2) * LINE_BYTES);
        const size_t i = list[next];
        add_columns(weighted, 0, vectors, &in, i, is_included(&in, i, 0, vectors),
                    sums + in.cells[i] * width);
    }
}

/* Long vectors without weights are bound by memory. Their prefetches are spread over the loop,
 * since the processor stalls on a burst of them. */
static void add_wide(size_t vectors, const bwe_summands *summands, const uint32_t *list,
                     size_t count, double *sums)
{
    const bwe_summands in = *summands;
    const size_t whole = in.dim / LANES * LANES, ahead = WIDE_FLOATS_AHEAD / in.dim + 1;
    for (size_t next = 0; next < count; next++) {
        const size_t later = list[bwe_min(next + ahead, count - 1)];
        const float *later_y = bwe_values_at(&in.vectors, later);
        const double *later_to = sums + in.cells[later] * bwe_cell_row(in.dim);
        const size_t i = list[next];
        const vint included = is_included(&in, i, whole, vectors);
        const float *y = bwe_values_at(&in.vectors, i);
        double *to = sums + in.cells[i] * bwe_cell_row(in.dim);
        for (size_t j = 0; j < whole; j += LANES) {
            __builtin_prefetch(later_y + j);
            prefetch(later_to + j, 2 * sizeof(vfloat));
            v_add_to_doubles(to + j, (vfloat)((vint)v_load(y + j) & included));
        }
        add_columns(false, whole, vectors, &in, i, included, to);
    }
}

/* Ten columns, as of narrowband LSFs, get code with the loop over the columns unrolled. */
static void add(const bwe_summands *in, const uint32_t *list, size_t count, double *sums)
{
    const size_t vectors = bwe_divide_up(in->dim + 2, LANES), usual = (12 + LANES - 1) / LANES;
    if (vectors == usual && in->vectors.weights)
        add_listed(true, usual, in, list, count, sums);
    else if (vectors == usual)
        add_listed(false, usual, in, list, count, sums);
    else if (in->dim >= BWE_WIDE_SUMS && !in->vectors.weights)
        add_wide(vectors, in, list, count, sums);
    else
        add_listed(in->vectors.weights, vectors, in, list, count, sums);
}

BWE_DEFINE_KERNELS(sums) = {add};
