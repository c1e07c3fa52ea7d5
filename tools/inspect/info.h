/* What a file holds, as text for people and scripts. */
#ifndef BWEKIT_INSPECT_INFO_H
#define BWEKIT_INSPECT_INFO_H

#include "bwekit/stream.h"

typedef enum {
    BWE_INFO_SUMMARY,    /* lines of name<TAB>value */
    BWE_INFO_UTTERANCES, /* lines of utterance<TAB>frames; only streams and bitstreams have them */
} bwe_info;

/* Describes a stream, bitstream, model, codebook, coder or checkpoint. It reads the whole file once
 * and in order, so it works on a pipe, and damage anywhere in the file is an error. foreign may be
 * NULL. The caller commits the output, which reports any failure to write. */
BWE_MUST_USE bwe_status bwe_info_print(const char *path, const bwe_foreign *foreign, bwe_info what,
                                       bwe_output *output, bwe_error *err);

#endif
