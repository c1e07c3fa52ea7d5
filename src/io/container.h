#ifndef BWEKIT_IO_CONTAINER_H
#define BWEKIT_IO_CONTAINER_H

#include "bwekit/container.h"
#include "io/input.h"

/* bwe_container_load for an input that is already open, as after looking at what a pipe holds. */
BWE_MUST_USE bwe_status bwe_container_read(bwe_container **out, bwe_input *input, bwe_error *err);

#endif
