#include "codec/loop.h"

#include "bwekit/spectral.h"
#include "vq/search.h"

#include <stdio.h>
#include <string.h>

/* U is full up to 16 columns. Beyond that its band narrows, to keep about this many outputs. */
enum { MOST_SHEARS = 240 };

enum { STRUCTURE, SURVIVORS, PARTS, DESIGN_FIELDS };

/* The upper bound keeps a decoder that is off its track from running away. */
static const float least_log_spread = -20, most_log_spread = 2;

static size_t count_inputs(const bwe_loop *loop)
{
    const bwe_context shape = {loop->layout.x.dim, loop->dim};
    return bwe_context_inputs(&shape) + bwe_memory_size(loop);
}

/* Returns the count of the network's outputs. */
static size_t lay_out(bwe_loop *loop)
{
    loop->dim = loop->layout.y.dim;
    loop->width = loop->dim + BWE_LATENT;
    loop->band = bwe_min(loop->dim - 1, MOST_SHEARS / loop->dim);
    for (size_t p = 0; p < loop->book.parts; p++)
        loop->first_block[p + 1] =
            loop->first_block[p] + bwe_divide_up(loop->book.part[p].size, BWE_PAD);
    loop->first_bend = 2 * loop->dim;
    for (size_t row = 0; row < loop->dim; row++)
        loop->first_bend += bwe_loop_shears_in_row(loop, row);
    return loop->first_bend + loop->dim * BWE_LATENT;
}

static const char *flaw_of(const bwe_loop *loop)
{
    const char *flaw = bwe_codebook_flaw(&loop->book);
    if (flaw)
        return flaw;
    if (loop->book.dim != loop->layout.y.dim)
        return "the codebook is not as wide as y";
    size_t words = 0;
    for (size_t p = 0; p < loop->book.parts; p++)
        words += loop->book.part[p].size;
    return words > BWE_MAX_LOOP_WORDS
               ? "a closed-loop coder shapes every code word for every frame, so its parts hold at "
                 "most 65536 in all; use stages, such as 8+8+8"
               : NULL;
}

bwe_status bwe_loop_plan(bwe_loop *loop, const bwe_network_design *design, bwe_error *err)
{
    if (flaw_of(loop))
        return bwe_fail(err, BWE_EINVAL, "%s", flaw_of(loop));
    const size_t outputs = lay_out(loop);
    return bwe_network_plan(&loop->network, count_inputs(loop), design, outputs, err);
}

void bwe_loop_put_columns(const bwe_loop *loop, size_t part, size_t first, size_t count,
                          const float *matrix, float *words)
{
    for (size_t k = 0; k < loop->book.part[part].size; k++)
        for (size_t j = 0; j < count; j++)
            words[bwe_loop_word_at(loop, part, k) + (first + j) * BWE_PAD] = *matrix++;
}

void bwe_loop_sum_words(const bwe_loop *loop, const uint32_t *indices, float *restrict word)
{
    memset(word, 0, loop->width * sizeof *word);
    for (size_t p = 0; p < loop->book.parts; p++) {
        const float *chosen =
            loop->parameters + loop->network.size + bwe_loop_word_at(loop, p, indices[p]);
        for (size_t j = 0; j < loop->width; j++)
            word[j] += chosen[j * BWE_PAD];
    }
}

void bwe_loop_spread(const bwe_loop *loop, const float *outputs, float *spread)
{
    for (size_t j = 0; j < loop->dim; j++) {
        const float value = outputs[loop->dim + j] - 1;
        const float below = value < most_log_spread ? value : most_log_spread;
        spread[j] = exp2f(below > least_log_spread ? below : least_log_spread);
    }
}

void bwe_loop_place(const bwe_loop *loop, const float *outputs, const float *spread,
                    const float *word, float *restrict target)
{
    const float *shear = outputs + 2 * loop->dim, *bend = outputs + loop->first_bend;
    for (size_t i = 0; i < loop->dim; i++) {
        float sheared = word[i];
        for (size_t j = i - bwe_loop_shears_in_row(loop, i); j < i; j++)
            sheared += *shear++ * word[j];
        for (size_t j = loop->dim; j < loop->width; j++)
            sheared += *bend++ * word[j];
        target[i] = bwe_bounded(outputs[i] + spread[i] * sheared);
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
    bwe_context_shares(&loop->context, weights);
    for (size_t t = 1; t < frames; t++)
        memcpy(weights + t * dim, weights, dim * sizeof *weights);
}

static bwe_phrase array_name(const char *stem, size_t part)
{
    bwe_phrase name;
    snprintf(name.text, sizeof name.text, "%s%zu", stem, part + 1);
    return name;
}

static bwe_status save_columns(const bwe_loop *loop, const char *stem, size_t part, size_t first,
                               size_t count, bwe_container *container, bwe_error *err)
{
    BWE_SCRATCH(scratch);
    const size_t size = loop->book.part[part].size;
    const float *words = loop->parameters + loop->network.size;
    float *matrix = BWE_NEW(&scratch, (size * count), float);
    BWE_TRY(bwe_arena_check(&scratch, err));
    for (size_t k = 0; k < size; k++)
        for (size_t j = 0; j < count; j++)
            matrix[k * count + j] = words[bwe_loop_word_at(loop, part, k) + (first + j) * BWE_PAD];
    const bwe_phrase name = array_name(stem, part);
    return bwe_container_add(container, (bwe_array){name.text, BWE_FLOAT32, size, count, matrix},
                             err);
}

bwe_status bwe_loop_save(const bwe_loop *loop, bwe_container *container, bwe_error *err)
{
    const bwe_codebook *book = &loop->book;
    const int32_t design[DESIGN_FIELDS] = {book->structure, (int32_t)book->survivors,
                                           (int32_t)book->parts};
    BWE_TRY(bwe_context_save(&loop->context, container, err));
    BWE_TRY(bwe_network_save(&loop->network, loop->parameters, container, err));
    BWE_TRY(bwe_container_add(container, (bwe_array){"design", BWE_INT32, 1, DESIGN_FIELDS, design},
                              err));
    for (size_t p = 0; p < book->parts; p++) {
        BWE_TRY(save_columns(loop, "part", p, book->part[p].first, book->part[p].width, container,
                             err));
        BWE_TRY(save_columns(loop, "latent", p, loop->dim, BWE_LATENT, container, err));
    }
    return BWE_OK;
}

static bwe_status load_book(bwe_loop *loop, const bwe_container *container, bwe_error *err)
{
    bwe_array array = {"design", BWE_INT32, 1, DESIGN_FIELDS};
    BWE_TRY(bwe_container_get(container, &array, err));
    const uint32_t *design = array.values;
    loop->book =
        (bwe_codebook){design[STRUCTURE], loop->layout.y.dim, design[PARTS], design[SURVIVORS]};
    return bwe_codebook_get_parts(&loop->book, container, err);
}

bwe_status bwe_loop_load(bwe_loop *loop, const bwe_container *container, bwe_arena *arena,
                         bwe_error *err)
{
    *loop = (bwe_loop){*bwe_container_layout(container)};
    BWE_TRY(bwe_context_load(&loop->context, container, err));
    BWE_TRY(load_book(loop, container, err));
    if (flaw_of(loop) || loop->context.lookahead)
        return bwe_fail(err, BWE_EDATA, "%s: is damaged: %s", bwe_container_name(container),
                        flaw_of(loop) ? flaw_of(loop) : "it looks ahead");
    const size_t outputs = lay_out(loop);
    float *parameters;
    BWE_TRY(bwe_network_load(&loop->network, &parameters, count_inputs(loop), outputs,
                             bwe_loop_word_values(loop), container, arena, err));
    float *words = parameters + loop->network.size;
    for (size_t p = 0; p < loop->book.parts; p++) {
        const bwe_part *part = &loop->book.part[p];
        const bwe_phrase name = array_name("latent", p);
        bwe_array latent = {name.text, BWE_FLOAT32, part->size, BWE_LATENT};
        BWE_TRY(bwe_container_get(container, &latent, err));
        bwe_loop_put_columns(loop, p, part->first, part->width, part->words, words);
        bwe_loop_put_columns(loop, p, loop->dim, BWE_LATENT, latent.values, words);
    }
    loop->parameters = parameters;
    return BWE_OK;
}
