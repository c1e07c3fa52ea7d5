/* The recent part of an endless sequence of rows, indexed from the start of the sequence. */
#ifndef BWEKIT_DSP_SLIDING_BUFFER_H
#define BWEKIT_DSP_SLIDING_BUFFER_H

#include "base/memory.h"

#include <stdint.h>
#include <string.h>

/* Set the width, and first and end to the first index. Free the values when done. */
typedef struct {
    size_t width;
    int64_t first, end;
    float *values;
    size_t capacity;
} bwe_sliding_buffer;

static inline float *bwe_sliding_at(const bwe_sliding_buffer *track, int64_t index)
{
    return track->values + (size_t)(index - track->first) * track->width;
}

/* Adds rows of zeros up to `end`, or takes back those from it on. */
static inline BWE_MUST_USE bwe_status bwe_sliding_resize(bwe_sliding_buffer *track, int64_t end,
                                                         bwe_error *err)
{
    const size_t values = (size_t)(end - track->first) * track->width;
    BWE_TRY(bwe_reserve(&track->values, &track->capacity, values + 1, sizeof(float), err));
    if (end > track->end)
        memset(bwe_sliding_at(track, track->end), 0,
               (size_t)(end - track->end) * track->width * sizeof(float));
    track->end = end;
    return BWE_OK;
}

/* Forgets the rows before `index`, but never the last. */
static inline void bwe_sliding_forget(bwe_sliding_buffer *track, int64_t index)
{
    index = index < track->end ? index : track->end - 1;
    if (index <= track->first)
        return;
    memmove(track->values, bwe_sliding_at(track, index),
            (size_t)(track->end - index) * track->width * sizeof(float));
    track->first = index;
}

#endif
