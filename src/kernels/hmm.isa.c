#include "kernels/hmm.h"

#include "bwekit/limits.h"
#include "kernels/dense.h"
#include "kernels/vector.h"

enum { GROUP = 8 }; /* rows of the matrix that are read side by side */

INLINE void add_rows(size_t count, const uint32_t *list, const float *from, const float *matrix,
                     size_t width, float *to)
{
    const float *rows[GROUP];
    vfloat factors[GROUP];
    UNROLL
    for (size_t i = 0; i < count; i++)
        rows[i] = matrix + list[i] * width, factors[i] = v_all(from[list[i]]);
    for (size_t j = 0; j < width; j += LANES) {
        vfloat sum = v_load(to + j);
        UNROLL
        for (size_t i = 0; i < count; i++)
            sum += factors[i] * v_load(rows[i] + j);
        v_store(to + j, sum);
    }
}

static void propagate_sparsely(const float *from, const float *matrix, size_t states, size_t width,
                               float *to)
{
    uint32_t list[BWE_MAX_STATES + LANES], *end = list;
    for (uint32_t s = 0; s < states; s += LANES)
        end = v_list_bits(end, s, v_less_bits(v_all(0), v_load(from + s)));
    memset(to, 0, width * sizeof *to);
    const uint32_t *next = list;
    for (; next + GROUP <= end; next += GROUP)
        add_rows(GROUP, next, from, matrix, width, to);
    for (; next + GROUP / 2 <= end; next += GROUP / 2)
        add_rows(GROUP / 2, next, from, matrix, width, to);
    for (; next < end; next++)
        add_rows(1, next, from, matrix, width, to);
}

/* The sparse product loads a row of the matrix for each sequence, and the dense one for several at
 * once. A sparse row costs as much as so many dense ones, and finding the rows as much as so many.
 */
enum { SPARSE_ROW_COST = LANES == 16 ? 4 : 3, LISTING_COST = 32 };

static void propagate(const float *from, const float *matrix, size_t count, size_t states,
                      size_t width, float *to)
{
    vint negated = {0};
    for (size_t at = 0; states > LISTING_COST && at < count * width; at += LANES)
        negated += v_load(from + at) > 0;
    const size_t nonzero = (size_t)-v_total(__builtin_convertvector(negated, vfloat))[0];
    if (nonzero * (count > 1 ? SPARSE_ROW_COST : 1) + count * LISTING_COST < count * states)
        for (size_t row = 0; row < count; row++)
            propagate_sparsely(from + row * width, matrix, states, width, to + row * width);
    else
        BWE_JOIN(bwe_dense_, BWE_TARGET)
            .multiply(&(bwe_product){count, width, states, from, width, 1, matrix, width}, to,
                      width);
}

/* Transition probabilities are at least 1e-8, so dropping a term under 1e-17 changes no sum by more
 * than 1e-9 of its value. */
INLINE vfloat drop_tiny(vfloat value)
{
    return v_if_less(v_all(1e-17F), value, value, v_all(0));
}

static void forward(float *alpha, const float *emissions, size_t count, size_t width, float *scales)
{
    for (size_t row = 0; row < count; row++) {
        vfloat sum = v_all(0);
        for (size_t at = row * width; at < (row + 1) * width; at += LANES)
            sum += v_load(alpha + at) * v_load(emissions + at);
        scales[row] = v_total(sum)[0];
    }
    for (size_t row = 0; row < count; row++) {
        const float inverse = 1 / scales[row];
        for (size_t at = row * width; at < (row + 1) * width; at += LANES)
            v_store(alpha + at, drop_tiny(v_load(alpha + at) * inverse * v_load(emissions + at)));
    }
}

static void backward(float *beta, const float *alpha, float *emissions, size_t count, size_t width,
                     const float *scales)
{
    for (size_t row = 0; row < count; row++) {
        const float inverse = 1 / scales[row];
        for (size_t at = row * width; at < (row + 1) * width; at += LANES) {
            const vfloat future = v_load(beta + at), posterior = future * v_load(alpha + at);
            const vfloat least = v_all(BWE_LEAST_STATE_POSTERIOR);
            const vfloat message = future * inverse * v_load(emissions + at);
            v_store(emissions + at, v_if_less(least, posterior, message, v_all(0)));
            v_store(beta + at, v_if_less(least, posterior, posterior, v_all(0)));
        }
    }
}

BWE_DEFINE_KERNELS(hmm) = {propagate, forward, backward};
