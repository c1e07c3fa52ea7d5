#include "train/lbg/screen_images.h"

#include "kernels/vq/bounds.h"

#include <string.h>

/* Sets the origin and the scale. The ball that images can hold is centred on the bounding box of
 * the codewords, and reaches well beyond its corners, so that it holds most queries too. */
static void fit_ball(bwe_screen_images *images, const bwe_tree *tree)
{
    const size_t dim = images->dim = tree->dim;
    float low[BWE_MAX_SCREEN_DIM], high[BWE_MAX_SCREEN_DIM], squared = 0;
    for (size_t j = 0; j < dim; j++)
        low[j] = high[j] = tree->codewords[j];
    for (const float *c = tree->codewords; c < tree->codewords + tree->size * dim; c += dim)
        for (size_t j = 0; j < dim; j++) {
            low[j] = c[j] < low[j] ? c[j] : low[j];
            high[j] = c[j] > high[j] ? c[j] : high[j];
        }
    for (size_t j = 0; j < dim; j++) {
        images->origin[j] = (low[j] + high[j]) / 2;
        squared += (high[j] - low[j]) * (high[j] - low[j]);
    }
    images->scale = bwe_image_scale(1.25F * sqrtf(squared));
}

void bwe_screen_images_fill(bwe_screen_images *images, const bwe_tree *tree)
{
    const bwe_bounds_kernels *kernels = bwe_bounds();
    const size_t dim = tree->dim, length = bwe_screen_row(dim);
    fit_ball(images, tree);
    float centred[BWE_IMAGE_PAD] = {0};
    int16_t image[BWE_IMAGE_PAD];
    for (size_t k = 0; k < tree->size; k++) {
        int32_t *row = images->rows + k * length;
        kernels->centre(tree->codewords + k * dim, images->origin, images->scale, dim, centred);
        kernels->round(centred, -1, BWE_IMAGE_PAD, image);
        row[0] = kernels->squared_length(image, BWE_IMAGE_PAD) / 2;
        memcpy(row + 1, image, (length - 1) * sizeof *row);
    }
}
