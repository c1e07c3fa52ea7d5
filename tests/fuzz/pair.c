/* Fuzzes a codebook of residuals together with its model, through encoding and decoding. The input
 * is the model's file, followed by the codebook's. */
#include "models.h"

enum { MAGIC_BYTES = 4 };

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t room, unsigned seed)
{
    return mutate_containers(data, size, room, seed);
}

/* Any change to a model changes its id. So the codebook is copied with that id, to let the fuzzer
 * past the check that the two belong together. */
static void run_as_pair(const bwe_container *codebook, const bwe_container *model)
{
    bwe_layout layout = *bwe_container_layout(codebook);
    layout.residual_of = bwe_container_id(model);
    bwe_container *copy;
    bool ok =
        succeeds(bwe_container_create(&copy, bwe_container_type(codebook), &layout, NULL, &err));
    for (size_t i = 0; ok && i < bwe_container_arrays(codebook); i++)
        ok = succeeds(bwe_container_add(copy, bwe_container_array(codebook, i), &err));
    if (ok)
        run_coder(copy, model);
    bwe_container_destroy(copy);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const uint8_t *second =
        size > MAGIC_BYTES ? memmem(data + 1, size - 1, data, MAGIC_BYTES) : NULL;
    if (!second)
        return 0;
    bwe_container *model = load_repaired(data, (size_t)(second - data));
    bwe_container *codebook = load_repaired(second, size - (size_t)(second - data));
    if (model && codebook) {
        run_coder(codebook, model);
        run_as_pair(codebook, model);
    }
    bwe_container_destroy(model);
    bwe_container_destroy(codebook);
    return 0;
}
