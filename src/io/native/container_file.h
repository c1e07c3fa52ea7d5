#ifndef BWEKIT_IO_NATIVE_CONTAINER_FILE_H
#define BWEKIT_IO_NATIVE_CONTAINER_FILE_H

#include "bwekit/core.h"
#include "io/input.h"

/* As bwe_container_load, for an input that is already open. A pipe cannot be opened again after
 * bwe_input_identify has looked at it. */
BWE_MUST_USE bwe_status bwe_container_read(bwe_container **out, bwe_input *input, bwe_error *err);

#endif
