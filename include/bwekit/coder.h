/* All that a program needs to encode and decode with files: the coders of bwekit/codec.h, and the
 * calls that read features, models, codebooks and bitstreams. It declares nothing of its own. */
#ifndef BWEKIT_CODER_H
#define BWEKIT_CODER_H

#ifdef __cplusplus
extern "C" {
#endif

#include "bwekit/bitstream.h"
#include "bwekit/codec.h"
#include "bwekit/stream.h"

#ifdef __cplusplus
}
#endif

#endif
