/* What an audio file's header says about where its samples lie. libsndfile decodes the samples, but
 * it reads a truncated file without complaint, and believes the dummy length that a program writes
 * when its output is a pipe. So the lengths are read and checked here. */
#ifndef BWEKIT_IO_AUDIO_HEADER_H
#define BWEKIT_IO_AUDIO_HEADER_H

#include "io/audio/seekable.h"
#include "io/audio/signature.h"

/* WAV, AIFF, CAF and Wave64 files are lists of chunks. A chunk has a name, a size and a body. */
typedef struct {
    int name_bytes, size_bytes;
    int alignment; /* a chunk is padded to a multiple of this */
    bool big_endian;
    bool size_includes_header;
} bwe_chunk_syntax;

/* A whole number in a header, at a position in the input. There is none if it has 0 bytes. */
typedef struct {
    uint64_t at, value;
    int bytes;
    bool big_endian;
} bwe_header_field;

/* Positions are in bytes from the start of the input. */
typedef struct {
    bwe_audio_container container;
    uint64_t origin;     /* of the container, after any ID3v2 tags */
    uint64_t start, end; /* of the samples; `end` is 0 if the header does not say */
    bool open_ended;     /* `end` is a dummy, and the samples last as long as the input */
    uint64_t samples;    /* as FLAC declares them, or 0 */
    /* The field that holds the size of the samples' chunk, or FLAC's count of samples. */
    bwe_header_field length;

    bwe_chunk_syntax chunks; /* all zeros if the container has none */
    uint64_t form_end;       /* where the header says that the last chunk ends, or 0 */
    size_t block_bytes;      /* of an ADPCM block of all channels in WAV or Wave64, or 0 */
} bwe_audio_header;

/* Finds the container by the first bytes, and where it begins. */
bwe_audio_container bwe_audio_find_container(bwe_seekable *source, uint64_t *origin);

/* Input that has no known header gets BWE_AUDIO_NONE, and is no error. */
BWE_MUST_USE bwe_status bwe_audio_header_read(bwe_audio_header *header, bwe_seekable *source,
                                              bwe_error *err);

/* Fails if the input, as far as it is known, ends before the samples do. */
BWE_MUST_USE bwe_status bwe_audio_header_check_length(const bwe_audio_header *header,
                                                      const bwe_seekable *source, bwe_error *err);

/* A number of up to 8 bytes. Its two highest bits are dropped, so that it can be added to a
 * position without overflow. */
uint64_t bwe_header_number(const unsigned char *bytes, int size, bool big_endian);

/* The size of the body of the chunk that begins with these bytes. */
uint64_t bwe_chunk_body_bytes(const bwe_chunk_syntax *syntax, const unsigned char *bytes);

/* The size of the whole ID3v2 tag that begins with these 10 bytes. */
uint64_t bwe_id3v2_bytes(const unsigned char *bytes);

#endif
