/* Searching a projected index. Its header describes the three steps. */
#include "vq/projected_index.h"

enum { BATCH = BWE_PROJECTION_BATCH };

/* The unit of cost is one coordinate of one pair in step 1. Steps 2 and 3 cost more for each
 * coordinate, since they wait for the cache, and they cost something for each codeword. */
enum {
    MARKING_COST = 4,
    PROJECTING_COST = 2,
    LISTED_COST = 3,
    LISTING_COST = 500,
    ERROR_COST = 12,
    EVALUATION_COST = 2000,
};

/* The data may change. So the cost of a level that is not in use shrinks by this factor with each
 * batch, until the level is tried again. */
static const float forgetting = 1 - 1.0F / 1024;

/* The search for one batch of queries on one level. */
typedef struct {
    const bwe_projected_index *index;
    bwe_projected_scratch *scratch;
    const bwe_bounds_kernels *kernels;
    const bwe_vectors *queries;
    bool hinted;
    size_t following; /* queries after the batch */
    uint32_t *cells;  /* the best codeword so far */
    float *errors;    /* its error */

    const bwe_level *level;
    bwe_projection projection;
    bwe_images images;
    int32_t limits[BATCH];
    size_t cost;
} search;

static float error_of(const search *self, size_t query, size_t codeword)
{
    const bwe_projected_index *index = self->index;
    const size_t dim = index->projection.dim;
    return self->kernels->error(bwe_values_at(self->queries, query),
                                index->codewords + codeword * dim, dim) +
           (index->penalties ? index->penalties[codeword] : 0);
}

static void set_limit(search *self, size_t query)
{
    self->limits[query] =
        bwe_score_limit(&self->projection, self->images.sizes[query], self->errors[query]);
}

/* Step 3. */
static void evaluate(search *self, size_t query, size_t codeword)
{
    const float error = error_of(self, query, codeword);
    self->cost += ERROR_COST * self->projection.dim + EVALUATION_COST;
    if (error < self->errors[query] ||
        (error == self->errors[query] && codeword < self->cells[query])) {
        self->cells[query] = (uint32_t)codeword;
        self->errors[query] = error;
        set_limit(self, query);
    }
}

/* Lists the codewords that the masks mark, except for the best so far. */
static size_t list_marked(const search *self, size_t query, size_t first, size_t count)
{
    uint64_t *masks = self->scratch->masks + query * count / BWE_MASK_BITS;
    uint32_t *list = self->scratch->list;
    const size_t best = self->cells[query] - first;
    if (best < count)
        masks[best / BWE_MASK_BITS] &= ~((uint64_t)1 << best % BWE_MASK_BITS);
    uint32_t marked_words = 0;
    for (size_t word = 0; word < count / BWE_MASK_BITS; word++)
        marked_words |= (uint32_t)(masks[word] != 0) << word;
    /* This is one loop without a branch inside, since the length of an inner one could not be
     * predicted. */
    size_t listed = 0;
    while (marked_words) {
        const size_t word = (size_t)__builtin_ctz(marked_words);
        const uint64_t bits = masks[word];
        list[listed++] = (uint32_t)(first + word * BWE_MASK_BITS + (size_t)__builtin_ctzll(bits));
        masks[word] = bits & (bits - 1);
        marked_words &= marked_words - (masks[word] == 0);
    }
    return listed;
}

/* Steps 2 and 3 for one query. The least score goes first, as it may rule out the others. */
static void check_marked(search *self, size_t query, size_t first, size_t count)
{
    const size_t listed = list_marked(self, query, first, count), width = self->projection.width;
    const uint32_t *list = self->scratch->list;
    int32_t *scores = self->scratch->listed_scores;
    if (!self->projection.axes) {
        for (size_t i = 0; i < listed; i++)
            evaluate(self, query, list[i]);
        return;
    }
    if (listed == 0)
        return;
    self->kernels->score_listed(self->images.rows + query * width, self->index->rows, width,
                                self->level->offsets, list, listed, scores);
    self->cost += listed * (LISTED_COST * width + LISTING_COST);
    const size_t best = self->kernels->least(scores, bwe_round_up(listed, BWE_PAD));
    if (scores[best] >= self->limits[query])
        return;
    evaluate(self, query, list[best]);
    scores[best] = INT32_MAX;
    for (size_t i = 0; i < listed; i++)
        if (scores[i] < self->limits[query])
            evaluate(self, query, list[i]);
}

/* Step 1. Without a hint, the codeword of least score gives the first limit. */
static void mark_segment(search *self, const bwe_image_pairs *pairs, size_t first)
{
    bwe_projected_scratch *scratch = self->scratch;
    self->cost += pairs->queries * pairs->count * (pairs->width + MARKING_COST);
    if (self->hinted || first) {
        self->kernels->mark_all(pairs, self->limits, scratch->masks);
        return;
    }
    self->kernels->score_all(pairs, scratch->scores);
    for (size_t query = 0; query < self->queries->count; query++) {
        const int32_t *scores = scratch->scores + query * pairs->count;
        evaluate(self, query, self->kernels->least(scores, pairs->count));
        self->kernels->mark(scores, pairs->count, self->limits[query],
                            scratch->masks + query * pairs->count / BWE_MASK_BITS);
    }
}

/* Finds the images that the level needs, and returns them as step 1 takes them. */
static bwe_image_pairs prepare_queries(search *self, bwe_images kept)
{
    const bwe_projected_index *index = self->index;
    bwe_projected_scratch *scratch = self->scratch;
    const size_t count = self->queries->count, width = self->level->width;
    const bool is_last = self->level == &index->level[index->levels - 1];
    self->projection = is_last ? bwe_without_axes(&index->projection) : index->projection;
    self->images = kept;
    if (is_last || !kept.rows) {
        self->images = scratch->images;
        bwe_project(&self->projection, self->queries, scratch->projecting, self->images);
        self->cost +=
            count * self->projection.dim * PROJECTING_COST * (is_last ? 4 : self->projection.width);
    }
    for (size_t query = 0; query < count; query++)
        set_limit(self, query);
    bwe_image_pairs pairs = {width, bwe_round_up(count, BWE_QUERY_UNIT), .rows = self->images.rows,
                             .stride = self->projection.width};
    if (is_last)
        return pairs;
    self->kernels->shorten(pairs.rows, pairs.stride, self->images.sizes, count, width,
                           scratch->shortened);
    pairs.rows = scratch->shortened;
    pairs.stride = width;
    return pairs;
}

static void prefetch_query(const search *self, size_t query)
{
    const size_t dim = self->projection.dim;
    bwe_prefetch(bwe_values_at(self->queries, query), dim);
    if (self->hinted)
        bwe_prefetch(self->index->codewords + self->cells[query] * dim, dim);
}

/* Returns false if it gave up, because the cost passed the budget. */
static bool search_level(search *self, size_t number, bwe_images kept, size_t budget)
{
    self->level = &self->index->level[number];
    self->cost = 0;
    bwe_image_pairs pairs = prepare_queries(self, kept);
    const size_t padded = bwe_round_up(self->index->size, BWE_MASK_BITS);
    for (size_t first = 0; first < padded; first += BWE_SEGMENT) {
        pairs.count = bwe_min(BWE_SEGMENT, padded - first);
        pairs.blocks = self->level->blocks + first * pairs.width;
        pairs.offsets = self->level->offsets + first;
        mark_segment(self, &pairs, first);
        for (size_t query = 0; query < self->queries->count && self->cost <= budget; query++) {
            if (first == 0 && query < self->following)
                prefetch_query(self, BATCH + query);
            check_marked(self, query, first, pairs.count);
        }
        if (self->cost > budget)
            return false;
    }
    return true;
}

static size_t cheapest_level(const bwe_projected_index *index, float *costs)
{
    size_t best = 0;
    for (size_t number = 0; number < index->levels; number++)
        best = costs[number] <= costs[best] ? number : best;
    for (size_t number = 0; number < index->levels; number++)
        costs[number] *= number == best ? 1 : forgetting;
    return best;
}

static void search_batch(search *self, bwe_images kept)
{
    const bwe_projected_index *index = self->index;
    const size_t count = self->queries->count, last = index->levels - 1;
    for (size_t query = 0; query < count; query++) {
        self->cells[query] = self->hinted ? self->cells[query] : 0;
        self->errors[query] = error_of(self, query, self->cells[query]);
    }
    const size_t level = cheapest_level(index, self->scratch->costs);
    const size_t budget = 2 * BATCH * index->size * index->projection.dim +
                          BATCH * PROJECTING_COST * index->projection.dim * index->projection.width;
    const bool finished = search_level(self, level, kept, level == last ? SIZE_MAX : budget);
    float *cost = &self->scratch->costs[level];
    const float latest = (float)self->cost / (float)count;
    *cost = *cost == 0 || !finished ? latest : (3 * *cost + latest) / 4;
    if (!finished)
        search_level(self, last, kept, SIZE_MAX);
}

void bwe_projected_search(const bwe_projected_index *self, bwe_projected_scratch *scratch,
                          const bwe_vectors *vectors, bwe_images images, bool hinted,
                          uint32_t *cells, float *errors)
{
    for (size_t first = 0; first < vectors->count; first += BATCH) {
        const bwe_vectors batch = bwe_vectors_slice(vectors, first, BATCH);
        search_batch(&(search){self, scratch, bwe_bounds(), &batch, hinted,
                               vectors->count - first - batch.count, cells + first, errors + first},
                     images.rows ? bwe_images_from(&self->projection, images, first) : images);
    }
}
