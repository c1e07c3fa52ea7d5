/* The magic numbers of audio files. The readers of features use them too, to say that they were
 * given audio, so this file needs none of the audio libraries. */
#ifndef BWEKIT_IO_AUDIO_SIGNATURE_H
#define BWEKIT_IO_AUDIO_SIGNATURE_H

#include <stdbool.h>
#include <stddef.h>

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

/* The container of a file that begins with bytes[size]. A file that ends inside its signature still
 * matches if it has four bytes.
 *
 * Four letters can also be an ordinary float: "fLaC" is 225.3. So where headerless floats are
 * expected, set `strict`, and the constant bytes that follow such letters must match too. */
bwe_audio_container bwe_audio_signature(const unsigned char *bytes, size_t size, bool strict);

#endif
