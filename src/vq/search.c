#include "vq/search.h"

#include <string.h>

bwe_status bwe_search_build(bwe_search *search, const bwe_codebook *codebook,
                            const float *mean_weights, bwe_arena *arena, bwe_error *err)
{
    search->codebook = codebook;
    for (size_t p = 0; p < codebook->parts; p++) {
        const bwe_part *part = &codebook->part[p];
        search->part[p] = bwe_search_index_reserve(arena, part->size, part->width);
        float *own_weights = mean_weights ? BWE_NEW(arena, part->width, float) : NULL;
        BWE_TRY(bwe_arena_check(arena, err));
        if (own_weights)
            bwe_part_gather(part, mean_weights, own_weights);
        search->part[p].mean_weights = own_weights;
        if (!mean_weights && bwe_projection_pays(part->size, part->width) &&
            codebook->structure != BWE_MULTISTAGE && !part->lengths) {
            bwe_projection projection;
            BWE_TRY(bwe_projection_fit(
                &projection, NULL,
                &(bwe_vectors){part->size, part->codewords, .stride = part->width}, part->width,
                part->size / 4, arena, err));
            bwe_search_index_project(&search->part[p], arena, &projection, part->size, 1);
            BWE_TRY(bwe_arena_check(arena, err));
        }
        bwe_search_index_build(&search->part[p], NULL, part->codewords, part->size);
    }
    return BWE_OK;
}

bwe_search_scratch bwe_search_scratch_reserve(bwe_arena *arena, const bwe_codebook *codebook)
{
    bwe_search_scratch scratch = {0};
    size_t buffer = 0;
    for (size_t p = 0; p < codebook->parts; p++) {
        const bwe_part *part = &codebook->part[p];
        scratch.part[p] = bwe_query_scratch_reserve(arena, part->size, part->width);
        buffer = bwe_max(buffer, bwe_part_buffer(part));
    }
    scratch.columns = buffer ? BWE_NEW(arena, BWE_QUERIES * buffer, float) : NULL;
    if (codebook->structure == BWE_MULTISTAGE || bwe_is_variable_rate(codebook))
        scratch.mbest = bwe_mbest_reserve(arena, codebook, codebook->survivors);
    return scratch;
}

static void search_stages(const bwe_search *search, bwe_search_scratch *scratch,
                          const bwe_vectors *vectors, uint32_t *indices)
{
    const bwe_codebook *codebook = search->codebook;
    const size_t parts = codebook->parts;
    scratch->mbest.penalized = bwe_is_variable_rate(codebook) ? codebook : NULL;
    for (size_t i = 0; i < vectors->count; i++) {
        bwe_mbest_start(&scratch->mbest, bwe_values_at(vectors, i), bwe_weights_at(vectors, i));
        for (size_t p = 0, count; p < parts; p += count) {
            count = bwe_stage_parts(codebook, p);
            if (count == 1)
                bwe_mbest_extend_indexed(&scratch->mbest, &search->part[p], &scratch->part[p]);
            else
                bwe_mbest_extend_split(&scratch->mbest, &codebook->part[p], count, &search->part[p],
                                       &scratch->part[p]);
        }
        memcpy(indices + i * parts, scratch->mbest.paths.indices, parts * sizeof *indices);
    }
}

/* The tree knows nothing of penalties, so at a variable rate all codewords of part p are compared.
 */
static uint32_t find_cheapest(const bwe_search *search, size_t p, const bwe_mbest *scratch,
                              const float *values, const float *weights)
{
    const bwe_nearest_kernels *kernels = bwe_nearest();
    const size_t width = search->codebook->part[p].width;
    const size_t blocks = bwe_search_index_blocks(&search->part[p]);
    float *costs = scratch->errors;
    kernels->distances(values, weights, width, search->part[p].blocks, width * BWE_PAD, blocks,
                       costs);
    bwe_add_rate_penalties(search->codebook, p, 0, costs);
    const float least = kernels->threshold(costs, blocks, 1, scratch->bins);
    const size_t listed = kernels->select(costs, 0, blocks, least, scratch->candidates);
    uint32_t best = listed ? scratch->candidates[0] : 0;
    for (size_t c = 1; c < listed; c++)
        best = costs[scratch->candidates[c]] < costs[best] ? scratch->candidates[c] : best;
    return best;
}

/* Searches a full or split codebook for up to BWE_QUERIES vectors. */
static void search_parts(const bwe_search *search, bwe_search_scratch *scratch,
                         const bwe_vectors *vectors, uint32_t *indices)
{
    const bwe_codebook *codebook = search->codebook;
    for (size_t p = 0; p < codebook->parts; p++) {
        const bwe_vectors columns = bwe_part_vectors(&codebook->part[p], vectors, scratch->columns);
        if (bwe_is_variable_rate(codebook)) {
            for (size_t i = 0; i < vectors->count; i++)
                indices[i * codebook->parts + p] =
                    find_cheapest(search, p, &scratch->mbest, bwe_values_at(&columns, i),
                                  bwe_weights_at(&columns, i));
            continue;
        }
        uint32_t cells[BWE_QUERIES];
        float errors[BWE_QUERIES];
        bwe_find_nearest(&search->part[p], &scratch->part[p], &columns, BWE_UNHINTED, cells,
                         errors);
        for (size_t i = 0; i < vectors->count; i++)
            indices[i * codebook->parts + p] = cells[i];
    }
}

void bwe_search_run(const bwe_search *search, bwe_search_scratch *scratch,
                    const bwe_vectors *vectors, uint32_t *indices)
{
    const bwe_codebook *codebook = search->codebook;
    for (size_t first = 0; first < vectors->count; first += BWE_QUERIES) {
        const bwe_vectors batch = bwe_vectors_slice(vectors, first, BWE_QUERIES);
        if (codebook->structure == BWE_MULTISTAGE)
            search_stages(search, scratch, &batch, indices + first * codebook->parts);
        else
            search_parts(search, scratch, &batch, indices + first * codebook->parts);
    }
}
