#include "kernels/gaussian.h"

#include "kernels/vector.h"

#include <float.h>

/* A tile is processed WIDE vectors at a time where it has that many, so that independent operations
 * overlap and whole cache lines are used. Each function NAME_part handles `vectors` of them, from
 * column t on. */
enum { WIDE = 4 };
#define EACH_VECTOR                                                                                \
    UNROLL                                                                                         \
    for (size_t v = 0, at = 0; v < vectors; v++, at += LANES)
#define ACROSS_TILE(operation, ...)                                                                \
    for (size_t t = 0; t < frames;) {                                                              \
        if (frames - t > (WIDE - 1) * LANES) {                                                     \
            operation(WIDE, t, __VA_ARGS__);                                                       \
            t += WIDE * LANES;                                                                     \
        } else {                                                                                   \
            operation(1, t, __VA_ARGS__);                                                          \
            t += LANES;                                                                            \
        }                                                                                          \
    }

INLINE void expand_part(size_t vectors, size_t t, float *tile, size_t frames, size_t dim,
                        const float *centre, const float *gain, bool full)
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
            if (!full)
                v_store(product + d * BWE_TILE + at, value * value);
        }
    }
    for (size_t i = 0; full && i < dim; i++) {
        vfloat first[WIDE];
        EACH_VECTOR
            first[v] = v_load(z + i * BWE_TILE + at);
        for (size_t j = i; j < dim; j++, product += BWE_TILE)
            EACH_VECTOR
                v_store(product + at, first[v] * v_load(z + j * BWE_TILE + at));
    }
}

static void expand(float *tile, size_t frames, size_t dim, const float *centre, const float *gain,
                   bool full){ACROSS_TILE(expand_part, tile, frames, dim, centre, gain, full)}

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

static void column_max(const float *tile, size_t frames, size_t rows,
                       float *peak){ACROSS_TILE(max_part, tile, rows, peak)}

INLINE void scale_rows(size_t vectors, float *rows, size_t count, const vfloat *factor)
{
    for (float *row = rows; row < rows + count * BWE_TILE; row += BWE_TILE)
        EACH_VECTOR
            v_store(row + at, v_load(row + at) * factor[v]);
}

INLINE vfloat likelihood(vfloat bits)
{
    return v_if_less(v_all(-BWE_NEGLIGIBLE_BITS), bits, v_exp2(bits), v_all(0));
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
                const vfloat value = likelihood(v_load(row + at) - best[v]);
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
    if (size > 1) {
        ACROSS_TILE(softmax_part, scores, groups, size, peak, sums)
    } else {
        ACROSS_TILE(softmax_part, scores, groups, 1, peak, sums)
    }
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
    ACROSS_TILE(weight_part, tile, groups, size, weights)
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

static size_t mark(const float *tile, size_t frames, size_t rows, float least, uint64_t *marks)
{
    const uint64_t present = UINT64_MAX >> (BWE_TILE - frames);
    size_t count = 0;
    for (size_t row = 0; row < rows; row++) {
        uint64_t bits = 0;
        UNROLL
        for (size_t t = 0; t < BWE_TILE; t += LANES)
            bits |= (uint64_t)v_less_bits(v_all(least), v_load(tile + row * BWE_TILE + t)) << t;
        marks[row] = bits & present;
        count += (size_t)__builtin_popcountll(marks[row]);
    }
    return count;
}

enum { STRIP = LANES == 4 ? 2 * BWE_PAD : 3 * BWE_PAD }; /* floats that are summed in registers */

INLINE void add_strip(size_t vectors, const float *tile, const uint64_t *marks, size_t rows,
                      const float *terms, size_t width, double *sums)
{
    for (size_t row = 0; row < rows; row++) {
        if (!marks[row])
            continue;
        vfloat sum[STRIP / LANES] = {0};
        for (uint64_t bits = marks[row]; bits; bits &= bits - 1) {
            const size_t t = (size_t)__builtin_ctzll(bits);
            EACH_VECTOR
                sum[v] += tile[row * BWE_TILE + t] * v_load(terms + t * width + at);
        }
        EACH_VECTOR
            v_add_to_doubles(sums + row * width + at, sum[v]);
    }
}

static void add_marked(const float *tile, const uint64_t *marks, size_t rows, const float *terms,
                       size_t width, double *sums)
{
    size_t done = 0;
    for (; done + STRIP <= width; done += STRIP)
        add_strip(STRIP / LANES, tile, marks, rows, terms + done, width, sums + done);
    for (; done < width; done += BWE_PAD)
        add_strip(BWE_PAD / LANES, tile, marks, rows, terms + done, width, sums + done);
}

BWE_DEFINE_KERNELS(gaussian) = {expand,     column_max, softmax, weight_rows,
                                column_dot, add_log2,   mark,    add_marked};
