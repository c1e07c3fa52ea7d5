/* Vector quantization of y with a stored codebook. A codebook has one or more parts, and a frame is
 * coded as one index for each. The decoded frame c is the sum of the chosen codewords, each in its
 * part's columns. The encoder seeks the indices with the least weighted squared error,
 *
 *   sum_j w[j] (y[j] - c[j])^2
 *
 * where the weights w are computed from y, or are all 1, or come from the caller. A codebook
 * with a variable rate adds lambda times the bits that the indices take.
 *
 * To encode, open a quantizer and create a search state for each thread. To decode, the quantizer
 * is enough. bwekit/codec.h adds prediction and lost frames, and bwekit/lbg.h trains codebooks. */
#ifndef BWEKIT_QUANTIZER_H
#define BWEKIT_QUANTIZER_H

#include "bwekit/limits.h"
#include "bwekit/spectral.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef enum {
    BWE_FULL,       /* one part */
    BWE_SPLIT,      /* parts that share out the columns */
    BWE_MULTISTAGE, /* stages, each full or split, that code what the earlier ones left */
    BWE_STRUCTURE_COUNT,
} bwe_structure;

/* The n parts of a split either lie side by side in order, or are interleaved: part k then has the
 * columns k, k + n, k + 2 n and so on. In both cases a stage begins at each part whose first column
 * is 0. */
typedef struct {
    size_t size;            /* codewords: 1 to 2^BWE_MAX_BITS, not only powers of two */
    size_t first, width;    /* its columns of y */
    const float *codewords; /* [size][width] */
    size_t gap;             /* columns between two of its own: n - 1 if interleaved, and else 0 */
    /* NULL, or at a variable rate [size]: the bits of each index in a complete prefix code. */
    const uint8_t *lengths;
} bwe_part;

typedef struct {
    bwe_structure structure;
    size_t dim, parts;
    size_t survivors; /* paths that a multistage search keeps; 1 in the other structures */
    bwe_part part[BWE_MAX_PARTS];
    float lambda; /* at a variable rate: the error that one bit is worth */
} bwe_codebook;

/* "full", "split" or "multistage" */
const char *bwe_structure_name(bwe_structure structure);

/* The number of codewords in the largest part. */
size_t bwe_largest_part(const bwe_codebook *codebook);

/* Makes a container of a codebook for the y of this layout, such as one from a published table.
 * mean[dim] is what a decoder gives for a lost frame. settings is a line of text, or NULL. At a
 * variable rate, the codewords are stored in the order of their lengths. */
BWE_MUST_USE bwe_status bwe_codebook_store(bwe_container **out, const bwe_codebook *codebook,
                                           const bwe_layout *layout, bwe_weighting weighting,
                                           const float *mean, const char *settings, bwe_error *err);

typedef struct bwe_quantizer bwe_quantizer;       /* threads may share it */
typedef struct bwe_search_state bwe_search_state; /* scratch; one per thread */

/* Opens a container of type "codebook", which must outlive the quantizer. */
BWE_MUST_USE bwe_status bwe_quantizer_open(bwe_quantizer **out, const bwe_container *container,
                                           bwe_error *err);
void bwe_quantizer_destroy(bwe_quantizer *quantizer);

/* Whether bwe_quantizer_open takes containers of this type. */
bool bwe_is_quantizer(const bwe_container *container);

const bwe_codebook *bwe_quantizer_codebook(const bwe_quantizer *quantizer);

/* The layout of the training data, without its x. */
const bwe_layout *bwe_quantizer_layout(const bwe_quantizer *quantizer);

/* How the weights w are computed. */
bwe_weighting bwe_quantizer_weighting(const bwe_quantizer *quantizer);

/* [dim]: the mean of the training data, which stands in for a lost frame. */
const float *bwe_quantizer_mean(const bwe_quantizer *quantizer);

/* Writes y[frames][dim] from indices[frames][parts], each below its part's size. LSFs come out
 * strictly rising inside (0, pi), so their filter is stable. */
void bwe_quantizer_decode(const bwe_quantizer *quantizer, const uint32_t *indices, size_t frames,
                          float *y);

/* The quantizer must outlive the state. The first call for a quantizer takes longer, since it
 * builds the trees and tables that all its states share. */
BWE_MUST_USE bwe_status bwe_search_state_create(bwe_search_state **out,
                                                const bwe_quantizer *quantizer, bwe_error *err);
void bwe_search_state_destroy(bwe_search_state *state);

/* Writes indices[frames][parts] for the frames of y, which lie `stride` floats apart. The result
 * does not depend on how many frames each call is given. Never allocates, and cannot fail. */
void bwe_quantizer_encode(bwe_search_state *state, const float *y, size_t stride, size_t frames,
                          uint32_t *indices);

/* The same under the caller's weights: dim positive values for each frame. */
void bwe_quantizer_encode_weighted(bwe_search_state *state, const float *y, size_t stride,
                                   const float *weights, size_t weight_stride, size_t frames,
                                   uint32_t *indices);

#ifdef __cplusplus
}
#endif

#endif
