#include "kernels/vq/nearest.h"

#include "base/memory.h"
#include "kernels/vector.h"

#include <float.h>

enum {
    PER_ROW = BWE_FANOUT / LANES, /* SIMD vectors in one row of a block */
    AT_ONCE = 4 / PER_ROW,        /* blocks summed at once, to hide the latency of additions */
    /* A scan keeps the errors of so many codewords and SIMD vectors of queries in registers. */
    SCAN_CODEWORDS = 4,
    SCAN_VECTORS = 2,
    /* An entry of the frontier has the number of a query above that of a node or leaf. */
    QUERY_SHIFT = 24,
    NODE_MASK = (1 << QUERY_SHIFT) - 1,
    DEEP_TREE = 3, /* levels */
    /* What it costs one query to visit a leaf or a node, in scanned codewords. */
    LEAF_COST = 22,
    NODE_COST = 56,
};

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
                    const size_t at = j * BWE_QUERIES + v * LANES;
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
    for (size_t lane = 0; lane < BWE_QUERIES; lane += SCAN_VECTORS * LANES)
        if (scan->weights)
            scan_lanes(true, scan, lane, codewords, list, count);
        else
            scan_lanes(false, scan, lane, codewords, list, count);
}

typedef vfloat block_errors[AT_ONCE][PER_ROW];

INLINE void block_distances(bool weighted, const float *y, const float *weights, size_t dim,
                            const float *const blocks[AT_ONCE], block_errors sums)
{
    EACH (b, AT_ONCE)
        EACH (p, PER_ROW)
            sums[b][p] = v_all(0);
    for (size_t j = 0; j < dim; j++) {
        const vfloat value = v_all(y[j]), weight = v_all(weighted ? weights[j] : 1);
        EACH (b, AT_ONCE)
            EACH (p, PER_ROW)
                sums[b][p] =
                    add_error(weighted, sums[b][p],
                              value - v_load(blocks[b] + j * BWE_FANOUT + p * LANES), weight);
    }
}

static void distances(const float *y, const float *weights, size_t dim, const float *blocks,
                      size_t stride, size_t count, float *errors)
{
    for (size_t next = 0; next < count; next += AT_ONCE) {
        const float *block[AT_ONCE];
        block_errors sums;
        EACH (b, AT_ONCE)
            block[b] = blocks + bwe_min(next + b, count - 1) * stride;
        if (weights)
            block_distances(true, y, weights, dim, block, sums);
        else
            block_distances(false, y, NULL, dim, block, sums);
        EACH (b, AT_ONCE)
            EACH (p, PER_ROW)
                v_store(errors + bwe_min(next + b, count - 1) * BWE_FANOUT + p * LANES, sums[b][p]);
    }
}

/* The tree is traversed breadth first, for all the queries together. The visits on one level are
 * independent, so none has to wait for the result of another or for a mispredicted branch. */
typedef struct {
    const bwe_tree *tree;
    bwe_vectors vectors;
    uint32_t *list, *spare; /* the frontier, which has `listed` entries, and room for the next */
    size_t listed, cost;
    float bounds[BWE_QUERIES];  /* each query's least error is known to be under this */
    uint32_t ends[BWE_QUERIES]; /* where each query's entries in the list end */
} traversal;

/* The error of the point in each child's box that is nearest to the query. */
INLINE void box_distances(bool weighted, const traversal *self, const float *boxes,
                          const uint32_t entry[AT_ONCE], block_errors sums)
{
    const size_t dim = self->tree->dim;
    const float *y[AT_ONCE], *weights[AT_ONCE], *box[AT_ONCE];
    EACH (b, AT_ONCE) {
        const size_t query = entry[b] >> QUERY_SHIFT;
        y[b] = bwe_values_at(&self->vectors, query);
        weights[b] = weighted ? self->vectors.weights + query * self->vectors.weight_stride : y[b];
        box[b] = boxes + (entry[b] & NODE_MASK) * dim * 2 * BWE_FANOUT;
        EACH (p, PER_ROW)
            sums[b][p] = v_all(0);
    }
    for (size_t j = 0; j < dim; j++)
        EACH (b, AT_ONCE)
            EACH (p, PER_ROW) {
                const float *low = box[b] + j * 2 * BWE_FANOUT + p * LANES;
                const vfloat value = v_all(y[b][j]);
                const vfloat inside = v_min(v_max(value, v_load(low)), v_load(low + BWE_FANOUT));
                sums[b][p] = add_error(weighted, sums[b][p], value - inside, v_all(weights[b][j]));
            }
}

/* Returns a mask with one bit set, that of the first among the least errors of a block. */
INLINE unsigned nearest_bit(const vfloat errors[PER_ROW])
{
    vfloat least = errors[0];
    EACH (p, PER_ROW)
        least = v_min(errors[p], least);
    least = v_least(least);
    unsigned farther = 0;
    EACH (p, PER_ROW)
        farther |= v_less_bits(least, errors[p]) << p * LANES;
    return ~farther & (farther + 1);
}

/* Replaces each node of the frontier by those of its children whose boxes are within the bound of
 * its query. A greedy step keeps only the nearest child. */
static void descend(traversal *self, size_t level, bool greedy)
{
    uint32_t *const children = self->spare, *end = children;
    const size_t listed = self->listed;
    memset(self->ends, 0, sizeof self->ends);
    for (size_t next = 0; next < listed; next += AT_ONCE) {
        uint32_t entry[AT_ONCE];
        block_errors sums;
        EACH (b, AT_ONCE)
            entry[b] = self->list[bwe_min(next + b, listed - 1)];
        if (self->vectors.weights)
            box_distances(true, self, self->tree->boxes[level], entry, sums);
        else
            box_distances(false, self, self->tree->boxes[level], entry, sums);
        EACH (b, AT_ONCE) {
            if (next + b >= listed)
                break;
            const uint32_t query = entry[b] >> QUERY_SHIFT;
            const uint32_t first = query << QUERY_SHIFT | (entry[b] & NODE_MASK) * BWE_FANOUT;
            if (greedy)
                *end++ = first + (uint32_t)__builtin_ctz(nearest_bit(sums[b]));
            else
                EACH (p, PER_ROW)
                    end = v_list_bits(end, first + p * LANES,
                                      v_less_bits(sums[b][p], v_all(self->bounds[query])));
            self->ends[query] = (uint32_t)(end - children);
        }
    }
    self->cost += NODE_COST * listed;
    self->spare = self->list;
    self->list = children;
    self->listed = (size_t)(end - children);
}

/* Finds the nearest codeword of one query in its leaves, which start at entry `next`. */
INLINE void search_leaves(bool weighted, const traversal *self, size_t query, size_t next,
                          uint32_t *cell, float *error)
{
    const size_t dim = self->tree->dim, end = self->ends[query];
    const float *y = bwe_values_at(&self->vectors, query);
    const float *weights = bwe_weights_at(&self->vectors, query);
    vfloat best = v_all(INFINITY), index = v_all(0);
    for (; next < end; next += AT_ONCE) {
        const float *leaf[AT_ONCE];
        block_errors sums;
        EACH (b, AT_ONCE)
            leaf[b] = self->tree->leaves +
                      (self->list[bwe_min(next + b, end - 1)] & NODE_MASK) * (dim + 1) * BWE_FANOUT;
        block_distances(weighted, y, weights, dim, leaf, sums);
        vfloat least = best;
        EACH (b, AT_ONCE)
            EACH (p, PER_ROW)
                least = v_min(sums[b][p], least);
        index = v_if_less(least, best, v_all(INFINITY), index);
        best = least;
        EACH (b, AT_ONCE)
            EACH (p, PER_ROW)
                index = v_if_less(least, sums[b][p], index,
                                  v_min(v_load(leaf[b] + dim * BWE_FANOUT + p * LANES), index));
    }
    const vfloat least = v_least(best);
    *error = least[0];
    *cell = (uint32_t)v_least(v_if_less(least, best, v_all(INFINITY), index))[0];
}

/* One pass from the root to the leaves. The errors that it finds become the new bounds. */
static void search_pass(traversal *self, bool greedy, uint32_t *cells, float *errors)
{
    self->listed = self->vectors.count;
    for (uint32_t query = 0; query < self->listed; query++) {
        self->list[query] = query << QUERY_SHIFT;
        self->ends[query] = query + 1;
    }
    for (size_t level = 0; level < self->tree->levels; level++)
        descend(self, level, greedy);
    for (size_t query = 0, next = 0; query < self->vectors.count; query++) {
        if (self->vectors.weights)
            search_leaves(true, self, query, next, &cells[query], &errors[query]);
        else
            search_leaves(false, self, query, next, &cells[query], &errors[query]);
        self->bounds[query] = just_above(errors[query]);
        next = bwe_max(next, self->ends[query]);
    }
    self->cost += LEAF_COST * (self->listed + 4 * self->vectors.count);
}

/* The error of a hinted codeword bounds the least error. It is summed in another order than in the
 * leaves, so the bound is widened by the rounding error of both sums. */
INLINE float bound_from_hint(const float *y, const float *weights, const float *codeword,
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

static void use_least_bound(traversal *self)
{
    float least = INFINITY;
    for (size_t i = 0; i < self->vectors.count; i++)
        least = self->bounds[i] < least ? self->bounds[i] : least;
    for (size_t i = 0; i < self->vectors.count; i++)
        self->bounds[i] = least;
}

/* The greedy pass finds a codeword that is only fairly near. In a deep tree, it pays to look for a
 * better one in the boxes within an eighth of that error, before making the exact pass. */
static void tighten_bounds(traversal *self, uint32_t *cells, float *errors)
{
    float greedy[BWE_QUERIES] = {0};
    for (size_t i = 0; i < self->vectors.count; i++) {
        greedy[i] = self->bounds[i];
        self->bounds[i] /= 8;
    }
    search_pass(self, false, cells, errors);
    for (size_t i = 0; i < self->vectors.count; i++)
        self->bounds[i] = self->bounds[i] < greedy[i] ? self->bounds[i] : greedy[i];
}

static size_t traverse(const bwe_tree *tree, const bwe_vectors *vectors, bwe_tree_mode mode,
                       uint32_t *frontier, uint32_t *cells, float *errors)
{
    traversal self = {tree, *vectors, frontier, frontier + bwe_frontier_size(tree->size) / 2};
    if (mode == BWE_HINTED)
        for (size_t i = 0; i < vectors->count; i++)
            self.bounds[i] = bound_from_hint(bwe_values_at(vectors, i), bwe_weights_at(vectors, i),
                                             tree->codewords + cells[i] * tree->dim, tree->dim);
    else if (tree->levels)
        search_pass(&self, true, cells, errors);
    if (mode == BWE_UNHINTED && tree->levels >= DEEP_TREE)
        tighten_bounds(&self, cells, errors);
    if (mode == BWE_BEST_QUERY_ONLY)
        use_least_bound(&self);
    search_pass(&self, false, cells, errors);
    return self.cost;
}

enum { PATHS = BWE_PATH_UNIT, BLOCKS = 2 };

/* The errors of four paths against LANES codewords from each of two blocks. */
INLINE void extend_panel(const float *residuals, const float *scales, size_t dim,
                         const float *const codewords[BLOCKS], vfloat sums[PATHS][BLOCKS])
{
    EACH (i, PATHS)
        EACH (s, BLOCKS)
            sums[i][s] = v_all(0);
    for (size_t j = 0; j < dim; j++)
        EACH (s, BLOCKS) {
            const vfloat codeword = v_rounded(v_load(codewords[s] + j * BWE_FANOUT) * scales[j]);
            EACH (i, PATHS) {
                const vfloat difference = codeword - residuals[i * dim + j];
                sums[i][s] += difference * difference;
            }
        }
}

static void extend(const float *residuals, size_t paths, const float *scales, size_t dim,
                   const float *blocks, size_t count, float *errors, float *minima)
{
    for (size_t path = 0; path < paths; path += PATHS)
        for (size_t lane = 0; lane < BWE_FANOUT; lane += LANES) {
            vfloat least[PATHS], sums[PATHS][BLOCKS];
            EACH (i, PATHS)
                least[i] = v_all(INFINITY);
            for (size_t next = 0; next < count; next += BLOCKS) {
                const size_t block[BLOCKS] = {next, bwe_min(next + 1, count - 1)};
                const float *const codewords[BLOCKS] = {blocks + block[0] * dim * BWE_FANOUT + lane,
                                                        blocks + block[1] * dim * BWE_FANOUT +
                                                            lane};
                extend_panel(residuals + path * dim, scales, dim, codewords, sums);
                EACH (i, PATHS)
                    EACH (s, BLOCKS) {
                        v_store(errors + ((path + i) * count + block[s]) * BWE_FANOUT + lane,
                                sums[i][s]);
                        least[i] = v_min(sums[i][s], least[i]);
                    }
            }
            EACH (i, PATHS)
                v_store(minima + (path + i) * BWE_FANOUT + lane, least[i]);
        }
}

static float search_radius(const float *errors, const float *radii, const float *ratios,
                           size_t count, float *search_radii)
{
    vfloat most = v_all(0);
    for (size_t i = 0; i < count; i += LANES) {
        const size_t width = bwe_min(LANES, count - i);
        const vfloat squared = v_load_first(errors + i, width) * v_load_first(ratios + i, width);
        const vfloat radius = v_load_first(radii + i, width) + v_sqrt(squared);
        v_store(search_radii + i, radius);
        most = v_max(radius, most);
    }
    return -v_least(-most)[0];
}

/* Distributes the errors over bins, and takes the minimum of each. At least `rank` errors are no
 * greater than the rank-th least of these minima. */
static float threshold(const float *errors, size_t blocks, size_t rank, float *bins)
{
    const size_t count = blocks * BWE_FANOUT,
                 width = bwe_min(count, bwe_round_up(2 * rank, BWE_FANOUT));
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
    if (rank == 1) {
        vfloat least = v_all(INFINITY);
        for (size_t bin = 0; bin < width; bin += LANES)
            least = v_min(v_load(bins + bin), least);
        return v_least(least)[0];
    }
    vfloat most = v_all(0);
    for (size_t bin = 0; bin < width; bin += LANES) {
        const vfloat values = v_load(bins + bin);
        vint counts[4] = {0}; /* several, to hide the latency of additions */
        for (size_t other = 0; other < width; other += 4)
            EACH (i, 4)
                counts[i] = v_count_less(counts[i], v_all(bins[other + i]), values);
        const vint below = counts[0] + counts[1] + counts[2] + counts[3];
        most = v_max(most, (vfloat)((below < (int32_t)rank) & (vint)values));
    }
    return -v_least(-most)[0];
}

static size_t select_up_to(const float *errors, size_t first, size_t blocks, float limit,
                           uint32_t *list)
{
    const vfloat above = v_all(just_above(limit));
    uint32_t *end = list;
    for (size_t i = first * BWE_FANOUT; i < (first + blocks) * BWE_FANOUT; i += LANES)
        end = v_list_bits(end, (uint32_t)i, v_less_bits(v_load(errors + i), above));
    return (size_t)(end - list);
}

BWE_DEFINE_KERNELS(nearest) = {scan_codewords, traverse,  distances,   extend,
                               search_radius,  threshold, select_up_to};
