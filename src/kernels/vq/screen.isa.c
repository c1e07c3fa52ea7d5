#include "kernels/vq/screen.h"

#include "base/memory.h"
#include "kernels/vector_integers.h"
#include "kernels/vq/bounds.h"

enum { VECTORS = BWE_QUERIES / LANES, SUMS = 8 };

typedef struct {
    vint pairs[BWE_MAX_SCREEN_DIM / 2][VECTORS];
    vint limits[VECTORS]; /* negated */
} lane_images;

/* Makes the images of SIMD vector v of the queries, and the limits that the score of a codeword
 * must be under. The radius allows for rounding, which moves each image by at most sqrt(dim) / 2.
 * The margin allows for the rounding of the limit itself. Returns false if a query or its error is
 * too large for 32 bits. */
INLINE bool make_images(const bwe_scan *scan, size_t queries, const bwe_screen_images *images,
                        size_t v, lane_images *out)
{
    const vint used = v_lane_numbers() + (int32_t)(v * LANES) < (int32_t)queries;
    const float ball = (float)BWE_IMAGE_RADIUS * BWE_IMAGE_RADIUS, margin = 4096;
    vfloat squared = v_all(0);
    for (size_t j = 0; j < scan->dim; j++) {
        const vfloat value = v_load(scan->values + j * BWE_QUERIES + v * LANES) - images->origin[j];
        /* This constant leaves the nearest integer in the low bits. */
        const vfloat shifted = (vfloat)((vint)(value * images->scale) & used) + 0x1.8p23F;
        const vbits low = (vbits)shifted & 0xffff;
        out->pairs[j / 2][v] = (vint)(j % 2 ? (vbits)out->pairs[j / 2][v] | low << 16 : low);
        squared += (shifted - 0x1.8p23F) * (shifted - 0x1.8p23F);
    }
    const vfloat radius =
        v_sqrt(v_load(scan->errors + v * LANES) + BWE_UNDERFLOW_MARGIN) * images->scale * 1.0001F +
        (sqrtf((float)scan->dim) + 1);
    const vfloat limit =
        (v_min(radius * radius, v_all(ball)) - v_min(squared, v_all(ball))) / 2 + margin;
    out->limits[v] = (-__builtin_convertvector(limit, vint) & used) | (~used & 1);
    const unsigned all = (1U << LANES) - 1;
    return v_less_bits(squared, v_all(ball)) == all &&
           v_less_bits((vfloat)((vint)(radius * radius) & used), v_all(ball)) == all;
}

/* Appends those of list[codewords] that score under the limit of any query. The queries fill
 * `vectors` SIMD vectors, and vectors times codewords is at most SUMS. */
INLINE uint32_t *screen_some(size_t pairs, size_t vectors, size_t codewords,
                             const lane_images *queries, const int32_t *rows, const uint32_t *list,
                             uint32_t *end)
{
    const int32_t *row[SUMS];
    vint sums[SUMS];
    EACH (i, codewords) {
        row[i] = rows + list[i] * (pairs + 1);
        EACH (v, vectors)
            sums[i * vectors + v] = queries->limits[v] + row[i][0];
    }
    UNROLL_BY(5)
    for (size_t j = 0; j < pairs; j++)
        EACH (i, codewords)
            EACH (v, vectors)
                sums[i * vectors + v] = v_add_products(sums[i * vectors + v], queries->pairs[j][v],
                                                       (vint){0} + row[i][1 + j]);
    EACH (i, codewords) {
        vint signs = {0};
        EACH (v, vectors)
            signs |= sums[i * vectors + v];
        *end = list[i];
        end += v_less_integer_bits(signs, (vint){0}) != 0;
    }
    return end;
}

INLINE size_t screen_list(size_t pairs, size_t vectors, const lane_images *queries,
                          const int32_t *rows, const uint32_t *list, size_t count, uint32_t *kept)
{
    const size_t codewords = bwe_min(4, SUMS / vectors);
    uint32_t *end = kept;
    size_t next = 0;
    for (; next + codewords <= count; next += codewords)
        end = screen_some(pairs, vectors, codewords, queries, rows, list + next, end);
    while (next < count)
        *end++ = list[next++];
    return (size_t)(end - kept);
}

/* Ten columns, as of narrowband LSFs, get code with the loop over the columns unrolled. */
INLINE size_t screen_vectors(size_t vectors, const lane_images *queries,
                             const bwe_screen_images *images, const uint32_t *list, size_t count,
                             uint32_t *kept)
{
    const size_t pairs = (images->dim + 1) / 2;
    return pairs == 5 ? screen_list(5, vectors, queries, images->rows, list, count, kept)
                      : screen_list(pairs, vectors, queries, images->rows, list, count, kept);
}

static size_t screen(const bwe_scan *scan, size_t queries, const bwe_screen_images *images,
                     const uint32_t *list, size_t count, uint32_t *kept)
{
    lane_images lanes;
    for (size_t v = 0; v < VECTORS; v++)
        if (!make_images(scan, queries, images, v, &lanes)) {
            memmove(kept, list, count * sizeof *list);
            return count;
        }
    if (queries <= LANES)
        return screen_vectors(1, &lanes, images, list, count, kept);
    if (queries <= 2 * LANES)
        return screen_vectors(2, &lanes, images, list, count, kept);
    return screen_vectors(VECTORS, &lanes, images, list, count, kept);
}

BWE_DEFINE_KERNELS(screen) = {screen};
