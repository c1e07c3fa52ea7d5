/* Fuzzes the container's loader. A container that loads is also exported, and run on a few frames
 * as a model or a coder. */
#include "models.h"

#include "inspect/export.h"

static void run_export(const bwe_container *container, size_t choice)
{
    bwe_output *output;
    require(succeeds(bwe_output_open(&output, "/dev/null", &err)));
    const bwe_export_options options = {choice % 4, choice & 4 ? "1" : NULL, "p",
                                        choice & 8 ? BWE_HZ : BWE_RADIANS};
    succeeds(bwe_export(container, options, output, &err));
    bwe_output_destroy(output);
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t room, unsigned seed)
{
    return mutate_containers(data, size, room, seed);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    bwe_container *container = load_repaired(data, size);
    if (!container)
        return 0;
    run_model(container);
    run_coder(container, NULL);
    run_export(container, bwe_container_id(container));
    bwe_container_destroy(container);
    return 0;
}
