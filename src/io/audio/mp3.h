/* Decodes an MP3 file with libmpg123, to its end. libsndfile could decode it too, but stops at a
 * length that is only an estimate unless the file has a Xing header, which counts its frames.
 *
 * A file may hold several streams one after another, as `cat a.mp3 b.mp3` makes it. Each is decoded
 * on its own, so each loses the encoder's delay and padding, and is held to its own length. */
#ifndef BWEKIT_IO_AUDIO_MP3_H
#define BWEKIT_IO_AUDIO_MP3_H

#include "io/audio/header.h"

typedef struct {
    struct mpg123_handle_struct *decoder;
    bwe_seekable *source;
    uint64_t start, end; /* the positions of the current stream, and of the end of the last */
    uint64_t cursor;     /* of the next byte that the decoder gets */
    long rate;
    int channels;
    int64_t length;    /* of the current stream in samples, or at most 0 without a Xing header */
    const char *fault; /* why reading stopped before the end, or NULL */
} bwe_mp3;

/* source must be a regular file. Close *mp3 even if this fails; closing all zeros does nothing. */
BWE_MUST_USE bwe_status bwe_mp3_open(bwe_mp3 *mp3, const bwe_audio_header *header,
                                     bwe_seekable *source, bwe_error *err);
void bwe_mp3_close(bwe_mp3 *mp3);

/* Fills values[count][channels], and returns how many rows it got. That is less than count only at
 * the end of the file, or when it has set mp3->fault. */
size_t bwe_mp3_read(bwe_mp3 *mp3, float *values, size_t count);

#endif
