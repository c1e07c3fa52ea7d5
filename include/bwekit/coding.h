/* Models and coders applied to whole streams. */
#ifndef BWEKIT_CODING_H
#define BWEKIT_CODING_H

#include "bwekit/bitstream.h"
#include "bwekit/model.h"
#include "bwekit/parallel.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Prediction over a whole stream, on all threads and in bounded memory. */

typedef enum { BWE_ESTIMATE, BWE_RESIDUAL /* y less the estimate */ } bwe_prediction;

/* Checks that the stream fits the model, and gives the layout of the result: y alone. */
BWE_MUST_USE bwe_status bwe_prediction_layout(const bwe_model *model, const bwe_reader *reader,
                                              bwe_prediction what, bwe_layout *layout,
                                              bwe_error *err);

/* The writer must have been opened with that layout. The caller finishes it. */
BWE_MUST_USE bwe_status bwe_predict_stream(const bwe_model *model, bwe_reader *reader,
                                           bwe_prediction what, bwe_writer *writer, bwe_pool *pool,
                                           uint64_t *frames, bwe_error *err);

/* Encoding and decoding whole streams, on all threads and in bounded memory. */

/* Checks that the features fit the coder, and gives the code of their bitstream. */
BWE_MUST_USE bwe_status bwe_encoding_code(const bwe_coder *coder, const bwe_reader *features,
                                          bwe_code *code, bwe_error *err);

/* The writer takes that code's indices, as bits or in any other format. The caller finishes it. */
BWE_MUST_USE bwe_status bwe_encode_stream(const bwe_coder *coder, bwe_reader *features,
                                          bwe_writer *writer, bwe_pool *pool, uint64_t *frames,
                                          bwe_error *err);

/* Damage to simulate on the way to the decoder. Each frame and each bit suffers independently. */
typedef struct {
    double loss_rate, bit_error_rate;
    uint64_t seed;
} bwe_channel;

/* What arrives at the decoder. */
typedef struct {
    bwe_reader *indices;
    /* That of the bitstream. NULL means bare indices, such as text: they must be whole numbers in
     * range, or -1 in a lost frame, and their utterances are taken from x if there is one. */
    const bwe_code *code;
    bool whole_utterances; /* bare indices are known to be cut as they were encoded */
    bwe_reader *x;         /* may be NULL if the coder needs none */
    bwe_channel channel;
} bwe_decoder_input;

typedef struct {
    uint64_t frames;
    uint64_t lost; /* for any cause, an index out of range included */
    uint64_t flipped_bits;
} bwe_decoding_counts;

/* Checks that all of it fits the coder, and gives the layout of the result: y alone. */
BWE_MUST_USE bwe_status bwe_decoding_layout(const bwe_coder *coder,
                                            const bwe_decoder_input *received, bwe_layout *layout,
                                            bwe_error *err);

/* The writer must have been opened with that layout. The caller finishes it. */
BWE_MUST_USE bwe_status bwe_decode_stream(const bwe_coder *coder, const bwe_decoder_input *received,
                                          bwe_writer *writer, bwe_pool *pool,
                                          bwe_decoding_counts *counts, bwe_error *err);

#ifdef __cplusplus
}
#endif

#endif
