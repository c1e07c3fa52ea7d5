/* The values that a frame may hold, and copying some of its columns. */
#ifndef BWEKIT_IO_VALUES_H
#define BWEKIT_IO_VALUES_H

#include "bwekit/core.h"

/* Where a frame comes from, for messages. */
typedef struct {
    const char *file, *utterance;
    uint64_t frame; /* within the utterance */
} bwe_place;

/* Whether all are finite, and at most BWE_MAX_VALUE in size. */
bool bwe_values_are_valid(const float *values, size_t count);

/* Fails at the first of frames[count][width] that is not valid. The place is that of frames[0]. */
BWE_MUST_USE bwe_status bwe_check_frames(const float *frames, size_t count, size_t width,
                                         bwe_place place, bwe_error *err);

/* Copies the first `columns` values of each of `count` rows. Strides count floats. */
void bwe_copy_columns(float *restrict to, size_t to_stride, const float *restrict from,
                      size_t from_stride, size_t columns, size_t count);

#endif
