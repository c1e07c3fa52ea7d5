/* The search of a whole codebook, under weights that the caller gives. */
#ifndef BWEKIT_VQ_SEARCH_H
#define BWEKIT_VQ_SEARCH_H

#include "kernels/vectors.h"
#include "vq/codebook.h"

typedef struct bwe_search bwe_search;                 /* immutable; threads may share it */
typedef struct bwe_search_scratch bwe_search_scratch; /* one per thread */

/* Arranges a copy of the codewords for searching. typical[dim] are the usual weights, which only
 * make the search faster; NULL stands for all ones. */
BWE_MUST_USE bwe_status bwe_search_create(bwe_search **out, const bwe_codebook *codebook,
                                          const float *typical, bwe_error *err);
void bwe_search_destroy(bwe_search *search);

/* It serves every search of a codebook of this shape. */
BWE_MUST_USE bwe_status bwe_search_scratch_create(bwe_search_scratch **out,
                                                  const bwe_codebook *codebook, bwe_error *err);
void bwe_search_scratch_destroy(bwe_search_scratch *scratch);

/* Writes indices[count][parts]: the nearest codeword of each part, the lowest index among equals,
 * or in a multistage codebook the best of the surviving paths. A vector's indices do not depend on
 * the others. Never allocates. */
void bwe_search_run(const bwe_search *search, bwe_search_scratch *scratch,
                    const bwe_vectors *vectors, uint32_t *indices);

#endif
