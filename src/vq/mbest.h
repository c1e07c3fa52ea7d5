/* The M-best (beam) search of a codebook in stages. A path is one codeword from each stage so far.
 * At each stage every path is extended by every codeword, and the M extensions with the least
 * weighted squared error survive. Only the best one survives the last stage. */
#ifndef BWEKIT_VQ_MBEST_H
#define BWEKIT_VQ_MBEST_H

#include "bwekit/quantizer.h"
#include "vq/search_index.h"
#include "vq/stage_tables.h"

typedef struct {
    size_t count;
    float *residuals;  /* [count][dim]: the target, less the codewords of the path */
    uint32_t *indices; /* [count][parts] */
} bwe_paths;

/* One thread's search. After the last stage, paths.indices[parts] is the result. */
typedef struct {
    /* How many paths survive the last stage, in no order. It is 1, unless a caller that chooses
     * among them itself raises it, to at most `survivors`. */
    size_t finalists;
    /* NULL, unless the caller sets it to a codebook with a variable rate. Paths are then ranked by
     * their error plus its penalty for their lengths. No stage may be split. */
    const bwe_codebook *penalized;
    size_t dim, parts, survivors;
    size_t stage;         /* the next part to be searched */
    const float *weights; /* [dim], or NULL for all ones */
    bwe_paths paths, next;
    /* The kernel that extends paths takes no weights. So the residuals and the codewords are both
     * multiplied by the square roots of the weights. */
    float *root_weights, *scaled_residuals;
    /* Scratch for selecting the best extensions. */
    float *errors, *least_errors, *listed_errors, *bins;
    uint32_t *lanes, *candidates;
    uint64_t *keys;
    /* Only for tables: the error of each path with any penalty, and the estimates of extensions. */
    float *path_errors;
    int16_t *estimates;
    /* Only for split stages: the error of each path after its best completion of the stage, and
     * one part's columns of the weights and of all residuals. */
    float *bounds, *part_weights, *part_residuals;
} bwe_mbest;

/* Allocates for codebooks of this shape, with M = survivors. The caller checks the arena. */
bwe_mbest bwe_mbest_reserve(bwe_arena *arena, const bwe_codebook *codebook, size_t survivors);

/* Begins with the empty path. The weights must stay in place during the search. */
void bwe_mbest_start(bwe_mbest *mbest, const float *target, const float *weights);

/* Changes the weights for the stages that follow. */
void bwe_mbest_set_weights(bwe_mbest *mbest, const float *weights);

/* Searches the next stage. Its `size` codewords lie in blocks[][dim][BWE_PAD], with one codeword in
 * each lane. The spare lanes of the last block hold an infinity. */
void bwe_mbest_extend(bwe_mbest *mbest, const float *blocks, size_t size);

/* The same for a stage that has a search index, which is faster. */
void bwe_mbest_extend_indexed(bwe_mbest *mbest, const bwe_search_index *stage,
                              bwe_query_scratch *scratch);

/* The same for a stage that the tables cover, when there are no weights and every earlier stage was
 * searched in this way. The target is number `vector` of those that gave the terms. */
void bwe_mbest_extend_by_tables(bwe_mbest *mbest, const bwe_search_index *stage,
                                const bwe_stage_tables *tables, const bwe_stage_terms *terms,
                                size_t vector);

/* As bwe_mbest_extend_indexed, for a stage that is split into parts[count], which have
 * indexes[count] and scratch[count]. The survivors are the best among all combinations of their
 * codewords. */
void bwe_mbest_extend_split(bwe_mbest *mbest, const bwe_part *parts, size_t count,
                            const bwe_search_index *indexes, bwe_query_scratch *scratch);

#endif
