/* The mean of a value that each frame has on its own, such as its spectral distortion. Threads
 * compute the values, which are then summed in order, so the result is the same for any number. */
#ifndef BWEKIT_EVAL_FRAME_MEAN_H
#define BWEKIT_EVAL_FRAME_MEAN_H

#include "bwekit/evaluate.h"

enum { BWE_MEASURE_BLOCK = 512 };

/* Computes values[count] from frames[count][width], where count is at most BWE_MEASURE_BLOCK.
 * worker numbers the thread, so that the function can choose its scratch memory. */
typedef void bwe_frame_measure(const void *context, const float *frames, size_t count, int worker,
                               double *values);

/* Reports the mean as the first figure. With `histogram`, the values must not be negative, and the
 * percentages of frames in BWE_SD_BINS bins of width 1 follow. The last bin has no upper end. */
BWE_MUST_USE bwe_status bwe_frame_mean(bwe_reader *reader, bwe_frame_measure *measure,
                                       const void *context, bool histogram, bwe_pool *pool,
                                       const bwe_report *report, bwe_error *err);

#endif
