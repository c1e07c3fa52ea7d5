/* The shape of a codebook, and how its parts are stored in a container. */
#ifndef BWEKIT_VQ_CODEBOOK_H
#define BWEKIT_VQ_CODEBOOK_H

#include "bwekit/quantizer.h"

/* The values that a codeword of a closed-loop coder has besides those for y; see codec/loop.h. */
enum { BWE_LATENT = 8 };

/* Returns NULL if the shape is within the limits and its parts fit together, and otherwise a text
 * that says what is wrong. */
const char *bwe_codebook_validate(const bwe_codebook *codebook);

/* The number of floats in the codewords of all parts. */
size_t bwe_codebook_values(const bwe_codebook *codebook);

/* Makes the parts point into `codewords`, which holds one part after the other. */
void bwe_codebook_attach(bwe_codebook *codebook, const float *codewords);

/* y[dim] = the sum of the codewords that indices[parts] choose. */
void bwe_codebook_sum(const bwe_codebook *codebook, const uint32_t *indices, float *y);

/* The parts are stored as the arrays part1, part2 and so on. Unless latents is NULL, latents[p] is
 * a matrix [size][BWE_LATENT] for each part, stored as latent1, latent2 and so on. Getting the
 * parts completes a codebook whose other fields are set, and validates it. */
BWE_MUST_USE bwe_status bwe_codebook_add_parts(const bwe_codebook *codebook,
                                               const float *const *latents,
                                               bwe_container *container, bwe_error *err);
BWE_MUST_USE bwe_status bwe_codebook_get_parts(bwe_codebook *codebook, const float **latents,
                                               const bwe_container *container, bwe_error *err);

/* As bwe_container_get, for floats that must be small enough to be added up as codewords. */
BWE_MUST_USE bwe_status bwe_codebook_get_array(const bwe_container *container, bwe_array *array,
                                               bwe_error *err);

#endif
