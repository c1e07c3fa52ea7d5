/* The weighted squared error of LSFs only approximates their spectral distortion. It ignores that
 * the errors of two LSFs can add up or cancel within the measured band, and it holds only for small
 * errors. The two differ by about 10%, which is as much as the best paths of a search differ from
 * each other. So the encoder measures the true distortion of several paths, and takes the least. */
#include "bwekit/spectral.h"
#include "codec/loop.h"
#include "dsp/lsf_order.h"

#include <string.h>

/* These fill one AVX2 vector. Twice as many lower the distortion by only 0.3% more. */
enum { FINALISTS = 8 };

bwe_loop_search_state bwe_loop_rescoring_reserve(const bwe_loop *loop, bwe_arena *arena)
{
    bwe_loop searched = *loop;
    if (loop->codebook.parts == 1) /* it has no survivors, but needs room for the finalists */
        searched.codebook.survivors = FINALISTS;
    bwe_loop_search_state search = bwe_loop_search_reserve(&searched, arena);
    search.mbest.finalists = bwe_min(FINALISTS, search.mbest.survivors);
    return search;
}

void bwe_loop_rescore(const bwe_loop *loop, const bwe_loop_search_state *search, const float *y,
                      const float *weights, uint32_t *indices)
{
    const bwe_paths *paths = &search->mbest.paths;
    const size_t dim = loop->dim, parts = loop->codebook.parts;
    if (paths->count == 1)
        return;
    /* A path's residual is the error of its target, times the roots of the weights. */
    float to_radians[BWE_MAX_LSF_ORDER], decoded[FINALISTS][BWE_MAX_LSF_ORDER], sd_db[FINALISTS];
    for (size_t j = 0; j < dim; j++)
        to_radians[j] = loop->context.scale[loop->context.x_dim + j] / sqrtf(weights[j]);
    for (size_t path = 0; path < paths->count; path++) {
        for (size_t j = 0; j < dim; j++)
            decoded[path][j] = y[j] - to_radians[j] * paths->residuals[path * dim + j];
        bwe_order_lsfs(decoded[path], dim);
    }
    bwe_spectral_distortion(&loop->layout.y, y, 0, decoded[0], BWE_MAX_LSF_ORDER, paths->count,
                            sd_db);
    /* The penalty of a variable rate is in the units of the search, which are squared dB. */
    for (size_t path = 0; bwe_is_variable_rate(&loop->codebook) && path < paths->count; path++)
        sd_db[path] =
            sqrtf(sd_db[path] * sd_db[path] +
                  bwe_rate_penalty(&loop->codebook, paths->indices + path * parts, parts));
    size_t best = 0;
    for (size_t path = 1; path < paths->count; path++)
        best = sd_db[path] < sd_db[best] ? path : best;
    memcpy(indices, paths->indices + best * parts, parts * sizeof *indices);
}
