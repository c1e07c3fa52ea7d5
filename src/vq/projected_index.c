/* Building a projected index. projected_search.c searches it. */
#include "vq/projected_index.h"

#include <math.h>
#include <string.h>

enum { NARROWEST = BWE_IMAGE_UNIT, TASK_CODEWORDS = BWE_MASK_BITS };

_Static_assert(NARROWEST << (BWE_MAX_LEVELS - 2) == BWE_MAX_IMAGE_WIDTH, "the levels fit");

bwe_projected_scratch bwe_projected_scratch_reserve(bwe_arena *arena, size_t size, size_t dim)
{
    const size_t segment = bwe_min(bwe_round_up(size, BWE_MASK_BITS), BWE_SEGMENT);
    const bwe_projection widest = bwe_without_axes(&(bwe_projection){dim});
    return (bwe_projected_scratch){
        .projecting = bwe_projection_scratch(arena, dim),
        .images = bwe_images_reserve(arena, &widest, BWE_PROJECTION_BATCH),
        .shortened = BWE_NEW(arena, BWE_PROJECTION_BATCH * BWE_MAX_IMAGE_WIDTH, int16_t),
        .scores = BWE_NEW(arena, BWE_PROJECTION_BATCH * segment, int32_t),
        .listed_scores = BWE_NEW(arena, segment + BWE_PAD, int32_t),
        .masks = BWE_NEW(arena, BWE_PROJECTION_BATCH * segment / BWE_MASK_BITS, uint64_t),
        .list = BWE_NEW(arena, segment, uint32_t)};
}

static void add_level(bwe_projected_index *self, bwe_arena *arena, size_t width, size_t padded,
                      int32_t *offsets)
{
    self->level[self->levels++] =
        (bwe_level){width, BWE_NEW(arena, padded * width, int16_t), offsets};
}

bwe_projected_index bwe_projected_index_reserve(bwe_arena *arena, const bwe_projection *projection,
                                                size_t size, int threads)
{
    const size_t padded = bwe_round_up(size, TASK_CODEWORDS), width = projection->width;
    bwe_projected_index self = {*projection};
    if (projection->axes) {
        self.rows = BWE_NEW(arena, padded * width, int16_t);
        int32_t *offsets = BWE_NEW(arena, padded, int32_t);
        for (size_t narrow = NARROWEST; narrow < width; narrow *= 2)
            add_level(&self, arena, narrow, padded, offsets);
        add_level(&self, arena, width, padded, offsets);
    }
    add_level(&self, arena, bwe_round_up(projection->dim, 2), padded,
              BWE_NEW(arena, padded, int32_t));
    self.builders = BWE_NEW(arena, (size_t)threads, bwe_projected_scratch);
    for (int i = 0; self.builders && i < threads; i++)
        self.builders[i] = bwe_projected_scratch_reserve(arena, 0, projection->dim);
    return self;
}

/* The part of a codeword's score that is the same for all queries. A codeword whose length has
 * overflowed is never ruled out. A penalty acts as one more coordinate, in which the query is zero.
 * Less of it still gives a lower bound, so it is cut to what the scores have room for. */
static int32_t offset_of(const bwe_projected_index *self, size_t codeword, bwe_image_size size)
{
    if (!(size.length < INFINITY))
        return INT32_MIN;
    const float scale = self->projection.scale;
    const float penalty = self->penalties ? self->penalties[codeword] * scale * scale / 2 : 0;
    return size.squared / 2 + (int32_t)fminf(penalty, 0x1p29F);
}

static void store_block(const bwe_level *level, size_t first, int16_t *rows, size_t stride)
{
    bwe_images_to_block(rows, stride, level->width, level->blocks + first * level->width);
}

/* Projects the block of codewords from `first` on, and sets their offsets. Past the last codeword,
 * the images are zero and the offsets are under no limit. */
static void project_block(const bwe_projected_index *self, const bwe_projection *projection,
                          const bwe_projected_scratch *scratch, size_t first, int32_t *offsets)
{
    const size_t count = bwe_min(BWE_PAD, self->size - bwe_min(first, self->size));
    const bwe_images images = scratch->images;
    memset(images.rows, 0, BWE_PAD * projection->width * sizeof *images.rows);
    memset(images.sizes, 0, BWE_PAD * sizeof *images.sizes);
    if (count)
        bwe_project(projection,
                    &(bwe_vectors){count, self->codewords + first * projection->dim,
                                   .stride = projection->dim},
                    scratch->projecting, images);
    for (size_t i = 0; i < BWE_PAD; i++)
        offsets[first + i] = i < count ? offset_of(self, first + i, images.sizes[i]) : INT32_MAX;
}

static void fill_projected_levels(const bwe_projected_index *self,
                                  const bwe_projected_scratch *scratch, size_t first)
{
    const size_t width = self->projection.width;
    const bwe_images images = scratch->images;
    const bwe_level *level = self->level;
    project_block(self, &self->projection, scratch, first, level->offsets);
    for (; level->width < width; level++) {
        bwe_bounds()->shorten(images.rows, width, images.sizes, BWE_PAD, level->width,
                              scratch->shortened);
        store_block(level, first, scratch->shortened, level->width);
    }
    store_block(level, first, images.rows, width);
    memcpy(self->rows + first * width, images.rows, BWE_PAD * width * sizeof *images.rows);
}

static void fill_levels(void *context, size_t task, int worker)
{
    const bwe_projected_index *self = context;
    const bwe_projected_scratch *scratch = &self->builders[worker];
    const bwe_projection plain = bwe_without_axes(&self->projection);
    const bwe_level *last = &self->level[self->levels - 1];
    for (size_t first = task * TASK_CODEWORDS; first < (task + 1) * TASK_CODEWORDS;
         first += BWE_PAD) {
        if (self->projection.axes)
            fill_projected_levels(self, scratch, first);
        project_block(self, &plain, scratch, first, last->offsets);
        store_block(last, first, scratch->images.rows, plain.width);
    }
}

void bwe_projected_index_build(bwe_projected_index *self, bwe_executor *executor,
                               const float *codewords, size_t size)
{
    self->codewords = codewords;
    self->size = size;
    bwe_run_tasks(executor, bwe_divide_up(size, TASK_CODEWORDS), fill_levels, self);
}
