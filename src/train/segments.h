/* Cutting training data into segments of utterances. */
#ifndef BWEKIT_TRAIN_SEGMENTS_H
#define BWEKIT_TRAIN_SEGMENTS_H

#include "base/memory.h"
#include "bwekit/training.h"
#include "eval/score.h"

static inline const float *bwe_frame_of(const bwe_dataset *data, size_t frame)
{
    return data->values + frame * bwe_layout_width(&data->layout);
}

/* Cuts the utterances into segments of at most `longest` frames. The segments hold the frames t for
 * which chosen[t] is true, or all frames if `chosen` is NULL. */
BWE_MUST_USE bwe_status bwe_segments_cut(const bwe_dataset *data, const bool *chosen,
                                         size_t longest, bwe_segments *segments, bwe_arena *arena,
                                         bwe_error *err);

/* As bwe_coding_distortion, for these segments, or for all the data if they are NULL. Of
 * `training`, only the pool and `advance` matter. */
BWE_MUST_USE bwe_status bwe_segments_distortion(const bwe_container *codebook,
                                                const bwe_dataset *data,
                                                const bwe_segments *segments,
                                                const bwe_training *training, double *distortion,
                                                bwe_error *err);

#endif
