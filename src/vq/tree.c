/* Building a finder's tree: words are halved along their widest column until a leaf is left. */
#include "base/parallel.h"
#include "bwekit/limits.h"
#include "vq/finder.h"
#include "vq/rank.h"

#include <math.h>

enum {
    NODE_WORDS = BWE_FAN * BWE_FAN,
    TASK_WORDS = 8 * NODE_WORDS,
    SAMPLE = 64,       /* words that decide which column is widest */
    MOST_RANGES = 256, /* that threads share */
};

_Static_assert(4 * (BWE_TREE_LEVELS + 1) >= BWE_MAX_BITS && BWE_FAN == 16, "the tree holds a part");

static size_t count_levels(size_t size)
{
    size_t levels = 0;
    for (size_t held = BWE_FAN; held < size; held *= BWE_FAN)
        levels++;
    return levels;
}

bwe_finder bwe_finder_reserve(bwe_arena *arena, size_t size, size_t dim)
{
    const size_t padded = bwe_round_up(size, BWE_FAN);
    bwe_finder finder = {.tree = {.dim = dim, .leaves = BWE_NEW(arena, (dim + 1) * padded, float)},
                         .blocks = BWE_NEW(arena, padded * dim, float),
                         .every = BWE_NEW(arena, size, uint32_t),
                         .places = BWE_NEW(arena, size, uint64_t)};
    for (size_t level = 0, nodes = 1; level < count_levels(size); level++, nodes *= BWE_FAN)
        finder.tree.boxes[level] = BWE_NEW(
            arena, bwe_min(nodes, bwe_divide_up(size, NODE_WORDS)) * dim * 2 * BWE_FAN, float);
    return finder;
}

static const float *word_at(const bwe_finder *finder, size_t place)
{
    return finder->tree.words + bwe_key_number(finder->places[place]) * finder->tree.dim;
}

typedef struct {
    size_t first, count;
} range;

static size_t widest_column(const bwe_finder *finder, range words)
{
    const size_t dim = finder->tree.dim, taken = bwe_min(words.count, SAMPLE);
    const size_t step = words.count / taken;
    const float *origin = word_at(finder, words.first);
    float sums[BWE_MAX_DIM], squares[BWE_MAX_DIM];
    memset(sums, 0, dim * sizeof *sums);
    memset(squares, 0, dim * sizeof *squares);
    for (size_t i = 1; i < taken; i++) {
        const float *word = word_at(finder, words.first + i * step);
        for (size_t j = 0; j < dim; j++) {
            sums[j] += word[j] - origin[j];
            squares[j] += (word[j] - origin[j]) * (word[j] - origin[j]);
        }
    }
    size_t widest = 0;
    for (size_t j = 0; j < dim; j++) {
        squares[j] -= sums[j] * sums[j] / (float)taken;
        squares[j] *= finder->typical ? finder->typical[j] : 1;
        widest = squares[j] > squares[widest] ? j : widest;
    }
    return widest;
}

/* The lower half is made of whole subtrees, so only the last node of a level lacks children. */
static void halve(const bwe_finder *finder, range words, range *lower, range *upper)
{
    size_t subtree = BWE_FAN;
    while (subtree * BWE_FAN < words.count)
        subtree *= BWE_FAN;
    const size_t half = bwe_divide_up(words.count, subtree) / 2 * subtree;
    const size_t column = widest_column(finder, words);
    for (size_t place = words.first; place < words.first + words.count; place++)
        finder->places[place] =
            bwe_key(word_at(finder, place)[column], bwe_key_number(finder->places[place]));
    bwe_keys_select(finder->places + words.first, words.count, half);
    *lower = (range){words.first, half};
    *upper = (range){words.first + half, words.count - half};
}

static void divide(const bwe_finder *finder, range words)
{
    if (words.count <= BWE_FAN)
        return;
    range lower, upper;
    halve(finder, words, &lower, &upper);
    divide(finder, lower);
    divide(finder, upper);
}

typedef struct {
    const bwe_finder *finder;
    range ranges[MOST_RANGES];
    size_t count;
    bool last_round;
} division;

static void divide_range(void *context, size_t index, int worker)
{
    (void)worker;
    division *job = context;
    range *words = &job->ranges[index];
    if (job->last_round)
        divide(job->finder, *words);
    else if (words->count > BWE_FAN)
        halve(job->finder, *words, words, words + job->count);
}

void bwe_finder_build(bwe_finder *finder, bwe_team *team, const float *words, size_t size)
{
    finder->tree.words = words;
    finder->tree.size = size;
    finder->tree.levels = count_levels(size);
    for (uint32_t word = 0; word < size; word++)
        finder->places[word] = finder->every[word] = word;
    for (division job = {finder, {{0, size}}, 1}; !job.last_round; job.count *= 2) {
        job.last_round = job.count == MOST_RANGES || job.count * TASK_WORDS >= size;
        bwe_parallel_for(team, job.count, divide_range, &job);
    }
    bwe_finder_refit(finder, team);
}

/* Fits box `child` of a level around count values in each of the rows lows and highs. */
static void fit_box(const bwe_tree *tree, size_t level, size_t child, const float *lows,
                    const float *highs, size_t pitch, size_t count)
{
    float *box = tree->boxes[level] + child / BWE_FAN * tree->dim * 2 * BWE_FAN + child % BWE_FAN;
    for (size_t j = 0; j < tree->dim; j++, box += 2 * BWE_FAN) {
        float low = INFINITY, high = count ? -INFINITY : INFINITY;
        for (size_t i = 0; i < count; i++) {
            low = lows[j * pitch + i] < low ? lows[j * pitch + i] : low;
            high = highs[j * pitch + i] > high ? highs[j * pitch + i] : high;
        }
        box[0] = low;
        box[BWE_FAN] = high;
    }
}

static void fill_leaf(const bwe_finder *finder, size_t number)
{
    const bwe_tree *tree = &finder->tree;
    const size_t dim = tree->dim;
    float *leaf = tree->leaves + number * (dim + 1) * BWE_FAN;
    float *block = finder->blocks + number * dim * BWE_FAN;
    for (size_t i = 0; i < BWE_FAN; i++) {
        const size_t index = number * BWE_FAN + i, place = bwe_min(index, tree->size - 1);
        const float *word = word_at(finder, place);
        for (size_t j = 0; j < dim; j++) {
            leaf[j * BWE_FAN + i] = word[j];
            block[j * BWE_FAN + i] = index < tree->size ? tree->words[index * dim + j] : INFINITY;
        }
        leaf[dim * BWE_FAN + i] = (float)bwe_key_number(finder->places[place]);
    }
    if (tree->levels)
        fit_box(tree, tree->levels - 1, number, leaf, leaf, BWE_FAN, BWE_FAN);
}

static void fill_leaves(void *context, size_t task, int worker)
{
    (void)worker;
    const size_t first = task * (TASK_WORDS / BWE_FAN);
    const size_t end = bwe_min(first + TASK_WORDS / BWE_FAN, bwe_finder_blocks(context));
    for (size_t leaf = first; leaf < end; leaf++)
        fill_leaf(context, leaf);
}

void bwe_finder_refit(bwe_finder *finder, bwe_team *team)
{
    const bwe_tree *tree = &finder->tree;
    bwe_parallel_for(team, bwe_divide_up(tree->size, TASK_WORDS), fill_leaves, finder);
    size_t children = bwe_finder_blocks(finder);
    for (size_t level = tree->levels; level-- > 0; children = bwe_divide_up(children, BWE_FAN)) {
        for (size_t missing = children; missing % BWE_FAN; missing++)
            fit_box(tree, level, missing, NULL, NULL, 0, 0);
        for (size_t node = 0; level > 0 && node * BWE_FAN < children; node++) {
            const float *box = tree->boxes[level] + node * tree->dim * 2 * BWE_FAN;
            fit_box(tree, level - 1, node, box, box + BWE_FAN, 2 * BWE_FAN,
                    bwe_min(BWE_FAN, children - node * BWE_FAN));
        }
    }
}
