/* What the extension of a file's name says about its audio. Reading goes by the content wherever
 * there is a header, so the name matters for headerless files, for searching directories, and for
 * writing. */
#ifndef BWEKIT_IO_AUDIO_EXTENSION_H
#define BWEKIT_IO_AUDIO_EXTENSION_H

#include <stdbool.h>
#include <stddef.h>

typedef struct {
    const char *extensions; /* in lower case, between dots: ".aif.aiff." */
    int format;             /* libsndfile's SF_FORMAT flags, or 0 if we cannot write it */
    int rate;               /* of a headerless file, or 0 if the name does not say */
    bool is_ambiguous;      /* such files often hold something other than audio, such as video */
} bwe_audio_type;

/* These two look at the first `length` bytes of the path. The stem is what precedes the extension.
 * The type is NULL if the extension, in any letter case, is none of audio. */
size_t bwe_stem_length(const char *path, size_t length);
const bwe_audio_type *bwe_audio_type_of(const char *path, size_t length);

/* The type may be NULL. */
bool bwe_audio_type_is_headerless(const bwe_audio_type *type);

#endif
