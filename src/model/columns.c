#include "model/columns.h"

#include "base/memory.h"
#include "base/parallel.h"

#include <math.h>

enum { BLOCK_FRAMES = 8192 };

/* Dividing the largest value by a smaller spread than this would overflow a float. */
static const double least_scale = 1e-20;

typedef struct {
    const bwe_dataset *data;
    const double *mean; /* NULL in the first pass */
} column_pass;

static void sum_block(void *context, size_t block, int worker, double *restrict sums)
{
    (void)worker;
    const column_pass *pass = context;
    const size_t width = bwe_layout_width(&pass->data->layout);
    const size_t frames = bwe_min(BLOCK_FRAMES, pass->data->frames - block * BLOCK_FRAMES);
    const float *frame = pass->data->values + block * BLOCK_FRAMES * width;
    const double *mean = pass->mean;
    for (size_t t = 0; t < frames; t++, frame += width) {
        for (size_t d = 0; !mean && d < width; d++)
            sums[d] += frame[d];
        for (size_t d = 0; mean && d < width; d++)
            sums[d] += (frame[d] - mean[d]) * (frame[d] - mean[d]);
    }
    sums[width] = (double)frames;
}

bwe_status bwe_measure_columns(const bwe_dataset *data, bwe_team *team, float *centre, float *scale,
                               double *frames, bwe_error *err)
{
    BWE_SCRATCH(scratch);
    const size_t width = bwe_layout_width(&data->layout);
    const size_t blocks = bwe_divide_up(data->frames, BLOCK_FRAMES);
    double *mean = BWE_NEW(&scratch, width + 1, double);
    double *squares = BWE_NEW(&scratch, width + 1, double);
    BWE_TRY(bwe_arena_check(&scratch, err));
    BWE_TRY(bwe_reduce(team, blocks, sum_block, &(column_pass){data}, mean, width + 1, err));
    *frames = mean[width];
    if (*frames == 0)
        return bwe_fail(err, BWE_EDATA, "the training data holds no frames");
    for (size_t d = 0; d < width; d++)
        mean[d] /= *frames;
    BWE_TRY(
        bwe_reduce(team, blocks, sum_block, &(column_pass){data, mean}, squares, width + 1, err));
    for (size_t d = 0; d < width; d++) {
        const double spread = sqrt(squares[d] / *frames);
        centre[d] = (float)mean[d];
        scale[d] = spread > least_scale + 1e-14 * fabs(mean[d]) ? (float)spread : 1;
    }
    return BWE_OK;
}
