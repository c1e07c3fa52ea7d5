/* Building a search_index's tree: codewords are halved along their widest column until a leaf is
 * left. */
#include "bwekit/limits.h"
#include "vq/rank.h"
#include "vq/search_index.h"

#include <math.h>

enum {
    NODE_CODEWORDS = BWE_FANOUT * BWE_FANOUT,
    TASK_CODEWORDS = 8 * NODE_CODEWORDS,
    SAMPLE = 64,       /* codewords that decide which column is widest */
    MOST_RANGES = 256, /* that threads share */
};

_Static_assert(4 * (BWE_TREE_LEVELS + 1) >= BWE_MAX_BITS && BWE_FANOUT == 16,
               "the tree holds a part");

static size_t count_levels(size_t size)
{
    size_t levels = 0;
    for (size_t held = BWE_FANOUT; held < size; held *= BWE_FANOUT)
        levels++;
    return levels;
}

bwe_search_index bwe_search_index_reserve(bwe_arena *arena, size_t size, size_t dim)
{
    const size_t padded = bwe_round_up(size, BWE_FANOUT);
    bwe_search_index search_index = {
        .tree = {.dim = dim, .leaves = BWE_NEW(arena, (dim + 1) * padded, float)},
        .blocks = BWE_NEW(arena, padded * dim, float),
        .every = BWE_NEW(arena, size, uint32_t),
        .places = BWE_NEW(arena, size, uint64_t)};
    for (size_t level = 0, nodes = 1; level < count_levels(size); level++, nodes *= BWE_FANOUT)
        search_index.tree.boxes[level] = BWE_NEW(
            arena, bwe_min(nodes, bwe_divide_up(size, NODE_CODEWORDS)) * dim * 2 * BWE_FANOUT,
            float);
    return search_index;
}

static const float *codeword_at(const bwe_search_index *search_index, size_t place)
{
    return search_index->tree.codewords +
           bwe_key_number(search_index->places[place]) * search_index->tree.dim;
}

typedef struct {
    size_t first, count;
} range;

static size_t widest_column(const bwe_search_index *search_index, range codewords)
{
    const size_t dim = search_index->tree.dim, taken = bwe_min(codewords.count, SAMPLE);
    const size_t step = codewords.count / taken;
    const float *origin = codeword_at(search_index, codewords.first);
    float sums[BWE_MAX_DIM], squares[BWE_MAX_DIM];
    memset(sums, 0, dim * sizeof *sums);
    memset(squares, 0, dim * sizeof *squares);
    for (size_t i = 1; i < taken; i++) {
        const float *codeword = codeword_at(search_index, codewords.first + i * step);
        for (size_t j = 0; j < dim; j++) {
            sums[j] += codeword[j] - origin[j];
            squares[j] += (codeword[j] - origin[j]) * (codeword[j] - origin[j]);
        }
    }
    size_t widest = 0;
    for (size_t j = 0; j < dim; j++) {
        squares[j] -= sums[j] * sums[j] / (float)taken;
        squares[j] *= search_index->typical ? search_index->typical[j] : 1;
        widest = squares[j] > squares[widest] ? j : widest;
    }
    return widest;
}

/* The lower half is made of whole subtrees, so only the last node of a level lacks children. */
static void halve(const bwe_search_index *search_index, range codewords, range *lower, range *upper)
{
    size_t subtree = BWE_FANOUT;
    while (subtree * BWE_FANOUT < codewords.count)
        subtree *= BWE_FANOUT;
    const size_t half = bwe_divide_up(codewords.count, subtree) / 2 * subtree;
    const size_t column = widest_column(search_index, codewords);
    for (size_t place = codewords.first; place < codewords.first + codewords.count; place++)
        search_index->places[place] = bwe_key(codeword_at(search_index, place)[column],
                                              bwe_key_number(search_index->places[place]));
    bwe_keys_select(search_index->places + codewords.first, codewords.count, half);
    *lower = (range){codewords.first, half};
    *upper = (range){codewords.first + half, codewords.count - half};
}

static void divide(const bwe_search_index *search_index, range codewords)
{
    if (codewords.count <= BWE_FANOUT)
        return;
    range lower, upper;
    halve(search_index, codewords, &lower, &upper);
    divide(search_index, lower);
    divide(search_index, upper);
}

typedef struct {
    const bwe_search_index *search_index;
    range ranges[MOST_RANGES];
    size_t count;
    bool last_round;
} division;

static void divide_range(void *context, size_t index, int worker)
{
    (void)worker;
    division *job = context;
    range *codewords = &job->ranges[index];
    if (job->last_round)
        divide(job->search_index, *codewords);
    else if (codewords->count > BWE_FANOUT)
        halve(job->search_index, *codewords, codewords, codewords + job->count);
}

void bwe_search_index_build(bwe_search_index *search_index, bwe_executor *executor,
                            const float *codewords, size_t size)
{
    search_index->tree.codewords = codewords;
    search_index->tree.size = size;
    search_index->tree.levels = count_levels(size);
    for (uint32_t codeword = 0; codeword < size; codeword++)
        search_index->places[codeword] = search_index->every[codeword] = codeword;
    for (division job = {search_index, {{0, size}}, 1}; !job.last_round; job.count *= 2) {
        job.last_round = job.count == MOST_RANGES || job.count * TASK_CODEWORDS >= size;
        bwe_run_tasks(executor, job.count, divide_range, &job);
    }
    bwe_search_index_refit(search_index, executor);
}

/* Fits box `child` of a level around count values in each of the rows lows and highs. */
static void fit_box(const bwe_tree *tree, size_t level, size_t child, const float *lows,
                    const float *highs, size_t pitch, size_t count)
{
    float *box =
        tree->boxes[level] + child / BWE_FANOUT * tree->dim * 2 * BWE_FANOUT + child % BWE_FANOUT;
    for (size_t j = 0; j < tree->dim; j++, box += 2 * BWE_FANOUT) {
        float low = INFINITY, high = count ? -INFINITY : INFINITY;
        for (size_t i = 0; i < count; i++) {
            low = lows[j * pitch + i] < low ? lows[j * pitch + i] : low;
            high = highs[j * pitch + i] > high ? highs[j * pitch + i] : high;
        }
        box[0] = low;
        box[BWE_FANOUT] = high;
    }
}

static void fill_leaf(const bwe_search_index *search_index, size_t number)
{
    const bwe_tree *tree = &search_index->tree;
    const size_t dim = tree->dim;
    float *leaf = tree->leaves + number * (dim + 1) * BWE_FANOUT;
    float *block = search_index->blocks + number * dim * BWE_FANOUT;
    for (size_t i = 0; i < BWE_FANOUT; i++) {
        const size_t index = number * BWE_FANOUT + i, place = bwe_min(index, tree->size - 1);
        const float *codeword = codeword_at(search_index, place);
        for (size_t j = 0; j < dim; j++) {
            leaf[j * BWE_FANOUT + i] = codeword[j];
            block[j * BWE_FANOUT + i] =
                index < tree->size ? tree->codewords[index * dim + j] : INFINITY;
        }
        leaf[dim * BWE_FANOUT + i] = (float)bwe_key_number(search_index->places[place]);
    }
    if (tree->levels)
        fit_box(tree, tree->levels - 1, number, leaf, leaf, BWE_FANOUT, BWE_FANOUT);
}

static void fill_leaves(void *context, size_t task, int worker)
{
    (void)worker;
    const size_t first = task * (TASK_CODEWORDS / BWE_FANOUT);
    const size_t end =
        bwe_min(first + TASK_CODEWORDS / BWE_FANOUT, bwe_search_index_blocks(context));
    for (size_t leaf = first; leaf < end; leaf++)
        fill_leaf(context, leaf);
}

void bwe_search_index_refit(bwe_search_index *search_index, bwe_executor *executor)
{
    const bwe_tree *tree = &search_index->tree;
    bwe_run_tasks(executor, bwe_divide_up(tree->size, TASK_CODEWORDS), fill_leaves, search_index);
    size_t children = bwe_search_index_blocks(search_index);
    for (size_t level = tree->levels; level-- > 0; children = bwe_divide_up(children, BWE_FANOUT)) {
        for (size_t missing = children; missing % BWE_FANOUT; missing++)
            fit_box(tree, level, missing, NULL, NULL, 0, 0);
        for (size_t node = 0; level > 0 && node * BWE_FANOUT < children; node++) {
            const float *box = tree->boxes[level] + node * tree->dim * 2 * BWE_FANOUT;
            fit_box(tree, level - 1, node, box, box + BWE_FANOUT, 2 * BWE_FANOUT,
                    bwe_min(BWE_FANOUT, children - node * BWE_FANOUT));
        }
    }
}
