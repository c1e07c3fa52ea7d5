/* A file or a pipe, read at any offset, as libsndfile wants it. Of a pipe, only the head can be
 * read twice. */
#ifndef BWEKIT_IO_AUDIO_SEEKABLE_H
#define BWEKIT_IO_AUDIO_SEEKABLE_H

#include "io/input.h"

typedef struct {
    bwe_input *input;
    int64_t origin;  /* of a file: where it stood when we got it */
    bool keeps_head; /* until cleared, all that is read from a pipe joins the head */
    unsigned char *head;
    size_t head_size, head_capacity;
    bwe_status status; /* the first failure, since libsndfile's callbacks cannot report one */
    bwe_error error;
} bwe_seekable;

/* Close the tape also when this fails. */
BWE_MUST_USE bwe_status bwe_seekable_open(bwe_seekable *tape, const char *path, bwe_error *err);
void bwe_seekable_close(bwe_seekable *tape);

/* Returns fewer bytes than size only at the end, or on a failure. */
size_t bwe_seekable_read(bwe_seekable *tape, uint64_t offset, void *bytes, size_t size);

/* The bytes known to exist: all of a file, or what a pipe has given so far. */
uint64_t bwe_seekable_size(const bwe_seekable *tape);

/* Whether this many more bytes can be read without waiting. */
bool bwe_seekable_has_ready(const bwe_seekable *tape, size_t size);

BWE_MUST_USE bwe_status bwe_seekable_check(const bwe_seekable *tape, bwe_error *err);

/* Makes byte `size`, which must have been read, the first. A pipe must still keep its head. */
void bwe_seekable_cut(bwe_seekable *tape, size_t size);

#endif
