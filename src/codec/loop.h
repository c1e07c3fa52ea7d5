/* The model inside the closed-loop coder, which its encoder, decoder and trainer share.
 *
 * The coder works on a frame's target: y on columns of unit variance (see model/context.h). From
 * the context of x and from the decoder's memory, a network predicts the distribution of the
 * target: a nearly Gaussian Student t, with mean m and scale matrix (S U)(S U)'. S = diag(s) holds
 * a scale for each column, and U is lower triangular with ones on its diagonal, so S U is a
 * Cholesky factor. A codeword [c | l] has a value c for each column and a few latent values l.
 * It is reconstructed as the target
 *
 *   m + S (U c + B l)
 *
 * where the network also gives the latent loadings B. The codebook thus quantizes the whitened
 * prediction error, and B lets it follow a distribution that is not Gaussian. The reconstruction is
 * a smooth function of x, so two ends whose x or arithmetic differ slightly stay close. */
#ifndef BWEKIT_CODEC_LOOP_H
#define BWEKIT_CODEC_LOOP_H

#include "bwekit/codec.h"
#include "kernels/dispatch.h"
#include "model/context.h"
#include "model/network.h"
#include "vq/codebook.h"
#include "vq/mbest.h"

/* The latent values of a new coder, and the most that a stored one may have. More than two do not
 * lower the distortion, and each adds to the cost of every codeword in the search. */
enum { BWE_LATENTS = 2, BWE_MOST_LATENTS = 8 };

/* What the decoder remembers; see loop_memory.c. Files store these numbers. */
typedef enum {
    BWE_MEMORY_BASIC,
    BWE_MEMORY_LSFS,
    BWE_MEMORY_STATISTICS, /* the basic form, and running statistics of the decoded frames */
    BWE_MEMORY_FORMS,
} bwe_memory_form;

typedef struct {
    bwe_layout layout;
    bwe_context context;
    bwe_network network;
    bwe_codebook codebook; /* only its shape: the codewords are among the parameters */
    bwe_memory_form memory_form;
    size_t dim;           /* of a target */
    size_t latents;       /* of a codeword */
    size_t width;         /* of a codeword: dim + latents */
    size_t band;          /* U is zero further than this below its diagonal */
    size_t first_loading; /* the place of B among the network's outputs */
    /* At a variable rate, the best cells are of about one size however unsure the prediction is. So
     * S may be left to scale the codebook alone, and the scales of the distribution are then other
     * outputs, the deviations. The caller of bwe_loop_plan sets this. */
    bool has_deviations;
    /* The cost of one bit at a variable rate. The codebook's own lambda is that of one unit of its
     * lengths, which early in training is a fraction of a bit. */
    float lambda;
    /* Codewords lie in blocks of BWE_PAD, one in each SIMD lane. These number each part's first
     * block, and last the end of all. */
    size_t first_block[BWE_MAX_PARTS + 1];
    /* The network's weights, then the codewords of all parts as [block][width][BWE_PAD]. In a split
     * codebook, a codeword is zero in the columns of the other parts. */
    const float *parameters;
} bwe_loop;

/* Given a loop's layout, context and codebook, chooses its memory and works out all its sizes. The
 * caller then sets the parameters. */
BWE_MUST_USE bwe_status bwe_loop_plan(bwe_loop *loop, const bwe_network_design *design,
                                      bwe_error *err);
BWE_MUST_USE bwe_status bwe_loop_save(const bwe_loop *loop, bwe_container *container,
                                      bwe_error *err);
BWE_MUST_USE bwe_status bwe_loop_load(bwe_loop *loop, const bwe_container *container,
                                      bwe_arena *arena, bwe_error *err);

/* NULL if the coder is of another kind. */
const bwe_loop *bwe_coder_loop(const bwe_coder *coder);

/* The number of codewords in all parts. */
static inline size_t bwe_loop_codewords(const bwe_loop *loop)
{
    size_t codewords = 0;
    for (size_t p = 0; p < loop->codebook.parts; p++)
        codewords += loop->codebook.part[p].size;
    return codewords;
}

/* The number of floats that the codewords take among the parameters. */
static inline size_t bwe_loop_codeword_values(const bwe_loop *loop)
{
    return loop->first_block[loop->codebook.parts] * loop->width * BWE_PAD;
}

/* Where a codeword's first column lies among those floats. Its columns are BWE_PAD apart. */
static inline size_t bwe_loop_codeword_at(const bwe_loop *loop, size_t part, size_t index)
{
    return (loop->first_block[part] + index / BWE_PAD) * loop->width * BWE_PAD + index % BWE_PAD;
}

/* Sets columns first .. first + count - 1 of a part's codewords from a matrix [size][count]. */
void bwe_loop_put_columns(const bwe_loop *loop, size_t part, size_t first, size_t count,
                          const float *matrix, float *codewords);

/* codeword[width] = the sum of the codewords that indices[parts] choose. */
void bwe_loop_sum_codewords(const bwe_loop *loop, const uint32_t *indices, float *codeword);

/* The network's outputs are, in this order:
 *
 *   m[dim]
 *   log2(2 s)[dim], so that an output of 0 means half the deviation of the column
 *   the Cholesky terms: row by row, the entries of U that lie in its band below the diagonal
 *   B[dim][latents]
 *   log2(d / s)[dim], if there are deviations d
 *
 * This gives the number of Cholesky terms in a row. */
static inline size_t bwe_loop_terms_in_row(const bwe_loop *loop, size_t row)
{
    return bwe_min(row, loop->band);
}

/* The range of the outputs log2(2 s). The upper bound keeps a decoder from diverging after a
 * channel error. */
#define BWE_LEAST_LOG_SCALE (-19.0F)
#define BWE_MOST_LOG_SCALE 3.0F

/* The derivative of ln s[column] by its output, which is zero outside that range. */
static inline float bwe_loop_log_scale_slope(const bwe_loop *loop, const float *outputs,
                                             size_t column)
{
    const float output = outputs[loop->dim + column];
    return output > BWE_LEAST_LOG_SCALE && output < BWE_MOST_LOG_SCALE ? (float)M_LN2 : 0;
}

static inline size_t bwe_loop_first_deviation(const bwe_loop *loop)
{
    return loop->first_loading + loop->dim * loop->latents;
}

/* Writes the scales of the distribution, d[dim], from s[dim]. They may be the same array. */
void bwe_loop_deviations(const bwe_loop *loop, const float *outputs, const float *scales,
                         float *deviations);

/* Writes s[dim]. */
void bwe_loop_scales(const bwe_loop *loop, const float *outputs, float *scales);

/* target[dim] = m + S (U c + B l), for codeword = [c | l]. */
void bwe_loop_reconstruct(const bwe_loop *loop, const float *outputs, const float *scales,
                          const float *codeword, float *target);

/* Writes weights[frames][dim] for the weighted squared error of a target. That error is then the
 * squared spectral distortion in dB for LSFs, and otherwise the squared error of y over the
 * variance of y. */
void bwe_loop_weights(const bwe_loop *loop, const float *y, size_t stride, size_t frames,
                      float *weights);

/* The decoder's memory of earlier frames, which the network reads after the context of x. It is
 * this many floats, all zero at the start of an utterance. */
size_t bwe_memory_size(const bwe_loop *loop);

/* Adds a frame to the memory. `target` is the reconstruction of `codeword`, and `state` is that of
 * the context. */
void bwe_memory_observe(const bwe_loop *loop, float *memory, const float *state,
                        const float *target, const float *codeword);

/* Where the last decoded frame lies in a memory of the form BWE_MEMORY_LSFS. */
float *bwe_memory_last_lsfs(float *memory);

/* One thread's scratch for the search. */
typedef struct {
    float *transformed; /* the codewords of one part, as the search compares them */
    float *gains, *residual, *weights;
    float *discounts; /* [parts][dim] if there is a split, see loop_search.c; otherwise NULL */
    bwe_mbest mbest;
} bwe_loop_search_state;

/* The caller checks the arena. */
bwe_loop_search_state bwe_loop_search_reserve(const bwe_loop *loop, bwe_arena *arena);

/* Finds the indices[parts] whose reconstruction lies nearest to the target under the weights. With
 * several parts this is an M-best search, which may miss the very nearest. A variable rate adds the
 * cost of the bits, as loop_search.c explains. */
void bwe_loop_search(const bwe_loop *loop, bwe_loop_search_state *search, const float *outputs,
                     const float *scales, const float *target, const float *weights,
                     uint32_t *indices);

/* An encoder of LSFs reserves its search with the first of these, and calls the second after each
 * search, with the frame's y and the same weights. That replaces the indices by those with the
 * least spectral distortion among the best few of the search. */
bwe_loop_search_state bwe_loop_rescoring_reserve(const bwe_loop *loop, bwe_arena *arena);
void bwe_loop_rescore(const bwe_loop *loop, const bwe_loop_search_state *search, const float *y,
                      const float *weights, uint32_t *indices);

#endif
