/* Each of bwekit's own files begins with a four-byte magic number and then the format version. The
 * container's magic number is in core/container.h, since the runtime needs it. */
#ifndef BWEKIT_IO_MAGIC_H
#define BWEKIT_IO_MAGIC_H

#include "core/container.h"
#include "io/identify.h"

#define BWE_MAGIC_FEATURES "BWEF"
#define BWE_MAGIC_BITS "BWEB"

#endif
