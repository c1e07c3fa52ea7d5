/* Reads a file or a pipe at any offset, since libsndfile seeks while it parses a header. The first
 * bytes are kept in a cache, and they are the only part of a pipe that can be read twice. */
#ifndef BWEKIT_IO_AUDIO_SEEKABLE_H
#define BWEKIT_IO_AUDIO_SEEKABLE_H

#include "io/input.h"

typedef struct {
    bwe_input *input;
    int64_t origin; /* the file position of offset 0: standard input may start anywhere in a file */
    uint64_t size;  /* the bytes known to exist: all of a file, or what a pipe has given so far */
    bool in_header; /* all that is read from a pipe is cached, until the caller clears this */
    unsigned char *cache;
    size_t cache_size, cache_capacity;
    bwe_status status; /* the first failure, since libsndfile's callbacks cannot report one */
    bwe_error error;
} bwe_seekable;

/* *source must be all zeros. Close it even if this fails. */
BWE_MUST_USE bwe_status bwe_seekable_open(bwe_seekable *source, const char *path, bwe_error *err);
void bwe_seekable_close(bwe_seekable *source);

/* Returns fewer bytes than size only at the end, or on a failure. */
size_t bwe_seekable_read(bwe_seekable *source, uint64_t offset, void *bytes, size_t size);

/* Copies the last `size` bytes of the input, which start at *offset, if there are so many and the
 * end is in sight. A pipe is not consumed, and its end is in sight if at most BWE_PIPE_LOOKAHEAD
 * bytes that have yet to be read come before those. */
enum { BWE_PIPE_LOOKAHEAD = 1 << 13 };
bool bwe_seekable_find_end(bwe_seekable *source, void *bytes, size_t size, uint64_t *offset);

/* The offset up to which bytes can be read without blocking, or UINT64_MAX. If that is less than
 * `wanted`, it first waits as bwe_input_ready does. */
uint64_t bwe_seekable_arrived(const bwe_seekable *source, uint64_t wanted, int patience_ms);

/* Reports the first failure of any read so far. */
BWE_MUST_USE bwe_status bwe_seekable_check(const bwe_seekable *source, bwe_error *err);

#endif
