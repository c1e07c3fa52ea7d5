/* The interface that each kind of coder implements. bwekit/codec.h has the contract, and coder.c
 * lists the kinds.
 *
 * A kind's own structures begin with a bwe_coder and a bwe_end. It gets them with those fields set
 * and the rest zero, and takes any further memory from their arenas. */
#ifndef BWEKIT_CODEC_KIND_H
#define BWEKIT_CODEC_KIND_H

#include "base/memory.h"
#include "bwekit/codec.h"
#include "vq/codebook.h"
#include "vq/prefix_code.h"

typedef struct bwe_coder_kind bwe_coder_kind;

struct bwe_coder {
    bwe_arena arena;
    const bwe_coder_kind *kind;
    const bwe_container *container, *model; /* model is NULL unless the kind takes one */
    size_t x_dim, y_dim;
    /* The kind's open sets code.parts, code.size and what follows. */
    bwe_code code;
    bool has_memory;
    size_t delay;
    size_t multiplications; /* per frame, to predict */
};

/* One end of the channel: an encoder or a decoder. */
typedef struct {
    bwe_arena arena;
    const bwe_coder *coder;
    bool encodes;
    size_t block_frames;
    bool is_weighted; /* an encoder whose y is followed by its weights */
} bwe_end;

struct bwe_coder_kind {
    const char *type; /* of its container */
    bool takes_model, takes_weights;
    size_t coder_bytes, end_bytes;
    bwe_status (*open)(bwe_coder *coder, bwe_error *err);
    bwe_status (*start)(bwe_end *end, bwe_error *err);
    /* These two free what is not in the arena, also after a failure. They may be NULL. */
    void (*close)(bwe_coder *coder);
    void (*stop)(bwe_end *end);
    size_t (*encode)(bwe_end *end, const float *x, size_t x_stride, const float *y, size_t y_stride,
                     size_t frames, uint32_t *indices);
    size_t (*decode)(bwe_end *end, const float *x, size_t x_stride, const uint32_t *indices,
                     size_t frames, float *y);
    /* As encode, but also writes decoded[frames][y_dim]. It is NULL unless the encoder has to find
     * those anyway, so that a decoder would only repeat its work. */
    size_t (*encode_and_decode)(bwe_end *end, const float *x, size_t x_stride, const float *y,
                                size_t y_stride, size_t frames, uint32_t *indices, float *decoded);
    /* Ends the utterance. An encoder is given indices, and a decoder y. */
    size_t (*flush)(bwe_end *end, uint32_t *indices, float *y);
};

extern const bwe_coder_kind bwe_open_loop_kind, bwe_closed_loop_kind;

/* As bwe_coder_open, but a codebook for a residual may come without its model. The coder then takes
 * and gives residuals. */
BWE_MUST_USE bwe_status bwe_coder_create(bwe_coder **out, const bwe_container *codebook,
                                         const bwe_container *model, bwe_error *err);

/* For a caller that pushes at most this many frames at a time; see bwe_predictor_create_for. */
BWE_MUST_USE bwe_status bwe_encoder_create_for(bwe_encoder **out, const bwe_coder *coder,
                                               size_t block_frames, bwe_error *err);
BWE_MUST_USE bwe_status bwe_decoder_create_for(bwe_decoder **out, const bwe_coder *coder,
                                               size_t block_frames, bwe_error *err);

static inline void bwe_code_take_parts(bwe_code *code, const bwe_codebook *codebook)
{
    code->parts = (uint32_t)codebook->parts;
    code->is_variable = bwe_is_variable_rate(codebook);
    for (size_t part = 0; part < codebook->parts; part++) {
        code->size[part] = (uint32_t)codebook->part[part].size;
        if (code->is_variable)
            bwe_prefix_count(&codebook->part[part], code->length_counts[part]);
    }
}

/* Whether frame t of indices[][parts], which may be NULL, is lost. */
static inline bool bwe_frame_is_lost(const bwe_code *code, const uint32_t *indices, size_t t)
{
    for (size_t part = 0; part < code->parts; part++)
        if (!indices || indices[t * code->parts + part] >= code->size[part])
            return true;
    return false;
}

#endif
