#include "vq/search.h"

#include <string.h>

/* An encoder uses each image only once. With fewer codewords for each coordinate than this,
 * projecting a vector would cost more than it saves. */
enum { CODEWORDS_PER_COORDINATE = 4 };

static bool keeps_several_paths(const bwe_codebook *codebook)
{
    return codebook->survivors > 1;
}

static bwe_status project_part(bwe_search_index *index, const bwe_codebook *codebook, size_t p,
                               bwe_arena *arena, bwe_error *err)
{
    const bwe_part *part = &codebook->part[p];
    const bwe_vectors codewords = {part->size, part->codewords, .stride = part->width};
    bwe_projection projection;
    BWE_TRY(bwe_projection_fit(&projection, NULL, &codewords, part->width,
                               part->size / CODEWORDS_PER_COORDINATE, arena, err));
    /* The scale was fitted to the codewords, and the queries are longer. */
    projection.scale *= bwe_codeword_share(part->size, projection.width);
    bwe_search_index_project(index, arena, &projection, part->size, 1);
    float *penalties = part->lengths ? BWE_NEW(arena, part->size, float) : NULL;
    BWE_TRY(bwe_arena_check(arena, err));
    if (penalties) {
        bwe_add_rate_penalties(codebook, p, 0, penalties);
        index->projected->penalties = penalties;
        bwe_tree_build(index, NULL, part->codewords, part->size); /* for weighted queries */
    }
    return BWE_OK;
}

bwe_status bwe_search_build(bwe_search *search, const bwe_codebook *codebook,
                            const float *mean_weights, bwe_executor *executor, bwe_arena *arena,
                            bwe_error *err)
{
    search->codebook = codebook;
    for (size_t p = 0; p < codebook->parts; p++) {
        const bwe_part *part = &codebook->part[p];
        bwe_search_index *index = &search->part[p];
        *index = bwe_search_index_reserve(arena, part->size, part->width);
        float *own_weights = mean_weights ? BWE_NEW(arena, part->width, float) : NULL;
        BWE_TRY(bwe_arena_check(arena, err));
        if (own_weights)
            bwe_part_gather(part, mean_weights, own_weights);
        index->mean_weights = own_weights;
        if (!mean_weights && !keeps_several_paths(codebook) &&
            bwe_projection_pays(part->size, part->width))
            BWE_TRY(project_part(index, codebook, p, arena, err));
        bwe_search_index_build(index, NULL, part->codewords, part->size);
    }
    search->tables = (bwe_stage_tables){0};
    return mean_weights ? BWE_OK
                        : bwe_stage_tables_build(&search->tables, codebook, executor, arena, err);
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
    if (codebook->structure == BWE_MULTISTAGE && !keeps_several_paths(codebook))
        scratch.residuals = BWE_NEW(arena, BWE_QUERIES * codebook->dim, float);
    scratch.terms = bwe_stage_terms_reserve(arena, codebook);
    if (keeps_several_paths(codebook) || bwe_is_variable_rate(codebook))
        scratch.mbest = bwe_mbest_reserve(arena, codebook, codebook->survivors);
    return scratch;
}

static void search_paths(const bwe_search *search, bwe_search_scratch *scratch,
                         const bwe_vectors *vectors, uint32_t *indices)
{
    const bwe_codebook *codebook = search->codebook;
    const bwe_stage_tables *tables = &search->tables;
    const size_t parts = codebook->parts, tabled = vectors->weights ? 0 : tables->stages;
    bwe_mbest *mbest = &scratch->mbest;
    mbest->penalized = bwe_is_variable_rate(codebook) ? codebook : NULL;
    if (tabled)
        bwe_stage_terms_find(&scratch->terms, tables, vectors);
    for (size_t i = 0; i < vectors->count; i++) {
        bwe_mbest_start(mbest, bwe_values_at(vectors, i), bwe_weights_at(vectors, i));
        for (size_t p = 0, count; p < parts; p += count) {
            count = bwe_stage_parts(codebook, p);
            if (p < tabled)
                bwe_mbest_extend_by_tables(mbest, &search->part[p], tables, &scratch->terms, i);
            else if (count == 1)
                bwe_mbest_extend_indexed(mbest, &search->part[p], &scratch->part[p]);
            else
                bwe_mbest_extend_split(mbest, &codebook->part[p], count, &search->part[p],
                                       &scratch->part[p]);
        }
        memcpy(indices + i * parts, mbest->paths.indices, parts * sizeof *indices);
    }
}

/* The tree takes no penalties, so at a variable rate all codewords of part p are compared. */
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

static void search_part(const bwe_search *search, size_t p, bwe_search_scratch *scratch,
                        const bwe_vectors *vectors, uint32_t *cells)
{
    const bwe_codebook *codebook = search->codebook;
    const bwe_vectors columns = bwe_part_vectors(&codebook->part[p], vectors, scratch->columns);
    float errors[BWE_QUERIES];
    if (!bwe_is_variable_rate(codebook) || (search->part[p].projected && !vectors->weights))
        bwe_find_nearest(&search->part[p], &scratch->part[p], &columns, BWE_UNHINTED, cells,
                         errors);
    else
        for (size_t i = 0; i < vectors->count; i++)
            cells[i] = find_cheapest(search, p, &scratch->mbest, bwe_values_at(&columns, i),
                                     bwe_weights_at(&columns, i));
}

/* With a single path, each part takes the codeword nearest to what the earlier stages leave. */
static void search_greedily(const bwe_search *search, bwe_search_scratch *scratch,
                            bwe_vectors vectors, uint32_t *indices)
{
    const bwe_codebook *codebook = search->codebook;
    const size_t dim = codebook->dim;
    float *residuals = scratch->residuals;
    if (residuals) {
        for (size_t i = 0; i < vectors.count; i++)
            memcpy(residuals + i * dim, bwe_values_at(&vectors, i), dim * sizeof *residuals);
        vectors.values = residuals;
        vectors.stride = dim;
    }
    for (size_t p = 0; p < codebook->parts; p++) {
        uint32_t cells[BWE_QUERIES];
        search_part(search, p, scratch, &vectors, cells);
        for (size_t i = 0; i < vectors.count; i++)
            indices[i * codebook->parts + p] = cells[i];
        for (size_t i = 0; residuals && i < vectors.count; i++)
            bwe_part_subtract(&codebook->part[p], cells[i], residuals + i * dim);
    }
}

void bwe_search_run(const bwe_search *search, bwe_search_scratch *scratch,
                    const bwe_vectors *vectors, uint32_t *indices)
{
    const bwe_codebook *codebook = search->codebook;
    for (size_t first = 0; first < vectors->count; first += BWE_QUERIES) {
        const bwe_vectors batch = bwe_vectors_slice(vectors, first, BWE_QUERIES);
        if (keeps_several_paths(codebook))
            search_paths(search, scratch, &batch, indices + first * codebook->parts);
        else
            search_greedily(search, scratch, batch, indices + first * codebook->parts);
    }
}
