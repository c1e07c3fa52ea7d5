/* Tables with which the cost of extending a path in an M-best search does not grow with the
 * dimension. If a path of the codewords c_1 ... c_{s-1} has the unweighted error e for a vector y,
 * then extending it by a codeword c of stage s gives the error
 *
 *   e + |c|^2 - 2 y.c + 2 sum_{r < s} c_r.c
 *
 * All paths share the terms |c|^2 - 2 y.c, and the products of two codewords are looked up.
 *
 * The sum is only estimated, in 16-bit integers, with a known bound on its error. That rules out
 * all but a few more extensions than survive. The errors of those are then summed from differences,
 * so the search finds the same paths as it would without the tables.
 *
 * The tables cover only the first stages if the later ones would make them too large or too slow.
 */
#ifndef BWEKIT_VQ_STAGE_TABLES_H
#define BWEKIT_VQ_STAGE_TABLES_H

#include "base/memory.h"
#include "base/tasks.h"
#include "bwekit/quantizer.h"
#include "kernels/vectors.h"

/* An estimate is an error times the scale of its stage, counted from the error of the best path. It
 * is the sum of two things, whose limits keep it within 16 bits. */
enum {
    BWE_MAX_PATH_ESTIMATE = 8000, /* what the path's error exceeds that of the best path by */
    BWE_MAX_ESTIMATE = 24000,     /* the magnitude of what the codeword changes that error by */
    BWE_PADDING_ESTIMATE = 24500, /* stands for the latter in the places after the last codeword */
};

typedef struct {
    size_t width;          /* the size, rounded up to a multiple of BWE_MASK_BITS */
    float longest;         /* the greatest |c| */
    float greatest_offset; /* the greatest |c|^2, plus the greatest penalty for a variable rate */
    float earlier_lengths; /* the sum of `longest` over the earlier stages */
    float scale;           /* the estimate of an error of 1 */
    int16_t *blocks;       /* the images of the codewords, as kernels/vq/bounds.h takes them */
    float *offsets;        /* [width]: |c|^2 and any penalty, scaled */
    int16_t *products;     /* [first][width]: 2 c_r.c, scaled, modulo 2^16 */
} bwe_stage_table;

typedef struct {
    const bwe_codebook *codebook;
    size_t stages; /* that are covered; 0 if there are no tables */
    /* The codewords of all those stages are numbered in one sequence, in which each stage takes its
     * width. This is where each stage begins. */
    size_t first[BWE_MAX_PARTS + 1];
    float *mean;    /* [dim]: of the first stage; it is subtracted from that stage and from y */
    int32_t *zeros; /* as many as any width: the offsets for kernels/vq/bounds.h */
    bwe_stage_table stage[BWE_MAX_PARTS];
} bwe_stage_tables;

/* What the tables give for up to BWE_QUERIES vectors. */
typedef struct {
    float *lengths; /* [vector]: |y| */
    int16_t *terms; /* [vector][first[stages]]: the offsets less 2 y.c, scaled */
    /* Scratch. */
    float *centred;
    int16_t *images;
    int32_t *products;
} bwe_stage_terms;

/* The codebook and its codewords must not change while the tables are in use. */
BWE_MUST_USE bwe_status bwe_stage_tables_build(bwe_stage_tables *tables,
                                               const bwe_codebook *codebook, bwe_executor *executor,
                                               bwe_arena *arena, bwe_error *err);

/* Allocates for codebooks of this shape. The caller checks the arena. */
bwe_stage_terms bwe_stage_terms_reserve(bwe_arena *arena, const bwe_codebook *codebook);

/* Fills in the lengths and the terms of up to BWE_QUERIES vectors. */
void bwe_stage_terms_find(bwe_stage_terms *terms, const bwe_stage_tables *tables,
                          const bwe_vectors *vectors);

/* The most by which an estimate of stage s can be wrong, for a vector of this length and paths of
 * at most this error. It is infinite if the estimates may not fit their range. */
float bwe_estimate_tolerance(const bwe_stage_tables *tables, size_t s, float length, float error);

#endif
