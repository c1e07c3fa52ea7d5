/* Encoding y as indices and decoding it again, frame by frame or in blocks. One interface serves
 * a codebook alone, a model with a codebook for its residual, and the closed-loop coder. */
#ifndef BWEKIT_CODEC_H
#define BWEKIT_CODEC_H

#include "bwekit/core.h"
#include "bwekit/limits.h"

#ifdef __cplusplus
extern "C" {
#endif

/* What the indices of a frame are, and what it takes to decode them. */
typedef struct {
    bwe_layout layout;              /* of the coded y; x is empty */
    uint32_t codebook_id, model_id; /* as bwe_container_id gives them; 0 for no model */
    uint32_t parts;
    uint32_t size[BWE_MAX_PARTS]; /* codewords in each part */
    /* At a variable rate, each part has a canonical prefix code, which docs/bitstream.md defines.
     * length_counts[part][n] of its indices take n + 1 bits, and lower indices take no more. */
    bool is_variable;
    uint32_t length_counts[BWE_MAX_PARTS][BWE_MAX_CODE_BITS];
} bwe_code;

/* The fewest bits that hold every index below size. */
unsigned bwe_index_bits(size_t size);

/* The bits that all the indices of a frame take; at a variable rate, the most that they can. */
unsigned bwe_code_bits(const bwe_code *code);

/* The bits that this index of a part takes. */
unsigned bwe_code_length(const bwe_code *code, size_t part, uint32_t index);

typedef struct bwe_coder bwe_coder;     /* immutable; threads may share it */
typedef struct bwe_encoder bwe_encoder; /* one utterance's state, and scratch; one per thread */
typedef struct bwe_decoder bwe_decoder; /* likewise */

/* An index that did not arrive. */
#define BWE_LOST UINT32_MAX

/* codebook is a codebook or a closed-loop coder. model is the one whose residual that codebook was
 * trained on, and otherwise NULL. Both must outlive the coder. */
BWE_MUST_USE bwe_status bwe_coder_open(bwe_coder **out, const bwe_container *codebook,
                                       const bwe_container *model, bwe_error *err);
void bwe_coder_destroy(bwe_coder *coder);

/* Whether bwe_coder_open takes containers of this type as its codebook. */
bool bwe_is_coder(const bwe_container *container);

/* The x that both ends need, which may be empty, and the y that is coded. */
const bwe_layout *bwe_coder_layout(const bwe_coder *coder);
const bwe_code *bwe_coder_code(const bwe_coder *coder);

/* Whether a frame's result depends on other frames of its utterance. */
bool bwe_coder_has_memory(const bwe_coder *coder);

/* Frames that must follow a frame before its result comes out. From the encoder's input to the
 * decoder's output this is paid once, if the decoder is given x as it arrives; see below. */
size_t bwe_coder_delay(const bwe_coder *coder);

/* Fails with BWE_EMISMATCH unless the stream `name` has the x that this coder needs, and with
 * uses_y its y too. */
BWE_MUST_USE bwe_status bwe_coder_accepts(const bwe_coder *coder, const bwe_layout *layout,
                                          const char *name, bool uses_y, bwe_error *err);

/* The coder must outlive an encoder or a decoder, which starts at the beginning of an utterance.
 *
 * push takes the next frames, writes the results that are then due, and returns how many: all of
 * them, unless the coder has a delay. flush ends the utterance: it writes the results still owed
 * (at most the delay), returns how many, and is ready for the next utterance. Neither allocates or
 * fails, and results are the same however the frames are divided among calls.
 *
 * Strides count floats from frame to frame. x may be NULL if the coder needs none. Indices are
 * [frames][parts], and decoded y is [frames][dim]. */
BWE_MUST_USE bwe_status bwe_encoder_create(bwe_encoder **out, const bwe_coder *coder,
                                           bwe_error *err);
void bwe_encoder_destroy(bwe_encoder *encoder);
size_t bwe_encoder_push(bwe_encoder *encoder, const float *x, size_t x_stride, const float *y,
                        size_t y_stride, size_t frames, uint32_t *indices);
size_t bwe_encoder_flush(bwe_encoder *encoder, uint32_t *indices);

/* An encoder that searches under the caller's weights, and not those that the codebook records. In
 * a push, the dim values of each y are followed by dim positive weights. A closed-loop coder takes
 * none, which is BWE_EMISMATCH. */
BWE_MUST_USE bwe_status bwe_encoder_create_weighted(bwe_encoder **out, const bwe_coder *coder,
                                                    bwe_error *err);

/* A frame with an index that is not below its part's size, such as BWE_LOST, is lost. It takes the
 * prediction, or without one the codebook's mean. LSFs come out strictly rising inside (0, pi).
 *
 * The decoder counts the frames of x and the indices separately, so that x may run ahead by the
 * delay, as it does when the indices come straight from an encoder. For the first frames of an
 * utterance, for which the encoder has given nothing yet, push x with NULL indices. After the last,
 * push the indices of bwe_encoder_flush with a NULL x, and then flush. Indices that are later than
 * that count as lost. */
BWE_MUST_USE bwe_status bwe_decoder_create(bwe_decoder **out, const bwe_coder *coder,
                                           bwe_error *err);
void bwe_decoder_destroy(bwe_decoder *decoder);
size_t bwe_decoder_push(bwe_decoder *decoder, const float *x, size_t x_stride,
                        const uint32_t *indices, size_t frames, float *y);
size_t bwe_decoder_flush(bwe_decoder *decoder, float *y);

#ifdef __cplusplus
}
#endif

#endif
