/* Building the k-d tree of a search index. The codewords are split at the median of the column with
 * the greatest variance, and so on in each half until it fits a leaf. Four such levels of splits
 * make one level of the tree, whose nodes have 16 children. */
#include "bwekit/limits.h"
#include "vq/rank.h"
#include "vq/search_index.h"

#include <math.h>

enum {
    NODE_CODEWORDS = BWE_FANOUT * BWE_FANOUT,
    TASK_CODEWORDS = 8 * NODE_CODEWORDS,
    SAMPLE = 64,      /* codewords from which the variances of the columns are estimated */
    MAX_RANGES = 256, /* subtrees that are built in parallel */
};

_Static_assert(4 * (BWE_TREE_LEVELS + 1) >= BWE_MAX_BITS && BWE_FANOUT == 16,
               "the tree holds a part");

static size_t count_levels(size_t size)
{
    size_t levels = 0;
    for (size_t capacity = BWE_FANOUT; capacity < size; capacity *= BWE_FANOUT)
        levels++;
    return levels;
}

bwe_search_index bwe_search_index_reserve(bwe_arena *arena, size_t size, size_t dim)
{
    const size_t padded = bwe_round_up(size, BWE_FANOUT);
    bwe_search_index self = {
        .tree = {.dim = dim, .leaves = BWE_NEW(arena, (dim + 1) * padded, float)},
        .blocks = BWE_NEW(arena, padded * dim, float),
        .all = BWE_NEW(arena, size, uint32_t),
        .leaf_order = BWE_NEW(arena, size, uint64_t)};
    for (uint32_t codeword = 0; self.all && codeword < size; codeword++)
        self.all[codeword] = codeword;
    for (size_t level = 0, nodes = 1; level < count_levels(size); level++, nodes *= BWE_FANOUT)
        self.tree.boxes[level] = BWE_NEW(
            arena, bwe_min(nodes, bwe_divide_up(size, NODE_CODEWORDS)) * dim * 2 * BWE_FANOUT,
            float);
    return self;
}

static const float *codeword_at(const bwe_search_index *self, size_t position)
{
    return self->tree.codewords + bwe_key_number(self->leaf_order[position]) * self->tree.dim;
}

/* A range of positions in leaf_order. */
typedef struct {
    size_t first, count;
} range;

/* The column with the greatest weighted variance. The sums are taken about the first codeword, so
 * that a large mean does not cancel the variance. */
static size_t widest_column(const bwe_search_index *self, range codewords)
{
    const size_t dim = self->tree.dim, taken = bwe_min(codewords.count, SAMPLE);
    const size_t step = codewords.count / taken;
    const float *origin = codeword_at(self, codewords.first);
    float sums[BWE_MAX_DIM], squares[BWE_MAX_DIM];
    memset(sums, 0, dim * sizeof *sums);
    memset(squares, 0, dim * sizeof *squares);
    for (size_t i = 1; i < taken; i++) {
        const float *codeword = codeword_at(self, codewords.first + i * step);
        for (size_t j = 0; j < dim; j++) {
            sums[j] += codeword[j] - origin[j];
            squares[j] += (codeword[j] - origin[j]) * (codeword[j] - origin[j]);
        }
    }
    size_t widest = 0;
    for (size_t j = 0; j < dim; j++) {
        squares[j] -= sums[j] * sums[j] / (float)taken;
        squares[j] *= self->mean_weights ? self->mean_weights[j] : 1;
        widest = squares[j] > squares[widest] ? j : widest;
    }
    return widest;
}

/* Splits near the median. The lower half gets a whole number of full subtrees, so that only the
 * last node of a level lacks children. */
static void halve(const bwe_search_index *self, range codewords, range *lower, range *upper)
{
    size_t subtree = BWE_FANOUT;
    while (subtree * BWE_FANOUT < codewords.count)
        subtree *= BWE_FANOUT;
    const size_t half = bwe_divide_up(codewords.count, subtree) / 2 * subtree;
    const size_t column = widest_column(self, codewords);
    for (size_t position = codewords.first; position < codewords.first + codewords.count;
         position++)
        self->leaf_order[position] = bwe_key(codeword_at(self, position)[column],
                                             bwe_key_number(self->leaf_order[position]));
    bwe_keys_select(self->leaf_order + codewords.first, codewords.count, half);
    *lower = (range){codewords.first, half};
    *upper = (range){codewords.first + half, codewords.count - half};
}

static void split_recursively(const bwe_search_index *self, range codewords)
{
    if (codewords.count <= BWE_FANOUT)
        return;
    range lower, upper;
    halve(self, codewords, &lower, &upper);
    split_recursively(self, lower);
    split_recursively(self, upper);
}

/* The first splits are made in rounds, each of which doubles the number of ranges. In the last
 * round, each task builds the whole subtree of its range. */
typedef struct {
    const bwe_search_index *index;
    range ranges[MAX_RANGES];
    size_t count;
    bool last_round;
} split_job;

static void split_range(void *context, size_t index, int worker)
{
    (void)worker;
    split_job *job = context;
    range *codewords = &job->ranges[index];
    if (job->last_round)
        split_recursively(job->index, *codewords);
    else if (codewords->count > BWE_FANOUT)
        halve(job->index, *codewords, codewords, codewords + job->count);
}

void bwe_tree_build(bwe_search_index *self, bwe_executor *executor, const float *codewords,
                    size_t size)
{
    self->tree.codewords = codewords;
    self->tree.size = size;
    self->tree.levels = count_levels(size);
    for (uint32_t codeword = 0; codeword < size; codeword++)
        self->leaf_order[codeword] = codeword;
    for (split_job job = {self, {{0, size}}, 1}; !job.last_round; job.count *= 2) {
        job.last_round = job.count == MAX_RANGES || job.count * TASK_CODEWORDS >= size;
        bwe_run_tasks(executor, job.count, split_range, &job);
    }
    bwe_tree_refit(self, executor);
}

/* Sets the box of child number `child` on a level. In column j, it runs from the least of the
 * `count` values at lows + j * stride to the greatest of those at highs + j * stride. With no
 * values, the box lies at infinity. */
static void fit_box(const bwe_tree *tree, size_t level, size_t child, const float *lows,
                    const float *highs, size_t stride, size_t count)
{
    float *box =
        tree->boxes[level] + child / BWE_FANOUT * tree->dim * 2 * BWE_FANOUT + child % BWE_FANOUT;
    for (size_t j = 0; j < tree->dim; j++, box += 2 * BWE_FANOUT) {
        float low = INFINITY, high = count ? -INFINITY : INFINITY;
        for (size_t i = 0; i < count; i++) {
            low = lows[j * stride + i] < low ? lows[j * stride + i] : low;
            high = highs[j * stride + i] > high ? highs[j * stride + i] : high;
        }
        box[0] = low;
        box[BWE_FANOUT] = high;
    }
}

/* Writes the leaf of this number with its box, and also the block of the same number. */
static void fill_leaf(const bwe_search_index *self, size_t number)
{
    const bwe_tree *tree = &self->tree;
    const size_t dim = tree->dim;
    float *leaf = tree->leaves + number * (dim + 1) * BWE_FANOUT;
    float *block = self->blocks + number * dim * BWE_FANOUT;
    for (size_t i = 0; i < BWE_FANOUT; i++) {
        const size_t index = number * BWE_FANOUT + i, position = bwe_min(index, tree->size - 1);
        const float *codeword = codeword_at(self, position);
        for (size_t j = 0; j < dim; j++) {
            leaf[j * BWE_FANOUT + i] = codeword[j];
            block[j * BWE_FANOUT + i] =
                index < tree->size ? tree->codewords[index * dim + j] : INFINITY;
        }
        leaf[dim * BWE_FANOUT + i] = (float)bwe_key_number(self->leaf_order[position]);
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

void bwe_tree_refit(bwe_search_index *self, bwe_executor *executor)
{
    const bwe_tree *tree = &self->tree;
    bwe_run_tasks(executor, bwe_divide_up(tree->size, TASK_CODEWORDS), fill_leaves, self);
    size_t children = bwe_search_index_blocks(self);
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
