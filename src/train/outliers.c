#include "train/outliers.h"

#include "parallel/parallel.h"
#include "train/columns.h"
#include "train/segments.h"

#include <math.h>
#include <string.h>

enum { OUTLIERS_ONE_IN = 1000, MOST_CLIPPING_PASSES = 8, BLOCK_FRAMES = 8192 };
static const float outlier_deviations = 15, wild_deviations = 50;

typedef struct {
    const bwe_dataset *data;
    const float *centre, *scale;
    bool *is_inlier;
} clipping;

/* Clears is_inlier[t] for the frames that are outliers by these statistics, and counts them. */
static void clip_block(void *context, size_t block, int worker, double *found)
{
    (void)worker;
    const clipping job = *(const clipping *)context;
    const size_t width = bwe_layout_width(&job.data->layout), first = block * BLOCK_FRAMES;
    for (size_t t = first; t < bwe_min(first + BLOCK_FRAMES, job.data->frames); t++) {
        const float *frame = bwe_frame_of(job.data, t);
        int far = 0;
        for (size_t d = 0; d < width; d++)
            far += fabsf(frame[d] - job.centre[d]) > outlier_deviations * job.scale[d];
        *found += far && job.is_inlier[t];
        job.is_inlier[t] &= !far;
    }
}

static size_t first_outlier(const bool *is_inlier, size_t frames)
{
    const bool *first = memchr(is_inlier, false, frames);
    return first ? (size_t)(first - is_inlier) : SIZE_MAX;
}

/* A large outlier inflates the deviation and hides smaller ones, so the clipping is repeated. */
bwe_status bwe_find_outliers(bwe_outliers *outliers, const bwe_dataset *data, bwe_pool *pool,
                             bool *is_inlier, bwe_error *err)
{
    BWE_SCRATCH(scratch);
    bool *trial = BWE_NEW(&scratch, data->frames, bool);
    BWE_TRY(bwe_arena_check(&scratch, err));
    memset(is_inlier, true, data->frames);
    memset(trial, true, data->frames);
    size_t count = 0;
    for (int pass = 0; pass < MOST_CLIPPING_PASSES; pass++) {
        float centre[BWE_MAX_DIM], scale[BWE_MAX_DIM];
        double frames, found;
        BWE_TRY(bwe_measure_columns(data, is_inlier, pool, centre, scale, &frames, err));
        BWE_TRY(bwe_reduce(pool, bwe_divide_up(data->frames, BLOCK_FRAMES), clip_block,
                           &(clipping){data, centre, scale, trial}, &found, 1, err));
        if (found == 0 ||
            count + (size_t)found > bwe_divide_up((size_t)frames + count, OUTLIERS_ONE_IN))
            break;
        count += (size_t)found;
        memcpy(is_inlier, trial, data->frames);
    }
    *outliers = (bwe_outliers){count, first_outlier(is_inlier, data->frames)};
    return BWE_OK;
}

static bool is_wild(const float *frame, const bwe_layout *layout, const double *means,
                    const double *variances, bool spares_clusters)
{
    bool in_x = false, in_y = false, is_explained = false;
    float least = INFINITY, most = -INFINITY; /* of the wild values */
    for (size_t d = 0; d < bwe_layout_width(layout); d++) {
        const double distance = fabs(frame[d] - means[d]);
        if (variances[d] == 0) {
            is_explained |= d < layout->x.dim && distance > 0;
        } else if (distance > wild_deviations * sqrt(variances[d])) {
            *(d < layout->x.dim ? &in_x : &in_y) = true;
            least = fminf(least, frame[d]);
            most = fmaxf(most, frame[d]);
        }
    }
    in_y &= in_x || !is_explained;
    const bool may_be_cluster = !layout->x.dim || !layout->y.dim || (in_x && in_y && least < most);
    return (in_x || in_y) && !(spares_clusters && may_be_cluster);
}

static bwe_status find_wild(bwe_outliers *wild, const bwe_dataset *data, bool spares_clusters,
                            bwe_pool *pool, bool *is_inlier, bwe_error *err)
{
    BWE_TRY(bwe_find_outliers(wild, data, pool, is_inlier, err));
    if (!wild->count)
        return BWE_OK;
    double means[BWE_MAX_DIM + 1], variances[BWE_MAX_DIM + 1], count = 0;
    BWE_TRY(bwe_column_moments(data, is_inlier, pool, NULL, means, err));
    BWE_TRY(bwe_column_moments(data, is_inlier, pool, means, variances, err));
    for (size_t t = 0; t < data->frames; t++) {
        is_inlier[t] = is_inlier[t] || !is_wild(bwe_frame_of(data, t), &data->layout, means,
                                                variances, spares_clusters);
        count += !is_inlier[t];
    }
    bwe_sum_ranks(pool, &count, 1);
    *wild = (bwe_outliers){(size_t)count, first_outlier(is_inlier, data->frames),
                           wild->count - (size_t)count};
    return BWE_OK;
}

bwe_status bwe_find_wild_frames(bwe_outliers *wild, const bwe_dataset *data, bwe_pool *pool,
                                bool *is_inlier, bwe_error *err)
{
    return find_wild(wild, data, false, pool, is_inlier, err);
}

bwe_status bwe_drop_wild_frames(bwe_dataset *kept, bwe_outliers *wild, const bwe_dataset *data,
                                bwe_pool *pool, bwe_arena *arena, bwe_error *err)
{
    BWE_SCRATCH(scratch);
    bool *is_inlier = BWE_NEW(&scratch, data->frames, bool);
    BWE_TRY(bwe_arena_check(&scratch, err));
    BWE_TRY(find_wild(wild, data, true, pool, is_inlier, err));
    *kept = *data;
    if (wild->first == SIZE_MAX)
        return BWE_OK;
    bwe_segments runs;
    BWE_TRY(bwe_segments_cut(data, is_inlier, SIZE_MAX, &runs, &scratch, err));
    const size_t width = bwe_layout_width(&data->layout);
    *kept = (bwe_dataset){data->layout, runs.frames, runs.count,
                          BWE_NEW(arena, runs.frames * width, float),
                          BWE_NEW(arena, runs.count + 1, size_t)};
    BWE_TRY(bwe_arena_check(arena, err));
    for (size_t u = 0; u < runs.count; u++) {
        const size_t first = runs.segment[u].first, frames = runs.segment[u].end - first;
        memcpy(kept->values + kept->starts[u] * width, bwe_frame_of(data, first),
               frames * width * sizeof(float));
        kept->starts[u + 1] = kept->starts[u] + frames;
    }
    return BWE_OK;
}
