#include "bwekit/quantizer.h"
#include "core/container.h"

#include "base/memory.h"
#include "dsp/lsf_order.h"
#include "vq/search.h"

#include <math.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

enum { WEIGHTED_FRAMES = 128 }; /* at a time */

struct bwe_quantizer {
    const bwe_container *container;
    bwe_codebook codebook;
    bwe_weighting weighting;
    const float *mean;
    float typical[BWE_MAX_LSF_ORDER];
    bwe_search *_Atomic search; /* built for the first search state, since decoding needs none */
};

struct bwe_search_state {
    const bwe_quantizer *quantizer;
    bwe_search_scratch *scratch;
    float weights[WEIGHTED_FRAMES * BWE_MAX_LSF_ORDER];
};

bwe_status bwe_codebook_store(bwe_container **out, const bwe_codebook *codebook,
                              const bwe_layout *layout, bwe_weighting weighting, const float *mean,
                              const char *settings, bwe_error *err)
{
    const bwe_layout only_y = bwe_layout_only_y(layout);
    const int32_t design[] = {codebook->structure, weighting, (int32_t)codebook->survivors,
                              (int32_t)codebook->parts};
    const bwe_array arrays[] = {{"design", BWE_INT32, 1, BWE_COUNT(design), design},
                                {"mean", BWE_FLOAT32, 1, codebook->dim, mean}};
    BWE_TRY(
        bwe_container_build(out, "codebook", &only_y, settings, arrays, BWE_COUNT(arrays), err));
    return bwe_container_keep_if_ok(out, bwe_codebook_add_parts(codebook, NULL, *out, err));
}

static bwe_status read_codebook(bwe_quantizer *quantizer, bwe_error *err)
{
    enum { STRUCTURE, WEIGHTING, SURVIVORS, PARTS, DESIGN_FIELDS };
    const bwe_container *container = quantizer->container;
    const bwe_layout *layout = bwe_container_layout(container);
    bwe_array array = {"design", BWE_INT32, 1, DESIGN_FIELDS};
    BWE_TRY(bwe_container_get(container, &array, err));
    const uint32_t *design = array.values;
    if (layout->x.dim || design[WEIGHTING] >= BWE_WEIGHTS_COUNT ||
        (design[WEIGHTING] != BWE_WEIGHTS_NONE && !bwe_layout_is_lsf(layout)))
        return bwe_fail(err, BWE_EDATA,
                        "%s: is not a valid codebook: its design does not suit its features",
                        bwe_container_name(container));
    bwe_codebook *codebook = &quantizer->codebook;
    *codebook = (bwe_codebook){design[STRUCTURE], layout->y.dim, design[PARTS], design[SURVIVORS]};
    quantizer->weighting = design[WEIGHTING];
    BWE_TRY(bwe_codebook_get_parts(codebook, NULL, container, err));
    bwe_array mean = {"mean", .rows = 1, .columns = codebook->dim};
    BWE_TRY(bwe_codebook_get_array(container, &mean, err));
    quantizer->mean = mean.values;
    if (quantizer->weighting != BWE_WEIGHTS_NONE)
        bwe_lsf_weights(quantizer->weighting, &layout->y, quantizer->mean, 0, 1, quantizer->typical,
                        0);
    return BWE_OK;
}

bool bwe_is_quantizer(const bwe_container *container)
{
    return strcmp(bwe_container_type(container), "codebook") == 0;
}

bwe_status bwe_quantizer_open(bwe_quantizer **out, const bwe_container *container, bwe_error *err)
{
    *out = NULL;
    if (!bwe_is_quantizer(container))
        return bwe_fail(err, BWE_EDATA, "%s: is of type %s, not a codebook",
                        bwe_container_name(container), bwe_container_type(container));
    bwe_quantizer *quantizer = calloc(1, sizeof *quantizer);
    if (!quantizer)
        return bwe_fail_memory(err);
    quantizer->container = container;
    const bwe_status status = read_codebook(quantizer, err);
    if (status == BWE_OK)
        *out = quantizer;
    else
        bwe_quantizer_destroy(quantizer);
    return status;
}

void bwe_quantizer_destroy(bwe_quantizer *quantizer)
{
    if (!quantizer)
        return;
    bwe_search_destroy(quantizer->search);
    free(quantizer);
}

const bwe_container *bwe_quantizer_container(const bwe_quantizer *quantizer)
{
    return quantizer->container;
}

const bwe_codebook *bwe_quantizer_codebook(const bwe_quantizer *quantizer)
{
    return &quantizer->codebook;
}

const bwe_layout *bwe_quantizer_layout(const bwe_quantizer *quantizer)
{
    return bwe_container_layout(quantizer->container);
}

bwe_weighting bwe_quantizer_weighting(const bwe_quantizer *quantizer)
{
    return quantizer->weighting;
}

const float *bwe_quantizer_mean(const bwe_quantizer *quantizer)
{
    return quantizer->mean;
}

void bwe_quantizer_decode(const bwe_quantizer *quantizer, const uint32_t *indices, size_t frames,
                          float *y)
{
    const bwe_codebook *codebook = &quantizer->codebook;
    const bool lsf = bwe_layout_is_lsf(bwe_quantizer_layout(quantizer));
    for (size_t t = 0; t < frames; t++) {
        bwe_codebook_sum(codebook, indices + t * codebook->parts, y + t * codebook->dim);
        if (lsf)
            bwe_order_lsfs(y + t * codebook->dim, codebook->dim);
    }
}

static bwe_status need_search(bwe_quantizer *quantizer, bwe_error *err)
{
    if (quantizer->search)
        return BWE_OK;
    bwe_search *built, *none = NULL;
    const float *typical = quantizer->weighting == BWE_WEIGHTS_NONE ? NULL : quantizer->typical;
    BWE_TRY(bwe_search_create(&built, &quantizer->codebook, typical, err));
    if (!atomic_compare_exchange_strong(&quantizer->search, &none, built))
        bwe_search_destroy(built); /* another thread was first */
    return BWE_OK;
}

bwe_status bwe_search_state_create(bwe_search_state **out, const bwe_quantizer *quantizer,
                                   bwe_error *err)
{
    *out = NULL;
    BWE_TRY(need_search((bwe_quantizer *)quantizer, err));
    bwe_search_state *search_state = malloc(sizeof *search_state);
    if (!search_state)
        return bwe_fail_memory(err);
    search_state->quantizer = quantizer;
    const bwe_status status =
        bwe_search_scratch_create(&search_state->scratch, &quantizer->codebook, err);
    if (status == BWE_OK)
        *out = search_state;
    else
        free(search_state);
    return status;
}

void bwe_search_state_destroy(bwe_search_state *search_state)
{
    if (search_state)
        bwe_search_scratch_destroy(search_state->scratch);
    free(search_state);
}

void bwe_quantizer_encode(bwe_search_state *search_state, const float *y, size_t stride,
                          size_t frames, uint32_t *indices)
{
    const bwe_quantizer *quantizer = search_state->quantizer;
    const bwe_codebook *codebook = &quantizer->codebook;
    const bwe_vectors all = {.count = frames, .values = y, .stride = stride};
    for (size_t first = 0; first < frames; first += WEIGHTED_FRAMES) {
        bwe_vectors some = bwe_vectors_slice(&all, first, WEIGHTED_FRAMES);
        if (quantizer->weighting != BWE_WEIGHTS_NONE) {
            bwe_lsf_weights(quantizer->weighting, &bwe_quantizer_layout(quantizer)->y, some.values,
                            stride, some.count, search_state->weights, codebook->dim);
            some.weights = search_state->weights;
            some.weight_stride = codebook->dim;
        }
        bwe_search_run(quantizer->search, search_state->scratch, &some,
                       indices + first * codebook->parts);
    }
}
