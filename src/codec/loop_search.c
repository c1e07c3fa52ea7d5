/* The words are shaped by the forecast and by the weights first. What remains is a plain Euclidean
 * search, but over a codebook that is new for each frame, so no tree can help. */
#include "codec/loop.h"
#include "kernels/nearest.h"
#include "kernels/neural.h"
#include "vq/rank.h"

enum { PATH_UNIT = 4, SPLIT_SURVIVORS = 8 };

/* Shears couple the splits, so those are searched like stages. */
static size_t survivors_of(const bwe_codebook *book)
{
    return book->structure == BWE_SPLIT ? SPLIT_SURVIVORS : book->survivors;
}

static size_t blocks_of(const bwe_loop *loop, size_t part)
{
    return loop->first_block[part + 1] - loop->first_block[part];
}

bwe_loop_searcher bwe_loop_searcher_start(const bwe_loop *loop, bwe_arena *arena)
{
    const size_t paths = bwe_round_up(survivors_of(&loop->book), PATH_UNIT), dim = loop->dim;
    size_t blocks = 0;
    for (size_t p = 0; p < loop->book.parts; p++)
        blocks = bwe_max(blocks, blocks_of(loop, p));
    const size_t candidates = paths * blocks * BWE_PAD;
    bwe_loop_searcher searcher = {.shaped = BWE_NEW(arena, (blocks * dim * BWE_PAD), float),
                                  .errors = BWE_NEW(arena, candidates, float),
                                  .bins = BWE_NEW(arena, 2 * paths + BWE_PAD, float),
                                  .gains = BWE_NEW(arena, dim, float),
                                  .ones = BWE_NEW(arena, dim, float),
                                  .list = BWE_NEW(arena, candidates + BWE_PAD, uint32_t),
                                  .keys = BWE_NEW(arena, candidates, uint64_t)};
    for (size_t side = 0; side < 2; side++) {
        searcher.residuals[side] = BWE_NEW(arena, (paths * dim), float);
        searcher.paths[side] = BWE_NEW(arena, (paths * loop->book.parts), uint32_t);
    }
    for (size_t j = 0; searcher.ones && j < dim; j++)
        searcher.ones[j] = 1;
    return searcher;
}

static void shape_part(const bwe_loop *loop, bwe_loop_searcher *searcher, const float *outputs,
                       size_t part)
{
    const size_t dim = loop->dim, blocks = blocks_of(loop, part);
    const bwe_shaping shaping = {dim,
                                 loop->band,
                                 BWE_LATENT,
                                 outputs + 2 * dim,
                                 outputs + loop->first_bend,
                                 searcher->gains};
    bwe_neural()->shape(&shaping,
                        loop->parameters + loop->network.size + bwe_loop_word_at(loop, part, 0),
                        blocks, searcher->shaped);
    for (size_t unused = loop->book.part[part].size; unused < blocks * BWE_PAD; unused++)
        searcher->shaped[(blocks - 1) * dim * BWE_PAD + unused % BWE_PAD] = INFINITY;
}

/* Leaves the best extensions in the keys, numbered path * padded size + word. */
static size_t rank_extensions(bwe_loop_searcher *searcher, const float *residuals, size_t paths,
                              size_t dim, size_t blocks, size_t wanted)
{
    const bwe_nearest_kernels *nearest = bwe_nearest();
    float *errors = searcher->errors, lows[BWE_MAX_SURVIVORS * BWE_FAN];
    if (paths == 1)
        nearest->measure(residuals, NULL, dim, searcher->shaped, dim * BWE_PAD, blocks, errors);
    else
        nearest->extend(residuals, bwe_round_up(paths, PATH_UNIT), searcher->ones, dim,
                        searcher->shaped, blocks, errors, lows);
    const float limit = nearest->threshold(errors, paths * blocks, wanted, searcher->bins);
    const size_t listed = nearest->select(errors, 0, paths * blocks, limit, searcher->list);
    return bwe_keys_rank(errors, searcher->list, listed, wanted, searcher->keys);
}

void bwe_loop_search(const bwe_loop *loop, bwe_loop_searcher *searcher, const float *outputs,
                     const float *spread, const float *target, const float *weights,
                     uint32_t *indices)
{
    const size_t dim = loop->dim, parts = loop->book.parts;
    for (size_t j = 0; j < dim; j++) {
        searcher->gains[j] = sqrtf(weights[j]) * spread[j];
        searcher->residuals[0][j] = sqrtf(weights[j]) * (target[j] - outputs[j]);
    }
    for (size_t p = 0, paths = 1; p < parts; p++) {
        const size_t from = p % 2, to = 1 - from;
        const uint32_t padded = (uint32_t)(blocks_of(loop, p) * BWE_PAD);
        shape_part(loop, searcher, outputs, p);
        paths = rank_extensions(searcher, searcher->residuals[from], paths, dim, blocks_of(loop, p),
                                p + 1 < parts ? survivors_of(&loop->book) : 1);
        for (size_t i = 0; i < paths; i++) {
            const uint32_t number = bwe_key_number(searcher->keys[i]);
            const uint32_t path = number / padded, index = number % padded;
            const float *word =
                searcher->shaped + index / BWE_PAD * dim * BWE_PAD + index % BWE_PAD;
            for (size_t j = 0; j < dim; j++)
                searcher->residuals[to][i * dim + j] =
                    searcher->residuals[from][path * dim + j] - word[j * BWE_PAD];
            for (size_t earlier = 0; earlier < p; earlier++)
                searcher->paths[to][i * parts + earlier] =
                    searcher->paths[from][path * parts + earlier];
            searcher->paths[to][i * parts + p] = index;
        }
    }
    memcpy(indices, searcher->paths[parts % 2], parts * sizeof *indices);
}
