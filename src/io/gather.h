/* Reading frames on many threads.
 *
 * One thread walks through a stream and only notes where its frames lie in their files, which takes
 * little more than reading the headers. The threads of a pool then read, convert and check them.
 * Frames that cannot be found in this way, such as those of a pipe, are read as usual. */
#ifndef BWEKIT_IO_GATHER_H
#define BWEKIT_IO_GATHER_H

#include "bwekit/parallel.h"
#include "io/source.h"

/* Start with all zeros. */
typedef struct {
    bwe_buffer extents, names;
    size_t count, names_used;
} bwe_gather;

/* Passes over up to `max` frames of the current utterance, which are to become rows `row` and on of
 * the result. Rows must rise from call to call. If *got is 0, call bwe_reader_read, which also
 * tells whether the utterance has ended. */
BWE_MUST_USE bwe_status bwe_gather_add(bwe_gather *gather, bwe_reader *reader, size_t row,
                                       size_t max, size_t *got, bwe_error *err);

/* Fills those rows of values[][width] with the last `width` columns of their frames, and forgets
 * them. A task fills about task_bytes. If several frames are not valid, the error names the first.
 * All of them come before whatever has stopped the walk, so call this after a failure too, and
 * prefer its error. It leaves *err alone if it succeeds. */
BWE_MUST_USE bwe_status bwe_gather_run(bwe_gather *gather, float *values, size_t width,
                                       size_t task_bytes, bwe_pool *pool, bwe_error *err);

void bwe_gather_release(bwe_gather *gather);

#endif
