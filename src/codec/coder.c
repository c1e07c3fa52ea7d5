#include "codec/kind.h"

#include <string.h>

static const bwe_coder_kind *const kinds[] = {
    &bwe_open_loop_kind,
    &bwe_closed_loop_kind,
};

struct bwe_encoder {
    bwe_end end;
};

struct bwe_decoder {
    bwe_end end;
};

static const bwe_coder_kind *kind_of(const bwe_container *container)
{
    for (size_t i = 0; i < BWE_COUNT(kinds); i++)
        if (strcmp(kinds[i]->type, bwe_container_type(container)) == 0)
            return kinds[i];
    return NULL;
}

bool bwe_is_coder(const bwe_container *container)
{
    return kind_of(container) != NULL;
}

/* The container whose layout has both x and y: the model if there is one. */
static const bwe_container *predictor_container(const bwe_coder *coder)
{
    return coder->model ? coder->model : coder->container;
}

unsigned bwe_index_bits(size_t size)
{
    return size > 1 ? 64 - (unsigned)__builtin_clzll(size - 1) : 0;
}

unsigned bwe_code_length(const bwe_code *code, size_t part, uint32_t index)
{
    unsigned length = bwe_index_bits(code->size[part]);
    if (code->is_variable)
        bwe_prefix_encode(code->length_counts[part], index, &length);
    return length;
}

unsigned bwe_code_bits(const bwe_code *code)
{
    unsigned bits = 0;
    for (size_t part = 0; part < code->parts; part++)
        bits += bwe_code_length(code, part, code->size[part] - 1);
    return bits;
}

bwe_status bwe_coder_create(bwe_coder **out, const bwe_container *codebook,
                            const bwe_container *model, bwe_error *err)
{
    *out = NULL;
    const bwe_coder_kind *kind = kind_of(codebook);
    if (!kind)
        return bwe_fail(err, BWE_EMISMATCH, "%s: is a %s, where a codebook belongs",
                        bwe_container_name(codebook), bwe_container_type(codebook));
    if (model && !kind->takes_model)
        return bwe_fail_because(err, BWE_EMISMATCH, BWE_CAUSE_MODEL_UNWANTED,
                                "%s holds its own predictor, not %s", bwe_container_name(codebook),
                                bwe_container_name(model));
    bwe_arena arena = {0};
    bwe_coder *coder = bwe_arena_take(&arena, 1, kind->coder_bytes);
    if (!coder)
        return bwe_fail_memory(err);
    *coder = (bwe_coder){arena, kind, codebook, model};
    const bwe_layout *layout = bwe_coder_layout(coder);
    coder->x_dim = layout->x.dim;
    coder->y_dim = layout->y.dim;
    coder->code = (bwe_code){bwe_layout_only_y(layout), bwe_container_id(codebook),
                             model ? bwe_container_id(model) : 0};
    const bwe_status status = kind->open(coder, err);
    if (status == BWE_OK)
        *out = coder;
    else
        bwe_coder_destroy(coder);
    return status;
}

bwe_status bwe_coder_open(bwe_coder **out, const bwe_container *codebook,
                          const bwe_container *model, bwe_error *err)
{
    *out = NULL;
    const uint32_t needed = bwe_container_layout(codebook)->residual_of;
    if (needed && !model && bwe_is_coder(codebook))
        return bwe_fail_because(err, BWE_EMISMATCH, BWE_CAUSE_MODEL_MISSING,
                                "%s: quantizes the residual of model %08x",
                                bwe_container_name(codebook), needed);
    return bwe_coder_create(out, codebook, model, err);
}

void bwe_coder_destroy(bwe_coder *coder)
{
    if (!coder)
        return;
    if (coder->kind->close)
        coder->kind->close(coder);
    bwe_arena_release(&coder->arena);
}

const bwe_layout *bwe_coder_layout(const bwe_coder *coder)
{
    return bwe_container_layout(predictor_container(coder));
}

const bwe_code *bwe_coder_code(const bwe_coder *coder)
{
    return &coder->code;
}

bool bwe_coder_has_memory(const bwe_coder *coder)
{
    return coder->has_memory;
}

size_t bwe_coder_delay(const bwe_coder *coder)
{
    return coder->delay;
}

bwe_status bwe_coder_accepts(const bwe_coder *coder, const bwe_layout *layout, const char *name,
                             bool uses_y, bwe_error *err)
{
    const unsigned uses = (coder->x_dim ? BWE_USES_X : 0) | (uses_y ? BWE_USES_Y : 0) |
                          (coder->has_memory ? BWE_USES_TIME : 0);
    return bwe_layout_match(layout, name, bwe_coder_layout(coder),
                            bwe_container_name(predictor_container(coder)), uses, err);
}

static void destroy_end(bwe_end *end)
{
    if (!end)
        return;
    if (end->coder->kind->stop)
        end->coder->kind->stop(end);
    bwe_arena_release(&end->arena);
}

static bwe_status create_end(bwe_end **out, bwe_end settings, bwe_error *err)
{
    const bwe_coder *coder = settings.coder;
    *out = NULL;
    bwe_arena arena = {.is_compact = true};
    bwe_end *end = bwe_arena_take(&arena, 1, coder->kind->end_bytes);
    if (!end)
        return bwe_fail_memory(err);
    *end = settings;
    end->arena = arena;
    const bwe_status status = coder->kind->start(end, err);
    if (status == BWE_OK)
        *out = end;
    else
        destroy_end(end);
    return status;
}

bwe_status bwe_encoder_create_for(bwe_encoder **out, const bwe_coder *coder, size_t block_frames,
                                  bwe_error *err)
{
    bwe_end *end;
    const bwe_status status = create_end(
        &end, (bwe_end){.coder = coder, .encodes = true, .block_frames = block_frames}, err);
    *out = (bwe_encoder *)end;
    return status;
}

bwe_status bwe_encoder_create(bwe_encoder **out, const bwe_coder *coder, bwe_error *err)
{
    return bwe_encoder_create_for(out, coder, SIZE_MAX, err);
}

bwe_status bwe_encoder_create_weighted(bwe_encoder **out, const bwe_coder *coder, bwe_error *err)
{
    *out = NULL;
    if (!coder->kind->takes_weights)
        return bwe_fail(err, BWE_EMISMATCH,
                        "%s: is a closed-loop coder, which searches only under its own weights",
                        bwe_container_name(coder->container));
    bwe_end *end;
    const bwe_status status = create_end(
        &end,
        (bwe_end){.coder = coder, .encodes = true, .block_frames = SIZE_MAX, .is_weighted = true},
        err);
    *out = (bwe_encoder *)end;
    return status;
}

void bwe_encoder_destroy(bwe_encoder *encoder)
{
    destroy_end((bwe_end *)encoder);
}

size_t bwe_encoder_push(bwe_encoder *encoder, const float *x, size_t x_stride, const float *y,
                        size_t y_stride, size_t frames, uint32_t *indices)
{
    bwe_end *end = &encoder->end;
    return end->coder->kind->encode(end, x, x_stride, y, y_stride, frames, indices);
}

size_t bwe_encoder_flush(bwe_encoder *encoder, uint32_t *indices)
{
    return encoder->end.coder->kind->flush(&encoder->end, indices, NULL);
}

bwe_status bwe_decoder_create_for(bwe_decoder **out, const bwe_coder *coder, size_t block_frames,
                                  bwe_error *err)
{
    bwe_end *end;
    const bwe_status status =
        create_end(&end, (bwe_end){.coder = coder, .block_frames = block_frames}, err);
    *out = (bwe_decoder *)end;
    return status;
}

bwe_status bwe_decoder_create(bwe_decoder **out, const bwe_coder *coder, bwe_error *err)
{
    return bwe_decoder_create_for(out, coder, SIZE_MAX, err);
}

void bwe_decoder_destroy(bwe_decoder *decoder)
{
    destroy_end((bwe_end *)decoder);
}

size_t bwe_decoder_push(bwe_decoder *decoder, const float *x, size_t x_stride,
                        const uint32_t *indices, size_t frames, float *y)
{
    return decoder->end.coder->kind->decode(&decoder->end, x, x_stride, indices, frames, y);
}

size_t bwe_decoder_flush(bwe_decoder *decoder, float *y)
{
    return decoder->end.coder->kind->flush(&decoder->end, NULL, y);
}
