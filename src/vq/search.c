#include "vq/search.h"

#include <string.h>

/* From this many codewords on, the last stage is searched with the tree, and not exhaustively. */
enum { LAST_STAGE_TREE = 1024 };

bwe_status bwe_search_build(bwe_search *search, const bwe_codebook *codebook,
                            const float *mean_weights, bwe_arena *arena, bwe_error *err)
{
    search->codebook = codebook;
    for (size_t p = 0; p < codebook->parts; p++) {
        const bwe_part *part = &codebook->part[p];
        search->part[p] = bwe_search_index_reserve(arena, part->size, part->width);
        BWE_TRY(bwe_arena_check(arena, err));
        search->part[p].mean_weights = mean_weights ? mean_weights + part->first : NULL;
        bwe_search_index_build(&search->part[p], NULL, part->codewords, part->size);
    }
    return BWE_OK;
}

bwe_search_scratch bwe_search_scratch_reserve(bwe_arena *arena, const bwe_codebook *codebook)
{
    bwe_search_scratch scratch = {0};
    for (size_t p = 0; p < codebook->parts; p++)
        scratch.part[p] =
            bwe_query_scratch_reserve(arena, codebook->part[p].size, codebook->part[p].width);
    if (codebook->structure == BWE_MULTISTAGE)
        scratch.mbest = bwe_mbest_reserve(arena, codebook, codebook->survivors);
    return scratch;
}

/* Only the best extension survives the last stage. It is the nearest codeword to the residual of
 * one of the paths, so the residuals can be searched as ordinary queries. Returns the best path. */
static const uint32_t *finish_with_tree(const bwe_search_index *last_stage,
                                        bwe_query_scratch *scratch, bwe_mbest *mbest)
{
    const bwe_paths *paths = &mbest->paths;
    const bwe_vectors residuals = {paths->count, paths->residuals, mbest->weights, mbest->dim, 0};
    uint32_t nearest[BWE_MAX_SURVIVORS];
    float errors[BWE_MAX_SURVIVORS];
    bwe_find_nearest(last_stage, scratch, &residuals, BWE_BEST_QUERY_ONLY, nearest, errors);
    size_t best = 0;
    for (size_t path = 1; path < paths->count; path++)
        best = errors[path] < errors[best] ? path : best;
    uint32_t *indices = paths->indices + best * mbest->parts;
    indices[mbest->parts - 1] = nearest[best];
    return indices;
}

/* Returns the indices of the best path, which lie in the scratch. */
static const uint32_t *search_stages(const bwe_search *search, bwe_search_scratch *scratch,
                                     const float *y, const float *weights)
{
    const bwe_codebook *codebook = search->codebook;
    bwe_mbest_start(&scratch->mbest, y, weights);
    for (size_t stage = 0; stage < codebook->parts; stage++) {
        const size_t size = codebook->part[stage].size;
        if (stage + 1 == codebook->parts && size >= LAST_STAGE_TREE)
            return finish_with_tree(&search->part[stage], &scratch->part[stage], &scratch->mbest);
        bwe_mbest_extend(&scratch->mbest, search->part[stage].blocks, size);
    }
    return scratch->mbest.paths.indices;
}

/* Searches a full or split codebook for up to BWE_QUERIES vectors. */
static void search_parts(const bwe_search *search, bwe_search_scratch *scratch,
                         const bwe_vectors *vectors, uint32_t *indices)
{
    const bwe_codebook *codebook = search->codebook;
    for (size_t p = 0; p < codebook->parts; p++) {
        const bwe_vectors columns = bwe_vectors_columns(vectors, codebook->part[p].first);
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
    const size_t parts = search->codebook->parts;
    if (search->codebook->structure == BWE_MULTISTAGE) {
        for (size_t i = 0; i < vectors->count; i++)
            memcpy(indices + i * parts,
                   search_stages(search, scratch, bwe_values_at(vectors, i),
                                 bwe_weights_at(vectors, i)),
                   parts * sizeof *indices);
        return;
    }
    for (size_t first = 0; first < vectors->count; first += BWE_QUERIES) {
        const bwe_vectors batch = bwe_vectors_slice(vectors, first, BWE_QUERIES);
        search_parts(search, scratch, &batch, indices + first * parts);
    }
}
