#include "vq/mbest.h"

#include "vq/codebook.h"
#include "vq/rank.h"

#include <math.h>

/* The kernel extends this many paths at once. */
enum { PATH_UNIT = 4 };

/* From this many codewords on, the best extension is found faster with the tree. */
enum { MIN_SIZE_FOR_TREE = 1024 };

static bwe_paths reserve_paths(bwe_arena *arena, const bwe_codebook *codebook, size_t count)
{
    return (bwe_paths){.residuals = BWE_NEW(arena, count * codebook->dim, float),
                       .indices = BWE_NEW(arena, count * codebook->parts, uint32_t)};
}

bwe_mbest bwe_mbest_reserve(bwe_arena *arena, const bwe_codebook *codebook, size_t survivors)
{
    const size_t paths = bwe_round_up(survivors, PATH_UNIT);
    size_t extensions = paths;
    bool has_split = false;
    for (size_t p = 0; p < codebook->parts; p++) {
        extensions =
            bwe_max(extensions, (p ? paths : 1) * bwe_round_up(codebook->part[p].size, BWE_PAD));
        has_split |= codebook->part[p].first > 0;
    }
    float *bounds = has_split ? BWE_NEW(arena, paths + (paths + 1) * codebook->dim, float) : NULL;
    return (bwe_mbest){.dim = codebook->dim,
                       .parts = codebook->parts,
                       .survivors = survivors,
                       .finalists = 1,
                       .paths = reserve_paths(arena, codebook, paths),
                       .next = reserve_paths(arena, codebook, paths),
                       .root_weights = BWE_NEW(arena, codebook->dim, float),
                       .scaled_residuals = BWE_NEW(arena, paths * codebook->dim, float),
                       .errors = BWE_NEW(arena, extensions, float),
                       .least_errors = BWE_NEW(arena, paths * BWE_PAD, float),
                       .bins = BWE_NEW(arena, 2 * paths + BWE_PAD, float),
                       .candidates = BWE_NEW(arena, extensions + BWE_PAD, uint32_t),
                       .keys = BWE_NEW(arena, extensions, uint64_t),
                       .bounds = bounds,
                       .part_weights = bounds ? bounds + paths : NULL,
                       .part_residuals = bounds ? bounds + paths + codebook->dim : NULL};
}

void bwe_mbest_set_weights(bwe_mbest *mbest, const float *weights)
{
    mbest->weights = weights;
    for (size_t j = 0; j < mbest->dim; j++)
        mbest->root_weights[j] = weights ? sqrtf(weights[j]) : 1;
}

void bwe_mbest_start(bwe_mbest *mbest, const float *target, const float *weights)
{
    mbest->stage = 0;
    mbest->paths.count = 1;
    for (size_t j = 0; j < mbest->dim; j++)
        mbest->paths.residuals[j] = target[j];
    bwe_mbest_set_weights(mbest, weights);
}

/* Adds the penalties to the errors of all extensions, and finds the least errors anew. */
static void penalize(bwe_mbest *self, size_t block_count)
{
    for (size_t path = 0; path < self->paths.count; path++) {
        float *errors = self->errors + path * block_count * BWE_PAD;
        const uint32_t *indices = self->paths.indices + path * self->parts;
        bwe_add_rate_penalties(self->penalized, self->stage,
                               bwe_rate_penalty(self->penalized, indices, self->stage), errors);
        if (self->paths.count == 1)
            return;
        float *restrict least = self->least_errors + path * BWE_PAD;
        memcpy(least, errors, BWE_PAD * sizeof *least);
        for (size_t block = 1; block < block_count; block++)
            for (size_t lane = 0; lane < BWE_PAD; lane++) {
                const float error = errors[block * BWE_PAD + lane];
                least[lane] = error < least[lane] ? error : least[lane];
            }
    }
}

/* Fills errors[path][block][BWE_PAD] for every extension. Lists the positions of the `wanted`
 * least, and perhaps of a few more, as the candidates. Returns how many it listed. */
static size_t list_candidates(bwe_mbest *self, const float *blocks, size_t block_count,
                              size_t wanted)
{
    const bwe_nearest_kernels *kernels = bwe_nearest();
    const size_t dim = self->dim, count = self->paths.count;
    const float *residuals = self->paths.residuals;
    if (count == 1) {
        kernels->distances(residuals, self->weights, dim, blocks, dim * BWE_PAD, block_count,
                           self->errors);
        if (self->penalized)
            penalize(self, block_count);
        const float limit = kernels->threshold(self->errors, block_count, wanted, self->bins);
        return kernels->select(self->errors, 0, block_count, limit, self->candidates);
    }
    for (size_t j = 0; self->weights && j < dim; j++)
        for (size_t path = 0; path < count; path++)
            self->scaled_residuals[path * dim + j] =
                residuals[path * dim + j] * self->root_weights[j];
    kernels->extend(self->weights ? self->scaled_residuals : residuals,
                    bwe_round_up(count, PATH_UNIT), self->root_weights, dim, blocks, block_count,
                    self->errors, self->least_errors);
    if (self->penalized)
        penalize(self, block_count);
    /* The least errors over the blocks give a limit, and show which paths have anything within it.
     * With one block, they are the errors themselves. */
    const float limit = kernels->threshold(self->least_errors, count, wanted, self->bins);
    const size_t within = kernels->select(self->least_errors, 0, count, limit, self->candidates);
    if (block_count == 1)
        return within;
    bool promising[BWE_MAX_SURVIVORS] = {0};
    for (size_t i = 0; i < within; i++)
        promising[self->candidates[i] / BWE_PAD] = true;
    size_t listed = 0;
    for (size_t path = 0; path < count; path++)
        if (promising[path])
            listed += kernels->select(self->errors, path * block_count, block_count, limit,
                                      self->candidates + listed);
    return listed;
}

static size_t survivors_wanted(const bwe_mbest *self)
{
    return self->stage + 1 < self->parts ? self->survivors : self->finalists;
}

/* Leaves the best candidates in the keys, each numbered by its position in the errors, and returns
 * how many there are. That is at least one: if every error has overflowed, the first extension is
 * taken. */
static size_t rank_candidates(bwe_mbest *self, size_t listed, size_t wanted)
{
    self->keys[0] = 0;
    for (size_t i = 0; i < listed; i++)
        self->keys[i] = bwe_key(self->errors[self->candidates[i]], self->candidates[i]);
    bwe_keys_select(self->keys, listed, wanted);
    return bwe_max(1, bwe_min(listed, wanted));
}

static size_t rank_extensions(bwe_mbest *self, const float *blocks, size_t size)
{
    const size_t wanted = survivors_wanted(self);
    return rank_candidates(
        self, list_candidates(self, blocks, bwe_divide_up(size, BWE_PAD), wanted), wanted);
}

/* As rank_extensions, for a single survivor. That is the nearest codeword to the residual of one of
 * the paths, so the residuals can be searched as ordinary queries. */
static size_t rank_nearest(bwe_mbest *self, const bwe_search_index *stage,
                           bwe_query_scratch *scratch)
{
    const bwe_paths *paths = &self->paths;
    const bwe_vectors residuals = {paths->count, paths->residuals, self->weights, self->dim, 0};
    const size_t padded = bwe_round_up(stage->tree.size, BWE_PAD);
    bwe_find_nearest(stage, scratch, &residuals, BWE_BEST_QUERY_ONLY, self->candidates,
                     self->errors);
    for (size_t path = 0; path < paths->count; path++)
        self->keys[path] = bwe_key(self->errors[path], path * padded + self->candidates[path]);
    bwe_keys_select(self->keys, paths->count, 1);
    return 1;
}

static inline void subtract(float *restrict to, const float *restrict from,
                            const float *restrict codeword, size_t stride, size_t dim)
{
    for (size_t j = 0; j < dim; j++)
        to[j] = from[j] - codeword[j * stride];
}

/* Makes the first `count` keys the new paths. The codewords are read from rows[size][dim], which is
 * faster, or if that is NULL from the blocks. */
static void keep_extensions(bwe_mbest *self, size_t count, const float *rows, const float *blocks,
                            size_t size)
{
    const size_t dim = self->dim, parts = self->parts, stage = self->stage++;
    const uint32_t padded = (uint32_t)bwe_round_up(size, BWE_PAD);
    const bwe_paths old = self->paths, next = self->next;
    for (size_t i = 0; i < count; i++) {
        const uint32_t number = bwe_key_number(self->keys[i]);
        const uint32_t path = number / padded, index = number % padded;
        float *to = next.residuals + i * dim;
        const float *from = old.residuals + path * dim;
        if (rows)
            subtract(to, from, rows + index * dim, 1, dim);
        else
            subtract(to, from, blocks + index / BWE_PAD * dim * BWE_PAD + index % BWE_PAD, BWE_PAD,
                     dim);
        for (size_t earlier = 0; earlier < stage; earlier++)
            next.indices[i * parts + earlier] = old.indices[path * parts + earlier];
        next.indices[i * parts + stage] = index;
    }
    self->next = old;
    self->paths = next;
    self->paths.count = count;
}

void bwe_mbest_extend(bwe_mbest *mbest, const float *blocks, size_t size)
{
    keep_extensions(mbest, rank_extensions(mbest, blocks, size), NULL, blocks, size);
}

void bwe_mbest_extend_indexed(bwe_mbest *mbest, const bwe_search_index *stage,
                              bwe_query_scratch *scratch)
{
    const size_t size = stage->tree.size;
    const size_t count =
        survivors_wanted(mbest) == 1 && size >= MIN_SIZE_FOR_TREE && !mbest->penalized
            ? rank_nearest(mbest, stage, scratch)
            : rank_extensions(mbest, stage->blocks, size);
    keep_extensions(mbest, count, stage->tree.codewords, stage->blocks, size);
}

/* A split stage is searched one part at a time, with each path ranked by its bound: the error that
 * it has if all the parts still to come take their nearest codewords. The parts have no column in
 * common, so that bound is exact, and no combination that belongs among the best is lost. */

/* The residuals of all paths as queries for one part. */
static bwe_vectors part_queries(const bwe_mbest *self, const bwe_part *part)
{
    for (size_t path = 0; path < self->paths.count; path++)
        bwe_part_gather(part, self->paths.residuals + path * self->dim,
                        self->part_residuals + path * part->width);
    if (self->weights)
        bwe_part_gather(part, self->weights, self->part_weights);
    return (bwe_vectors){self->paths.count, self->part_residuals,
                         self->weights ? self->part_weights : NULL, part->width, 0};
}

/* Makes a new path from an old one and a codeword of the part that is being searched. */
static void branch(bwe_mbest *self, size_t to, size_t from, const bwe_part *part, uint32_t index)
{
    const size_t dim = self->dim, parts = self->parts;
    memcpy(self->next.residuals + to * dim, self->paths.residuals + from * dim,
           dim * sizeof(float));
    memcpy(self->next.indices + to * parts, self->paths.indices + from * parts,
           self->stage * sizeof(uint32_t));
    bwe_part_subtract(part, index, self->next.residuals + to * dim);
    self->next.indices[to * parts + self->stage] = index;
}

static void extend_by_part(bwe_mbest *self, const bwe_part *part, const bwe_search_index *index)
{
    const bwe_nearest_kernels *kernels = bwe_nearest();
    const bwe_vectors queries = part_queries(self, part);
    const size_t blocks = bwe_search_index_blocks(index), padded = blocks * BWE_PAD;
    for (size_t path = 0; path < queries.count; path++) {
        float *errors = self->errors + path * padded;
        kernels->distances(bwe_values_at(&queries, path), queries.weights, part->width,
                           index->blocks, part->width * BWE_PAD, blocks, errors);
        const float least = kernels->threshold(errors, blocks, 1, self->bins);
        const float rest = least < self->bounds[path] ? self->bounds[path] - least : 0;
        for (size_t k = 0; k < padded; k++)
            errors[k] += rest;
    }
    const size_t rows = queries.count * blocks;
    const float limit = kernels->threshold(self->errors, rows, self->survivors, self->bins);
    const size_t count = rank_candidates(
        self, kernels->select(self->errors, 0, rows, limit, self->candidates), self->survivors);
    for (size_t i = 0; i < count; i++) {
        const uint32_t number = bwe_key_number(self->keys[i]);
        self->bounds[i] = self->errors[number];
        // NOLINTNEXTLINE(clang-analyzer-core.DivideZero): a part has at least one codeword
        branch(self, i, number / padded, part, (uint32_t)(number % padded));
    }
    const bwe_paths old = self->paths;
    self->paths = self->next;
    self->next = old;
    self->paths.count = count;
    self->stage++;
}

void bwe_mbest_extend_split(bwe_mbest *mbest, const bwe_part *parts, size_t count,
                            const bwe_search_index *indexes, bwe_query_scratch *scratch)
{
    bwe_paths *paths = &mbest->paths;
    memset(mbest->bounds, 0, paths->count * sizeof *mbest->bounds);
    for (size_t k = 0; k < count; k++) {
        const bwe_vectors queries = part_queries(mbest, &parts[k]);
        bwe_find_nearest(&indexes[k], &scratch[k], &queries, BWE_UNHINTED, mbest->candidates,
                         mbest->errors);
        for (size_t path = 0; path < paths->count; path++) {
            mbest->bounds[path] += mbest->errors[path];
            paths->indices[path * mbest->parts + mbest->stage + k] = mbest->candidates[path];
        }
    }
    if (mbest->stage + count < mbest->parts) {
        for (size_t k = 0; k < count; k++)
            extend_by_part(mbest, &parts[k], &indexes[k]);
        return;
    }
    /* After the last stage only the best path is wanted, and its nearest codewords are known. */
    size_t best = 0;
    for (size_t path = 1; path < paths->count; path++)
        best = mbest->bounds[path] < mbest->bounds[best] ? path : best;
    memmove(paths->indices, paths->indices + best * mbest->parts,
            mbest->parts * sizeof *paths->indices);
}
