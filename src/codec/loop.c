#include "codec/loop.h"

#include "bwekit/spectral.h"
#include <string.h>

/* U is full up to 16 columns. Beyond that its band narrows, to keep about this many outputs. */
enum { MOST_CHOLESKY_TERMS = 240 };

/* Fields after PARTS may be missing, as in format version 1, and are then 0. */
enum { STRUCTURE, SURVIVORS, PARTS, MEMORY_FORM, HAS_DEVIATIONS, DESIGN_FIELDS };

static size_t count_inputs(const bwe_loop *loop)
{
    return bwe_context_inputs(&loop->context) + bwe_memory_size(loop);
}

/* Works out the loop's sizes, and returns the number of the network's outputs. */
static size_t lay_out(bwe_loop *loop)
{
    loop->dim = loop->layout.y.dim;
    loop->width = loop->dim + loop->latents;
    loop->band = bwe_min(loop->dim - 1, MOST_CHOLESKY_TERMS / loop->dim);
    for (size_t p = 0; p < loop->codebook.parts; p++)
        loop->first_block[p + 1] =
            loop->first_block[p] + bwe_divide_up(loop->codebook.part[p].size, BWE_PAD);
    loop->first_loading = 2 * loop->dim;
    for (size_t row = 0; row < loop->dim; row++)
        loop->first_loading += bwe_loop_terms_in_row(loop, row);
    return bwe_loop_first_deviation(loop) + (loop->has_deviations ? loop->dim : 0);
}

/* Returns NULL if the codebook suits the loop, and otherwise a text that says why not. */
static const char *validate(const bwe_loop *loop)
{
    const char *reason = bwe_codebook_validate(&loop->codebook);
    if (reason)
        return reason;
    if (loop->codebook.dim != loop->layout.y.dim)
        return "the codebook is not as wide as y";
    if (loop->latents > BWE_MOST_LATENTS)
        return "its codewords have too many latent values";
    for (size_t p = 0; p < loop->codebook.parts; p++)
        if (loop->codebook.part[p].gap)
            return "the parts of a closed-loop coder cannot be interleaved";
    if (bwe_loop_codewords(loop) > BWE_MAX_LOOP_CODEWORDS)
        return "a closed-loop coder transforms every codeword for every frame, so its parts hold "
               "at most 65536 in all; use stages, such as 8+8+8";
    return NULL;
}

bwe_status bwe_loop_plan(bwe_loop *loop, const bwe_network_design *design, bwe_error *err)
{
    const char *reason = validate(loop);
    if (reason)
        return bwe_fail(err, BWE_EINVAL, "%s", reason);
    loop->latents = BWE_LATENTS;
    loop->memory_form = bwe_layout_is_lsf(&loop->layout) ? BWE_MEMORY_LSFS
                        : loop->context.y_level          ? BWE_MEMORY_STATISTICS
                                                         : BWE_MEMORY_BASIC;
    const size_t outputs = lay_out(loop);
    return bwe_network_plan(&loop->network, count_inputs(loop), design, outputs, err);
}

void bwe_loop_put_columns(const bwe_loop *loop, size_t part, size_t first, size_t count,
                          const float *matrix, float *codewords)
{
    for (size_t k = 0; k < loop->codebook.part[part].size; k++)
        for (size_t j = 0; j < count; j++)
            codewords[bwe_loop_codeword_at(loop, part, k) + (first + j) * BWE_PAD] = *matrix++;
}

void bwe_loop_sum_codewords(const bwe_loop *loop, const uint32_t *indices, float *restrict codeword)
{
    memset(codeword, 0, loop->width * sizeof *codeword);
    for (size_t p = 0; p < loop->codebook.parts; p++) {
        const float *chosen =
            loop->parameters + loop->network.size + bwe_loop_codeword_at(loop, p, indices[p]);
        for (size_t j = 0; j < loop->width; j++)
            codeword[j] += chosen[j * BWE_PAD];
    }
}

void bwe_loop_scales(const bwe_loop *loop, const float *outputs, float *scales)
{
    for (size_t j = 0; j < loop->dim; j++) {
        const float output = outputs[loop->dim + j];
        const float below = output < BWE_MOST_LOG_SCALE ? output : BWE_MOST_LOG_SCALE;
        scales[j] = exp2f((below > BWE_LEAST_LOG_SCALE ? below : BWE_LEAST_LOG_SCALE) - 1);
    }
}

void bwe_loop_deviations(const bwe_loop *loop, const float *outputs, const float *scales,
                         float *deviations)
{
    const float *log_ratios = outputs + bwe_loop_first_deviation(loop);
    for (size_t j = 0; j < loop->dim; j++)
        deviations[j] = scales[j] * exp2f(bwe_clamp_magnitude(log_ratios[j], BWE_MOST_LOG_SCALE));
}

void bwe_loop_reconstruct(const bwe_loop *loop, const float *outputs, const float *scales,
                          const float *codeword, float *restrict target)
{
    const float *cholesky = outputs + 2 * loop->dim, *loading = outputs + loop->first_loading;
    for (size_t i = 0; i < loop->dim; i++) {
        float sum = codeword[i];
        for (size_t j = i - bwe_loop_terms_in_row(loop, i); j < i; j++)
            sum += *cholesky++ * codeword[j];
        for (size_t j = loop->dim; j < loop->width; j++)
            sum += *loading++ * codeword[j];
        target[i] = bwe_keep_finite(outputs[i] + scales[i] * sum);
    }
}

void bwe_loop_weights(const bwe_loop *loop, const float *y, size_t stride, size_t frames,
                      float *restrict weights)
{
    const size_t dim = loop->dim;
    const float *scale = loop->context.scale + loop->context.x_dim;
    if (bwe_layout_is_lsf(&loop->layout)) {
        bwe_lsf_weights(BWE_WEIGHTS_SD, &loop->layout.y, y, stride, frames, weights, dim);
        for (size_t t = 0; t < frames; t++)
            for (size_t j = 0; j < dim; j++)
                weights[t * dim + j] *= scale[j] * scale[j];
        return;
    }
    bwe_context_error_weights(&loop->context, weights);
    for (size_t t = 1; t < frames; t++)
        memcpy(weights + t * dim, weights, dim * sizeof *weights);
}

/* The reverse of bwe_loop_put_columns, into a new matrix. The caller checks the arena. */
static const float *get_columns(const bwe_loop *loop, size_t part, size_t first, size_t count,
                                bwe_arena *arena)
{
    const size_t size = loop->codebook.part[part].size;
    const float *codewords = loop->parameters + loop->network.size;
    float *matrix = BWE_NEW(arena, (size * count), float);
    for (size_t k = 0; matrix && k < size; k++)
        for (size_t j = 0; j < count; j++)
            matrix[k * count + j] =
                codewords[bwe_loop_codeword_at(loop, part, k) + (first + j) * BWE_PAD];
    return matrix;
}

bwe_status bwe_loop_save(const bwe_loop *loop, bwe_container *container, bwe_error *err)
{
    BWE_SCRATCH(scratch);
    bwe_codebook codebook = loop->codebook;
    bwe_latents latents = {loop->latents};
    for (size_t p = 0; p < codebook.parts; p++) {
        bwe_part *part = &codebook.part[p];
        part->codewords = get_columns(loop, p, part->first, part->width, &scratch);
        latents.part[p] = get_columns(loop, p, loop->dim, loop->latents, &scratch);
    }
    BWE_TRY(bwe_arena_check(&scratch, err));
    const int32_t design[DESIGN_FIELDS] = {codebook.structure, (int32_t)codebook.survivors,
                                           (int32_t)codebook.parts, loop->memory_form,
                                           loop->has_deviations};
    BWE_TRY(bwe_context_save(&loop->context, container, err));
    BWE_TRY(bwe_network_save(&loop->network, loop->parameters, "layer", container, err));
    BWE_TRY(bwe_container_add(container, (bwe_array){"design", BWE_INT32, 1, DESIGN_FIELDS, design},
                              err));
    return bwe_codebook_add_parts(&codebook, &latents, container, err);
}

static bwe_status load_design(bwe_loop *loop, const bwe_container *container, bwe_error *err)
{
    bwe_array array = {"design", BWE_INT32, 1};
    BWE_TRY(bwe_container_get(container, &array, err));
    uint32_t design[DESIGN_FIELDS] = {0};
    memcpy(design, array.values, bwe_min(array.columns, DESIGN_FIELDS) * sizeof *design);
    if (array.columns <= PARTS || array.columns > DESIGN_FIELDS ||
        design[MEMORY_FORM] >= BWE_MEMORY_FORMS ||
        design[HAS_DEVIATIONS] > !bwe_layout_is_lsf(&loop->layout))
        return bwe_fail(err, BWE_EDATA, "%s: is damaged: its design is out of range",
                        bwe_container_name(container));
    loop->memory_form = design[MEMORY_FORM];
    loop->has_deviations = design[HAS_DEVIATIONS];
    loop->codebook =
        (bwe_codebook){design[STRUCTURE], loop->layout.y.dim, design[PARTS], design[SURVIVORS]};
    return BWE_OK;
}

bwe_status bwe_loop_load(bwe_loop *loop, const bwe_container *container, bwe_arena *arena,
                         bwe_error *err)
{
    *loop = (bwe_loop){*bwe_container_layout(container)};
    BWE_TRY(bwe_context_load(&loop->context, container, err));
    BWE_TRY(load_design(loop, container, err));
    bwe_latents latents = {0};
    BWE_TRY(bwe_codebook_get_parts(&loop->codebook, &latents, container, err));
    loop->latents = latents.columns;
    loop->lambda = loop->codebook.lambda;
    const char *reason = loop->context.lookahead ? "it looks ahead" : validate(loop);
    if (reason)
        return bwe_fail(err, BWE_EDATA, "%s: is damaged: %s", bwe_container_name(container),
                        reason);
    const size_t outputs = lay_out(loop);
    float *parameters;
    BWE_TRY(bwe_network_load(&loop->network, &parameters, count_inputs(loop), outputs,
                             bwe_loop_codeword_values(loop), "layer", container, arena, err));
    float *codewords = parameters + loop->network.size;
    for (size_t p = 0; p < loop->codebook.parts; p++) {
        const bwe_part *part = &loop->codebook.part[p];
        bwe_loop_put_columns(loop, p, part->first, part->width, part->codewords, codewords);
        bwe_loop_put_columns(loop, p, loop->dim, loop->latents, latents.part[p], codewords);
    }
    loop->parameters = parameters;
    return BWE_OK;
}
