/* The search of a whole codebook, under weights that the caller gives. */
#ifndef BWEKIT_VQ_SEARCH_H
#define BWEKIT_VQ_SEARCH_H

#include "bwekit/quantizer.h"
#include "kernels/vectors.h"

typedef struct bwe_search bwe_search;                 /* immutable; threads may share it */
typedef struct bwe_search_scratch bwe_search_scratch; /* one per thread */

/* Arranges a copy of the code words for searching. */
BWE_MUST_USE bwe_status bwe_search_create(bwe_search **out, const bwe_codebook *book,
                                          bwe_error *err);
void bwe_search_destroy(bwe_search *search);

/* The same search, made faster by knowing typical[dim] weights; NULL stands for all ones. */
BWE_MUST_USE bwe_status bwe_search_create_for(bwe_search **out, const bwe_codebook *book,
                                              const float *typical, bwe_error *err);

/* It serves every search of a codebook of this shape. */
BWE_MUST_USE bwe_status bwe_search_scratch_create(bwe_search_scratch **out,
                                                  const bwe_codebook *book, bwe_error *err);
void bwe_search_scratch_destroy(bwe_search_scratch *scratch);

/* Writes indices[count][parts]: the nearest word of each part, the lowest index among equals, or
 * in a multistage codebook the best of the surviving paths. A vector's indices do not depend on
 * the others. Never allocates. */
void bwe_search_run(const bwe_search *search, bwe_search_scratch *scratch,
                    const bwe_vectors *vectors, uint32_t *indices);

/* y[dim] = the sum of the code words that indices[parts] choose. */
void bwe_codebook_sum(const bwe_codebook *book, const uint32_t *indices, float *y);

/* NULL if the shape is within the limits and its parts fit together, and otherwise what is wrong.
 */
const char *bwe_codebook_flaw(const bwe_codebook *book);

/* Completes a book from the container's arrays part1, part2, ..., and checks the whole shape. */
BWE_MUST_USE bwe_status bwe_codebook_get_parts(bwe_codebook *book, const bwe_container *container,
                                               bwe_error *err);

/* Floats in the words of all parts. */
size_t bwe_codebook_values(const bwe_codebook *book);

/* Makes the parts point into `words`, which holds one after the other. */
void bwe_codebook_attach(bwe_codebook *book, const float *words);

#endif
