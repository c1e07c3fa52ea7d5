#include "io/values.h"

#include "base/fail.h"
#include "bwekit/limits.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

/* The bits of a float without its sign rise with its size, and are highest for a NaN. So the
 * difference below is negative for just the values that are not valid. The loop has no early exit,
 * so that it is vectorized. */
bool bwe_values_are_valid(const float *values, size_t count)
{
    int32_t most, signs = 0;
    memcpy(&most, &(float){BWE_MAX_VALUE}, sizeof most);
#pragma GCC unroll 4
    for (size_t i = 0; i < count; i++) {
        int32_t bits;
        memcpy(&bits, values + i, sizeof bits);
        signs |= most - (bits & INT32_MAX);
    }
    return signs >= 0;
}

bwe_status bwe_check_frames(const float *frames, size_t count, size_t width, bwe_place place,
                            bwe_error *err)
{
    if (bwe_values_are_valid(frames, count * width))
        return BWE_OK;
    size_t i = 0;
    while (bwe_values_are_valid(frames + i, 1))
        i++;
    return bwe_fail_because(
        err, BWE_EDATA, isfinite(frames[i]) ? BWE_CAUSE_OTHER : BWE_CAUSE_INVALID_FRAME,
        "%s: utterance '%s', frame %" PRIu64 ": %s", place.file, place.utterance,
        place.frame + i / width,
        isfinite(frames[i]) ? "a value is over 1e15; check the file's number type and byte order"
                            : "a value is NaN or infinite");
}

/* For a few columns, a call of memcpy for each row would cost more than the copy. */
void bwe_copy_columns(float *restrict to, size_t to_stride, const float *restrict from,
                      size_t from_stride, size_t columns, size_t count)
{
    enum { FEW_COLUMNS = 6 };
    for (size_t j = 0; columns <= FEW_COLUMNS && j < columns; j++)
        for (size_t t = 0; t < count; t++)
            to[t * to_stride + j] = from[t * from_stride + j];
    for (size_t t = 0; columns > FEW_COLUMNS && t < count; t++)
        memcpy(to + t * to_stride, from + t * from_stride, columns * sizeof *to);
}
