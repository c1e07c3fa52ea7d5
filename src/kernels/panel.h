/* The register-tiled product inside every dense kernel. Only *.isa.c files include this. */
#ifndef BWEKIT_KERNELS_PANEL_H
#define BWEKIT_KERNELS_PANEL_H

#include "kernels/vector.h"

/* The accumulators, a row of b and one broadcast must fit in the registers. */
enum { PANEL_ROWS = 6, PANEL_VECTORS = REGISTERS == 32 ? 4 : 2 };

typedef vfloat panel[PANEL_ROWS][PANEL_VECTORS];

/* sums[i] += the sum over k < depth of a[i * a_row + k * a_step] * row k of b, in order of k.
 * rows and vectors must be constants at the call, so that the sums stay in registers. */
INLINE void panel_multiply(int rows, int vectors, panel sums, const float *a, size_t a_row,
                           size_t a_step, const float *b, size_t b_step, size_t depth)
{
    for (size_t k = 0; k < depth; k++, a += a_step, b += b_step) {
        vfloat row[PANEL_VECTORS];
        UNROLL
        for (int v = 0; v < vectors; v++)
            row[v] = v_load(b + v * LANES);
        UNROLL
        for (int i = 0; i < rows; i++) {
            const vfloat factor = v_all(a[i * a_row]);
            UNROLL
            for (int v = 0; v < vectors; v++)
                sums[i][v] += factor * row[v];
        }
    }
}

#endif
