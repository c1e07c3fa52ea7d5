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

static inline float *bwe_sliding_at(const bwe_sliding_buffer *buffer, int64_t index)
{
    return buffer->values + (size_t)(index - buffer->first) * buffer->width;
}

/* Adds rows of zeros up to `end`, or takes back those from it on. */
static inline BWE_MUST_USE bwe_status bwe_sliding_resize(bwe_sliding_buffer *buffer, int64_t end,
                                                         bwe_error *err)
{
    const size_t values = (size_t)(end - buffer->first) * buffer->width;
    BWE_TRY(bwe_reserve(&buffer->values, &buffer->capacity, values + 1, sizeof(float), err));
    if (end > buffer->end)
        memset(bwe_sliding_at(buffer, buffer->end), 0,
               (size_t)(end - buffer->end) * buffer->width * sizeof(float));
    buffer->end = end;
    return BWE_OK;
}

/* Forgets the rows before `index`, but never the last. */
static inline void bwe_sliding_forget(bwe_sliding_buffer *buffer, int64_t index)
{
    index = index < buffer->end ? index : buffer->end - 1;
    if (index <= buffer->first)
        return;
    memmove(buffer->values, bwe_sliding_at(buffer, index),
            (size_t)(buffer->end - index) * buffer->width * sizeof(float));
    buffer->first = index;
}

#endif
