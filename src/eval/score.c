#include "eval/score.h"

#include "base/memory.h"
#include "bwekit/spectral.h"
#include "parallel/parallel.h"

#include <string.h>

enum { TOTAL, FRAMES, SUMS };

typedef struct {
    const bwe_filter *filter;
    bwe_measure measure;
    const bwe_layout *layout;
    const float *values;
    const bwe_segments *segments;
    float *results; /* [worker][BWE_FILTER_STEP][y dim] */
    const bwe_score_progress *progress;
    /* Only worker 0 shows progress: the frames that it has scored, out of an equal share of all. */
    size_t own_frames, own_share;
    void *states[BWE_MAX_THREADS];
} scoring;

static double sum_errors(const scoring *job, size_t first, size_t frames, const float *results)
{
    const size_t width = bwe_layout_width(job->layout), dim = job->layout->y.dim;
    const float *y = job->values + first * width + job->layout->x.dim;
    double sum = 0;
    if (job->measure == BWE_SPECTRAL_DISTORTION) {
        float sd_db[BWE_FILTER_STEP];
        bwe_spectral_distortion(&job->layout->y, y, width, results, dim, frames, sd_db);
        for (size_t t = 0; t < frames; t++)
            sum += sd_db[t];
        return sum;
    }
    /* With a sum for each column, no addition waits for the one before it. */
    double by_column[BWE_MAX_DIM];
    memset(by_column, 0, dim * sizeof *by_column);
    for (size_t t = 0; t < frames; t++)
        for (size_t j = 0; j < dim; j++) {
            const double error = (double)y[t * width + j] - results[t * dim + j];
            by_column[j] += error * error;
        }
    for (size_t j = 0; j < dim; j++)
        sum += by_column[j];
    return sum;
}

static void show_progress(scoring *job, size_t frames)
{
    const size_t before = 100 * job->own_frames / job->own_share;
    job->own_frames += frames;
    if (100 * job->own_frames / job->own_share > before)
        job->progress->show(job->progress->user, (double)job->own_frames / (double)job->own_share);
}

static void score_segment(void *context, size_t index, int worker, double *sums)
{
    scoring *job = context;
    const bwe_segment segment = job->segments->segment[index];
    const size_t width = bwe_layout_width(job->layout);
    float *results = job->results + (size_t)worker * BWE_FILTER_STEP * job->layout->y.dim;
    /* The last step has no frames, which ends the utterance. */
    for (size_t next = segment.first, scored = next, count = 1; count; next += count) {
        count = bwe_min(BWE_FILTER_STEP, segment.end - next);
        const size_t due = job->filter->step(job->states[worker], job->values + next * width, width,
                                             count, results);
        sums[TOTAL] += due ? sum_errors(job, scored, due, results) : 0;
        scored += due;
        if (worker == 0 && job->progress)
            show_progress(job, count);
    }
    sums[FRAMES] = (double)(segment.end - segment.first);
}

bwe_status bwe_score(const bwe_filter *filter, bwe_measure measure, const bwe_layout *layout,
                     const float *values, const bwe_segments *segments, bwe_pool *pool,
                     const bwe_score_progress *progress, double *mean, bwe_error *err)
{
    BWE_SCRATCH(scratch);
    const size_t workers = bwe_min(segments->count, (size_t)bwe_pool_threads(pool));
    scoring job = {filter,   measure,
                   layout,   values,
                   segments, BWE_NEW(&scratch, workers * BWE_FILTER_STEP * layout->y.dim, float),
                   progress, .own_share = 1 + segments->frames / bwe_max(workers, 1)};
    bwe_status status = bwe_arena_check(&scratch, err);
    for (size_t worker = 0; status == BWE_OK && worker < workers; worker++)
        status = filter->create_state(filter, &job.states[worker], err);
    double sums[SUMS] = {0};
    if (status == BWE_OK)
        status = bwe_reduce(pool, segments->count, score_segment, &job, sums, SUMS, err);
    for (size_t worker = 0; worker < workers && job.states[worker]; worker++)
        filter->destroy_state(job.states[worker]);
    *mean = sums[TOTAL] / sums[FRAMES];
    return status;
}
