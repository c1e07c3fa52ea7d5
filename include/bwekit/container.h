/* The one file format of models, codebooks and checkpoints: a type, the layout of the features
 * that it belongs to, the settings that made it, and named arrays, under a checksum.
 * Trainers make containers; models and quantizers are opened from them. */
#ifndef BWEKIT_CONTAINER_H
#define BWEKIT_CONTAINER_H

#include "bwekit/layout.h"
#include "bwekit/output.h"

typedef struct bwe_container bwe_container;

typedef enum { BWE_BYTE, BWE_INT32, BWE_FLOAT32, BWE_FLOAT64, BWE_ELEMENT_COUNT } bwe_element;

/* Row-major. The pointers of an array in a container are valid until the next is added. */
typedef struct {
    const char *name; /* up to 31 lower-case letters, digits and underscores */
    bwe_element element;
    size_t rows, columns;
    const void *values;
} bwe_array;

/* type is a name of up to 15 characters, such as "gmm". settings is a line of text, or NULL. */
BWE_MUST_USE bwe_status bwe_container_create(bwe_container **out, const char *type,
                                             const bwe_layout *layout, const char *settings,
                                             bwe_error *err);

/* Creates a container and adds arrays[count] to it. */
BWE_MUST_USE bwe_status bwe_container_build(bwe_container **out, const char *type,
                                            const bwe_layout *layout, const char *settings,
                                            const bwe_array *arrays, size_t count, bwe_error *err);

/* Checks the version, the checksum, every size, and that every float is finite. */
BWE_MUST_USE bwe_status bwe_container_load(bwe_container **out, const char *path, bwe_error *err);
void bwe_container_destroy(bwe_container *container);

/* Copies the array in. Refuses floats that are not finite. */
BWE_MUST_USE bwe_status bwe_container_add(bwe_container *container, bwe_array array,
                                          bwe_error *err);
BWE_MUST_USE bwe_status bwe_container_write(const bwe_container *container, bwe_output *output,
                                            bwe_error *err);

const char *bwe_container_type(const bwe_container *container);
const char *bwe_container_settings(const bwe_container *container);
const bwe_layout *bwe_container_layout(const bwe_container *container);

/* The file that it came from, or else its type, for messages. */
const char *bwe_container_name(const bwe_container *container);

/* Derived from the checksum, and never 0. Other files record it to say which one they need. */
uint32_t bwe_container_id(const bwe_container *container);

size_t bwe_container_arrays(const bwe_container *container);
bwe_array bwe_container_array(const bwe_container *container, size_t index);
bool bwe_container_has(const bwe_container *container, const char *name);

/* Completes *array, given its name and element, and its rows and columns where these are not 0.
 * Fails with BWE_EDATA if there is no such array, or it is empty. */
BWE_MUST_USE bwe_status bwe_container_get(const bwe_container *container, bwe_array *array,
                                          bwe_error *err);

#endif
