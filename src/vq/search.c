#include "vq/search.h"

#include "vq/mbest.h"
#include "vq/search_index.h"
#include <string.h>

/* From this many codewords on, the last stage is searched with the tree, and not exhaustively. */
enum { LAST_STAGE_TREE = 1024 };

struct bwe_search {
    bwe_arena arena;
    bwe_codebook codebook;
    bwe_search_index search_index[BWE_MAX_PARTS];
};

struct bwe_search_scratch {
    bwe_arena arena;
    bwe_search_index_scratch search_index[BWE_MAX_PARTS];
    bwe_mbest mbest; /* only for a multistage codebook */
};

bwe_status bwe_search_create(bwe_search **out, const bwe_codebook *codebook, const float *typical,
                             bwe_error *err)
{
    *out = NULL;
    BWE_SCRATCH(arena);
    bwe_search *search = BWE_NEW(&arena, 1, bwe_search);
    float *codewords = BWE_NEW(&arena, bwe_codebook_values(codebook), float);
    BWE_TRY(bwe_arena_check(&arena, err));
    search->codebook = *codebook;
    bwe_codebook_attach(&search->codebook, codewords);
    for (size_t p = 0; p < codebook->parts; p++) {
        const bwe_part *part = &codebook->part[p];
        bwe_search_index *search_index = &search->search_index[p];
        *search_index = bwe_search_index_reserve(&arena, part->size, part->width);
        BWE_TRY(bwe_arena_check(&arena, err));
        memcpy(codewords, part->codewords, part->size * part->width * sizeof *codewords);
        search_index->typical = typical ? typical + part->first : NULL;
        bwe_search_index_build(search_index, NULL, codewords, part->size);
        codewords += part->size * part->width;
    }
    search->arena = bwe_arena_move(&arena);
    *out = search;
    return BWE_OK;
}

void bwe_search_destroy(bwe_search *search)
{
    if (search)
        bwe_arena_release(&search->arena);
}

bwe_status bwe_search_scratch_create(bwe_search_scratch **out, const bwe_codebook *codebook,
                                     bwe_error *err)
{
    *out = NULL;
    BWE_SCRATCH(arena);
    bwe_search_scratch *scratch = BWE_NEW(&arena, 1, bwe_search_scratch);
    BWE_TRY(bwe_arena_check(&arena, err));
    for (size_t p = 0; p < codebook->parts; p++)
        scratch->search_index[p] = bwe_search_index_scratch_reserve(&arena, codebook->part[p].size,
                                                                    codebook->part[p].width);
    if (codebook->structure == BWE_MULTISTAGE)
        scratch->mbest = bwe_mbest_reserve(&arena, codebook, codebook->survivors);
    BWE_TRY(bwe_arena_check(&arena, err));
    scratch->arena = bwe_arena_move(&arena);
    *out = scratch;
    return BWE_OK;
}

void bwe_search_scratch_destroy(bwe_search_scratch *scratch)
{
    if (scratch)
        bwe_arena_release(&scratch->arena);
}

/* In the last stage only the best extension matters, so each path needs only its nearest codeword.
 */
static const uint32_t *finish_with_tree(const bwe_search_index *search_index,
                                        bwe_search_index_scratch *scratch, bwe_mbest *mbest)
{
    const bwe_paths *paths = &mbest->paths;
    const bwe_vectors residuals = {paths->count, paths->residuals, mbest->weights, mbest->dim, 0};
    uint32_t nearest[BWE_MAX_SURVIVORS];
    float errors[BWE_MAX_SURVIVORS];
    bwe_search_index_run(search_index, scratch, &residuals, BWE_BEST_QUERY_ONLY, nearest, errors);
    size_t best = 0;
    for (size_t path = 1; path < paths->count; path++)
        best = errors[path] < errors[best] ? path : best;
    uint32_t *indices = paths->indices + best * mbest->parts;
    indices[mbest->parts - 1] = nearest[best];
    return indices;
}

static const uint32_t *search_stages(const bwe_search *search, bwe_search_scratch *scratch,
                                     const float *y, const float *weights)
{
    const bwe_codebook *codebook = &search->codebook;
    bwe_mbest_start(&scratch->mbest, y, weights);
    for (size_t stage = 0; stage < codebook->parts; stage++) {
        const bwe_search_index *search_index = &search->search_index[stage];
        const size_t size = codebook->part[stage].size;
        if (stage + 1 == codebook->parts && size >= LAST_STAGE_TREE)
            return finish_with_tree(search_index, &scratch->search_index[stage], &scratch->mbest);
        bwe_mbest_extend(&scratch->mbest, search_index->blocks, size);
    }
    return scratch->mbest.paths.indices;
}

static void search_parts(const bwe_search *search, bwe_search_scratch *scratch,
                         const bwe_vectors *vectors, uint32_t *indices)
{
    const bwe_codebook *codebook = &search->codebook;
    for (size_t p = 0; p < codebook->parts; p++) {
        const bwe_vectors columns = bwe_vectors_columns(vectors, codebook->part[p].first);
        uint32_t cells[BWE_QUERIES];
        float errors[BWE_QUERIES];
        bwe_search_index_run(&search->search_index[p], &scratch->search_index[p], &columns,
                             BWE_UNHINTED, cells, errors);
        for (size_t i = 0; i < vectors->count; i++)
            indices[i * codebook->parts + p] = cells[i];
    }
}

void bwe_search_run(const bwe_search *search, bwe_search_scratch *scratch,
                    const bwe_vectors *vectors, uint32_t *indices)
{
    const size_t parts = search->codebook.parts;
    if (search->codebook.structure == BWE_MULTISTAGE) {
        for (size_t i = 0; i < vectors->count; i++)
            memcpy(indices + i * parts,
                   search_stages(search, scratch, bwe_values_at(vectors, i),
                                 bwe_weights_at(vectors, i)),
                   parts * sizeof *indices);
        return;
    }
    for (size_t first = 0; first < vectors->count; first += BWE_QUERIES) {
        const bwe_vectors some = bwe_vectors_slice(vectors, first, BWE_QUERIES);
        search_parts(search, scratch, &some, indices + first * parts);
    }
}
