/* Screening the candidates of a linear scan among narrow codewords, without weights. It compares
 * integer images as kernels/vq/bounds.h does, but has one query in each lane. */
#ifndef BWEKIT_KERNELS_VQ_SCREEN_H
#define BWEKIT_KERNELS_VQ_SCREEN_H

#include "kernels/vq/nearest.h"

enum { BWE_MAX_SCREEN_DIM = 24 };

/* The image of a vector is (y - origin) scale, rounded. A codeword's is within BWE_IMAGE_RADIUS. */
typedef struct {
    size_t dim;
    float origin[BWE_MAX_SCREEN_DIM], scale;
    /* [codeword][bwe_screen_row]: |c|^2 / 2, and then the pairs of coordinates, negated. */
    int32_t *rows;
} bwe_screen_images;

static inline size_t bwe_screen_row(size_t dim)
{
    return 1 + (dim + 1) / 2;
}

typedef struct {
    /* Copies from list[count] to kept, in order, every codeword whose error for one of the scan's
     * first `queries` may be no more than the scan's error for it. Returns how many it kept. */
    size_t (*screen)(const bwe_scan *scan, size_t queries, const bwe_screen_images *images,
                     const uint32_t *list, size_t count, uint32_t *kept);
} bwe_screen_kernels;

BWE_DECLARE_KERNELS(screen)

#endif
