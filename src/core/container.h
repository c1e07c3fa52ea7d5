/* What the library's own code needs of containers and layouts, beyond bwekit/core.h. */
#ifndef BWEKIT_CORE_CONTAINER_H
#define BWEKIT_CORE_CONTAINER_H

#include "bwekit/core.h"

#define BWE_MAGIC_CONTAINER "BWEC"

/* The bytes at the start of a container file that tell how long it is. */
enum { BWE_CONTAINER_START = 16 };

/* Fails unless this release reads that format version. Streams have the same versions. */
BWE_MUST_USE bwe_status bwe_check_version(uint32_t version, const char *name, bwe_error *err);

/* Checks a layout that came from the file `name` against the limits. */
BWE_MUST_USE bwe_status bwe_layout_validate(const bwe_layout *layout, const char *name,
                                            bwe_error *err);

/* Fails with BWE_EMISMATCH unless frames of the two layouts can be read as one stream. */
BWE_MUST_USE bwe_status bwe_layout_may_follow(const bwe_layout *layout, const char *name,
                                              const bwe_layout *earlier, const char *earlier_name,
                                              bwe_error *err);

/* Brings a layout that was read from a file of this format version into the present form, and
 * checks it. */
BWE_MUST_USE bwe_status bwe_layout_upgrade(bwe_layout *layout, uint32_t version, const char *name,
                                           bwe_error *err);

/* Gives the size of a whole file from its first BWE_CONTAINER_START bytes. */
BWE_MUST_USE bwe_status bwe_container_file_size(const void *start, const char *name, size_t *size,
                                                bwe_error *err);

/* As bwe_container_open, but it takes ownership of the malloc'ed bytes, even if it fails. */
BWE_MUST_USE bwe_status bwe_container_adopt(bwe_container **out, void *bytes, size_t size,
                                            const char *name, bwe_error *err);

/* A container's file is these *size bytes, and then the checksum *sum. */
const void *bwe_container_image(const bwe_container *container, size_t *size, uint32_t *sum);

/* Returns the status. If that is a failure, it first destroys *out and sets it to NULL. */
BWE_MUST_USE bwe_status bwe_container_keep_if_ok(bwe_container **out, bwe_status status);

#endif
