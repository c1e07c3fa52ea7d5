#include "kernels/scatter.h"

#include "kernels/vector.h"

static void add_outer_products(const double *rows, size_t count, size_t width, double *sums)
{
    for (size_t i = 0; i < width; i += BWE_SCATTER_PAD)
        for (size_t j = i; j < width; j += LANES / 2) {
            vdouble block[BWE_SCATTER_PAD] = {0};
            for (const double *row = rows; row < rows + count * width; row += width) {
                UNROLL
                for (int r = 0; r < BWE_SCATTER_PAD; r++)
                    block[r] += row[i + r] * *(const vdouble *)(row + j);
            }
            UNROLL
            for (int r = 0; r < BWE_SCATTER_PAD; r++)
                *(vdouble *)(sums + (i + r) * width + j) += block[r];
        }
}

BWE_DEFINE_KERNELS(scatter) = {add_outer_products};
