/* The search of a whole codebook of any structure, under weights that the caller gives. Both the
 * quantizer and the trainers use it. */
#ifndef BWEKIT_VQ_SEARCH_H
#define BWEKIT_VQ_SEARCH_H

#include "vq/codebook.h"
#include "vq/mbest.h"

/* It does not change once it is built, so threads may share it. */
typedef struct {
    const bwe_codebook *codebook;
    bwe_search_index part[BWE_MAX_PARTS];
    bwe_stage_tables tables;
} bwe_search;

/* One for each thread. */
typedef struct {
    bwe_query_scratch part[BWE_MAX_PARTS];
    float *columns;   /* for bwe_part_vectors */
    float *residuals; /* only for stages with one survivor */
    bwe_stage_terms terms;
    bwe_mbest mbest; /* only for several survivors, or for a variable rate */
} bwe_search_scratch;

/* Builds an index for each part. The codebook and its codewords must not change while the search is
 * in use. mean_weights[dim] are like those that the queries will have, or NULL if they are expected
 * to have none. They affect only the speed and the rounding. The executor may be NULL. */
BWE_MUST_USE bwe_status bwe_search_build(bwe_search *search, const bwe_codebook *codebook,
                                         const float *mean_weights, bwe_executor *executor,
                                         bwe_arena *arena, bwe_error *err);

/* Allocates for codebooks of this shape. The caller checks the arena. */
bwe_search_scratch bwe_search_scratch_reserve(bwe_arena *arena, const bwe_codebook *codebook);

/* Writes indices[count][parts]. They are those of the nearest codeword of each part, with ties
 * going to the lowest index, or in a multistage codebook those of the best path of the M-best
 * search. At a variable rate, nearness includes the penalty for the lengths. The indices of a
 * vector do not depend on the other vectors. Never allocates. */
void bwe_search_run(const bwe_search *search, bwe_search_scratch *scratch,
                    const bwe_vectors *vectors, uint32_t *indices);

#endif
