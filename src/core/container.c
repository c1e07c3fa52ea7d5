/* A container is kept in memory exactly as its file is, except for the checksum at the end: a
 * header, and then the arrays. Each array is a descriptor and its values, padded to a multiple of 8
 * bytes. The first array holds the settings text, and is hidden from the list of arrays. */
#include "core/container.h"

#include "base/checksum.h"
#include "base/memory.h"
#include "bwekit/limits.h"

#include <float.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { ALIGNMENT = 8, MAX_ARRAYS = 1024 };

typedef struct {
    char magic[4];
    uint32_t version;
    uint64_t size; /* of everything before the checksum */
    char type[16];
    bwe_layout layout;
} header;

typedef struct {
    char name[32];
    uint64_t element, rows, columns;
} descriptor;

struct bwe_container {
    union {
        unsigned char *image;
        header *head;
    };
    bwe_layout layout;     /* the image keeps the layout as it was stored, and with that its id */
    size_t used, capacity; /* bytes of the image */
    size_t entries,
        offsets[MAX_ARRAYS + 1]; /* the arrays, with the settings, and where each starts */
    uint32_t checksum;           /* as stored in the file; 0 for a new or changed container */
    char name[BWE_MAX_NAME];
};

static const size_t element_bytes[BWE_ELEMENT_COUNT] = {1, 4, 4, 8};

static bwe_array entry(const bwe_container *container, size_t index)
{
    const descriptor *found = (const descriptor *)(container->image + container->offsets[index]);
    return (bwe_array){found->name, (bwe_element)found->element, found->rows, found->columns,
                       found + 1};
}

static bool is_name(const char *text, size_t size)
{
    const size_t length = strnlen(text, size);
    return length > 0 && length < size &&
           strspn(text, "abcdefghijklmnopqrstuvwxyz0123456789_") == length;
}

/* Whether the array's values fit in `room` bytes. If so, *bytes is their size with padding. */
static bool fits(const descriptor *array, uint64_t room, size_t *bytes)
{
    if (array->element >= BWE_ELEMENT_COUNT || array->rows > BWE_MAX_CONTAINER_BYTES ||
        array->columns > BWE_MAX_CONTAINER_BYTES ||
        __builtin_mul_overflow(array->rows * element_bytes[array->element], array->columns,
                               bytes) ||
        *bytes > room)
        return false;
    *bytes = bwe_round_up(*bytes, ALIGNMENT);
    return *bytes <= room;
}

static bool is_finite(bwe_array array)
{
    int finite = 1;
    const size_t count = array.rows * array.columns;
    for (size_t i = 0; array.element == BWE_FLOAT32 && i < count; i++)
        finite &= fabsf(((const float *)array.values)[i]) <= FLT_MAX;
    for (size_t i = 0; array.element == BWE_FLOAT64 && i < count; i++)
        finite &= fabs(((const double *)array.values)[i]) <= DBL_MAX;
    return finite;
}

static uint32_t checksum(const bwe_container *container)
{
    return container->checksum ? container->checksum
                               : bwe_crc32(0, container->image, container->used);
}

bwe_status bwe_container_add(bwe_container *container, bwe_array array, bwe_error *err)
{
    descriptor added = {.element = array.element, .rows = array.rows, .columns = array.columns};
    size_t bytes;
    if (!is_name(array.name, sizeof added.name) || container->entries > MAX_ARRAYS ||
        !fits(&added, BWE_MAX_CONTAINER_BYTES, &bytes) ||
        container->used + sizeof added + bytes > BWE_MAX_CONTAINER_BYTES)
        return bwe_fail(err, BWE_EINVAL, "%s: array '%s' of %zu x %zu values cannot be stored",
                        container->name, array.name, array.rows, array.columns);
    if (!is_finite(array))
        return bwe_fail(err, BWE_EDATA, "%s: array '%s' is not finite", container->name,
                        array.name);
    snprintf(added.name, sizeof added.name, "%s", array.name);
    const size_t start = container->used, end = start + sizeof added + bytes;
    BWE_TRY(bwe_reserve(&container->image, &container->capacity, end, 1, err));
    memset(container->image + end - ALIGNMENT, 0, ALIGNMENT);
    memcpy(container->image + start, &added, sizeof added);
    if (bytes)
        memcpy(container->image + start + sizeof added, array.values,
               array.rows * array.columns * element_bytes[array.element]);
    container->offsets[container->entries++] = start;
    container->head->size = container->used = end;
    container->checksum = 0;
    return BWE_OK;
}

bwe_status bwe_container_keep_if_ok(bwe_container **out, bwe_status status)
{
    if (status != BWE_OK) {
        bwe_container_destroy(*out);
        *out = NULL;
    }
    return status;
}

bwe_status bwe_container_create(bwe_container **out, const char *type, const bwe_layout *layout,
                                const char *settings, bwe_error *err)
{
    *out = NULL;
    header head = {.magic = BWE_MAGIC_CONTAINER, .version = BWE_FORMAT_VERSION, .layout = *layout};
    if (!is_name(type, sizeof head.type))
        return bwe_fail(err, BWE_EINVAL, "'%s' cannot be a container's type", type);
    BWE_TRY(bwe_layout_validate(layout, type, err));
    snprintf(head.type, sizeof head.type, "%s", type);
    bwe_container *container = calloc(1, sizeof *container);
    if (!container)
        return bwe_fail_memory(err);
    *out = container;
    snprintf(container->name, sizeof container->name, "the new %s", type);
    BWE_TRY(bwe_container_keep_if_ok(
        out, bwe_reserve(&container->image, &container->capacity, sizeof head, 1, err)));
    *container->head = head;
    container->layout = *layout;
    container->used = sizeof head;
    settings = settings ? settings : "";
    const bwe_array text = {"settings", BWE_BYTE, 1, strlen(settings) + 1, settings};
    return bwe_container_keep_if_ok(out, bwe_container_add(container, text, err));
}

bwe_status bwe_container_build(bwe_container **out, const char *type, const bwe_layout *layout,
                               const char *settings, const bwe_array *arrays, size_t count,
                               bwe_error *err)
{
    BWE_TRY(bwe_container_create(out, type, layout, settings, err));
    for (size_t i = 0; i < count; i++)
        BWE_TRY(bwe_container_keep_if_ok(out, bwe_container_add(*out, arrays[i], err)));
    return BWE_OK;
}

static bwe_status damaged(const bwe_container *container, const char *cause, bwe_error *err)
{
    return bwe_fail(err, BWE_EDATA, "%s: is damaged: %s", container->name, cause);
}

/* Finds where each array of a loaded file starts, and checks it. */
static bwe_status index_arrays(bwe_container *container, bwe_error *err)
{
    for (size_t at = sizeof(header), bytes; at < container->used;
         at += sizeof(descriptor) + bytes) {
        const descriptor *array = (const descriptor *)(container->image + at);
        const size_t left = container->used - at;
        if (left < sizeof *array || container->entries > MAX_ARRAYS ||
            !is_name(array->name, sizeof array->name) || !fits(array, left - sizeof *array, &bytes))
            return damaged(container, "an array's name or size is impossible", err);
        container->offsets[container->entries] = at;
        if (!is_finite(entry(container, container->entries++)))
            return damaged(container, "a value is not finite", err);
    }
    const bwe_array settings = entry(container, 0);
    if (settings.element != BWE_BYTE || settings.rows != 1 ||
        !memchr(settings.values, '\0', settings.columns))
        return damaged(container, "it lacks its settings", err);
    return BWE_OK;
}

bwe_status bwe_check_version(uint32_t version, const char *name, bwe_error *err)
{
    if (version >= 1 && version <= BWE_FORMAT_VERSION)
        return BWE_OK;
    return bwe_fail(err, BWE_EDATA, "%s: has format version %u, but bwekit %s reads 1 to %d; %s",
                    name, version, BWE_VERSION, BWE_FORMAT_VERSION,
                    version ? "it needs a newer bwekit" : "it is damaged");
}

bwe_status bwe_container_file_size(const void *start, const char *name, size_t *size,
                                   bwe_error *err)
{
    header head;
    memcpy(&head, start, BWE_CONTAINER_START);
    if (memcmp(head.magic, BWE_MAGIC_CONTAINER, sizeof head.magic) != 0)
        return bwe_fail(err, BWE_EDATA, "%s: is no model or codebook", name);
    BWE_TRY(bwe_check_version(head.version, name, err));
    if (head.size <= sizeof head || head.size > BWE_MAX_CONTAINER_BYTES)
        return bwe_fail(err, BWE_EDATA,
                        "%s: is damaged: its size is past the limit of 4 GiB, or too small", name);
    *size = head.size + sizeof(uint32_t);
    return BWE_OK;
}

static bwe_status check_file(bwe_container *container, size_t size, bwe_error *err)
{
    size_t expected = SIZE_MAX;
    if (size >= BWE_CONTAINER_START)
        BWE_TRY(bwe_container_file_size(container->image, container->name, &expected, err));
    if (size != expected)
        return damaged(container, size < expected ? "it is cut short" : "something follows its end",
                       err);
    container->used = container->head->size;
    memcpy(&container->checksum, container->image + container->used, sizeof container->checksum);
    if (container->checksum != bwe_crc32(0, container->image, container->used))
        return damaged(container, "its checksum is wrong", err);
    if (!is_name(container->head->type, sizeof container->head->type))
        return damaged(container, "it has no type", err);
    container->layout = container->head->layout;
    BWE_TRY(bwe_layout_upgrade(&container->layout, container->head->version, container->name, err));
    return index_arrays(container, err);
}

bwe_status bwe_container_adopt(bwe_container **out, void *bytes, size_t size, const char *name,
                               bwe_error *err)
{
    if (!(*out = bytes ? calloc(1, sizeof **out) : NULL)) {
        free(bytes);
        return bwe_fail_memory(err);
    }
    (*out)->image = bytes;
    (*out)->capacity = size;
    snprintf((*out)->name, sizeof(*out)->name, "%s", name);
    return bwe_container_keep_if_ok(out, check_file(*out, size, err));
}

bwe_status bwe_container_open(bwe_container **out, const void *bytes, size_t size, const char *name,
                              bwe_error *err)
{
    void *copy = malloc(bwe_max(size, 1));
    return bwe_container_adopt(out, copy ? memcpy(copy, bytes, size) : NULL, size, name, err);
}

void bwe_container_destroy(bwe_container *container)
{
    if (container)
        free(container->image);
    free(container);
}

const void *bwe_container_image(const bwe_container *container, size_t *size, uint32_t *sum)
{
    *size = container->used;
    *sum = checksum(container);
    return container->image;
}

const char *bwe_container_type(const bwe_container *container)
{
    return container->head->type;
}

const char *bwe_container_settings(const bwe_container *container)
{
    return entry(container, 0).values;
}

const bwe_layout *bwe_container_layout(const bwe_container *container)
{
    return &container->layout;
}

const char *bwe_container_name(const bwe_container *container)
{
    return container->name;
}

uint32_t bwe_container_id(const bwe_container *container)
{
    const uint32_t sum = checksum(container);
    return sum ? sum : 1;
}

size_t bwe_container_arrays(const bwe_container *container)
{
    return container->entries - 1;
}

bwe_array bwe_container_array(const bwe_container *container, size_t index)
{
    return entry(container, index + 1);
}

static bwe_array find(const bwe_container *container, const char *name)
{
    for (size_t index = 1; index < container->entries; index++)
        if (strcmp(entry(container, index).name, name) == 0)
            return entry(container, index);
    return (bwe_array){0};
}

bool bwe_container_has(const bwe_container *container, const char *name)
{
    return find(container, name).name != NULL;
}

bwe_status bwe_container_get(const bwe_container *container, bwe_array *array, bwe_error *err)
{
    const bwe_array found = find(container, array->name);
    if (!found.rows || !found.columns || found.element != array->element ||
        (array->rows && array->rows != found.rows) ||
        (array->columns && array->columns != found.columns))
        return bwe_fail(err, BWE_EDATA, "%s: is damaged: array '%s' is missing or misshapen",
                        container->name, array->name);
    *array = found;
    return BWE_OK;
}
