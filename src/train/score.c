/* The figures that a trainer reports for what it has made. */
#include "codec/kind.h"
#include "train/columns.h"
#include "train/segments.h"

#include <math.h>

/* A filter without memory is scored in blocks, so that threads can share one long utterance. */
enum { BLOCK_FRAMES = 4096, WIDE_BLOCK_FRAMES = BWE_FILTER_STEP, WIDE = 128 };

typedef struct {
    const bwe_training *training;
    size_t frames;
} watcher;

static void show_progress(const void *user, double done)
{
    const watcher *self = user;
    self->training->advance(self->training->user,
                            &(bwe_progress){"scoring", self->frames, .done = done});
}

static bwe_status score(bwe_filter filter, bwe_measure measure, const bwe_dataset *data,
                        const bwe_segments *segments, const bwe_training *training, double *mean,
                        bwe_error *err)
{
    BWE_SCRATCH(scratch);
    bwe_segments all;
    const size_t block = data->layout.y.dim < WIDE ? BLOCK_FRAMES : WIDE_BLOCK_FRAMES;
    if (!segments)
        BWE_TRY(bwe_segments_cut(data, NULL, filter.has_memory ? SIZE_MAX : block, &all, &scratch,
                                 err));
    segments = segments ? segments : &all;
    const bwe_score_progress progress = {show_progress, &(watcher){training, segments->frames}};
    return bwe_score(&filter, measure, &data->layout, data->values, segments, training->pool,
                     training->advance ? &progress : NULL, mean, err);
}

bwe_status bwe_model_gain(const bwe_model *model, const bwe_dataset *data, bwe_pool *pool,
                          double *pg_db, bwe_error *err)
{
    BWE_TRY(bwe_model_accepts(model, &data->layout, "the features", true, err));
    double error, variance;
    BWE_TRY(score(bwe_prediction_filter(model, BWE_PREDICT), BWE_SQUARED_ERROR, data, NULL,
                  &(bwe_training){.pool = pool}, &error, err));
    BWE_TRY(bwe_variance_of_y(data, pool, &variance, err));
    *pg_db = variance > 0 ? 10 * log10(variance / error) : 0;
    return BWE_OK;
}

bwe_status bwe_segments_distortion(const bwe_container *codebook, const bwe_dataset *data,
                                   const bwe_segments *segments, const bwe_training *training,
                                   double *distortion, bwe_error *err)
{
    bwe_coder *coder;
    BWE_TRY(bwe_coder_create(&coder, codebook, NULL, err));
    const bool is_lsf = bwe_layout_is_lsf(&data->layout);
    bwe_status status = bwe_coder_accepts(coder, &data->layout, "the features", true, err);
    if (status == BWE_OK)
        status = score(bwe_coding_filter(coder, BWE_ENCODE_AND_DECODE),
                       is_lsf ? BWE_SPECTRAL_DISTORTION : BWE_SQUARED_ERROR, data, segments,
                       training, distortion, err);
    if (status == BWE_OK && !is_lsf)
        *distortion = sqrt(*distortion);
    bwe_coder_destroy(coder);
    return status;
}

bwe_status bwe_coding_distortion(const bwe_container *codebook, const bwe_dataset *data,
                                 bwe_pool *pool, double *distortion, bwe_error *err)
{
    return bwe_segments_distortion(codebook, data, NULL, &(bwe_training){.pool = pool}, distortion,
                                   err);
}
