/* With W the diagonal matrix of the roots of the weights, the error of a codeword [c | l] is
 *
 *   |W (target - m) - W S (U c + B l)|^2
 *
 * So each codeword is first transformed to W S (U c + B l), which leaves a plain Euclidean search.
 * The transform is new for each frame, so no search tree can be built ahead. */
#include "codec/loop.h"
#include "kernels/neural.h"

#include <string.h>

/* U and B spread each part of a split codebook over the other parts' columns, so splits are
 * searched like stages, with this many survivors. */
enum { SPLIT_SURVIVORS = 8 };

bwe_loop_search_state bwe_loop_search_reserve(const bwe_loop *loop, bwe_arena *arena)
{
    const bwe_codebook *codebook = &loop->codebook;
    const size_t largest = bwe_round_up(bwe_largest_part(codebook), BWE_PAD);
    const size_t survivors =
        codebook->structure == BWE_SPLIT ? SPLIT_SURVIVORS : codebook->survivors;
    return (bwe_loop_search_state){.transformed = BWE_NEW(arena, (largest * loop->dim), float),
                                   .gains = BWE_NEW(arena, loop->dim, float),
                                   .residual = BWE_NEW(arena, loop->dim, float),
                                   .mbest = bwe_mbest_reserve(arena, codebook, survivors)};
}

static void transform_part(const bwe_loop *loop, bwe_loop_search_state *search,
                           const float *outputs, size_t part)
{
    const size_t dim = loop->dim, blocks = loop->first_block[part + 1] - loop->first_block[part];
    const bwe_codeword_transform transform = {
        dim,          loop->band, BWE_LATENT, outputs + 2 * dim, outputs + loop->first_loading,
        search->gains};
    bwe_neural()->transform(
        &transform, loop->parameters + loop->network.size + bwe_loop_codeword_at(loop, part, 0),
        blocks, search->transformed);
    for (size_t spare = loop->codebook.part[part].size; spare < blocks * BWE_PAD; spare++)
        search->transformed[(blocks - 1) * dim * BWE_PAD + spare % BWE_PAD] = INFINITY;
}

void bwe_loop_search(const bwe_loop *loop, bwe_loop_search_state *search, const float *outputs,
                     const float *scales, const float *target, const float *weights,
                     uint32_t *indices)
{
    for (size_t j = 0; j < loop->dim; j++) {
        search->gains[j] = sqrtf(weights[j]) * scales[j];
        search->residual[j] = sqrtf(weights[j]) * (target[j] - outputs[j]);
    }
    bwe_mbest_start(&search->mbest, search->residual, NULL);
    for (size_t p = 0; p < loop->codebook.parts; p++) {
        transform_part(loop, search, outputs, p);
        bwe_mbest_extend(&search->mbest, search->transformed, loop->codebook.part[p].size);
    }
    memcpy(indices, search->mbest.paths.indices, loop->codebook.parts * sizeof *indices);
}
