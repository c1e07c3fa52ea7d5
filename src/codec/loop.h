/* The closed-loop coder, as its ends and its trainer share it.
 *
 * From x and from what has been decoded, a network makes a forecast of the frame's target: a mean
 * m, a spread s for each column, a lower triangular U with ones on its diagonal, and a matrix B. A
 * code word has the columns c of a target and a few latent ones l, and stands for
 *
 *   m + s * (U c + B l)
 *
 * So the codebook moves, stretches, shears and bends with the forecast, and nothing switches. */
#ifndef BWEKIT_CODEC_LOOP_H
#define BWEKIT_CODEC_LOOP_H

#include "bwekit/pvq.h"
#include "kernels/dispatch.h"
#include "model/context.h"
#include "model/network.h"

enum { BWE_LATENT = 8 };

typedef struct {
    bwe_layout layout;
    bwe_context context;
    bwe_network network;
    bwe_codebook book;                     /* its shape */
    size_t dim, width;                     /* of a target, and of a word */
    size_t first_bend;                     /* among the outputs */
    size_t band;                           /* of U below its diagonal; the rest is zero */
    size_t first_block[BWE_MAX_PARTS + 1]; /* of each part's words */
    /* The network's weights, then the words of all parts as [block][width][BWE_PAD]. */
    const float *parameters;
} bwe_loop;

/* Completes a loop whose layout and book are set, but for its context and parameters. */
BWE_MUST_USE bwe_status bwe_loop_plan(bwe_loop *loop, const bwe_network_design *design,
                                      bwe_error *err);
BWE_MUST_USE bwe_status bwe_loop_save(const bwe_loop *loop, bwe_container *container,
                                      bwe_error *err);
BWE_MUST_USE bwe_status bwe_loop_load(bwe_loop *loop, const bwe_container *container,
                                      bwe_arena *arena, bwe_error *err);

/* NULL if the coder is of another kind. */
const bwe_loop *bwe_coder_loop(const bwe_coder *coder);

static inline size_t bwe_loop_word_values(const bwe_loop *loop)
{
    return loop->first_block[loop->book.parts] * loop->width * BWE_PAD;
}

/* Where a word's first column lies among the words. Its columns are BWE_PAD apart. */
static inline size_t bwe_loop_word_at(const bwe_loop *loop, size_t part, size_t index)
{
    return (loop->first_block[part] + index / BWE_PAD) * loop->width * BWE_PAD + index % BWE_PAD;
}

/* Copies columns first .. first + count - 1 of a part's words from a matrix [size][count]. */
void bwe_loop_put_columns(const bwe_loop *loop, size_t part, size_t first, size_t count,
                          const float *matrix, float *words);

/* word[width] = the sum of the words that indices[parts] choose. */
void bwe_loop_sum_words(const bwe_loop *loop, const uint32_t *indices, float *word);

/* The network's outputs are the mean [dim], log2 of twice the spread [dim], the shears (row by row,
 * what U holds within its band), and the bends B[dim][BWE_LATENT]. */
static inline size_t bwe_loop_shears_in_row(const bwe_loop *loop, size_t row)
{
    return bwe_min(row, loop->band);
}

void bwe_loop_spread(const bwe_loop *loop, const float *outputs, float *spread);

/* target[dim] = what word[width] stands for */
void bwe_loop_place(const bwe_loop *loop, const float *outputs, const float *spread,
                    const float *word, float *target);

/* weights[frames][dim] of the squared error in targets: that is dB^2 for LSFs, and otherwise a
 * share of the variance of y. */
void bwe_loop_weights(const bwe_loop *loop, const float *y, size_t stride, size_t frames,
                      float *weights);

/* What a decoder remembers, which the network reads after the context. All zeros begins an
 * utterance. `state` is the context's, and the word was placed at the target. */
size_t bwe_memory_size(const bwe_loop *loop);
void bwe_memory_observe(const bwe_loop *loop, float *memory, const float *state,
                        const float *target, const float *word);

/* The scratch of one thread's searches. */
typedef struct {
    float *shaped, *errors, *bins, *gains, *ones;
    float *residuals[2];
    uint32_t *paths[2], *list;
    uint64_t *keys;
} bwe_loop_searcher;

/* Check the arena afterwards. */
bwe_loop_searcher bwe_loop_searcher_start(const bwe_loop *loop, bwe_arena *arena);

/* The indices[parts] whose word, once placed, lies nearest to the target under the weights: of
 * all, or of the paths that survive if there are several parts. */
void bwe_loop_search(const bwe_loop *loop, bwe_loop_searcher *searcher, const float *outputs,
                     const float *spread, const float *target, const float *weights,
                     uint32_t *indices);

/* One utterance on its way through an encoder or a decoder. */
typedef struct {
    bool begun;
    float *state, *memory, *row;
    float *spread, *word, *target, *weights;
    bwe_loop_searcher searcher;
} bwe_loop_end;

/* Check the arena afterwards. */
bwe_loop_end bwe_loop_end_start(const bwe_loop *loop, bool encodes, bwe_arena *arena);

/* Also writes what a decoder will make of the indices, unless `decoded` is NULL. */
void bwe_loop_encode(const bwe_loop *loop, bwe_loop_end *end, const float *x, size_t x_stride,
                     const float *y, size_t y_stride, size_t frames, uint32_t *indices,
                     float *decoded);

#endif
