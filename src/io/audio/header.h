/* What an audio file's header says about where its samples lie. libsndfile decodes the samples, but
 * it reads a truncated file without complaint, and believes the dummy length that a program writes
 * when its output is a pipe. So the lengths are read and checked here. */
#ifndef BWEKIT_IO_AUDIO_HEADER_H
#define BWEKIT_IO_AUDIO_HEADER_H

#include "io/audio/seekable.h"
#include "io/audio/signature.h"

/* Positions are in bytes from the start of the input. */
typedef struct {
    bwe_audio_container container;
    uint64_t origin;      /* of the container, after any ID3v2 tags */
    uint64_t start, end;  /* of the samples; both are 0 if the header does not say */
    bool open_ended;      /* `end` is a dummy, and the samples last as long as the input */
    bool wrong_file_size; /* an Ogg or Wave64 file does not end where its headers say */
} bwe_audio_header;

/* Input that has no known header gets BWE_AUDIO_NONE, and is no error. */
BWE_MUST_USE bwe_status bwe_audio_header_read(bwe_audio_header *header, bwe_seekable *source,
                                              bwe_error *err);

/* Call this after the last sample. It fails if the input ended before header->end, or if what
 * follows there is more audio rather than metadata. */
BWE_MUST_USE bwe_status bwe_audio_header_check_end(const bwe_audio_header *header,
                                                   bwe_seekable *source, bwe_error *err);

#endif
