/* What a file holds, judged by its first bytes. */
#ifndef BWEKIT_IO_IDENTIFY_H
#define BWEKIT_IO_IDENTIFY_H

#include "io/input.h"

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
    /* The rest have no magic number, so they are guesses. */
    BWE_CONTENT_SCP,
    BWE_CONTENT_HTK,
    BWE_CONTENT_TEXT,
    BWE_CONTENT_FLOAT64,
    BWE_CONTENT_UNKNOWN,
} bwe_content;

/* bwe_identify looks at this many bytes. Give it fewer only if the file is shorter. */
enum { BWE_IDENTIFY_BYTES = 512 };

bwe_content bwe_identify(const unsigned char *bytes, size_t size);

/* Words that complete "it seems to be", such as "a feature stream" or "audio". */
const char *bwe_content_name(bwe_content content);

/* Whether bytes that were declared to be float64 are evidently pairs of float32. */
bool bwe_looks_like_float32(const unsigned char *bytes, size_t size);

/* Identifies an input without consuming any of it. */
BWE_MUST_USE bwe_status bwe_input_identify(bwe_input *input, bwe_content *content, bwe_error *err);

/* Whether the first line is a row of numbers, which is long enough to be no chance unless the input
 * was declared to be text. This waits only for that line, so that a live pipe of text flows. */
BWE_MUST_USE bwe_status bwe_input_starts_with_row(bwe_input *input, bool is_declared, bool *does,
                                                  bwe_error *err);

/* Fails, saying what the input seems to be, unless it is `wanted`. */
BWE_MUST_USE bwe_status bwe_input_expect(bwe_input *input, bwe_content wanted, bwe_error *err);

#endif
