/* Encoding and decoding as filters, and the checks that a stream belongs to a coder. */
#include "bwekit/coding.h"

#include "codec/kind.h"
#include "io/source.h"
#include "pipeline/channel.h"
#include "pipeline/filter.h"
#include "pipeline/join.h"
#include "pipeline/weights.h"

#include <string.h>

/* The state of one utterance: an encoder, a decoder, or an encoder that feeds a decoder. */
typedef struct {
    bwe_arena arena;
    const bwe_coder *coder;
    size_t after_y;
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
    self->after_y = filter->after_y;
    if (filter->job == BWE_ENCODE_WEIGHTED)
        return bwe_encoder_create_weighted(&self->encoder, coder, err);
    if (filter->job == BWE_ENCODE || filter->job == BWE_ENCODE_AND_DECODE)
        BWE_TRY(bwe_encoder_create(&self->encoder, coder, err));
    return filter->job == BWE_ENCODE ? BWE_OK : bwe_decoder_create(&self->decoder, coder, err);
}

/* The step of BWE_ENCODE_AND_DECODE for a kind of coder that does both at once. */
static size_t encode_and_decode(void *state, const float *frames, size_t width, size_t count,
                                float *results)
{
    coding_state *self = state;
    if (!count)
        return bwe_encoder_flush(self->encoder, self->indices);
    return self->coder->kind->encode_and_decode((bwe_end *)self->encoder, frames, width,
                                                frames + width - self->coder->y_dim, width, count,
                                                self->indices, results);
}

static void destroy_state(void *state)
{
    coding_state *self = state;
    bwe_encoder_destroy(self->encoder);
    bwe_decoder_destroy(self->decoder);
    bwe_arena_release(&self->arena);
}

/* The filter's step. Each frame begins with x. It ends with y and any weights if there is an
 * encoder, and otherwise with the indices, as floats. A lost index is -1, which converts to
 * BWE_LOST. */
static size_t code_frames(void *state, const float *frames, size_t width, size_t count,
                          float *results)
{
    coding_state *self = state;
    const size_t parts = self->coder->code.parts;
    size_t due = count;
    if (self->encoder)
        due = count ? bwe_encoder_push(self->encoder, frames, width,
                                       frames + width - self->after_y - self->coder->y_dim, width,
                                       count, self->indices)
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
    const bool gives_indices = job == BWE_ENCODE || job == BWE_ENCODE_WEIGHTED;
    const bool does_both = job == BWE_ENCODE_AND_DECODE && coder->kind->encode_and_decode;
    return (bwe_filter){.engine = coder,
                        .job = job,
                        .has_memory = coder->has_memory,
                        .lookahead = coder->delay,
                        .result_width = gives_indices ? coder->code.parts : coder->y_dim,
                        .after_y = job == BWE_ENCODE_WEIGHTED    ? coder->y_dim
                                   : job == BWE_SUBTRACT_DECODED ? coder->code.parts
                                                                 : 0,
                        .create_state = create_state,
                        .destroy_state = destroy_state,
                        .step = does_both ? encode_and_decode : code_frames};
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

bwe_status bwe_encode_stream_weighted(const bwe_coder *coder, bwe_reader *features,
                                      bwe_reader *weights, bool by_order, bwe_writer *writer,
                                      bwe_pool *pool, uint64_t *frames, bwe_error *err)
{
    bwe_code code;
    BWE_TRY(bwe_encoding_code(coder, features, &code, err));
    BWE_SCOPED_READER *joined = NULL;
    const unsigned take = BWE_USES_Y | (coder->x_dim ? BWE_USES_X : 0);
    BWE_TRY(bwe_weights_join(&joined, features, take, weights, by_order, err));
    const bwe_filter filter = bwe_coding_filter(coder, BWE_ENCODE_WEIGHTED);
    return bwe_filter_run(&filter, joined, writer, pool, frames, err);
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
        memcmp(code->size, own->size, own->parts * sizeof *own->size) != 0 ||
        code->is_variable != own->is_variable ||
        (own->is_variable && memcmp(code->length_counts, own->length_counts,
                                    own->parts * sizeof *own->length_counts) != 0))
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
    if (coder->has_memory && !received->x && !received->original && !received->whole_utterances)
        return bwe_fail_because(
            err, BWE_EMISMATCH, BWE_CAUSE_UTTERANCES_UNKNOWN,
            "%s does not say where utterances end, but %s starts afresh at each", name, own_name);
    return BWE_OK;
}

/* The stream that gives x, or NULL. */
static bwe_reader *x_source(const bwe_coder *coder, const bwe_decoder_input *received)
{
    const bool in_original = coder->x_dim && received->original && received->original->layout.x.dim;
    return received->x ? received->x : in_original ? received->original : NULL;
}

/* Checks a stream that is read beside the indices, and adds what it knows to the layout. */
static bwe_status take_companion(const bwe_coder *coder, const bwe_reader *stream, unsigned uses,
                                 bwe_layout *layout, bwe_error *err)
{
    const bwe_container *owner = coder->model ? coder->model : coder->container;
    layout->hop_ms = layout->hop_ms > 0 ? layout->hop_ms : stream->layout.hop_ms;
    layout->sampled |= stream->layout.sampled;
    return bwe_layout_match(&stream->layout, bwe_reader_name(stream), bwe_coder_layout(coder),
                            bwe_container_name(owner),
                            uses | (coder->has_memory ? BWE_USES_TIME : 0), err);
}

bwe_status bwe_decoding_layout(const bwe_coder *coder, const bwe_decoder_input *received,
                               bwe_layout *layout, bwe_error *err)
{
    const bwe_code *code = received->code;
    const bwe_reader *x = x_source(coder, received);
    if (code)
        BWE_TRY(bwe_check_code(coder, code, bwe_reader_name(received->indices), err));
    if (coder->x_dim && !x)
        return bwe_fail_because(err, BWE_EMISMATCH, BWE_CAUSE_X_MISSING, "%s: predicts from x",
                                bwe_container_name(coder->model ? coder->model : coder->container));
    if (!code)
        BWE_TRY(check_headerless(coder, received, err));
    *layout = code ? code->layout : (bwe_layout){.y = coder->code.layout.y};
    if (x)
        BWE_TRY(take_companion(coder, x, coder->x_dim ? BWE_USES_X : 0, layout, err));
    if (received->original) {
        BWE_TRY(take_companion(coder, received->original, BWE_USES_Y, layout, err));
        layout->y = bwe_layout_foreign(0, coder->y_dim).y;
    }
    return BWE_OK;
}

/* The readers between the decoder's inputs and its filter. Those that are not needed are NULL. */
typedef struct {
    bwe_reader *channel, *features, *joined, *damaged;
} decoder_readers;

/* Makes *last a reader of the frames [x | y | indices]. They have an x only if the coder needs it,
 * and a y only if there is an original. */
static bwe_status open_readers(decoder_readers *readers, bwe_reader **last, const bwe_coder *coder,
                               const bwe_decoder_input *received, bwe_decoding_counts *counts,
                               bwe_error *err)
{
    BWE_TRY(bwe_channel_open(&readers->channel, coder, received, counts, err));
    *last = readers->channel;
    bwe_pairing pairing = {.take = coder->x_dim ? BWE_USES_X : 0, .by_order = received->by_order};
    bwe_reader *features = received->original ? received->original : received->x;
    if (!features)
        return BWE_OK;
    if (received->x && received->original) {
        BWE_TRY(bwe_join_open(&readers->features, received->x, features, pairing, err));
        features = readers->features;
    }
    pairing.take |= received->original ? BWE_USES_Y : 0;
    pairing.resegment = !received->code;
    BWE_TRY(bwe_join_open(&readers->joined, features, readers->channel, pairing, err));
    *last = readers->joined;
    if (!coder->x_dim || received->channel.lost_x == BWE_X_INTACT)
        return BWE_OK;
    BWE_TRY(bwe_channel_damage_x(&readers->damaged, readers->joined, coder,
                                 x_source(coder, received), received->channel.lost_x, err));
    *last = readers->damaged;
    return BWE_OK;
}

bwe_status bwe_decode_stream(const bwe_coder *coder, const bwe_decoder_input *received,
                             bwe_writer *writer, bwe_pool *pool, bwe_decoding_counts *counts,
                             bwe_error *err)
{
    bwe_layout layout;
    BWE_TRY(bwe_decoding_layout(coder, received, &layout, err));
    *counts = (bwe_decoding_counts){0};
    const bwe_filter filter =
        bwe_coding_filter(coder, received->original ? BWE_SUBTRACT_DECODED : BWE_DECODE);
    decoder_readers readers = {0};
    bwe_reader *frames;
    bwe_status status = open_readers(&readers, &frames, coder, received, counts, err);
    if (status == BWE_OK)
        status = bwe_filter_run(&filter, frames, writer, pool, &counts->frames, err);
    bwe_reader_destroy(readers.damaged);
    bwe_reader_destroy(readers.joined);
    bwe_reader_destroy(readers.features);
    bwe_reader_destroy(readers.channel);
    return status;
}
