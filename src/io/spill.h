/* Temporary files as the backing store of arenas, for data that is larger than memory.
 *
 * A shared mapping of a file does not count against RLIMIT_DATA, and the kernel can write its pages
 * out and drop them when the machine or a control group runs short. So the code that uses an array
 * need not know where it is. */
#ifndef BWEKIT_IO_SPILL_H
#define BWEKIT_IO_SPILL_H

#include <stddef.h>

/* From now on, arrays that do not fit in this many bytes of memory go into files. These have no
 * names, so nothing is left of them however the process ends. Call it before starting threads. */
void bwe_spill_beyond(size_t memory_bytes);

#endif
