#include "model/gaussians.h"

#include "algebra/algebra.h"
#include "bwekit/limits.h"
#include "kernels/dense.h"
#include "kernels/gaussian.h"

#include <float.h>
#include <math.h>
#include <string.h>

static const double tolerated_bits = 0.01 * M_LOG2E;

/* Near a Gaussian's mean, the summands of its score, each of which is rounded to float, weigh at
 * most 4 times the magnitude that expand_diagonal or expand_full returns. */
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
    *g = (bwe_gaussians){mixture, first, dim, 1 + (mixture->full ? dim : 2 * dim),
                         .width = mixture->full ? dim * (dim + 3) / 2 : 2 * dim};
    g->gain = BWE_NEW(arena, dim, float);
    g->constants = BWE_NEW(arena, count, float);
    g->coefficients = BWE_NEW(arena, g->width * count, float);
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
                       .marks = BWE_NEW(arena, g->mixture->count, uint64_t),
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

/* How large z is near the mean. */
static double extent_of_z(const bwe_gaussians *g, size_t k, size_t i)
{
    return fabs(mean_of_z(g, k, i)) + sqrt(covariance_of_z(g, k, i, i));
}

/* The score is log_normalizer - log2(e) |W (z - mean)|^2 / 2. This expands it in powers of z. */
static double expand_diagonal(const bwe_gaussians *g, size_t k, const double *whitener)
{
    float *linear = g->coefficients + k * g->width, *quadratic = linear + g->dim;
    double constant = g->log_normalizers[k], magnitude = 0;
    for (size_t i = 0; i < g->dim; i++) {
        const double factor = -0.5 * M_LOG2E * (whitener[i] * whitener[i]);
        const double mean = mean_of_z(g, k, i), extent = extent_of_z(g, k, i);
        linear[i] = (float)(-2 * factor * mean);
        quadratic[i] = (float)factor;
        constant += factor * mean * mean;
        magnitude -= factor * extent * extent;
    }
    g->constants[k] = (float)constant;
    return magnitude;
}

/* This writes the rows [-W mean | W], times the root of log2(e) / 2. The rounding errors of
 * different rows are independent, so they add as squares. */
static double expand_full(const bwe_gaussians *g, size_t k, const double *whitener)
{
    const double factor = sqrt(0.5 * M_LOG2E);
    double mean[BWE_MAX_FULL_DIM], extent[BWE_MAX_FULL_DIM], squares = 0;
    float *row = g->coefficients + k * g->width;
    for (size_t i = 0; i < g->dim; row += i + 2, whitener += g->dim, i++) {
        mean[i] = mean_of_z(g, k, i);
        extent[i] = extent_of_z(g, k, i);
        double at_mean = 0, magnitude = 0;
        for (size_t j = 0; j <= i; j++) {
            row[1 + j] = (float)(factor * whitener[j]);
            at_mean += row[1 + j] * mean[j];
            magnitude += fabs(whitener[j]) * extent[j];
        }
        row[0] = (float)-at_mean;
        squares += magnitude * magnitude;
    }
    g->constants[k] = (float)g->log_normalizers[k];
    return sqrt(squares);
}

static void prepare_one(void *context, size_t k, int worker)
{
    (void)worker;
    const bwe_gaussians *g = context;
    double *whitener = g->whiteners + k * whitener_size(g);
    g->log_normalizers[k] = log2(g->mixture->weights[k]) + whiten(g, k, whitener) -
                            0.5 * (double)g->dim * log2(2 * M_PI);
    g->rounding[k] =
        rounding_per_magnitude * (g->mixture->full ? expand_full : expand_diagonal)(g, k, whitener);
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
        if (!isfinite(g->constants[k]) || !(g->rounding[k] < FLT_MAX))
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
                           !g->mixture->full);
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
        const double whitened = g->mixture->full ? bwe_dot(whitener + i * dim, difference, i + 1)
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

/* Leaves the scores in the responsibilities. A score less peak[t] is relative to the level. */
static void score(bwe_tile *tile, const bwe_gaussians *g, float *peak)
{
    const bwe_mixture *m = g->mixture;
    const bwe_gaussian_kernels *kernels = bwe_gaussian();
    const size_t frames = tile->frames;
    const float *z = tile->terms + BWE_TILE;
    for (size_t k = 0; m->full && k < m->count; k++)
        kernels->score_full(z, frames, g->dim, g->coefficients + k * g->width, g->constants[k],
                            tile->responsibilities + k * BWE_TILE);
    if (!m->full)
        bwe_dense()->multiply(&(bwe_product){m->count, bwe_round_up(frames, BWE_PAD), g->width,
                                             g->coefficients, g->width, 1, z, BWE_TILE,
                                             g->constants},
                              tile->responsibilities, BWE_TILE);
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
}

void bwe_tile_score(bwe_tile *tile, const bwe_gaussians *g)
{
    float peak[BWE_TILE];
    score(tile, g, peak);
    bwe_gaussian()->softmax(tile->responsibilities, tile->frames, g->mixture->states,
                            g->mixture->per_state, peak, tile->emissions);
}

void bwe_tile_score_density(bwe_tile *tile, const bwe_gaussians *g)
{
    float peak[BWE_TILE] = {0};
    score(tile, g, peak);
    bwe_gaussian()->exponentiate(tile->responsibilities, tile->frames, g->mixture->count, peak,
                                 tile->emissions, BWE_LEAST_POSTERIOR, tile->marks);
    bwe_gaussian()->add_log2(tile->emissions, tile->frames, tile->level);
}
