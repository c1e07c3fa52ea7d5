#include "model/gaussians.h"

#include "base/algebra.h"
#include "bwekit/limits.h"
#include "kernels/dense.h"
#include "kernels/gaussian.h"

#include <float.h>
#include <math.h>
#include <string.h>

static const double tolerated_bits = 0.01 * M_LOG2E;

/* Near a Gaussian's mean, the magnitudes of the summands of its score add up to at most 4 times the
 * `magnitude` that prepare_one computes. Each summand is rounded to float. */
static const double rounding_per_magnitude = 4 * FLT_EPSILON;

/* A frame that scores this far under the peak of every Gaussian has such large terms that its
 * scores are inaccurate for all of them. */
static const double far_bits = 3000;

static size_t whitener_size(const bwe_gaussians *g)
{
    return g->mixture->full ? g->dim * g->dim : g->dim;
}

void bwe_gaussians_init(bwe_gaussians *g, const bwe_mixture *mixture, size_t first, size_t dim,
                        bwe_arena *arena)
{
    const size_t count = mixture->count;
    *g =
        (bwe_gaussians){mixture, first, dim, 1 + dim + (mixture->full ? dim * (dim + 1) / 2 : dim)};
    g->gain = BWE_NEW(arena, dim, float);
    g->constants = BWE_NEW(arena, count, float);
    g->coefficients = BWE_NEW(arena, (g->terms - 1) * count, float);
    g->whiteners = BWE_NEW(arena, whitener_size(g) * count, double);
    g->log_normalizers = BWE_NEW(arena, count, double);
    g->rounding = BWE_NEW(arena, count, double);
    g->ill_conditioned = BWE_NEW(arena, count, size_t);
}

void bwe_tile_init(bwe_tile *tile, const bwe_gaussians *g, bwe_arena *arena)
{
    *tile = (bwe_tile){.terms = BWE_NEW(arena, g->terms * BWE_TILE, float),
                       .responsibilities = BWE_NEW(arena, g->mixture->count * BWE_TILE, float),
                       .emissions = BWE_NEW(arena, g->mixture->states * BWE_TILE, float),
                       .level = BWE_NEW(arena, BWE_TILE, double),
                       .exact = BWE_NEW(arena, g->dim + g->mixture->count, double)};
}

static double covariance_of_z(const bwe_gaussians *g, size_t k, size_t i, size_t j)
{
    return bwe_mixture_covariance(g->mixture, k, g->first + i, g->first + j) * g->gain[i] *
           g->gain[j];
}

static double mean_of_z(const bwe_gaussians *g, size_t k, size_t i)
{
    const bwe_mixture *m = g->mixture;
    return (m->means[k * m->dim + g->first + i] - m->centre[g->first + i]) * g->gain[i];
}

/* Writes the matrix W for which W'W is the inverse of the covariance, or only its diagonal. Returns
 * log2 of its determinant, or NaN if the covariance is not positive definite. */
static double whiten(const bwe_gaussians *g, size_t k, double *whitener)
{
    const size_t dim = g->dim;
    const bool full = g->mixture->full;
    for (size_t i = 0; i < dim; i++)
        for (size_t j = 0; full && j < dim; j++)
            whitener[i * dim + j] = covariance_of_z(g, k, i, j);
    if (full && !bwe_inverse_cholesky(whitener, dim))
        return NAN;
    double log_determinant = 0;
    for (size_t i = 0; i < dim; i++) {
        if (!full)
            whitener[i] = 1 / sqrt(covariance_of_z(g, k, i, i));
        log_determinant += log2(whitener[full ? i * dim + i : i]);
    }
    return log_determinant;
}

/* Element (i, j) of the inverse covariance, for i <= j. */
static double precision(const bwe_gaussians *g, const double *whitener, size_t i, size_t j)
{
    if (!g->mixture->full)
        return whitener[i] * whitener[i];
    double sum = 0;
    for (size_t row = j; row < g->dim; row++)
        sum += whitener[row * g->dim + i] * whitener[row * g->dim + j];
    return sum;
}

/* Expands the score, log_normalizer - log2(e) (z - mean)' W'W (z - mean) / 2, in powers of z. */
static void prepare_one(void *context, size_t k, int worker)
{
    (void)worker;
    const bwe_gaussians *g = context;
    const size_t dim = g->dim;
    double *whitener = g->whiteners + k * whitener_size(g);
    g->log_normalizers[k] =
        log2(g->mixture->weights[k]) + whiten(g, k, whitener) - 0.5 * (double)dim * log2(2 * M_PI);
    double mean[BWE_MAX_DIM], extent[BWE_MAX_DIM], slope[BWE_MAX_DIM];
    for (size_t i = 0; i < dim; i++) {
        mean[i] = mean_of_z(g, k, i);
        extent[i] = fabs(mean[i]) + sqrt(covariance_of_z(g, k, i, i));
        slope[i] = 0;
    }
    float *linear = g->coefficients + k * (g->terms - 1), *quadratic = linear + dim;
    double constant = g->log_normalizers[k], magnitude = 0;
    for (size_t i = 0; i < dim; i++) {
        for (size_t j = i; j < (g->mixture->full ? dim : i + 1); j++) {
            const double factor = (i == j ? -0.5 : -1) * M_LOG2E * precision(g, whitener, i, j);
            *quadratic++ = (float)factor;
            slope[i] -= factor * mean[j];
            slope[j] -= factor * mean[i];
            constant += factor * mean[i] * mean[j];
            magnitude += fabs(factor) * extent[i] * extent[j];
        }
        linear[i] = (float)slope[i];
    }
    g->constants[k] = (float)constant;
    g->rounding[k] = rounding_per_magnitude * magnitude;
}

bwe_status bwe_gaussians_prepare(bwe_gaussians *g, bwe_executor *executor, const char *name,
                                 bwe_error *err)
{
    const bwe_mixture *m = g->mixture;
    g->log_jacobian = 0;
    for (size_t i = 0; i < g->dim; i++) {
        g->gain[i] = 1 / m->scale[g->first + i];
        g->log_jacobian += log2((double)g->gain[i]);
    }
    bwe_run_tasks(executor, m->count, prepare_one, g);
    g->ill_count = 0;
    g->lowest_safe_score = INFINITY;
    for (size_t k = 0; k < m->count; k++) {
        if (!isfinite(g->log_normalizers[k]) || !isfinite(g->constants[k]))
            return bwe_fail(err, BWE_EDATA, "%s: Gaussian %zu has an impossible mean or covariance",
                            name, k);
        if (g->rounding[k] > tolerated_bits)
            g->ill_conditioned[g->ill_count++] = k;
        g->lowest_safe_score = fmin(g->lowest_safe_score, g->log_normalizers[k] - far_bits);
    }
    return BWE_OK;
}

void bwe_tile_load(bwe_tile *tile, const bwe_gaussians *g, const float *values, size_t stride,
                   size_t frames)
{
    tile->values = values;
    tile->stride = stride;
    tile->frames = frames;
    bwe_dense()->transpose(values + g->first, stride, frames, g->dim, tile->terms + BWE_TILE,
                           BWE_TILE);
    bwe_gaussian()->expand(tile->terms, frames, g->dim, g->mixture->centre + g->first, g->gain,
                           g->mixture->full);
}

/* This keeps four partial sums, so that an addition need not wait for the one before. */
static double dot(const double *a, const double *b, size_t count)
{
    double sums[4] = {0};
    size_t i = 0;
    for (; i + 4 <= count; i += 4)
        for (size_t part = 0; part < 4; part++)
            sums[part] += a[i + part] * b[i + part];
    for (; i < count; i++)
        sums[0] += a[i] * b[i];
    return (sums[0] + sums[1]) + (sums[2] + sums[3]);
}

static double exact_score(const bwe_tile *tile, const bwe_gaussians *g, size_t k, size_t frame)
{
    const size_t dim = g->dim;
    const double *whitener = g->whiteners + k * whitener_size(g);
    const double *mean = g->mixture->means + k * g->mixture->dim + g->first;
    const float *values = tile->values + frame * tile->stride + g->first;
    double *difference = tile->exact, distance = 0;
    for (size_t i = 0; i < dim; i++) {
        difference[i] = (values[i] - mean[i]) * g->gain[i];
        const double whitened = g->mixture->full ? dot(whitener + i * dim, difference, i + 1)
                                                 : whitener[i] * difference[i];
        distance += whitened * whitened;
    }
    return g->log_normalizers[k] - 0.5 * M_LOG2E * distance;
}

/* Scores the ill-conditioned Gaussians again in double, on the frames where they may be near enough
 * to the best to matter. Returns whether there were any such frames. */
static bool rescore_ill_conditioned(bwe_tile *tile, const bwe_gaussians *g, const float *peak)
{
    bool changed = false;
    double worst = 0;
    for (size_t i = 0; i < g->ill_count; i++)
        worst = fmax(worst, g->rounding[g->ill_conditioned[i]]);
    const float margin = (float)(BWE_NEGLIGIBLE_BITS + 2 * worst);
    for (size_t i = 0; i < g->ill_count; i++) {
        float *scores = tile->responsibilities + g->ill_conditioned[i] * BWE_TILE;
        for (size_t t = 0; t < tile->frames; t++)
            if (scores[t] > peak[t] - margin) {
                scores[t] = (float)exact_score(tile, g, g->ill_conditioned[i], t);
                changed = true;
            }
    }
    return changed;
}

/* Scores one frame in double. Returns the best score, and stores all the scores relative to it. */
static double rescore_frame(bwe_tile *tile, const bwe_gaussians *g, size_t frame)
{
    double *scores = tile->exact + g->dim, best = -INFINITY;
    for (size_t k = 0; k < g->mixture->count; k++) {
        scores[k] = exact_score(tile, g, k, frame);
        best = fmax(best, scores[k]);
    }
    for (size_t k = 0; k < g->mixture->count; k++)
        tile->responsibilities[k * BWE_TILE + frame] = (float)fmax(scores[k] - best, -far_bits);
    return best;
}

void bwe_tile_score(bwe_tile *tile, const bwe_gaussians *g)
{
    const bwe_mixture *m = g->mixture;
    const bwe_gaussian_kernels *kernels = bwe_gaussian();
    const size_t frames = tile->frames;
    bwe_dense()->multiply(&(bwe_product){m->count, bwe_round_up(frames, BWE_PAD), g->terms - 1,
                                         g->coefficients, g->terms - 1, 1, tile->terms + BWE_TILE,
                                         BWE_TILE, g->constants},
                          tile->responsibilities, BWE_TILE);
    float peak[BWE_TILE];
    kernels->column_max(tile->responsibilities, frames, m->count, peak);
    if (g->ill_count && rescore_ill_conditioned(tile, g, peak))
        kernels->column_max(tile->responsibilities, frames, m->count, peak);
    const float lowest = (float)g->lowest_safe_score;
    int all_near = 1;
    for (size_t t = 0; t < frames; t++) {
        tile->level[t] = peak[t];
        all_near &= (peak[t] > lowest) & (peak[t] < FLT_MAX);
    }
    for (size_t t = 0; !all_near && t < frames; t++)
        if (!(peak[t] > lowest && peak[t] < FLT_MAX)) {
            tile->level[t] = rescore_frame(tile, g, t);
            peak[t] = 0;
        }
    kernels->softmax(tile->responsibilities, frames, m->states, m->per_state, peak,
                     tile->emissions);
}

void bwe_tile_score_density(bwe_tile *tile, const bwe_gaussians *g)
{
    bwe_tile_score(tile, g);
    bwe_gaussian()->add_log2(tile->emissions, tile->frames, tile->level);
}
