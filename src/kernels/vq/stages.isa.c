#include "kernels/vq/stages.h"

#include "base/memory.h"
#include "kernels/vector_integers.h"

enum {
    SHORTS = 2 * LANES,     /* in a SIMD vector */
    PER_PAIR = 32 / SHORTS, /* SIMD vectors in two blocks of BWE_PAD */
    MAX_VECTORS = 8,
    MIN_VECTORS = 64 / SHORTS,
};

typedef uint16_t vshorts __attribute__((vector_size(4 * LANES), aligned(2), may_alias));

INLINE vshorts least_of(vshorts a, vshorts b)
{
    return (vshorts)v_min_shorts((vint)a, (vint)b);
}

static void find_terms(const float *offsets, const int32_t *products, float factor, size_t count,
                       int16_t *terms)
{
    for (size_t k = 0; k < count; k += LANES) {
        const vfloat product =
            __builtin_convertvector((vint)v_load((const float *)products + k), vfloat);
        v_store_rounded(terms + k, v_load(offsets + k) + factor * product);
    }
}

/* Sums this many SIMD vectors of one path's estimates, from `column` on. */
INLINE void add_rows(size_t vectors, const bwe_table_stage *in, size_t path, size_t column,
                     int16_t *estimates, vshorts least[PER_PAIR])
{
    vshorts sums[MAX_VECTORS];
    EACH (v, vectors)
        sums[v] = ((const vshorts *)(in->terms + column))[v] + (uint16_t)in->path_errors[path];
    for (size_t r = 0; r < in->stage; r++) {
        const size_t row = in->first[r] + in->indices[path * in->parts + r];
        EACH (v, vectors)
            sums[v] += ((const vshorts *)(in->products + row * in->width + column))[v];
    }
    EACH (v, vectors) {
        ((vshorts *)(estimates + path * in->width + column))[v] = sums[v];
        least[v % PER_PAIR] = least_of(sums[v], least[v % PER_PAIR]);
    }
}

static void extend(const bwe_table_stage *stage, int16_t *estimates, float *minima)
{
    const bwe_table_stage in = *stage; /* a copy, which the stores cannot alias */
    for (size_t path = 0; path < in.paths; path++) {
        vshorts least[PER_PAIR];
        EACH (p, PER_PAIR)
            least[p] = (vshorts){0} + INT16_MAX;
        size_t column = 0;
        for (; column + MAX_VECTORS * SHORTS <= in.width; column += MAX_VECTORS * SHORTS)
            add_rows(MAX_VECTORS, &in, path, column, estimates, least);
        for (; column < in.width; column += MIN_VECTORS * SHORTS)
            add_rows(MIN_VECTORS, &in, path, column, estimates, least);
        int16_t pair[2][BWE_PAD];
        memcpy(pair, least, sizeof pair);
        for (size_t lane = 0; lane < BWE_PAD; lane++)
            minima[path * BWE_PAD + lane] =
                (float)(BWE_ESTIMATE_BIAS +
                        (pair[0][lane] < pair[1][lane] ? pair[0][lane] : pair[1][lane]));
    }
}

static void find_errors(const bwe_extensions *pairs, float *errors)
{
    const bwe_extensions in = *pairs;
    for (size_t i = 0; i < in.count; i++)
        errors[i] = v_squared_distance(in.residuals + in.paths[i] * in.dim,
                                       in.codewords + in.indices[i] * in.dim, in.dim);
}

static void subtract(const bwe_extensions *pairs, float *differences)
{
    const bwe_extensions in = *pairs;
    for (size_t i = 0; i < in.count; i++, differences += in.dim) {
        const float *residual = in.residuals + in.paths[i] * in.dim;
        const float *codeword = in.codewords + in.indices[i] * in.dim;
        if (in.dim < LANES) {
            v_store_first(differences,
                          v_load_first(residual, in.dim) - v_load_first(codeword, in.dim), in.dim);
            continue;
        }
        /* The last vector may overlap the one before. */
        for (size_t next = 0; next < in.dim; next += LANES) {
            const size_t j = bwe_min(next, in.dim - LANES);
            v_store(differences + j, v_load(residual + j) - v_load(codeword + j));
        }
    }
}

BWE_DEFINE_KERNELS(stages) = {find_terms, extend, find_errors, subtract};
