#include "kernels/gaussian.h"

#include "base/memory.h"
#include "kernels/vector.h"

#include <float.h>

/* A tile is processed WIDE vectors at a time where it has that many, so that independent operations
 * overlap and whole cache lines are used. Each function NAME_part handles `vectors` of them, from
 * column t on. */
enum { WIDE = 4 };
#define EACH_VECTOR                                                                                \
    UNROLL                                                                                         \
    for (size_t v = 0, at = 0; v < vectors; v++, at += LANES)
#define ACROSS_TILE_BY(most, operation, ...)                                                       \
    do {                                                                                           \
        size_t t = 0;                                                                              \
        for (; t + LANES * (most) < frames + LANES; t += LANES * (most))                           \
            operation(most, t, __VA_ARGS__);                                                       \
        for (; t < frames; t += LANES)                                                             \
            operation(1, t, __VA_ARGS__);                                                          \
    } while (0)
#define ACROSS_TILE(...) ACROSS_TILE_BY(WIDE, __VA_ARGS__)

INLINE void expand_part(size_t vectors, size_t t, float *tile, size_t frames, size_t dim,
                        const float *centre, const float *gain, bool squares)
{
    float *z = tile + BWE_TILE + t, *product = z + dim * BWE_TILE;
    const vfloat lanes = __builtin_convertvector(v_lane_numbers(), vfloat) + (float)t;
    EACH_VECTOR
        v_store(tile + t + at, v_all(1));
    for (size_t d = 0; d < dim; d++) {
        const vfloat middle = v_all(centre[d]), factor = v_all(gain[d]);
        EACH_VECTOR {
            vfloat value = (v_load(z + d * BWE_TILE + at) - middle) * factor;
            value = v_if_less(lanes + (float)at, v_all((float)frames), value, v_all(0));
            v_store(z + d * BWE_TILE + at, value);
            if (squares)
                v_store(product + d * BWE_TILE + at, value * value);
        }
    }
}

static void expand(float *tile, size_t frames, size_t dim, const float *centre, const float *gain,
                   bool squares)
{
    ACROSS_TILE(expand_part, tile, frames, dim, centre, gain, squares);
}

/* So many rows of L z are summed in registers at once. */
enum { TRIANGLE_ROWS = REGISTERS == 32 ? 5 : 6, TRIANGLE_VECTORS = REGISTERS == 32 ? 4 : 2 };

/* Takes the squares of rows `first` to first + rows - 1 from the scores. */
INLINE void subtract_squares(size_t rows, size_t vectors, size_t first, const float *z,
                             const float *triangle, vfloat *scores)
{
    const float *row[TRIANGLE_ROWS];
    vfloat sums[TRIANGLE_ROWS][WIDE], column[WIDE];
    UNROLL
    for (size_t i = 0; i < rows; i++) {
        row[i] = i ? row[i - 1] + first + i + 1 : triangle + first * (first + 3) / 2 + 1;
        EACH_VECTOR
            sums[i][v] = v_all(row[i][-1]);
    }
    for (size_t j = 0; j < first; j++) {
        EACH_VECTOR
            column[v] = v_load(z + j * BWE_TILE + at);
        UNROLL
        for (size_t i = 0; i < rows; i++)
            EACH_VECTOR
                sums[i][v] += row[i][j] * column[v];
    }
    UNROLL
    for (size_t j = 0; j < rows; j++) {
        EACH_VECTOR
            column[v] = v_load(z + (first + j) * BWE_TILE + at);
        UNROLL
        for (size_t i = j; i < rows; i++)
            EACH_VECTOR
                sums[i][v] += row[i][first + j] * column[v];
        EACH_VECTOR
            scores[v] -= sums[j][v] * sums[j][v];
    }
}

INLINE void score_part(size_t vectors, size_t t, const float *z, size_t dim, const float *triangle,
                       float constant, float *scores)
{
    vfloat score[WIDE];
    EACH_VECTOR
        score[v] = v_all(constant);
    size_t row = 0;
    for (; row < dim % TRIANGLE_ROWS; row++)
        subtract_squares(1, vectors, row, z + t, triangle, score);
    for (; row < dim; row += TRIANGLE_ROWS)
        subtract_squares(TRIANGLE_ROWS, vectors, row, z + t, triangle, score);
    EACH_VECTOR
        v_store(scores + t + at, score[v]);
}

static void score_full(const float *z, size_t frames, size_t dim, const float *triangle,
                       float constant, float *scores)
{
    ACROSS_TILE_BY(TRIANGLE_VECTORS, score_part, z, dim, triangle, constant, scores);
}

INLINE void max_part(size_t vectors, size_t t, const float *tile, size_t rows, float *peak)
{
    vfloat best[WIDE];
    EACH_VECTOR
        best[v] = v_all(-FLT_MAX);
    for (size_t row = 0; row < rows; row++)
        EACH_VECTOR
            best[v] = v_max(v_load(tile + row * BWE_TILE + t + at), best[v]);
    EACH_VECTOR
        v_store(peak + t + at, best[v]);
}

static void column_max(const float *tile, size_t frames, size_t rows, float *peak)
{
    ACROSS_TILE(max_part, tile, rows, peak);
}

INLINE void scale_rows(size_t vectors, float *rows, size_t count, const vfloat *factor)
{
    for (float *row = rows; row < rows + count * BWE_TILE; row += BWE_TILE)
        EACH_VECTOR
            v_store(row + at, v_load(row + at) * factor[v]);
}

/* 2^bits, or 0 if that is under 2^-cutoff */
INLINE vfloat likelihood(vfloat bits, float cutoff)
{
    return v_if_less(v_all(-cutoff), bits, v_exp2(bits), v_all(0));
}

INLINE void softmax_part(size_t vectors, size_t t, float *scores, size_t groups, size_t size,
                         const float *peak, float *sums)
{
    vfloat best[WIDE], sum[WIDE];
    EACH_VECTOR
        best[v] = v_load(peak + t + at);
    for (size_t group = 0; group < groups; group++) {
        float *rows = scores + group * size * BWE_TILE + t;
        EACH_VECTOR
            sum[v] = v_all(0);
        for (float *row = rows; row < rows + size * BWE_TILE; row += BWE_TILE)
            EACH_VECTOR {
                const vfloat value = likelihood(v_load(row + at) - best[v], BWE_NEGLIGIBLE_BITS);
                sum[v] += value;
                v_store(row + at, size > 1 ? value : v_if_less(v_all(0), value, v_all(1), value));
            }
        EACH_VECTOR
            v_store(sums + group * BWE_TILE + t + at, sum[v]);
        if (size > 1) {
            EACH_VECTOR
                sum[v] = 1 / v_max(sum[v], v_all(FLT_MIN));
            scale_rows(vectors, rows, size, sum);
        }
    }
}

static void softmax(float *scores, size_t frames, size_t groups, size_t size, const float *peak,
                    float *sums)
{
    if (size > 1)
        ACROSS_TILE(softmax_part, scores, groups, size, peak, sums);
    else
        ACROSS_TILE(softmax_part, scores, groups, 1, peak, sums);
}

enum { LISTED_ROWS = 64, TILE_VECTORS = BWE_TILE / LANES };

/* Lists the offsets of the vectors in which some score is over the bound of its column, and returns
 * how many there are. */
static size_t list_vectors(const float *scores, size_t rows, const vfloat *bounds, uint16_t *list)
{
    size_t count = 0;
    for (size_t first = 0; first < rows * BWE_TILE; first += BWE_TILE) {
        UNROLL
        for (size_t v = 0; v < TILE_VECTORS; v++) {
            list[count] = (uint16_t)(first + v * LANES);
            count += v_less_bits(bounds[v], v_load(scores + first + v * LANES)) != 0;
        }
    }
    return count;
}

/* Few Gaussians matter to a frame, and they are much the same for its neighbours, so most vectors
 * need no exponential. Listing the others first avoids a branch that could not be predicted. */
static void exponentiate(float *scores, size_t frames, size_t rows, const float *peak, float *sums,
                         float least, uint64_t *marks)
{
    const vfloat lanes = __builtin_convertvector(v_lane_numbers(), vfloat);
    vfloat best[TILE_VECTORS], bounds[TILE_VECTORS], sum[TILE_VECTORS];
    for (size_t v = 0; v < TILE_VECTORS; v++) {
        best[v] = v_if_less(lanes + (float)(v * LANES), v_all((float)frames),
                            v_load(peak + v * LANES), v_all(INFINITY));
        bounds[v] = best[v] - (FLT_MANT_DIG + 1);
        sum[v] = v_all(0);
    }
    memset(marks, 0, rows * sizeof *marks);
    for (size_t row = 0; row < rows; row += LISTED_ROWS) {
        uint16_t list[LISTED_ROWS * TILE_VECTORS];
        float *values = scores + row * BWE_TILE;
        const size_t count = list_vectors(values, bwe_min(LISTED_ROWS, rows - row), bounds, list);
        for (size_t i = 0; i < count; i++) {
            const size_t at = list[i], t = at % BWE_TILE;
            const vfloat value = likelihood(v_load(values + at) - best[t / LANES], FLT_MANT_DIG);
            v_store(values + at, value);
            sum[t / LANES] += value;
            marks[row + at / BWE_TILE] |= (uint64_t)v_less_bits(v_all(least), value) << t;
        }
    }
    for (size_t t = 0; t < frames; t += LANES)
        v_store(sums + t, sum[t / LANES]);
}

INLINE void weight_part(size_t vectors, size_t t, float *tile, size_t groups, size_t size,
                        const float *weights)
{
    for (size_t group = 0; group < groups; group++) {
        vfloat weight[WIDE];
        EACH_VECTOR
            weight[v] = v_load(weights + group * BWE_TILE + t + at);
        scale_rows(vectors, tile + group * size * BWE_TILE + t, size, weight);
    }
}

static void weight_rows(float *tile, size_t frames, size_t groups, size_t size,
                        const float *weights)
{
    ACROSS_TILE(weight_part, tile, groups, size, weights);
}

static void column_dot(const float *a, const float *b, size_t frames, size_t rows, float *sum)
{
    for (size_t t = 0; t < frames; t += LANES) {
        vfloat total = v_all(0);
        for (size_t at = t; at < rows * BWE_TILE; at += BWE_TILE)
            total += v_load(a + at) * v_load(b + at);
        v_store(sum + t, total);
    }
}

static void add_log2(const float *values, size_t frames, double *logs)
{
    for (size_t t = 0; t < frames; t += LANES)
        v_add_to_doubles(logs + t, v_log2(v_load(values + t)));
}

static void mark(const float *tile, size_t frames, size_t rows, float least, uint64_t *marks)
{
    for (size_t row = 0; row < rows; row++) {
        uint64_t bits = 0;
        UNROLL
        for (size_t t = 0; t < BWE_TILE; t += LANES)
            bits |= (uint64_t)v_less_bits(v_all(least), v_load(tile + row * BWE_TILE + t)) << t;
        marks[row] = bits & UINT64_MAX >> (BWE_TILE - frames);
    }
}

BWE_DEFINE_KERNELS(gaussian) = {expand,      score_full, column_max, softmax, exponentiate,
                                weight_rows, column_dot, add_log2,   mark};
