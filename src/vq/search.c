#include "vq/search.h"

#include "vq/finder.h"
#include "vq/rank.h"

#include <math.h>

enum {
    PATH_UNIT = 4,          /* paths that the kernel extends at once */
    LAST_STAGE_TREE = 1024, /* words from which the last stage is pruned */
};

struct bwe_search {
    bwe_arena arena;
    bwe_codebook book;
    bwe_finder finder[BWE_MAX_PARTS];
};

typedef struct {
    size_t count;
    float *residuals;  /* [count][dim]: what each leaves of the vector */
    uint32_t *indices; /* [count][parts] */
} paths;

struct bwe_search_scratch {
    bwe_arena arena;
    bwe_finder_scratch finder[BWE_MAX_PARTS];
    paths kept, next;
    float *scales, *scaled, *errors, *lows, *bins;
    uint32_t *list;
    uint64_t *keys;
};

bwe_status bwe_search_create_for(bwe_search **out, const bwe_codebook *book, const float *typical,
                                 bwe_error *err)
{
    *out = NULL;
    BWE_SCRATCH(arena);
    bwe_search *search = BWE_NEW(&arena, 1, bwe_search);
    float *words = BWE_NEW(&arena, bwe_codebook_values(book), float);
    BWE_TRY(bwe_arena_check(&arena, err));
    search->book = *book;
    bwe_codebook_attach(&search->book, words);
    for (size_t p = 0; p < book->parts; p++) {
        const bwe_part *part = &book->part[p];
        bwe_finder *finder = &search->finder[p];
        *finder = bwe_finder_reserve(&arena, part->size, part->width);
        BWE_TRY(bwe_arena_check(&arena, err));
        memcpy(words, part->words, part->size * part->width * sizeof *words);
        finder->typical = typical ? typical + part->first : NULL;
        bwe_finder_build(finder, NULL, words, part->size);
        words += part->size * part->width;
    }
    search->arena = bwe_arena_move(&arena);
    *out = search;
    return BWE_OK;
}

bwe_status bwe_search_create(bwe_search **out, const bwe_codebook *book, bwe_error *err)
{
    return bwe_search_create_for(out, book, NULL, err);
}

void bwe_search_destroy(bwe_search *search)
{
    if (search)
        bwe_arena_release(&search->arena);
}

static paths reserve_paths(bwe_arena *arena, const bwe_codebook *book)
{
    return (paths){.residuals = BWE_NEW(arena, book->survivors * book->dim, float),
                   .indices = BWE_NEW(arena, book->survivors * book->parts, uint32_t)};
}

static void reserve_stages(bwe_search_scratch *scratch, bwe_arena *arena, const bwe_codebook *book)
{
    const size_t survivors = bwe_round_up(book->survivors, PATH_UNIT);
    size_t candidates = survivors;
    for (size_t p = 0; p < book->parts; p++)
        candidates =
            bwe_max(candidates, (p ? survivors : 1) * bwe_round_up(book->part[p].size, BWE_FAN));
    scratch->kept = reserve_paths(arena, book);
    scratch->next = reserve_paths(arena, book);
    scratch->scales = BWE_NEW(arena, book->dim, float);
    scratch->scaled = BWE_NEW(arena, survivors * book->dim, float);
    scratch->errors = BWE_NEW(arena, candidates, float);
    scratch->lows = BWE_NEW(arena, survivors * BWE_FAN, float);
    scratch->bins = BWE_NEW(arena, 2 * survivors + BWE_FAN, float);
    scratch->list = BWE_NEW(arena, candidates + BWE_FAN, uint32_t);
    scratch->keys = BWE_NEW(arena, candidates, uint64_t);
}

bwe_status bwe_search_scratch_create(bwe_search_scratch **out, const bwe_codebook *book,
                                     bwe_error *err)
{
    *out = NULL;
    BWE_SCRATCH(arena);
    bwe_search_scratch *scratch = BWE_NEW(&arena, 1, bwe_search_scratch);
    BWE_TRY(bwe_arena_check(&arena, err));
    for (size_t p = 0; p < book->parts; p++)
        scratch->finder[p] =
            bwe_finder_scratch_reserve(&arena, book->part[p].size, book->part[p].width);
    if (book->structure == BWE_MULTISTAGE)
        reserve_stages(scratch, &arena, book);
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

/* Fills the scratch's errors[path][block][BWE_FAN] for every extension of the kept paths, marks the
 * paths that may have one of the best, and returns a limit for those. */
static float measure_extensions(const bwe_finder *finder, bwe_search_scratch *scratch,
                                const float *weights, size_t wanted, bool *promising)
{
    const bwe_nearest_kernels *kernels = bwe_nearest();
    const size_t dim = finder->tree.dim, blocks = bwe_finder_blocks(finder);
    const size_t count = scratch->kept.count;
    const float *residuals = scratch->kept.residuals;
    promising[0] = count == 1;
    if (count == 1) {
        kernels->measure(residuals, weights, dim, finder->blocks, dim * BWE_FAN, blocks,
                         scratch->errors);
        return kernels->threshold(scratch->errors, blocks, wanted, scratch->bins);
    }
    for (size_t j = 0; j < dim; j++)
        for (size_t path = 0; path < count; path++)
            scratch->scaled[path * dim + j] = residuals[path * dim + j] * scratch->scales[j];
    kernels->extend(scratch->scaled, bwe_round_up(count, PATH_UNIT), scratch->scales, dim,
                    finder->blocks, blocks, scratch->errors, scratch->lows);
    const float limit = kernels->threshold(scratch->lows, count, wanted, scratch->bins);
    memset(promising, 0, count * sizeof *promising);
    for (size_t i = kernels->select(scratch->lows, 0, count, limit, scratch->list); i-- > 0;)
        promising[scratch->list[i] / BWE_FAN] = true;
    return limit;
}

/* Leaves the best extensions in the scratch's keys, numbered path * padded size + word. */
static size_t rank_extensions(const bwe_finder *finder, bwe_search_scratch *scratch,
                              const float *weights, size_t wanted)
{
    const bwe_nearest_kernels *kernels = bwe_nearest();
    const size_t blocks = bwe_finder_blocks(finder);
    bool promising[BWE_MAX_SURVIVORS];
    const float limit = measure_extensions(finder, scratch, weights, wanted, promising);
    uint32_t *list = scratch->list;
    size_t listed = 0;
    for (size_t path = 0; path < scratch->kept.count; path++)
        if (promising[path])
            listed += kernels->select(scratch->errors, path * blocks, blocks, limit, list + listed);
    return bwe_keys_rank(scratch->errors, list, listed, wanted, scratch->keys);
}

/* The same for the single best, which needs only the nearest word of each path. */
static size_t rank_nearest(const bwe_finder *finder, bwe_search_scratch *scratch, size_t stage,
                           const float *weights)
{
    const paths *kept = &scratch->kept;
    const bwe_vectors residuals = {kept->count, kept->residuals, weights, finder->tree.dim, 0};
    bwe_finder_run(finder, &scratch->finder[stage], &residuals, BWE_WALK_RIVALS, scratch->list,
                   scratch->errors);
    for (size_t path = 0; path < kept->count; path++)
        scratch->keys[path] =
            bwe_key(scratch->errors[path],
                    path * bwe_finder_blocks(finder) * BWE_FAN + scratch->list[path]);
    bwe_keys_select(scratch->keys, kept->count, 1);
    return 1;
}

static void subtract(float *restrict to, const float *restrict a, const float *restrict b,
                     size_t dim)
{
    for (size_t j = 0; j < dim; j++)
        to[j] = a[j] - b[j];
}

static void keep_extensions(const bwe_codebook *book, bwe_search_scratch *scratch, size_t stage,
                            size_t count)
{
    const size_t dim = book->dim, parts = book->parts;
    const uint32_t padded = (uint32_t)bwe_round_up(book->part[stage].size, BWE_FAN);
    const paths kept = scratch->kept, next = scratch->next;
    for (size_t i = 0; i < count; i++) {
        const uint32_t number = bwe_key_number(scratch->keys[i]);
        const uint32_t path = number / padded, index = number % padded;
        const float *word = book->part[stage].words + index * dim;
        subtract(next.residuals + i * dim, kept.residuals + path * dim, word, dim);
        for (size_t earlier = 0; earlier < stage; earlier++)
            next.indices[i * parts + earlier] = kept.indices[path * parts + earlier];
        next.indices[i * parts + stage] = index;
    }
    scratch->next = kept;
    scratch->kept = next;
    scratch->kept.count = count;
}

static void search_stages(const bwe_search *search, bwe_search_scratch *scratch, const float *y,
                          const float *weights, uint32_t *indices)
{
    const bwe_codebook *book = &search->book;
    for (size_t j = 0; j < book->dim; j++) {
        scratch->scales[j] = weights ? sqrtf(weights[j]) : 1;
        scratch->kept.residuals[j] = y[j];
    }
    scratch->kept.count = 1;
    for (size_t stage = 0; stage < book->parts; stage++) {
        const bwe_finder *finder = &search->finder[stage];
        const size_t wanted = stage + 1 < book->parts ? book->survivors : 1;
        const size_t count = wanted == 1 && finder->tree.size >= LAST_STAGE_TREE
                                 ? rank_nearest(finder, scratch, stage, weights)
                                 : rank_extensions(finder, scratch, weights, wanted);
        keep_extensions(book, scratch, stage, count);
    }
    memcpy(indices, scratch->kept.indices, book->parts * sizeof *indices);
}

static void search_parts(const bwe_search *search, bwe_search_scratch *scratch,
                         const bwe_vectors *vectors, uint32_t *indices)
{
    const bwe_codebook *book = &search->book;
    for (size_t p = 0; p < book->parts; p++) {
        const bwe_vectors columns = bwe_vectors_columns(vectors, book->part[p].first);
        uint32_t cells[BWE_SCAN];
        float errors[BWE_SCAN];
        bwe_finder_run(&search->finder[p], &scratch->finder[p], &columns, BWE_WALK_COLD, cells,
                       errors);
        for (size_t i = 0; i < vectors->count; i++)
            indices[i * book->parts + p] = cells[i];
    }
}

void bwe_search_run(const bwe_search *search, bwe_search_scratch *scratch,
                    const bwe_vectors *vectors, uint32_t *indices)
{
    const size_t parts = search->book.parts;
    if (search->book.structure == BWE_MULTISTAGE) {
        for (size_t i = 0; i < vectors->count; i++)
            search_stages(search, scratch, bwe_values_at(vectors, i), bwe_weights_at(vectors, i),
                          indices + i * parts);
        return;
    }
    for (size_t first = 0; first < vectors->count; first += BWE_SCAN) {
        const bwe_vectors some = bwe_vectors_slice(vectors, first, BWE_SCAN);
        search_parts(search, scratch, &some, indices + first * parts);
    }
}
