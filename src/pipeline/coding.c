/* Encoding and decoding as filters, and the checks that a stream belongs to a coder. */
#include "bwekit/coding.h"

#include "codec/kind.h"
#include "io/source.h"
#include "pipeline/channel.h"
#include "pipeline/filter.h"
#include "pipeline/join.h"

#include <string.h>

/* The state of one utterance: an encoder, a decoder, or an encoder that feeds a decoder. */
typedef struct {
    bwe_arena arena;
    const bwe_coder *coder;
    bwe_encoder *encoder;
    bwe_decoder *decoder;
    uint32_t indices[]; /* [BWE_FILTER_STEP][parts] */
} coding_state;

static bwe_status create_state(const bwe_filter *filter, void **state, bwe_error *err)
{
    const bwe_coder *coder = filter->engine;
    bwe_arena arena = {0};
    const size_t index_bytes = sizeof(uint32_t) * BWE_FILTER_STEP * coder->code.parts;
    coding_state *self = *state = bwe_arena_take(&arena, 1, sizeof *self + index_bytes);
    if (!self)
        return bwe_fail_memory(err);
    self->arena = arena;
    self->coder = coder;
    if (filter->job != BWE_DECODE)
        BWE_TRY(bwe_encoder_create(&self->encoder, coder, err));
    return filter->job == BWE_ENCODE ? BWE_OK : bwe_decoder_create(&self->decoder, coder, err);
}

static void destroy_state(void *state)
{
    coding_state *self = state;
    bwe_encoder_destroy(self->encoder);
    bwe_decoder_destroy(self->decoder);
    bwe_arena_release(&self->arena);
}

/* The filter's step. Each frame begins with x. It ends with y if there is an encoder, and otherwise
 * with the indices, as floats. A lost index is -1, which converts to BWE_LOST. */
static size_t code_frames(void *state, const float *frames, size_t width, size_t count,
                          float *results)
{
    coding_state *self = state;
    const size_t parts = self->coder->code.parts;
    size_t due = count;
    if (self->encoder)
        due = count ? bwe_encoder_push(self->encoder, frames, width,
                                       frames + width - self->coder->y_dim, width, count,
                                       self->indices)
                    : bwe_encoder_flush(self->encoder, self->indices);
    for (size_t t = 0; !self->encoder && t < count; t++)
        for (size_t part = 0; part < parts; part++)
            self->indices[t * parts + part] =
                (uint32_t)(int32_t)frames[(t + 1) * width - parts + part];
    if (self->decoder)
        return count ? bwe_decoder_push(self->decoder, frames, width, self->indices, due, results)
                     : bwe_decoder_flush(self->decoder, results);
    for (size_t i = 0; i < due * parts; i++)
        results[i] = (float)(int32_t)self->indices[i];
    return due;
}

bwe_filter bwe_coding_filter(const bwe_coder *coder, bwe_filter_job job)
{
    return (bwe_filter){.engine = coder,
                        .job = job,
                        .has_memory = coder->has_memory,
                        .lookahead = coder->delay,
                        .result_width = job == BWE_ENCODE ? coder->code.parts : coder->y_dim,
                        .create_state = create_state,
                        .destroy_state = destroy_state,
                        .step = code_frames};
}

bwe_status bwe_encoding_code(const bwe_coder *coder, const bwe_reader *features, bwe_code *code,
                             bwe_error *err)
{
    const bwe_layout *input = bwe_reader_layout(features);
    BWE_TRY(bwe_coder_accepts(coder, input, bwe_reader_name(features), true, err));
    *code = coder->code;
    code->layout = bwe_layout_only_y(input);
    /* The coder may know more about y than a foreign file does. */
    if (input->y.kind == BWE_KIND_FOREIGN)
        code->layout.y = coder->code.layout.y;
    return BWE_OK;
}

bwe_status bwe_encode_stream(const bwe_coder *coder, bwe_reader *features, bwe_writer *writer,
                             bwe_pool *pool, uint64_t *frames, bwe_error *err)
{
    bwe_code code;
    BWE_TRY(bwe_encoding_code(coder, features, &code, err));
    const bwe_filter filter = bwe_coding_filter(coder, BWE_ENCODE);
    return bwe_filter_run(&filter, features, writer, pool, frames, err);
}

bwe_status bwe_check_code(const bwe_coder *coder, const bwe_code *code, const char *name,
                          bwe_error *err)
{
    const bwe_code *own = &coder->code;
    const char *own_name = bwe_container_name(coder->container);
    if (code->codebook_id != own->codebook_id)
        return bwe_fail_because(err, BWE_EMISMATCH, BWE_CAUSE_WRONG_ID,
                                "%s was encoded with codebook %08x, but %s is codebook %08x", name,
                                code->codebook_id, own_name, own->codebook_id);
    if (code->model_id != own->model_id || code->parts != own->parts ||
        memcmp(code->size, own->size, own->parts * sizeof *own->size) != 0)
        return bwe_fail(err, BWE_EMISMATCH, "%s has the id of %s, but other parts or another model",
                        name, own_name);
    return bwe_layout_match(&code->layout, name, &own->layout, own_name, BWE_USES_Y, err);
}

/* Checks what little can be checked of indices that come without a header. */
static bwe_status check_headerless(const bwe_coder *coder, const bwe_decoder_input *received,
                                   bwe_error *err)
{
    const bwe_layout *indices = bwe_reader_layout(received->indices);
    const char *name = bwe_reader_name(received->indices);
    const char *own_name = bwe_container_name(coder->container);
    if (indices->x.dim || indices->y.dim != coder->code.parts)
        return bwe_fail(err, BWE_EMISMATCH,
                        "%s has %zu values in a frame, but %s takes %u: an index for each part",
                        name, bwe_layout_width(indices), own_name, coder->code.parts);
    if (coder->has_memory && !received->x && !received->whole_utterances)
        return bwe_fail_because(
            err, BWE_EMISMATCH, BWE_CAUSE_UTTERANCES_UNKNOWN,
            "%s does not say where utterances end, but %s starts afresh at each", name, own_name);
    return BWE_OK;
}

bwe_status bwe_decoding_layout(const bwe_coder *coder, const bwe_decoder_input *received,
                               bwe_layout *layout, bwe_error *err)
{
    const bwe_code *code = received->code;
    if (code)
        BWE_TRY(bwe_check_code(coder, code, bwe_reader_name(received->indices), err));
    if (coder->x_dim && !received->x)
        return bwe_fail_because(err, BWE_EMISMATCH, BWE_CAUSE_X_MISSING, "%s: predicts from x",
                                bwe_container_name(coder->model ? coder->model : coder->container));
    if (!code)
        BWE_TRY(check_headerless(coder, received, err));
    *layout = code ? code->layout : (bwe_layout){.y = coder->code.layout.y};
    if (!received->x)
        return BWE_OK;
    const bwe_layout *x = bwe_reader_layout(received->x);
    layout->hop_ms = layout->hop_ms > 0 ? layout->hop_ms : x->hop_ms;
    layout->sampled |= x->sampled;
    return bwe_coder_accepts(coder, x, bwe_reader_name(received->x), false, err);
}

bwe_status bwe_decode_stream(const bwe_coder *coder, const bwe_decoder_input *received,
                             bwe_writer *writer, bwe_pool *pool, bwe_decoding_counts *counts,
                             bwe_error *err)
{
    bwe_layout layout;
    BWE_TRY(bwe_decoding_layout(coder, received, &layout, err));
    *counts = (bwe_decoding_counts){0};
    BWE_SCOPED_READER *indices = NULL;
    BWE_SCOPED_READER *joined = NULL;
    BWE_TRY(bwe_channel_open(&indices, coder, received, counts, err));
    const bwe_pairing pairing = {.take = coder->x_dim ? BWE_USES_X : 0,
                                 .resegment = !received->code,
                                 .by_order = received->by_order};
    const bwe_filter filter = bwe_coding_filter(coder, BWE_DECODE);
    if (received->x)
        BWE_TRY(bwe_join_open(&joined, received->x, indices, pairing, err));
    return bwe_filter_run(&filter, joined ? joined : indices, writer, pool, &counts->frames, err);
}
