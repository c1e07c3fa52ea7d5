#include "vq/projection.h"

#include "bwekit/limits.h"
#include "kernels/dense.h"

#include <math.h>
#include <string.h>

bwe_images bwe_images_reserve(bwe_arena *arena, const bwe_projection *projection, size_t count)
{
    return (bwe_images){BWE_NEW(arena, count * projection->width, int16_t),
                        BWE_NEW(arena, count, bwe_image_size)};
}

float *bwe_projection_scratch(bwe_arena *arena, size_t dim)
{
    return BWE_NEW(arena,
                   BWE_PROJECTION_BATCH * (bwe_round_up(dim, BWE_IMAGE_PAD) + BWE_MAX_IMAGE_WIDTH),
                   float);
}

float bwe_squared_length(const float *vector, size_t dim)
{
    static const float origin[BWE_MAX_DIM];
    return bwe_bounds()->error(vector, origin, dim);
}

/* Twice the most by which rounding can move a projected vector, as a share of its length. */
static float rounding_error(const bwe_projection *projection)
{
    const float terms = (float)(projection->dim + projection->width) * 0x1p-23F;
    return projection->axes ? terms * sqrtf((float)projection->width) : terms;
}

/* Sets the last coordinate to the length of the remainder. It is taken too long rather than too
 * short, which can only overstate the product of two images. */
static void append_remainder(float *coordinates, size_t width, float squared_length)
{
    const float kept = bwe_squared_length(coordinates, width);
    coordinates[width - 1] = squared_length > kept ? sqrtf(squared_length - kept) : 0;
}

static void project_batch(const bwe_projection *projection, const bwe_vectors *batch,
                          float *centred, bwe_images images)
{
    const bwe_bounds_kernels *kernels = bwe_bounds();
    const size_t dim = projection->dim, width = projection->width;
    const size_t stride = bwe_round_up(dim, BWE_IMAGE_PAD);
    float squared_lengths[BWE_PROJECTION_BATCH], *coordinates = centred;
    for (size_t i = 0; i < batch->count; i++)
        squared_lengths[i] = kernels->centre(bwe_values_at(batch, i), projection->mean,
                                             projection->scale, dim, centred + i * stride);
    if (projection->axes) {
        coordinates += BWE_PROJECTION_BATCH * stride;
        bwe_dense()->multiply(
            &(bwe_product){batch->count, width, dim, centred, stride, 1, projection->axes, width},
            coordinates, width);
    }
    const float inflation = 1 + rounding_error(projection);
    for (size_t i = 0; i < batch->count; i++, coordinates += width) {
        const float squared_length = squared_lengths[i] * inflation, length = sqrtf(squared_length);
        if (!(length < INFINITY))
            memset(coordinates, 0, width * sizeof *coordinates);
        else if (projection->axes)
            append_remainder(coordinates, width, squared_length);
        const float factor = length > BWE_IMAGE_RADIUS ? BWE_IMAGE_RADIUS / length : 1;
        int16_t *image = images.rows + i * width;
        kernels->round(coordinates, factor, width, image);
        images.sizes[i] = (bwe_image_size){length, kernels->squared_length(image, width)};
    }
}

void bwe_project(const bwe_projection *projection, const bwe_vectors *vectors, float *scratch,
                 bwe_images images)
{
    for (size_t first = 0; first < vectors->count; first += BWE_PROJECTION_BATCH) {
        const bwe_vectors batch = bwe_vectors_slice(vectors, first, BWE_PROJECTION_BATCH);
        project_batch(projection, &batch, scratch, bwe_images_from(projection, images, first));
    }
}

void bwe_images_to_block(int16_t *rows, size_t stride, size_t width, int16_t *block)
{
    for (size_t i = 0; i < BWE_PAD * stride; i++)
        rows[i] = (int16_t)-rows[i];
    /* A pair of coordinates is moved as if it were a float. */
    bwe_dense()->transpose((const float *)rows, stride / 2, BWE_PAD, width / 2, (float *)block,
                           BWE_PAD);
}

/* Let y and c be the centred and scaled vectors, and e the rounding error above. Before they are
 * rounded to integers, their images have a squared distance of at most
 *
 *   |y - c|^2 + e (|y| + |c|)^2,  where |c| <= |y| + |y - c|
 *
 * Without axes there is no remainder to be found by a difference of squares, and their distance is
 * at most |y - c| + e (|y| + |c|). Rounding then moves each image by at most sqrt(width) / 2. */
int32_t bwe_score_limit(const bwe_projection *projection, bwe_image_size query, float error)
{
    const float e = rounding_error(projection);
    const float distance = projection->scale * sqrtf(error + BWE_UNDERFLOW_MARGIN);
    const float lengths = 2 * query.length + distance;
    const float unrounded = projection->axes
                                ? sqrtf(distance * distance * (1 + e) + e * lengths * lengths)
                                : distance + e * (distance + lengths);
    const float radius = unrounded + sqrtf((float)projection->width) + 1;
    const double limit = ((double)radius * radius - query.squared) / 2 + 2;
    return limit < INT32_MAX ? (int32_t)limit : INT32_MAX;
}
