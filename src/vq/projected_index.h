/* The exact nearest-neighbour search among wide codewords, without weights. Lower bounds from the
 * images of vq/projection.h rule most codewords out, in three steps of rising cost:
 *
 *   1. Every codeword is scored on the first few coordinates of the images. The product of the
 *      other coordinates is taken to be that of their lengths, which is the most that it can be.
 *   2. Those that could still be nearer than the best so far are scored on the whole images.
 *   3. The errors of those that are left are summed from the vectors themselves.
 *
 * A level is a choice of the width in step 1. The last level scores images without axes, which
 * bound tightly on any data. A search takes the level that has lately cost least. The result is the
 * same bits for any level, any projection and any hint. */
#ifndef BWEKIT_VQ_PROJECTED_INDEX_H
#define BWEKIT_VQ_PROJECTED_INDEX_H

#include "vq/projection.h"

enum {
    BWE_MAX_LEVELS = 7,
    BWE_SEGMENT = 2048, /* codewords that are scored at once */
};

typedef struct {
    size_t width;
    int16_t *blocks; /* as in bwe_image_pairs */
    int32_t *offsets;
} bwe_level;

typedef struct {
    bwe_projection projection;
    size_t size;
    const float *codewords; /* [size][dim] */
    const float *penalties; /* [size], to be added to the errors, or NULL */
    int16_t *rows;          /* [size][width]: the negated images, if the projection has axes */
    size_t levels;
    bwe_level level[BWE_MAX_LEVELS];
    struct bwe_projected_scratch *builders; /* one for each thread that may build it */
} bwe_projected_index;

/* What one thread needs to search one index. */
typedef struct bwe_projected_scratch {
    _Alignas(64) float costs[BWE_MAX_LEVELS]; /* of a query on each level, or 0 if it is unknown */
    float *projecting;
    bwe_images images;
    int16_t *shortened; /* the images as a level compares them */
    int32_t *scores, *listed_scores;
    uint64_t *masks;
    uint32_t *list;
} bwe_projected_scratch;

/* These allocate for up to `size` codewords. The caller checks the arena. */
bwe_projected_index bwe_projected_index_reserve(bwe_arena *arena, const bwe_projection *projection,
                                                size_t size, int threads);
bwe_projected_scratch bwe_projected_scratch_reserve(bwe_arena *arena, size_t size, size_t dim);

/* Builds the index of codewords[size][dim], which must stay in place while it is used. */
void bwe_projected_index_build(bwe_projected_index *self, bwe_executor *executor,
                               const float *codewords, size_t size);

/* As bwe_find_nearest. `images` are those of the vectors under the index's projection, or have NULL
 * rows if the caller has not kept them. `hinted` is as in BWE_HINTED. */
void bwe_projected_search(const bwe_projected_index *self, bwe_projected_scratch *scratch,
                          const bwe_vectors *vectors, bwe_images images, bool hinted,
                          uint32_t *cells, float *errors);

#endif
