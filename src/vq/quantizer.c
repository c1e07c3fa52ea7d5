/* A stored codebook: its container, the weights of its search, and the ordering of decoded LSFs. */
#include "bwekit/quantizer.h"

#include "core/container.h"
#include "dsp/lsf_order.h"
#include "vq/search.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

enum { BATCH_FRAMES = 128 }; /* whose weights are computed at once */

struct bwe_quantizer {
    const bwe_container *container;
    bwe_codebook codebook;
    bwe_weighting weighting;
    const float *mean;
    float mean_weights[BWE_MAX_LSF_ORDER]; /* the weights of the mean, which shape the trees */
    /* A decoder needs no search, so it is built with the first search state. */
    bwe_search *_Atomic search;
    bwe_arena search_arena;
};

struct bwe_search_state {
    bwe_search_scratch scratch;
    const bwe_quantizer *quantizer;
    bwe_arena arena;
    float *weights; /* [BATCH_FRAMES][dim], if the quantizer has any */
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
        bwe_lsf_weights(quantizer->weighting, &layout->y, quantizer->mean, 0, 1,
                        quantizer->mean_weights, 0);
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
    bwe_quantizer quantizer = {container};
    BWE_TRY(read_codebook(&quantizer, err));
    *out = malloc(sizeof quantizer);
    if (!*out)
        return bwe_fail_memory(err);
    **out = quantizer;
    return BWE_OK;
}

void bwe_quantizer_destroy(bwe_quantizer *quantizer)
{
    if (quantizer)
        bwe_arena_release(&quantizer->search_arena);
    free(quantizer);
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

/* Several threads may build the search at once. The first to finish publishes its own, and the
 * others discard theirs. */
static bwe_status build_search(bwe_quantizer *quantizer, bwe_error *err)
{
    BWE_SCRATCH(arena);
    arena.is_compact = true;
    bwe_search *search = BWE_NEW(&arena, 1, bwe_search), *none = NULL;
    BWE_TRY(bwe_arena_check(&arena, err));
    const float *weights =
        quantizer->weighting == BWE_WEIGHTS_NONE ? NULL : quantizer->mean_weights;
    BWE_TRY(bwe_search_build(search, &quantizer->codebook, weights, NULL, &arena, err));
    if (atomic_compare_exchange_strong(&quantizer->search, &none, search))
        quantizer->search_arena = bwe_arena_move(&arena);
    return BWE_OK;
}

bwe_status bwe_search_state_create(bwe_search_state **out, const bwe_quantizer *quantizer,
                                   bwe_error *err)
{
    *out = NULL;
    if (!quantizer->search)
        BWE_TRY(build_search((bwe_quantizer *)quantizer, err));
    BWE_SCRATCH(arena);
    arena.is_compact = true;
    bwe_search_state *state = BWE_NEW(&arena, 1, bwe_search_state);
    const bwe_search_scratch scratch = bwe_search_scratch_reserve(&arena, &quantizer->codebook);
    const size_t weighted_columns =
        quantizer->weighting == BWE_WEIGHTS_NONE ? 0 : quantizer->codebook.dim;
    float *weights = BWE_NEW(&arena, BATCH_FRAMES * weighted_columns, float);
    BWE_TRY(bwe_arena_check(&arena, err));
    *state = (bwe_search_state){scratch, quantizer, bwe_arena_move(&arena), weights};
    *out = state;
    return BWE_OK;
}

void bwe_search_state_destroy(bwe_search_state *state)
{
    if (state)
        bwe_arena_release(&state->arena);
}

void bwe_quantizer_encode(bwe_search_state *state, const float *y, size_t stride, size_t frames,
                          uint32_t *indices)
{
    const bwe_quantizer *quantizer = state->quantizer;
    const bwe_codebook *codebook = &quantizer->codebook;
    const bwe_vectors all = {.count = frames, .values = y, .stride = stride};
    for (size_t first = 0; first < frames; first += BATCH_FRAMES) {
        bwe_vectors batch = bwe_vectors_slice(&all, first, BATCH_FRAMES);
        if (quantizer->weighting != BWE_WEIGHTS_NONE) {
            bwe_lsf_weights(quantizer->weighting, &bwe_quantizer_layout(quantizer)->y, batch.values,
                            stride, batch.count, state->weights, codebook->dim);
            batch.weights = state->weights;
            batch.weight_stride = codebook->dim;
        }
        bwe_search_run(quantizer->search, &state->scratch, &batch,
                       indices + first * codebook->parts);
    }
}

void bwe_quantizer_encode_weighted(bwe_search_state *state, const float *y, size_t stride,
                                   const float *weights, size_t weight_stride, size_t frames,
                                   uint32_t *indices)
{
    const bwe_vectors vectors = {frames, y, weights, stride, weight_stride};
    bwe_search_run(state->quantizer->search, &state->scratch, &vectors, indices);
}
