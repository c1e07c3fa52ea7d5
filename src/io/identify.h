/* What a file holds, judged by its first bytes. */
#ifndef BWEKIT_IO_IDENTIFY_H
#define BWEKIT_IO_IDENTIFY_H

#include <stddef.h>

typedef enum {
    BWE_CONTENT_EMPTY,
    BWE_CONTENT_FEATURES,
    BWE_CONTENT_BITS,
    BWE_CONTENT_CONTAINER,
    BWE_CONTENT_NPY,
    BWE_CONTENT_ARK,
    BWE_CONTENT_AUDIO,
    BWE_CONTENT_COMPRESSED,
    BWE_CONTENT_UTF16,
    /* The rest have no magic, so they are guesses. */
    BWE_CONTENT_SCP,
    BWE_CONTENT_HTK,
    BWE_CONTENT_TEXT,
    BWE_CONTENT_FLOAT64,
    BWE_CONTENT_UNKNOWN,
} bwe_content;

/* Give it this many bytes if the file has them. */
enum { BWE_IDENTIFY_BYTES = 512 };

bwe_content bwe_identify(const unsigned char *bytes, size_t size);

/* To follow "it seems to be": "a feature stream", "audio", and so on. */
const char *bwe_content_name(bwe_content content);

#endif
