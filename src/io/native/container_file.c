/* Reading and writing the file of a container. */
#include "io/native/container_file.h"

#include "base/memory.h"
#include "bwekit/stream.h"
#include "io/magic.h"
#include "io/output.h"

#include <stdlib.h>

enum { READ_BYTES = 1 << 20 };

/* Reads the start of the header, which gives the file's size, and then the rest. The buffer grows
 * only as bytes arrive, because a damaged header may claim any size. */
static bwe_status read_file(bwe_input *input, unsigned char **bytes, size_t *size, bwe_error *err)
{
    BWE_TRY(bwe_input_expect(input, BWE_CONTENT_CONTAINER, err));
    *size = BWE_CONTAINER_START;
    for (size_t used = 0, capacity = 0, step; used < *size; used += step) {
        step = bwe_min(*size - used, bwe_max(READ_BYTES, input->size));
        BWE_TRY(bwe_reserve(bytes, &capacity, used + step, 1, err));
        BWE_TRY(bwe_input_need(input, *bytes + used, step, err));
        BWE_TRY(bwe_container_file_size(*bytes, input->name, size, err));
    }
    return bwe_input_expect_end(input, err);
}

bwe_status bwe_container_read(bwe_container **out, bwe_input *input, bwe_error *err)
{
    *out = NULL;
    unsigned char *bytes = NULL;
    size_t size;
    const bwe_status status = read_file(input, &bytes, &size, err);
    if (status == BWE_OK)
        return bwe_container_adopt(out, bytes, size, input->name, err);
    free(bytes);
    return status;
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

bwe_status bwe_container_write(const bwe_container *container, bwe_output *output, bwe_error *err)
{
    size_t size;
    uint32_t checksum;
    const void *image = bwe_container_image(container, &size, &checksum);
    bwe_output_make_durable(output);
    BWE_TRY(bwe_output_write(output, image, size, err));
    return bwe_output_write(output, &checksum, sizeof checksum, err);
}
