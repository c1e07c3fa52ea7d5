/* A projection maps a wide vector to a short one of 16-bit integers, which is called its image. It
 * never moves two vectors farther apart, except by a known scale and by rounding. So the distance
 * between two images gives a lower bound on the distance between their vectors.
 *
 * A vector is centred and scaled, and then projected on the leading principal axes. The length of
 * what that leaves is one more coordinate, since two remainders differ by at least the difference
 * of their lengths. An image outside the ball that 16 bits can hold is moved to its surface, which
 * brings no two images farther apart either. Last, the coordinates are rounded.
 *
 * A projection without axes keeps the vector's own columns. */
#ifndef BWEKIT_VQ_PROJECTION_H
#define BWEKIT_VQ_PROJECTION_H

#include "base/memory.h"
#include "base/tasks.h"
#include "kernels/vectors.h"
#include "kernels/vq/bounds.h"
#include <math.h>

enum {
    BWE_MAX_IMAGE_WIDTH = 256,    /* of a projection with axes */
    BWE_PROJECTION_SAMPLE = 1280, /* vectors that are enough to fit one */
    BWE_PROJECTION_BATCH = 32,
};

typedef struct {
    size_t dim;
    size_t width; /* of an image, a multiple of BWE_IMAGE_PAD */
    float scale;
    const float *mean; /* [dim] */
    /* NULL, or [dim][width] with an orthonormal axis in each column but the last, which is zero. */
    const float *axes;
} bwe_projection;

typedef struct {
    int16_t *rows; /* [count][width] */
    bwe_image_size *sizes;
} bwe_images;

/* Fits a projection to a stratified sample of the vectors. It takes axes until they hold most of
 * the variance, but its width is at most `widest`. It has no axes if they would not help. */
BWE_MUST_USE bwe_status bwe_projection_fit(bwe_projection *projection, bwe_executor *executor,
                                           const bwe_vectors *vectors, size_t dim, size_t widest,
                                           bwe_arena *arena, bwe_error *err);

/* Roughly how long codewords are, as a share of the centred vectors that they code. A centroid
 * averages much of a wide vector away: an ideal quantizer of white noise leaves size^(-2/dim) of
 * the variance, and the codewords have the rest. */
static inline float bwe_codeword_share(size_t size, size_t dim)
{
    return sqrtf(1 - powf((float)bwe_max(size, 2), -2 / (float)dim));
}

static inline bwe_projection bwe_without_axes(const bwe_projection *projection)
{
    return (bwe_projection){projection->dim, bwe_round_up(projection->dim, BWE_IMAGE_PAD),
                            projection->scale, projection->mean};
}

/* The sum of the squares of vector[dim]. */
float bwe_squared_length(const float *vector, size_t dim);

/* These allocate, and the caller checks the arena. */
bwe_images bwe_images_reserve(bwe_arena *arena, const bwe_projection *projection, size_t count);
float *bwe_projection_scratch(bwe_arena *arena, size_t dim);

static inline bwe_images bwe_images_from(const bwe_projection *projection, bwe_images images,
                                         size_t first)
{
    return (bwe_images){images.rows + first * projection->width, images.sizes + first};
}

/* Writes the image of each vector, and its size. */
void bwe_project(const bwe_projection *projection, const bwe_vectors *vectors, float *scratch,
                 bwe_images images);

/* Negates the images rows[BWE_PAD][stride] in place, and stores their first `width` coordinates as
 * one block of bwe_image_pairs. */
void bwe_images_to_block(int16_t *rows, size_t stride, size_t width, int16_t *block);

/* If a codeword has at most this error for a vector, as a float sum of squares gives it, then the
 * score of their images is under the result. This allows for the worst rounding of every step. */
int32_t bwe_score_limit(const bwe_projection *projection, bwe_image_size query, float error);

#endif
