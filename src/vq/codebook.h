/* The shape of a codebook, and how its parts are stored in a container. */
#ifndef BWEKIT_VQ_CODEBOOK_H
#define BWEKIT_VQ_CODEBOOK_H

#include "bwekit/quantizer.h"
#include "kernels/vectors.h"

/* The greatest magnitude in a codeword. Those of a later stage can exceed the data severalfold, so
 * this limit is wider than that of features. It only has to keep sums of codewords finite. */
#define BWE_MAX_CODEWORD_VALUE (1e3F * BWE_MAX_VALUE)

/* The values that a closed-loop coder's codewords have besides those for y; see codec/loop.h. */
typedef struct {
    size_t columns;
    const float *part[BWE_MAX_PARTS]; /* each [size][columns] */
} bwe_latents;

/* The column of y that column j of a part's codewords stands for. */
static inline size_t bwe_part_column(const bwe_part *part, size_t j)
{
    return part->first + j * (part->gap + 1);
}

/* own[width] = the part's columns of y. The two may be the same array. */
static inline void bwe_part_gather(const bwe_part *part, const float *y, float *own)
{
    for (size_t j = 0; j < part->width; j++)
        own[j] = y[bwe_part_column(part, j)];
}

/* Subtracts one of the part's codewords from its columns of y. */
static inline void bwe_part_subtract(const bwe_part *part, size_t index, float *y)
{
    const float *restrict codeword = part->codewords + index * part->width;
    float *restrict own = y + part->first;
    if (part->gap)
        for (size_t j = 0; j < part->width; j++)
            y[bwe_part_column(part, j)] -= codeword[j];
    else
        for (size_t j = 0, width = part->width; j < width; j++)
            own[j] -= codeword[j];
}

/* The part's columns of the vectors and their weights. Those of an interleaved part are copied to
 * `buffer`, which needs bwe_part_buffer floats for each vector. */
bwe_vectors bwe_part_vectors(const bwe_part *part, const bwe_vectors *vectors, float *buffer);

static inline size_t bwe_part_buffer(const bwe_part *part)
{
    return part->gap ? 2 * part->width : 0;
}

/* The number of parts in the stage that begins at part p. */
size_t bwe_stage_parts(const bwe_codebook *codebook, size_t p);

/* Whether the codebook has several stages, of which one is split. */
bool bwe_has_split_stage(const bwe_codebook *codebook);

static inline bool bwe_is_variable_rate(const bwe_codebook *codebook)
{
    return codebook->part[0].lengths;
}

/* What the first `parts` of the indices add to the error in a search: 0 at a fixed rate. */
static inline float bwe_rate_penalty(const bwe_codebook *codebook, const uint32_t *indices,
                                     size_t parts)
{
    unsigned length = 0;
    for (size_t p = 0; bwe_is_variable_rate(codebook) && p < parts; p++)
        length += codebook->part[p].lengths[indices[p]];
    return codebook->lambda * (float)length;
}

/* Adds to errors[size] the penalty of each codeword of part p, and that of the earlier parts. */
static inline void bwe_add_rate_penalties(const bwe_codebook *codebook, size_t p, float earlier,
                                          float *restrict errors)
{
    const uint8_t *restrict lengths = codebook->part[p].lengths;
    const float lambda = codebook->lambda;
    for (size_t k = 0, size = codebook->part[p].size; k < size; k++)
        errors[k] += earlier + lambda * (float)lengths[k];
}

/* Gives the parts[count] of one stage their places, from their widths if they lie side by side. If
 * they are interleaved, it also sets their widths. */
void bwe_stage_place(bwe_part *parts, size_t count, size_t dim, bool interleaved);

/* Returns NULL if the shape is within the limits and its parts fit together, and otherwise a text
 * that says what is wrong. */
const char *bwe_codebook_validate(const bwe_codebook *codebook);

/* The number of floats in the codewords of all parts. */
size_t bwe_codebook_values(const bwe_codebook *codebook);

/* Makes the parts point into `codewords`, which holds one part after the other. */
void bwe_codebook_attach(bwe_codebook *codebook, const float *codewords);

/* y[dim] = the sum of the codewords that indices[parts] choose. */
void bwe_codebook_sum(const bwe_codebook *codebook, const uint32_t *indices, float *y);

/* The parts are stored as the arrays part1, part2 and so on. Unless latents is NULL, those are
 * stored as latent1, latent2 and so on. Getting the parts completes a codebook whose other fields
 * are set, and validates it. If any part is interleaved, the array `gaps` has the gap of each. A
 * variable rate adds `lambda`, and the bytes lengths1, lengths2 and so on, by which each part's
 * codewords are sorted as they are stored. */
BWE_MUST_USE bwe_status bwe_codebook_add_parts(const bwe_codebook *codebook,
                                               const bwe_latents *latents, bwe_container *container,
                                               bwe_error *err);
BWE_MUST_USE bwe_status bwe_codebook_get_parts(bwe_codebook *codebook, bwe_latents *latents,
                                               const bwe_container *container, bwe_error *err);

/* The name of one of those arrays, for a part counted from 0. */
bwe_string bwe_part_array_name(bool latent, size_t part);
bwe_string bwe_lengths_array_name(size_t part);

/* As bwe_container_get, for floats that must be small enough to be added up as codewords. */
BWE_MUST_USE bwe_status bwe_codebook_get_array(const bwe_container *container, bwe_array *array,
                                               bwe_error *err);

#endif
