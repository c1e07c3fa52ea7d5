/* Predicting, encoding and decoding whole streams, on all threads and in bounded memory. To work
 * frame by frame instead, use bwekit/model.h and bwekit/codec.h.
 *
 * Each job takes two calls. The first checks that the inputs belong together and describes the
 * result, so that the caller can open a writer for it. The second does the work. The caller then
 * finishes the writer. */
#ifndef BWEKIT_CODING_H
#define BWEKIT_CODING_H

#include "bwekit/bitstream.h"
#include "bwekit/model.h"
#include "bwekit/parallel.h"

#ifdef __cplusplus
extern "C" {
#endif

/* ---- Prediction ---- */

typedef enum { BWE_ESTIMATE, BWE_RESIDUAL /* y minus the estimate */ } bwe_prediction;

/* Checks that the stream fits the model, and gives the layout of the result: y alone. */
BWE_MUST_USE bwe_status bwe_prediction_layout(const bwe_model *model, const bwe_reader *reader,
                                              bwe_prediction what, bwe_layout *layout,
                                              bwe_error *err);

/* The writer must have been opened with that layout. *frames becomes the number of frames. */
BWE_MUST_USE bwe_status bwe_predict_stream(const bwe_model *model, bwe_reader *reader,
                                           bwe_prediction what, bwe_writer *writer, bwe_pool *pool,
                                           uint64_t *frames, bwe_error *err);

/* ---- Encoding ---- */

/* Checks that the features fit the coder, and gives the code of their bitstream. */
BWE_MUST_USE bwe_status bwe_encoding_code(const bwe_coder *coder, const bwe_reader *features,
                                          bwe_code *code, bwe_error *err);

/* The writer is a bitstream writer of that code, or any writer with the layout of its indices. */
BWE_MUST_USE bwe_status bwe_encode_stream(const bwe_coder *coder, bwe_reader *features,
                                          bwe_writer *writer, bwe_pool *pool, uint64_t *frames,
                                          bwe_error *err);

/* The same, but the search uses the weights in a second stream. Each of its frames is a positive
 * weight for each column of y, or one for all. Its utterances are paired with those of the features
 * as in bwe_decoder_input. If it records no hop, as text and headerless files do not, it is divided
 * into utterances as the features are. */
BWE_MUST_USE bwe_status bwe_encode_stream_weighted(const bwe_coder *coder, bwe_reader *features,
                                                   bwe_reader *weights, bool by_order,
                                                   bwe_writer *writer, bwe_pool *pool,
                                                   uint64_t *frames, bwe_error *err);

/* ---- Decoding ---- */

/* The x that a decoder has in a lost frame, whose packet also carried the core codec's bits. */
typedef enum {
    BWE_X_INTACT,
    /* That of the utterance's last good frame. Before there is one, x is muted if it is MFCCs, and
     * is otherwise all zeros. */
    BWE_X_REPEATED,
    BWE_X_MUTED, /* that of digital silence, which is known only for MFCCs */
} bwe_lost_x;

/* A simulated channel, which loses each frame and flips each bit independently, with these
 * probabilities. All zeros is a channel without errors. */
typedef struct {
    double loss_rate, bit_error_rate;
    uint64_t seed;
    bwe_lost_x lost_x;
} bwe_channel;

/* What arrives at the decoder. */
typedef struct {
    bwe_reader *indices;
    /* The code from the bitstream's header. It is NULL for indices without a header, such as text.
     * Those must be whole numbers in range, or -1 in a lost frame, and if x is given, they are
     * divided into utterances as x is. */
    const bwe_code *code;
    bool whole_utterances; /* indices without a header have the utterances that were encoded */
    bwe_reader *x;         /* may be NULL if the coder needs none */
    bwe_channel channel;
    /* The utterances of x and of the indices are paired by position, and their names must agree as
     * bwekit/evaluate.h describes. With this set, the names are not compared. */
    bool by_order;
    /* Unless it is NULL, the result is the residual: this stream's y less the decoded y, as foreign
     * vectors. It is paired as x is, and stands in for x if that is NULL. */
    bwe_reader *original;
} bwe_decoder_input;

typedef struct {
    uint64_t frames;
    uint64_t lost; /* frames lost in the channel, marked -1, or with an index out of range */
    uint64_t flipped_bits;
} bwe_decoding_counts;

/* Checks that the input fits the coder, and gives the layout of the result: y alone. */
BWE_MUST_USE bwe_status bwe_decoding_layout(const bwe_coder *coder,
                                            const bwe_decoder_input *received, bwe_layout *layout,
                                            bwe_error *err);

/* The writer must have been opened with that layout. */
BWE_MUST_USE bwe_status bwe_decode_stream(const bwe_coder *coder, const bwe_decoder_input *received,
                                          bwe_writer *writer, bwe_pool *pool,
                                          bwe_decoding_counts *counts, bwe_error *err);

#ifdef __cplusplus
}
#endif

#endif
