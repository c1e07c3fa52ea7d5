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

/* The error of a path in the columns of a later split will mostly be removed by that split. Counted
 * in full, it would swamp the error that is there to stay. So until its turn, a split of n
 * codewords and d columns has its error discounted by n^(-2/d), the share that an ideal quantizer
 * leaves. */
static float *find_discounts(const bwe_codebook *codebook, bwe_arena *arena)
{
    const size_t dim = codebook->dim;
    float *discounts = BWE_NEW(arena, codebook->parts * dim, float);
    for (size_t p = codebook->parts; discounts && p-- > 0;) {
        const bwe_part *next = bwe_stage_parts(codebook, p) > 1 ? &codebook->part[p + 1] : NULL;
        for (size_t j = 0; j < dim; j++)
            discounts[p * dim + j] = next ? discounts[(p + 1) * dim + j] : 1;
        for (size_t j = 0; next && j < next->width; j++)
            discounts[p * dim + next->first + j] = powf((float)next->size, -2 / (float)next->width);
    }
    return discounts;
}

bwe_loop_search_state bwe_loop_search_reserve(const bwe_loop *loop, bwe_arena *arena)
{
    const bwe_codebook *codebook = &loop->codebook;
    const size_t largest = bwe_round_up(bwe_largest_part(codebook), BWE_PAD);
    const bool is_split = codebook->structure == BWE_SPLIT;
    const size_t survivors = is_split ? SPLIT_SURVIVORS : codebook->survivors;
    bool has_split = false;
    for (size_t p = 0; p < codebook->parts; p++)
        has_split |= codebook->part[p].first > 0;
    return (bwe_loop_search_state){.transformed = BWE_NEW(arena, (largest * loop->dim), float),
                                   .gains = BWE_NEW(arena, loop->dim, float),
                                   .residual = BWE_NEW(arena, loop->dim, float),
                                   .weights = BWE_NEW(arena, loop->dim, float),
                                   .discounts = has_split ? find_discounts(codebook, arena) : NULL,
                                   .mbest = bwe_mbest_reserve(arena, codebook, survivors)};
}

static void transform_part(const bwe_loop *loop, bwe_loop_search_state *search,
                           const float *outputs, size_t part)
{
    const size_t dim = loop->dim, blocks = loop->first_block[part + 1] - loop->first_block[part];
    const bwe_codeword_transform transform = {
        dim,          loop->band, loop->latents, outputs + 2 * dim, outputs + loop->first_loading,
        search->gains};
    bwe_neural()->transform(
        &transform, loop->parameters + loop->network.size + bwe_loop_codeword_at(loop, part, 0),
        blocks, search->transformed);
    for (size_t spare = loop->codebook.part[part].size; spare < blocks * BWE_PAD; spare++)
        search->transformed[(blocks - 1) * dim * BWE_PAD + spare % BWE_PAD] = INFINITY;
}

/* The share of a frame's squared error that is taken to pass into the next prediction error. */
static const float carried_error = 0.9F;

/* At a variable rate an error costs bits later, since the next frame is predicted from this one. A
 * column whose prediction error has the weighted variance v takes about log2(v) / 2 bits, so an
 * error e adds lambda k e / (2 ln 2 v) to the next frame's cost, with k as above. That matters in
 * steady sounds, where v is small. v is taken as no less than the usual error, lambda / (2 ln 2).
 */
static const float *add_future_cost(const bwe_loop *loop, bwe_loop_search_state *search,
                                    const float *outputs, const float *scales, const float *weights)
{
    const float usual_error = loop->lambda / (float)(2 * M_LN2);
    float *deviations = search->gains;
    bwe_loop_deviations(loop, outputs, scales, deviations);
    for (size_t j = 0; j < loop->dim; j++) {
        const float variance = usual_error + weights[j] * deviations[j] * deviations[j];
        search->weights[j] = weights[j] * (1 + carried_error * (usual_error / variance));
    }
    return search->weights;
}

void bwe_loop_search(const bwe_loop *loop, bwe_loop_search_state *search, const float *outputs,
                     const float *scales, const float *target, const float *weights,
                     uint32_t *indices)
{
    if (loop->has_deviations && loop->lambda > 0)
        weights = add_future_cost(loop, search, outputs, scales, weights);
    for (size_t j = 0; j < loop->dim; j++) {
        search->gains[j] = sqrtf(weights[j]) * scales[j];
        search->residual[j] = sqrtf(weights[j]) * (target[j] - outputs[j]);
    }
    search->mbest.penalized = bwe_is_variable_rate(&loop->codebook) ? &loop->codebook : NULL;
    bwe_mbest_start(&search->mbest, search->residual, NULL);
    for (size_t p = 0; p < loop->codebook.parts; p++) {
        transform_part(loop, search, outputs, p);
        if (search->discounts)
            bwe_mbest_set_weights(&search->mbest, search->discounts + p * loop->dim);
        bwe_mbest_extend(&search->mbest, search->transformed, loop->codebook.part[p].size);
    }
    memcpy(indices, search->mbest.paths.indices, loop->codebook.parts * sizeof *indices);
}
