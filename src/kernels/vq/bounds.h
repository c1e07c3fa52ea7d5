/* The kernels of the search among wide vectors; see vq/projected_index.h. They work on images,
 * which are vectors of 16-bit integers no longer than BWE_IMAGE_RADIUS plus their rounding. So all
 * their products fit 32 bits and are exact, and a SIMD instruction makes twice as many as of
 * floats.
 *
 * The score of a codeword's image c for a query's image y is |c|^2 / 2 - y.c, which is half their
 * squared distance less a term that is the same for all codewords. Codewords are stored negated. */
#ifndef BWEKIT_KERNELS_VQ_BOUNDS_H
#define BWEKIT_KERNELS_VQ_BOUNDS_H

#include "kernels/dispatch.h"
#include <math.h>
#include <stdint.h>

enum {
    BWE_IMAGE_RADIUS = 32000,
    BWE_IMAGE_PAD = 2 * BWE_PAD, /* coordinates in the widest SIMD vector */
    BWE_IMAGE_UNIT = 8,          /* and in the narrowest */
    BWE_MASK_BITS = 64,          /* codewords in one word of a mask */
    BWE_QUERY_UNIT = 4,          /* queries that are scored at once */
};

/* Lengths far under this are not known accurately, since their squares underflow. */
#define BWE_LEAST_IMAGE_LENGTH 1e-15F

/* The factor that takes a vector of this length to BWE_IMAGE_RADIUS. */
static inline float bwe_image_scale(float length)
{
    return BWE_IMAGE_RADIUS / fmaxf(length, BWE_LEAST_IMAGE_LENGTH);
}

typedef struct {
    float length;    /* of the centred and scaled vector; if it is infinite, the image is zero */
    int32_t squared; /* the squared length of the image */
} bwe_image_size;

/* All pairs of some queries and some codewords. */
typedef struct {
    size_t width;           /* coordinates that are compared, an even number */
    size_t queries, count;  /* multiples of BWE_QUERY_UNIT and BWE_MASK_BITS */
    const int16_t *rows;    /* [queries][stride] */
    size_t stride;          /* even */
    const int16_t *blocks;  /* [count / BWE_PAD][width / 2][BWE_PAD][2]: the codewords */
    const int32_t *offsets; /* [count]: |c|^2 / 2 */
} bwe_image_pairs;

typedef struct {
    /* Writes to[dim] = (y - mean) scale, and returns its squared length. */
    float (*centre)(const float *y, const float *mean, float scale, size_t dim, float *to);

    /* Rounds from[width] times the factor, modulo 2^16. The results must be under 2^22 in
     * magnitude, and the width a multiple of BWE_PAD. */
    void (*round)(const float *from, float factor, size_t width, int16_t *to);

    int32_t (*squared_length)(const int16_t *image, size_t width);

    /* Writes to[count][width]: the first width - 1 coordinates of each of images[count][stride],
     * and then the length of the rest, rounded up. The width is a multiple of BWE_IMAGE_UNIT. */
    void (*shorten)(const int16_t *images, size_t stride, const bwe_image_size *sizes, size_t count,
                    size_t width, int16_t *to);

    /* Writes scores[queries][count]. */
    void (*score_all)(const bwe_image_pairs *pairs, int32_t *scores);

    /* Writes masks[queries][count / BWE_MASK_BITS], with a bit set for each score that is under the
     * limit of its query. */
    void (*mark_all)(const bwe_image_pairs *pairs, const int32_t *limits, uint64_t *masks);

    /* The same for one query whose scores[count] are known. */
    void (*mark)(const int32_t *scores, size_t count, int32_t limit, uint64_t *masks);

    /* The position of the least of scores[count], where count is a multiple of BWE_PAD. */
    size_t (*least)(const int32_t *scores, size_t count);

    /* Writes the scores of those of rows[][width] that list[count] names, and INT32_MAX after them
     * up to a multiple of BWE_PAD. The width is a multiple of BWE_IMAGE_PAD. */
    void (*score_listed)(const int16_t *query, const int16_t *rows, size_t width,
                         const int32_t *offsets, const uint32_t *list, size_t count,
                         int32_t *scores);

    /* The squared distance of two vectors, summed from their differences. */
    float (*error)(const float *y, const float *codeword, size_t dim);
} bwe_bounds_kernels;

BWE_DECLARE_KERNELS(bounds)

#endif
