/* How networks go through their training data: it is cut into pieces of utterances, some pieces
 * are held out, and many walkers each read on through the others. */
#ifndef BWEKIT_MODEL_PIECES_H
#define BWEKIT_MODEL_PIECES_H

#include "base/memory.h"
#include "base/random.h"
#include "bwekit/dataset.h"
#include "model/context.h"

typedef struct {
    size_t first, end; /* frames of the dataset */
} bwe_piece;

typedef struct {
    bwe_piece *piece;
    size_t count, frames;
} bwe_pieces;

static inline const float *bwe_frame_of(const bwe_dataset *data, size_t frame)
{
    return data->values + frame * bwe_layout_width(&data->layout);
}

/* Of y[frames][y_dim] from the y of these frames. */
double bwe_squared_error(const bwe_dataset *data, size_t first, size_t frames, const float *y);

/* Walkers are too many for the processor to see where each is going. */
static inline void bwe_prefetch_frames(const bwe_dataset *data, size_t first, size_t frames)
{
    const size_t width = bwe_layout_width(&data->layout);
    for (size_t at = first * width; at < bwe_min(first + frames, data->frames) * width; at += 16)
        __builtin_prefetch(data->values + at, 0, 2);
}

/* Each utterance as one piece. */
BWE_MUST_USE bwe_status bwe_pieces_whole(const bwe_dataset *data, bwe_pieces *pieces,
                                         bwe_arena *arena, bwe_error *err);

/* Holds out about one piece in 16, in runs, since neighbours tend to share a speaker. Pieces with
 * the same y stay on one side: they are one recording under several channels. If all are the same,
 * both sides get them all. */
BWE_MUST_USE bwe_status bwe_pieces_split(const bwe_dataset *data, bwe_pieces *training,
                                         bwe_pieces *held_out, bwe_arena *arena, bwe_error *err);

/* All zeros but for `random` is a walker that has yet to start. */
typedef struct {
    bwe_random random;
    size_t piece, at, end; /* `at` is the frame in question */
} bwe_walker;

/* Moves on by a frame, and keeps the context's state up to date. Returns true if that frame begins
 * a new utterance: a random piece is then cut at a random frame, and the walker takes either part.
 * So utterances begin anywhere, and yet all frames are equally likely. */
bool bwe_walk(bwe_walker *walker, const bwe_pieces *pieces, const bwe_dataset *data,
              const bwe_context *context, float *state);

#endif
