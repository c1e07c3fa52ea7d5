#include "kernels/vq/bounds.h"

#include "base/memory.h"
#include "kernels/vector_integers.h"

/* A panel is the codewords whose scores for BWE_QUERY_UNIT queries stay in registers. */
enum { VECTORS = LANES == 16 ? 4 : 2, PANEL = VECTORS * LANES };

INLINE vint load_integers(const void *from)
{
    return (vint)v_load(from);
}

static float centre(const float *y, const float *mean, float scale, size_t dim, float *to)
{
    vfloat sum = v_all(0);
    size_t j = 0;
    for (; j + LANES <= dim; j += LANES) {
        const vfloat value = (v_load(y + j) - v_load(mean + j)) * scale;
        v_store(to + j, value);
        sum += value * value;
    }
    const vfloat rest = (v_load_first(y + j, dim - j) - v_load_first(mean + j, dim - j)) * scale;
    v_store_first(to + j, rest, dim - j);
    return v_total(sum + rest * rest)[0];
}

static void round_image(const float *from, float factor, size_t width, int16_t *to)
{
    for (size_t j = 0; j < width; j += LANES)
        v_store_rounded(to + j, v_load(from + j) * factor);
}

static int32_t squared_length(const int16_t *image, size_t width)
{
    int32_t sum = 0;
    for (size_t j = 0; j < width; j++)
        sum += image[j] * image[j];
    return sum;
}

static void shorten(const int16_t *images, size_t stride, const bwe_image_size *sizes, size_t count,
                    size_t width, int16_t *to)
{
    enum { UNIT = BWE_IMAGE_UNIT };
    for (size_t i = 0; i < count; i++, images += stride, to += width) {
        int32_t rest = sizes[i].squared + images[width - 1] * images[width - 1];
        for (size_t j = 0; j < width; j += UNIT) {
            memcpy(to + j, images + j, UNIT * sizeof *to);
            rest -= squared_length(images + j, UNIT);
        }
        /* The 0.01 covers the rounding of the root. */
        to[width - 1] = (int16_t)(rest ? sqrtf((float)rest) + 1.01F : 0);
    }
}

typedef vint panel_scores[BWE_QUERY_UNIT][VECTORS];

INLINE void score_panel(const bwe_image_pairs *pairs, size_t query, size_t first, panel_scores sums)
{
    const size_t width = pairs->width;
    const int16_t *row = pairs->rows + query * pairs->stride,
                  *block = pairs->blocks + first * width;
    EACH (q, BWE_QUERY_UNIT)
        EACH (v, VECTORS)
            sums[q][v] = load_integers(pairs->offsets + first + v * LANES);
    if (VECTORS * LANES < BWE_PAD) /* the panel may begin inside a block */
        block += first % BWE_PAD * 2 - first % BWE_PAD * width;
    for (size_t j = 0; j < width; j += 2, block += 2 * BWE_PAD) {
        vint codewords[VECTORS];
        EACH (v, VECTORS)
            codewords[v] = load_integers(block + v * LANES / BWE_PAD * BWE_PAD * width +
                                         v * LANES % BWE_PAD * 2);
        EACH (q, BWE_QUERY_UNIT) {
            int32_t pair;
            memcpy(&pair, row + q * pairs->stride + j, sizeof pair);
            EACH (v, VECTORS)
                sums[q][v] = v_add_products(sums[q][v], codewords[v], (vint){0} + pair);
        }
    }
}

static void score_all(const bwe_image_pairs *given, int32_t *scores)
{
    const bwe_image_pairs pairs = *given; /* a copy, which the stores cannot alias */
    for (size_t first = 0; first < pairs.count; first += PANEL)
        for (size_t query = 0; query < pairs.queries; query += BWE_QUERY_UNIT) {
            panel_scores sums;
            score_panel(&pairs, query, first, sums);
            EACH (q, BWE_QUERY_UNIT)
                EACH (v, VECTORS)
                    v_store((float *)scores + (query + q) * pairs.count + first + v * LANES,
                            (vfloat)sums[q][v]);
        }
}

INLINE void mark_panel(const vint scores[VECTORS], int32_t limit, uint64_t *masks, size_t first)
{
    uint64_t bits = 0;
    EACH (v, VECTORS)
        bits |= (uint64_t)v_less_integer_bits(scores[v], (vint){0} + limit) << v * LANES;
    memcpy((char *)masks + first / 8, &bits, PANEL / 8);
}

static void mark_all(const bwe_image_pairs *given, const int32_t *limits, uint64_t *masks)
{
    const bwe_image_pairs pairs = *given;
    for (size_t first = 0; first < pairs.count; first += PANEL)
        for (size_t query = 0; query < pairs.queries; query += BWE_QUERY_UNIT) {
            panel_scores sums;
            score_panel(&pairs, query, first, sums);
            EACH (q, BWE_QUERY_UNIT)
                mark_panel(sums[q], limits[query + q], masks, (query + q) * pairs.count + first);
        }
}

static void mark(const int32_t *scores, size_t count, int32_t limit, uint64_t *masks)
{
    for (size_t first = 0; first < count; first += PANEL) {
        vint panel[VECTORS];
        EACH (v, VECTORS)
            panel[v] = load_integers(scores + first + v * LANES);
        mark_panel(panel, limit, masks, first);
    }
}

static size_t least(const int32_t *scores, size_t count)
{
    int32_t lowest = INT32_MAX;
    for (size_t i = 0; i < count; i++)
        lowest = scores[i] < lowest ? scores[i] : lowest;
    for (size_t i = 0; lowest < INT32_MAX; i += LANES) {
        const unsigned bits =
            v_less_integer_bits(load_integers(scores + i), (vint){0} + lowest + 1);
        if (bits)
            return i + (size_t)__builtin_ctz(bits);
    }
    return 0;
}

static void score_listed(const int16_t *query, const int16_t *rows, size_t width,
                         const int32_t *offsets, const uint32_t *list, size_t count,
                         int32_t *scores)
{
    enum { AT_ONCE = 4 };
    for (size_t next = 0; next < count; next += AT_ONCE) {
        uint32_t index[AT_ONCE];
        vint sums[AT_ONCE];
        EACH (i, AT_ONCE) {
            index[i] = list[bwe_min(next + i, count - 1)];
            sums[i] = (vint){0};
        }
        for (size_t j = 0; j < width; j += 2 * LANES)
            EACH (i, AT_ONCE)
                sums[i] += v_multiply_pairs(load_integers(query + j),
                                            load_integers(rows + index[i] * width + j));
        const vint totals = v_four_totals(sums);
        EACH (i, AT_ONCE)
            scores[next + i] = offsets[index[i]] + totals[i];
    }
    for (size_t i = 0; i < BWE_PAD; i += LANES)
        v_store((float *)scores + count + i, (vfloat)((vint){0} + INT32_MAX));
}

static float error(const float *y, const float *codeword, size_t dim)
{
    return v_squared_distance(y, codeword, dim);
}

BWE_DEFINE_KERNELS(bounds) = {centre,   round_image, squared_length, shorten,      score_all,
                              mark_all, mark,        least,          score_listed, error};
