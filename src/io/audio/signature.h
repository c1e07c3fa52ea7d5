/* The magic numbers of audio files. The readers of features use them too, to say that they were
 * given audio, so this file needs none of the audio libraries. */
#ifndef BWEKIT_IO_AUDIO_SIGNATURE_H
#define BWEKIT_IO_AUDIO_SIGNATURE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef enum {
    BWE_AUDIO_NONE,
    BWE_AUDIO_WAV,
    BWE_AUDIO_RF64,
    BWE_AUDIO_AIFF,
    BWE_AUDIO_AU,
    BWE_AUDIO_SPHERE,
    BWE_AUDIO_FLAC,
    /* The rest cannot be read from a pipe, because their decoders seek. */
    BWE_AUDIO_OGG,
    BWE_AUDIO_CAF,
    BWE_AUDIO_WAVE64,
    BWE_AUDIO_MP3, /* as a signature, an ID3v2 tag, which may also precede any other container */
} bwe_audio_container;

/* No signature is longer than this. */
enum { BWE_AUDIO_MAGIC_BYTES = 12 };

/* An ID3v1 tag begins with "TAG", and ends a file. */
enum { BWE_ID3V1_BYTES = 128 };

/* The container of a file that begins with bytes[size]. A file that ends inside its signature still
 * matches if it has four bytes.
 *
 * Four letters can also be an ordinary float: "fLaC" is 225.3. So where headerless floats are
 * expected, set `strict`, and the constant bytes that follow such letters must match too. */
bwe_audio_container bwe_audio_signature(const unsigned char *bytes, size_t size, bool strict);

/* The name of a format that we do not decode, such as "AMR", if a file begins so. Otherwise NULL.
 */
const char *bwe_unsupported_signature(const unsigned char *bytes, size_t size);

/* A search for one container's strict signature, in bytes that come piece by piece. Set the first
 * two fields, and the rest to zeros. */
typedef struct {
    bwe_audio_container container;
    uint64_t from;                                 /* the first position at which a match counts */
    unsigned char tail[BWE_AUDIO_MAGIC_BYTES - 1]; /* the last bytes, where a match may begin */
    size_t tail_size;
} bwe_signature_search;

/* Takes the next bytes, which start at this position, and returns whether they complete a match. */
bool bwe_signature_search_add(bwe_signature_search *search, uint64_t position,
                              const unsigned char *bytes, size_t size);

/* Call this if the next bytes do not follow the last ones. */
static inline void bwe_signature_search_restart(bwe_signature_search *search)
{
    search->tail_size = 0;
}

#endif
