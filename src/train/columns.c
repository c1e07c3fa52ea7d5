#include "train/columns.h"

#include "base/memory.h"
#include "parallel/parallel.h"

#include <math.h>

enum { BLOCK_FRAMES = 8192, BLOCK_VALUES = 1 << 20, GROUP = 4 };

/* Dividing the largest value by a smaller deviation than this would overflow a float. */
static const double least_scale = 1e-20;

typedef struct {
    const bwe_dataset *data;
    const bool *chosen;
    const double *mean; /* NULL in the first pass */
} column_pass;

static size_t block_frames(const bwe_dataset *data)
{
    return bwe_min(BLOCK_FRAMES, BLOCK_VALUES / bwe_layout_width(&data->layout));
}

/* Each sum is loaded and stored once for `count` frames, which are still added in order. */
static inline __attribute__((always_inline)) void add_frames(const float *const *frames,
                                                             size_t count, size_t width,
                                                             const double *mean,
                                                             double *restrict sums)
{
    for (size_t d = 0; !mean && d < width; d++)
#pragma GCC unroll 4
        for (size_t t = 0; t < count; t++)
            sums[d] += frames[t][d];
    for (size_t d = 0; mean && d < width; d++)
#pragma GCC unroll 4
        for (size_t t = 0; t < count; t++)
            sums[d] += (frames[t][d] - mean[d]) * (frames[t][d] - mean[d]);
    sums[width] += (double)count;
}

static void sum_block(void *context, size_t block, int worker, double *restrict sums)
{
    (void)worker;
    const column_pass *pass = context;
    const size_t width = bwe_layout_width(&pass->data->layout), length = block_frames(pass->data);
    const size_t end = bwe_min((block + 1) * length, pass->data->frames);
    const float *group[GROUP];
    size_t count = 0;
    for (size_t t = block * length; t < end; t++) {
        if (!pass->chosen || pass->chosen[t])
            group[count++] = pass->data->values + t * width;
        if (count == GROUP) {
            add_frames(group, GROUP, width, pass->mean, sums);
            count = 0;
        }
    }
    for (size_t t = 0; t < count; t++)
        add_frames(group + t, 1, width, pass->mean, sums);
}

bwe_status bwe_column_moments(const bwe_dataset *data, const bool *chosen, bwe_pool *pool,
                              const double *mean, double *moments, bwe_error *err)
{
    const size_t width = bwe_layout_width(&data->layout);
    const size_t blocks = bwe_divide_up(data->frames, block_frames(data));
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
