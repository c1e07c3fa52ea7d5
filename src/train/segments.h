/* Cutting training data into segments of utterances, and holding some of them out. */
#ifndef BWEKIT_TRAIN_SEGMENTS_H
#define BWEKIT_TRAIN_SEGMENTS_H

#include "base/memory.h"
#include "bwekit/training.h"
#include "eval/score.h"

static inline const float *bwe_frame_of(const bwe_dataset *data, size_t frame)
{
    return data->values + frame * bwe_layout_width(&data->layout);
}

/* Cuts each utterance into segments of at most `longest` frames. */
BWE_MUST_USE bwe_status bwe_segments_cut(const bwe_dataset *data, size_t longest,
                                         bwe_segments *segments, bwe_arena *arena, bwe_error *err);

/* Holds out about one segment in 16, in runs, since neighbours tend to share a speaker. Segments
 * with the same y stay on one side: they are one recording under several channels. If all are the
 * same, both sides get them all. */
BWE_MUST_USE bwe_status bwe_segments_split(const bwe_dataset *data, bwe_segments *training,
                                           bwe_segments *held_out, bwe_arena *arena,
                                           bwe_error *err);

#endif
