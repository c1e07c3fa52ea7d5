#include "train/columns.h"

#include "base/memory.h"
#include "parallel/parallel.h"

#include <math.h>

enum { BLOCK_FRAMES = 8192 };

/* Dividing the largest value by a smaller deviation than this would overflow a float. */
static const double least_scale = 1e-20;

typedef struct {
    const bwe_dataset *data;
    const bool *chosen;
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
        if (pass->chosen && !pass->chosen[block * BLOCK_FRAMES + t])
            continue;
        sums[width]++;
        for (size_t d = 0; !mean && d < width; d++)
            sums[d] += frame[d];
        for (size_t d = 0; mean && d < width; d++)
            sums[d] += (frame[d] - mean[d]) * (frame[d] - mean[d]);
    }
}

bwe_status bwe_column_moments(const bwe_dataset *data, const bool *chosen, bwe_pool *pool,
                              const double *mean, double *moments, bwe_error *err)
{
    const size_t width = bwe_layout_width(&data->layout);
    const size_t blocks = bwe_divide_up(data->frames, BLOCK_FRAMES);
    BWE_TRY(bwe_reduce(pool, blocks, sum_block, &(column_pass){data, chosen, mean}, moments,
                       width + 1, err));
    if (moments[width] == 0)
        return bwe_fail(err, BWE_EDATA, "the training data holds no frames");
    for (size_t d = 0; d < width; d++)
        moments[d] /= moments[width];
    return BWE_OK;
}

bwe_status bwe_measure_columns(const bwe_dataset *data, const bool *chosen, bwe_pool *pool,
                               float *centre, float *scale, double *frames, bwe_error *err)
{
    const size_t width = bwe_layout_width(&data->layout);
    double mean[BWE_MAX_DIM + 1], variance[BWE_MAX_DIM + 1];
    BWE_TRY(bwe_column_moments(data, chosen, pool, NULL, mean, err));
    BWE_TRY(bwe_column_moments(data, chosen, pool, mean, variance, err));
    *frames = mean[width];
    for (size_t d = 0; d < width; d++) {
        const double deviation = sqrt(variance[d]);
        centre[d] = (float)mean[d];
        scale[d] = deviation > least_scale + 1e-14 * fabs(mean[d]) ? (float)deviation : 1;
    }
    return BWE_OK;
}

bwe_status bwe_variance_of_y(const bwe_dataset *data, bwe_pool *pool, double *variance,
                             bwe_error *err)
{
    double means[BWE_MAX_DIM + 1], variances[BWE_MAX_DIM + 1];
    BWE_TRY(bwe_column_moments(data, NULL, pool, NULL, means, err));
    BWE_TRY(bwe_column_moments(data, NULL, pool, means, variances, err));
    *variance = 0;
    for (size_t d = data->layout.x.dim; d < bwe_layout_width(&data->layout); d++)
        *variance += variances[d];
    return BWE_OK;
}
