#include "kernels/sums.h"

#include "base/memory.h"
#include "kernels/vector.h"

enum { ROWS_AHEAD = 32, CELLS_AHEAD = 8, LINE_BYTES = 64 };

/* All ones if y lies on the side of the plane's normal. */
INLINE vint beyond(const float *y, const float *plane, size_t dim, size_t vectors)
{
    vfloat sum = v_all(0);
    for (size_t j = 0; j < vectors * LANES && j < dim; j += LANES) {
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

INLINE void add_vectors(bool weighted, size_t vectors, const bwe_vectors *from, size_t dim,
                        const uint32_t *cells, const float *errors, const float *planes,
                        double *sums)
{
    const bwe_vectors in = *from; /* a copy, which the stores cannot alias */
    const size_t row = bwe_cell_row(dim), width = weighted ? 2 * row : row;
    for (size_t i = 0; i < in.count; i++) {
        const float *y = bwe_values_at(&in, i), *weights = bwe_weights_at(&in, i);
        double *to = sums + cells[i] * width;
        /* Each step is too long a chain for the processor to run far enough ahead by itself. */
        const size_t later = bwe_min(i + ROWS_AHEAD, in.count - 1);
        prefetch(bwe_values_at(&in, later), vectors * sizeof(vfloat));
        if (weighted)
            prefetch(bwe_weights_at(&in, later), vectors * sizeof(vfloat));
        prefetch(sums + cells[bwe_min(i + CELLS_AHEAD, in.count - 1)] * width,
                 (weighted ? 4 : 2) * LINE_BYTES);
        const vint counts =
            planes ? beyond(y, planes + cells[i] * dim * 2, dim, vectors) : ~(vint){0};
        for (size_t j = 0; j < vectors * LANES; j += LANES) {
            const size_t at = bwe_min(j, dim), taken = bwe_min(LANES, dim - at);
            const vint past = v_lane_numbers() + (int32_t)j - (int32_t)dim;
            vfloat value = v_load_first(y + at, taken);
            if (weighted) {
                const vfloat weight = v_load_first(weights + at, taken);
                value *= weight;
                v_add_to_doubles(to + row + j, (vfloat)((vint)weight & counts));
            }
            const vint tail =
                ((past == 0) & (vint)v_all(1)) | ((past == 1) & (vint)v_all(errors[i]));
            v_add_to_doubles(to + j, (vfloat)(((vint)value | tail) & counts));
        }
    }
}

static void add(const bwe_vectors *in, size_t dim, const uint32_t *cells, const float *errors,
                const float *planes, double *sums)
{
    const size_t vectors = bwe_divide_up(dim + 2, LANES), usual = (12 + LANES - 1) / LANES;
    if (vectors == usual && in->weights)
        add_vectors(true, usual, in, dim, cells, errors, planes, sums);
    else if (vectors == usual)
        add_vectors(false, usual, in, dim, cells, errors, planes, sums);
    else
        add_vectors(in->weights, vectors, in, dim, cells, errors, planes, sums);
}

BWE_DEFINE_KERNELS(sums) = {add};
