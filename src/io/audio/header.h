/* Where a header says that the samples lie. libsndfile decodes them, but it reads a file that is
 * cut short without complaint, and takes the dummy length of a piped file at its word. */
#ifndef BWEKIT_IO_AUDIO_HEADER_H
#define BWEKIT_IO_AUDIO_HEADER_H

#include "io/audio/seekable.h"

typedef enum {
    BWE_AUDIO_NONE,
    BWE_AUDIO_WAV,
    BWE_AUDIO_RF64,
    BWE_AUDIO_AIFF,
    BWE_AUDIO_AU,
    BWE_AUDIO_SPHERE,
    BWE_AUDIO_FLAC,
    BWE_AUDIO_OTHER, /* libsndfile must see the end of these first, so they cannot be piped */
} bwe_audio_container;

enum { BWE_AUDIO_MAGIC_BYTES = 12 };

bwe_audio_container bwe_audio_sniff(const unsigned char magic[BWE_AUDIO_MAGIC_BYTES]);

typedef struct {
    bwe_audio_container container;
    uint64_t start, end; /* of the samples, in bytes; both 0 where the container does not say */
    bool open_ended;     /* end is a dummy: the samples last as long as the input */
} bwe_audio_header;

BWE_MUST_USE bwe_status bwe_audio_header_read(bwe_audio_header *header, bwe_seekable *tape,
                                              bwe_error *err);

/* Once all samples are read: fails if the input ended before `end`, or holds audio beyond it. */
BWE_MUST_USE bwe_status bwe_audio_header_check_end(const bwe_audio_header *header,
                                                   bwe_seekable *tape, bwe_error *err);

#endif
