/* A container lies in memory as it does on disk, less the checksum that ends the file: a header,
 * then arrays, each a descriptor and its values padded to 8 bytes. The first holds the settings. */
#include "io/container.h"

#include "base/checksum.h"
#include "base/memory.h"
#include "bwekit/limits.h"
#include "io/magic.h"

#include <float.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { ALIGNMENT = 8, MAX_ARRAYS = 1024, READ_BYTES = 1 << 20 };

typedef struct {
    char magic[4];
    uint32_t version;
    uint64_t size; /* of all before the checksum */
    char type[16];
    bwe_layout layout;
} header;

typedef struct {
    char name[32];
    uint64_t element, rows, columns;
} descriptor;

struct bwe_container {
    header head;
    unsigned char *body;
    size_t used, capacity;
    size_t entries, offsets[MAX_ARRAYS + 1];
    uint32_t checksum; /* of a loaded file, and 0 once it has changed */
    char name[BWE_MAX_NAME];
};

static const size_t element_bytes[BWE_ELEMENT_COUNT] = {1, 4, 4, 8};

static bwe_array entry(const bwe_container *container, size_t index)
{
    const descriptor *found = (const descriptor *)(container->body + container->offsets[index]);
    return (bwe_array){found->name, (bwe_element)found->element, found->rows, found->columns,
                       found + 1};
}

static bool is_name(const char *text, size_t size)
{
    const size_t length = strnlen(text, size);
    return length > 0 && length < size &&
           strspn(text, "abcdefghijklmnopqrstuvwxyz0123456789_") == length;
}

/* Gives the padded size of the values, if they fit in `room` bytes. */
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
    if (container->checksum)
        return container->checksum;
    const uint32_t of_header = bwe_crc32(0, &container->head, sizeof container->head);
    return bwe_crc32(of_header, container->body, container->used);
}

bwe_status bwe_container_add(bwe_container *container, bwe_array array, bwe_error *err)
{
    descriptor added = {.element = array.element, .rows = array.rows, .columns = array.columns};
    size_t bytes;
    if (!is_name(array.name, sizeof added.name) || container->entries > MAX_ARRAYS ||
        !fits(&added, BWE_MAX_CONTAINER_BYTES, &bytes) ||
        container->head.size + sizeof added + bytes > BWE_MAX_CONTAINER_BYTES)
        return bwe_fail(err, BWE_EINVAL, "%s: array '%s' of %zu x %zu values cannot be stored",
                        container->name, array.name, array.rows, array.columns);
    if (!is_finite(array))
        return bwe_fail(err, BWE_EDATA, "%s: array '%s' is not finite", container->name,
                        array.name);
    snprintf(added.name, sizeof added.name, "%s", array.name);
    const size_t start = container->used, end = start + sizeof added + bytes;
    BWE_TRY(bwe_reserve(&container->body, &container->capacity, end, 1, err));
    memset(container->body + end - ALIGNMENT, 0, ALIGNMENT);
    memcpy(container->body + start, &added, sizeof added);
    if (bytes)
        memcpy(container->body + start + sizeof added, array.values,
               array.rows * array.columns * element_bytes[array.element]);
    container->offsets[container->entries++] = start;
    container->used = end;
    container->head.size = sizeof(header) + end;
    container->checksum = 0;
    return BWE_OK;
}

static bwe_status keep_if_ok(bwe_container **out, bwe_container *container, bwe_status status)
{
    if (status == BWE_OK)
        *out = container;
    else
        bwe_container_destroy(container);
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
    container->head = head;
    snprintf(container->name, sizeof container->name, "the new %s", type);
    settings = settings ? settings : "";
    const bwe_array text = {"settings", BWE_BYTE, 1, strlen(settings) + 1, settings};
    return keep_if_ok(out, container, bwe_container_add(container, text, err));
}

bwe_status bwe_container_build(bwe_container **out, const char *type, const bwe_layout *layout,
                               const char *settings, const bwe_array *arrays, size_t count,
                               bwe_error *err)
{
    *out = NULL;
    bwe_container *container;
    bwe_status status = bwe_container_create(&container, type, layout, settings, err);
    for (size_t i = 0; i < count && status == BWE_OK; i++)
        status = bwe_container_add(container, arrays[i], err);
    return keep_if_ok(out, container, status);
}

static bwe_status damaged(const bwe_container *container, const char *cause, bwe_error *err)
{
    return bwe_fail(err, BWE_EDATA, "%s: is damaged: %s", container->name, cause);
}

static bwe_status index_arrays(bwe_container *container, bwe_error *err)
{
    for (size_t at = 0, bytes; at < container->used; at += sizeof(descriptor) + bytes) {
        const descriptor *array = (const descriptor *)(container->body + at);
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

static bwe_status read_file(bwe_container *container, bwe_input *input, bwe_error *err)
{
    header *head = &container->head;
    snprintf(container->name, sizeof container->name, "%s", input->name);
    BWE_TRY(bwe_input_expect(input, BWE_CONTENT_CONTAINER, err));
    BWE_TRY(bwe_input_need(input, head, offsetof(header, size), err));
    BWE_TRY(bwe_check_version(head->version, input->name, err));
    BWE_TRY(bwe_input_need(input, (char *)head + offsetof(header, size),
                           sizeof *head - offsetof(header, size), err));
    if (head->size <= sizeof *head || head->size > BWE_MAX_CONTAINER_BYTES)
        return damaged(container, "its size is past the limit of 4 GiB, or too small", err);
    /* Memory grows with what has arrived, not with what the header promises. */
    for (size_t left = head->size - sizeof *head, step; left; left -= step) {
        step = bwe_min(left, bwe_max(READ_BYTES, bwe_min(input->size, left)));
        BWE_TRY(
            bwe_reserve(&container->body, &container->capacity, container->used + step, 1, err));
        BWE_TRY(bwe_input_need(input, container->body + container->used, step, err));
        container->used += step;
    }
    uint32_t stored;
    size_t extra;
    BWE_TRY(bwe_input_need(input, &stored, sizeof stored, err));
    if (stored != checksum(container))
        return damaged(container, "its checksum is wrong", err);
    container->checksum = stored;
    BWE_TRY(bwe_input_read(input, &stored, 1, &extra, err));
    if (extra || !is_name(head->type, sizeof head->type))
        return damaged(container, extra ? "something follows its end" : "it has no type", err);
    BWE_TRY(bwe_layout_validate(&head->layout, input->name, err));
    return index_arrays(container, err);
}

bwe_status bwe_container_read(bwe_container **out, bwe_input *input, bwe_error *err)
{
    *out = NULL;
    bwe_container *container = calloc(1, sizeof *container);
    if (!container)
        return bwe_fail_memory(err);
    return keep_if_ok(out, container, read_file(container, input, err));
}

bwe_status bwe_container_load(bwe_container **out, const char *path, bwe_error *err)
{
    *out = NULL;
    bwe_input *input;
    BWE_TRY(bwe_input_open(&input, path, err));
    const bwe_status status = bwe_container_read(out, input, err);
    bwe_input_destroy(input);
    return status;
}

void bwe_container_destroy(bwe_container *container)
{
    if (container)
        free(container->body);
    free(container);
}

bwe_status bwe_container_write(const bwe_container *container, bwe_output *output, bwe_error *err)
{
    const uint32_t sum = checksum(container);
    BWE_TRY(bwe_output_write(output, &container->head, sizeof container->head, err));
    BWE_TRY(bwe_output_write(output, container->body, container->used, err));
    return bwe_output_write(output, &sum, sizeof sum, err);
}

const char *bwe_container_type(const bwe_container *container)
{
    return container->head.type;
}

const char *bwe_container_settings(const bwe_container *container)
{
    return entry(container, 0).values;
}

const bwe_layout *bwe_container_layout(const bwe_container *container)
{
    return &container->head.layout;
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
