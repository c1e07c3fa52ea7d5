#include "kernels/nearest.h"

#include "base/memory.h"
#include "kernels/vector.h"

#include <float.h>

enum {
    PIECES = BWE_FAN / LANES, /* vectors in a block */
    TOGETHER = 4 / PIECES,    /* blocks in flight, which hides the latency of their sums */
    SCAN_CODEWORDS = 4,
    SCAN_VECTORS = 2,
    OWNER_SHIFT = 24, /* an entry of a walk's list is a vector's number, then a node's or leaf's */
    PLACE_MASK = (1 << OWNER_SHIFT) - 1,
    DEEP_TREE = 3, /* levels */
    LEAF_WORK = 22,
    NODE_WORK = 56,
};

#define EACH(i, count)                                                                             \
    UNROLL                                                                                         \
    for (size_t i = 0; (i) < (count); (i)++)

INLINE vfloat add_error(bool weighted, vfloat sum, vfloat difference, vfloat weight)
{
    return sum + (weighted ? weight * difference : difference) * difference;
}

INLINE float just_above(float value)
{
    return value * (1 + 0x1p-22F) + FLT_MIN;
}

INLINE void scan_lanes(bool weighted, bwe_scan *scan, size_t lane, const float *codewords,
                       const uint32_t *list, size_t count)
{
    const size_t dim = scan->dim;
    const float *values = scan->values + lane, *weights = weighted ? scan->weights + lane : values;
    vfloat best[SCAN_VECTORS], cells[SCAN_VECTORS];
    EACH (v, SCAN_VECTORS) {
        best[v] = v_all(INFINITY);
        cells[v] = (vfloat)((vbits){0} + list[0]);
    }
    for (size_t next = 0; next < count; next += SCAN_CODEWORDS) {
        uint32_t index[SCAN_CODEWORDS];
        vfloat sums[SCAN_CODEWORDS][SCAN_VECTORS];
        EACH (i, SCAN_CODEWORDS) {
            index[i] = list[bwe_min(next + i, count - 1)];
            EACH (v, SCAN_VECTORS)
                sums[i][v] = v_all(0);
        }
        for (size_t j = 0; j < dim; j++)
            EACH (i, SCAN_CODEWORDS) {
                const vfloat codeword = v_all(codewords[index[i] * dim + j]);
                EACH (v, SCAN_VECTORS) {
                    const size_t at = j * BWE_SCAN + v * LANES;
                    sums[i][v] = add_error(weighted, sums[i][v], v_load(values + at) - codeword,
                                           v_load(weights + at));
                }
            }
        EACH (i, SCAN_CODEWORDS)
            EACH (v, SCAN_VECTORS) {
                cells[v] =
                    v_if_less(sums[i][v], best[v], (vfloat)((vbits){0} + index[i]), cells[v]);
                best[v] = v_min(sums[i][v], best[v]);
            }
    }
    EACH (v, SCAN_VECTORS) {
        v_store(scan->errors + lane + v * LANES, best[v]);
        v_store((float *)scan->cells + lane + v * LANES, cells[v]);
    }
}

static void scan_codewords(bwe_scan *scan, const float *codewords, const uint32_t *list,
                           size_t count)
{
    for (size_t lane = 0; lane < BWE_SCAN; lane += SCAN_VECTORS * LANES)
        if (scan->weights)
            scan_lanes(true, scan, lane, codewords, list, count);
        else
            scan_lanes(false, scan, lane, codewords, list, count);
}

typedef vfloat block_errors[TOGETHER][PIECES];

INLINE void measure_blocks(bool weighted, const float *y, const float *weights, size_t dim,
                           const float *const blocks[TOGETHER], block_errors sums)
{
    EACH (b, TOGETHER)
        EACH (p, PIECES)
            sums[b][p] = v_all(0);
    for (size_t j = 0; j < dim; j++) {
        const vfloat value = v_all(y[j]), weight = v_all(weighted ? weights[j] : 1);
        EACH (b, TOGETHER)
            EACH (p, PIECES)
                sums[b][p] = add_error(weighted, sums[b][p],
                                       value - v_load(blocks[b] + j * BWE_FAN + p * LANES), weight);
    }
}

static void measure(const float *y, const float *weights, size_t dim, const float *blocks,
                    size_t pitch, size_t count, float *errors)
{
    for (size_t next = 0; next < count; next += TOGETHER) {
        const float *block[TOGETHER];
        block_errors sums;
        EACH (b, TOGETHER)
            block[b] = blocks + bwe_min(next + b, count - 1) * pitch;
        if (weights)
            measure_blocks(true, y, weights, dim, block, sums);
        else
            measure_blocks(false, y, NULL, dim, block, sums);
        EACH (b, TOGETHER)
            EACH (p, PIECES)
                v_store(errors + bwe_min(next + b, count - 1) * BWE_FAN + p * LANES, sums[b][p]);
    }
}

/* A walk takes all its vectors down the tree together, a level at a time: the steps of one level
 * are independent, so none waits for another's result or for a mispredicted branch. */
typedef struct {
    const bwe_tree *tree;
    bwe_vectors vectors;
    uint32_t *list, *spare;
    size_t listed, work;
    float limits[BWE_SCAN];  /* each vector's nearest codeword has a smaller error than this */
    uint32_t ends[BWE_SCAN]; /* of each vector's entries in the list */
} walker;

INLINE void measure_boxes(bool weighted, const walker *walk, const float *boxes,
                          const uint32_t entry[TOGETHER], block_errors sums)
{
    const size_t dim = walk->tree->dim;
    const float *y[TOGETHER], *weights[TOGETHER], *box[TOGETHER];
    EACH (b, TOGETHER) {
        const size_t owner = entry[b] >> OWNER_SHIFT;
        y[b] = bwe_values_at(&walk->vectors, owner);
        weights[b] = weighted ? walk->vectors.weights + owner * walk->vectors.weight_stride : y[b];
        box[b] = boxes + (entry[b] & PLACE_MASK) * dim * 2 * BWE_FAN;
        EACH (p, PIECES)
            sums[b][p] = v_all(0);
    }
    for (size_t j = 0; j < dim; j++)
        EACH (b, TOGETHER)
            EACH (p, PIECES) {
                const float *low = box[b] + j * 2 * BWE_FAN + p * LANES;
                const vfloat value = v_all(y[b][j]);
                const vfloat inside = v_min(v_max(value, v_load(low)), v_load(low + BWE_FAN));
                sums[b][p] = add_error(weighted, sums[b][p], value - inside, v_all(weights[b][j]));
            }
}

/* One bit for the first of the least errors of a block. */
INLINE unsigned nearest_bit(const vfloat errors[PIECES])
{
    vfloat least = errors[0];
    EACH (p, PIECES)
        least = v_min(errors[p], least);
    least = v_least(least);
    unsigned farther = 0;
    EACH (p, PIECES)
        farther |= v_less_bits(least, errors[p]) << p * LANES;
    return ~farther & (farther + 1);
}

/* Replaces the listed nodes by their children within the limits, or greedily by the nearest. */
static void descend(walker *walk, size_t level, bool greedy)
{
    uint32_t *const children = walk->spare, *end = children;
    const size_t listed = walk->listed;
    memset(walk->ends, 0, sizeof walk->ends);
    for (size_t next = 0; next < listed; next += TOGETHER) {
        uint32_t entry[TOGETHER];
        block_errors sums;
        EACH (b, TOGETHER)
            entry[b] = walk->list[bwe_min(next + b, listed - 1)];
        if (walk->vectors.weights)
            measure_boxes(true, walk, walk->tree->boxes[level], entry, sums);
        else
            measure_boxes(false, walk, walk->tree->boxes[level], entry, sums);
        EACH (b, TOGETHER) {
            if (next + b >= listed)
                break;
            const uint32_t owner = entry[b] >> OWNER_SHIFT;
            const uint32_t first = owner << OWNER_SHIFT | (entry[b] & PLACE_MASK) * BWE_FAN;
            if (greedy)
                *end++ = first + (uint32_t)__builtin_ctz(nearest_bit(sums[b]));
            else
                EACH (p, PIECES)
                    end = v_list_bits(end, first + p * LANES,
                                      v_less_bits(sums[b][p], v_all(walk->limits[owner])));
            walk->ends[owner] = (uint32_t)(end - children);
        }
    }
    walk->work += NODE_WORK * listed;
    walk->spare = walk->list;
    walk->list = children;
    walk->listed = (size_t)(end - children);
}

INLINE void search_leaves(bool weighted, const walker *walk, size_t owner, size_t next,
                          uint32_t *cell, float *error)
{
    const size_t dim = walk->tree->dim, end = walk->ends[owner];
    const float *y = bwe_values_at(&walk->vectors, owner);
    const float *weights = bwe_weights_at(&walk->vectors, owner);
    vfloat best = v_all(INFINITY), index = v_all(0);
    for (; next < end; next += TOGETHER) {
        const float *leaf[TOGETHER];
        block_errors sums;
        EACH (b, TOGETHER)
            leaf[b] = walk->tree->leaves +
                      (walk->list[bwe_min(next + b, end - 1)] & PLACE_MASK) * (dim + 1) * BWE_FAN;
        measure_blocks(weighted, y, weights, dim, leaf, sums);
        vfloat least = best;
        EACH (b, TOGETHER)
            EACH (p, PIECES)
                least = v_min(sums[b][p], least);
        index = v_if_less(least, best, v_all(INFINITY), index);
        best = least;
        EACH (b, TOGETHER)
            EACH (p, PIECES)
                index = v_if_less(least, sums[b][p], index,
                                  v_min(v_load(leaf[b] + dim * BWE_FAN + p * LANES), index));
    }
    const vfloat least = v_least(best);
    *error = least[0];
    *cell = (uint32_t)v_least(v_if_less(least, best, v_all(INFINITY), index))[0];
}

/* From the root to the codewords. What it finds becomes the limits. */
static void walk_down(walker *walk, bool greedy, uint32_t *cells, float *errors)
{
    walk->listed = walk->vectors.count;
    for (uint32_t owner = 0; owner < walk->listed; owner++) {
        walk->list[owner] = owner << OWNER_SHIFT;
        walk->ends[owner] = owner + 1;
    }
    for (size_t level = 0; level < walk->tree->levels; level++)
        descend(walk, level, greedy);
    for (size_t owner = 0, next = 0; owner < walk->vectors.count; owner++) {
        if (walk->vectors.weights)
            search_leaves(true, walk, owner, next, &cells[owner], &errors[owner]);
        else
            search_leaves(false, walk, owner, next, &cells[owner], &errors[owner]);
        walk->limits[owner] = just_above(errors[owner]);
        next = bwe_max(next, walk->ends[owner]);
    }
    walk->work += LEAF_WORK * (walk->listed + 4 * walk->vectors.count);
}

/* This sums in another order than the leaves do, so it allows for the rounding of both. */
INLINE float limit_from_hint(const float *y, const float *weights, const float *codeword,
                             size_t dim)
{
    vfloat sum = v_all(0);
    for (size_t j = 0; j < dim; j += LANES) {
        const size_t width = bwe_min(LANES, dim - j);
        sum = add_error(true, sum, v_load_first(y + j, width) - v_load_first(codeword + j, width),
                        weights ? v_load_first(weights + j, width) : v_all(1));
    }
    return just_above(v_total(sum)[0] * (1 + (float)(dim + 8) * 0x1p-22F));
}

static void share_limits(walker *walk)
{
    float least = INFINITY;
    for (size_t i = 0; i < walk->vectors.count; i++)
        least = walk->limits[i] < least ? walk->limits[i] : least;
    for (size_t i = 0; i < walk->vectors.count; i++)
        walk->limits[i] = least;
}

/* The nearest box at each level leads to a codeword that is only fairly near. In a deep tree it
 * pays to look through the leaves close by for a better one first. */
static void tighten_limits(walker *walk, uint32_t *cells, float *errors)
{
    float greedy[BWE_SCAN] = {0};
    for (size_t i = 0; i < walk->vectors.count; i++) {
        greedy[i] = walk->limits[i];
        walk->limits[i] /= 8;
    }
    walk_down(walk, false, cells, errors);
    for (size_t i = 0; i < walk->vectors.count; i++)
        walk->limits[i] = walk->limits[i] < greedy[i] ? walk->limits[i] : greedy[i];
}

static size_t walk_tree(const bwe_tree *tree, const bwe_vectors *vectors, bwe_walk_mode mode,
                        uint32_t *lists, uint32_t *cells, float *errors)
{
    walker walk = {tree, *vectors, lists, lists + bwe_walk_room(tree->size) / 2};
    if (mode == BWE_WALK_HINTED)
        for (size_t i = 0; i < vectors->count; i++)
            walk.limits[i] = limit_from_hint(bwe_values_at(vectors, i), bwe_weights_at(vectors, i),
                                             tree->codewords + cells[i] * tree->dim, tree->dim);
    else if (tree->levels)
        walk_down(&walk, true, cells, errors);
    if (mode == BWE_WALK_COLD && tree->levels >= DEEP_TREE)
        tighten_limits(&walk, cells, errors);
    if (mode == BWE_WALK_RIVALS)
        share_limits(&walk);
    walk_down(&walk, false, cells, errors);
    return walk.work;
}

enum { PATHS = 4, SIDES = 2 };

/* One vector's width of two blocks, for four paths. */
INLINE void extend_panel(const float *residuals, const float *scales, size_t dim,
                         const float *const codewords[SIDES], vfloat sums[PATHS][SIDES])
{
    EACH (i, PATHS)
        EACH (s, SIDES)
            sums[i][s] = v_all(0);
    for (size_t j = 0; j < dim; j++)
        EACH (s, SIDES) {
            const vfloat codeword = v_rounded(v_load(codewords[s] + j * BWE_FAN) * scales[j]);
            EACH (i, PATHS) {
                const vfloat difference = codeword - residuals[i * dim + j];
                sums[i][s] += difference * difference;
            }
        }
}

static void extend(const float *residuals, size_t paths, const float *scales, size_t dim,
                   const float *blocks, size_t count, float *errors, float *lows)
{
    for (size_t path = 0; path < paths; path += PATHS)
        for (size_t lane = 0; lane < BWE_FAN; lane += LANES) {
            vfloat least[PATHS], sums[PATHS][SIDES];
            EACH (i, PATHS)
                least[i] = v_all(INFINITY);
            for (size_t next = 0; next < count; next += SIDES) {
                const size_t block[SIDES] = {next, bwe_min(next + 1, count - 1)};
                const float *const codewords[SIDES] = {blocks + block[0] * dim * BWE_FAN + lane,
                                                       blocks + block[1] * dim * BWE_FAN + lane};
                extend_panel(residuals + path * dim, scales, dim, codewords, sums);
                EACH (i, PATHS)
                    EACH (s, SIDES) {
                        v_store(errors + ((path + i) * count + block[s]) * BWE_FAN + lane,
                                sums[i][s]);
                        least[i] = v_min(sums[i][s], least[i]);
                    }
            }
            EACH (i, PATHS)
                v_store(lows + (path + i) * BWE_FAN + lane, least[i]);
        }
}

static float reach(const float *errors, const float *radii, const float *stretches, size_t count)
{
    vfloat most = v_all(0);
    for (size_t i = 0; i < count; i += LANES) {
        const size_t width = bwe_min(LANES, count - i);
        const vfloat squared = v_load_first(errors + i, width) * v_load_first(stretches + i, width);
        most = v_max(v_load_first(radii + i, width) + v_sqrt(squared), most);
    }
    return -v_least(-most)[0];
}

/* Deals the errors to bins and takes the least of each: the rank-th of those will do. */
static float threshold(const float *errors, size_t blocks, size_t rank, float *bins)
{
    const size_t count = blocks * BWE_FAN, width = bwe_min(count, bwe_round_up(2 * rank, BWE_FAN));
    for (size_t bin = 0; bin < width; bin += LANES) {
        vfloat even = v_all(INFINITY), odd = even;
        size_t i = bin;
        for (; i + width < count; i += 2 * width) {
            even = v_min(v_load(errors + i), even);
            odd = v_min(v_load(errors + i + width), odd);
        }
        v_store(bins + bin, v_min(i < count ? v_min(v_load(errors + i), even) : even, odd));
    }
    if (rank > width)
        return INFINITY;
    vfloat most = v_all(0);
    for (size_t bin = 0; bin < width; bin += LANES) {
        const vfloat values = v_load(bins + bin);
        vint below = {0};
        for (size_t other = 0; other < width; other++)
            below -= v_all(bins[other]) < values;
        most = v_max(most, (vfloat)((below < (int32_t)rank) & (vint)values));
    }
    return -v_least(-most)[0];
}

static size_t select_up_to(const float *errors, size_t first, size_t blocks, float limit,
                           uint32_t *list)
{
    const vfloat above = v_all(just_above(limit));
    uint32_t *end = list;
    for (size_t i = first * BWE_FAN; i < (first + blocks) * BWE_FAN; i += LANES)
        end = v_list_bits(end, (uint32_t)i, v_less_bits(v_load(errors + i), above));
    return (size_t)(end - list);
}

BWE_DEFINE_KERNELS(nearest) = {scan_codewords, walk_tree, measure,     extend,
                               reach,          threshold, select_up_to};
