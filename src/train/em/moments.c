#include "train/em/moments.h"

#include "base/algebra.h"
#include "kernels/dense.h"
#include "kernels/gaussian.h"
#include "parallel/parallel.h"

#include <math.h>
#include <string.h>

/* Leaving out posteriors under a millionth moves the likelihood by less than rounding does. On
 * speech most are, and adding only the others beats the whole product until one in four is left. */
static const float least_posterior = 1e-6F;
enum { SPARSE_ONE_IN = 4 };

/* A delicate Gaussian's variance is a small difference of large sums, so they need doubles. */
static void add_exactly(const bwe_gaussians *g, bwe_tile *tile, size_t k, double *restrict sums)
{
    const size_t dim = g->dim;
    const double *z = tile->exact;
    for (size_t t = 0; t < tile->frames; t++) {
        const double posterior = tile->shares[k * BWE_TILE + t];
        tile->shares[k * BWE_TILE + t] = 0;
        if (posterior <= least_posterior)
            continue;
        bwe_tile_standardize(tile, g, t, tile->exact);
        sums[0] += posterior;
        double *products = sums + 1 + dim;
        for (size_t i = 0; i < dim; i++) {
            const double weighted = posterior * z[i];
            const size_t partners = g->mixture->full ? dim - i : 1;
            sums[1 + i] += weighted;
            for (size_t j = 0; j < partners; j++)
                products[j] += weighted * z[i + j];
            products += partners;
        }
    }
}

void bwe_moments_add(const bwe_gaussians *g, bwe_tile *tile, bwe_moments_scratch scratch,
                     double *sums)
{
    const size_t count = g->mixture->count, width = bwe_moments_width(g), frames = tile->frames;
    for (size_t i = 0; i < g->delicates; i++)
        add_exactly(g, tile, g->delicate[i], sums + g->delicate[i] * width);
    bwe_dense()->transpose(tile->terms, BWE_TILE, g->terms, frames, scratch.terms, width);
    const size_t marked =
        bwe_gaussian()->mark(tile->shares, frames, count, least_posterior, scratch.marks);
    if (marked * SPARSE_ONE_IN < count * frames)
        bwe_gaussian()->add_marked(tile->shares, scratch.marks, count, scratch.terms, width, sums);
    else
        bwe_dense()->multiply_sum(
            &(bwe_product){count, width, frames, tile->shares, BWE_TILE, 1, scratch.terms, width},
            sums, width);
}

typedef struct {
    bwe_mixture *mixture;
    const bwe_gaussians *gaussians;
    const double *sums;
    double *spreads; /* [count][dim]: variances in the features' units, before the floor */
    double *scratch; /* [workers][2][dim][dim], if full */
} estimation;

/* Raises the eigenvalues that are under the floor to it. */
static void floor_eigenvalues(double *covariance, size_t dim, double *scratch)
{
    double *values = scratch, *vectors = scratch + dim * dim;
    for (size_t i = 0; i < dim * dim; i++)
        values[i] = covariance[i] - (i % (dim + 1) ? 0 : BWE_VARIANCE_FLOOR);
    if (bwe_cholesky(values, dim))
        return;
    memcpy(values, covariance, dim * dim * sizeof *values);
    bwe_eigen(values, dim, vectors);
    for (size_t e = 0; e < dim; e++) {
        const double lack = BWE_VARIANCE_FLOOR - values[e * dim + e], *vector = vectors + e * dim;
        for (size_t i = 0; lack > 0 && i < dim; i++)
            for (size_t j = 0; j < dim; j++)
                covariance[i * dim + j] += lack * (vector[i] * vector[j]);
    }
}

/* Leaves the count of frames in the Gaussian's weight. */
static void estimate_one(void *context, size_t k, int worker)
{
    const estimation *job = context;
    bwe_mixture *m = job->mixture;
    const double *sums = job->sums + k * bwe_moments_width(job->gaussians);
    const float *gain = job->gaussians->gain;
    const size_t dim = m->dim;
    m->weights[k] = sums[0];
    if (sums[0] < BWE_STARVED)
        return;
    double *mean = m->means + k * dim, *covariance = m->covariances + k * m->covariance_size;
    for (size_t i = 0; i < dim; i++)
        mean[i] = sums[1 + i] / sums[0];
    for (size_t i = 0, term = 1 + dim; i < dim; i++)
        for (size_t j = i; j < (m->full ? dim : i + 1); j++) {
            const double value = sums[term++] / sums[0] - mean[i] * mean[j];
            if (i == j)
                job->spreads[k * dim + i] = fmax(value, 0) / gain[i] / gain[i];
            if (m->full)
                covariance[i * dim + j] = covariance[j * dim + i] = value;
            else
                covariance[i] = fmax(value, BWE_VARIANCE_FLOOR) / gain[i] / gain[i];
        }
    if (m->full)
        floor_eigenvalues(covariance, dim, job->scratch + (size_t)worker * 2 * dim * dim);
    for (size_t i = 0; i < dim; i++) {
        mean[i] = m->centre[i] + mean[i] / gain[i];
        for (size_t j = 0; m->full && j < dim; j++)
            covariance[i * dim + j] /= (double)gain[i] * gain[j];
    }
}

/* Splits the Gaussian that has the most squared error along one column, along that column. */
static size_t reseed(const estimation *job, size_t starved)
{
    bwe_mixture *m = job->mixture;
    const size_t dim = m->dim;
    size_t donor = 0, column = 0;
    double most = -1;
    for (size_t k = 0; k < m->count; k++)
        for (size_t i = 0; m->weights[k] >= 2 * BWE_STARVED && i < dim; i++) {
            const double error = m->weights[k] * job->spreads[k * dim + i];
            if (error > most)
                most = error, donor = k, column = i;
        }
    const double step = 0.5 * sqrt(job->spreads[donor * dim + column]);
    job->spreads[donor * dim + column] /= 2;
    m->weights[starved] = m->weights[donor] /= 2;
    memmove(m->means + starved * dim, m->means + donor * dim, dim * sizeof(double));
    memmove(m->covariances + starved * m->covariance_size,
            m->covariances + donor * m->covariance_size, m->covariance_size * sizeof(double));
    m->means[starved * dim + column] += step;
    m->means[donor * dim + column] -= step;
    return donor;
}

bwe_status bwe_moments_estimate(bwe_mixture *m, const bwe_gaussians *gaussians, const double *sums,
                                bwe_pool *pool, size_t *donor, bwe_error *err)
{
    BWE_SCRATCH(arena);
    const size_t workers = (size_t)bwe_pool_threads(pool);
    estimation job = {m, gaussians, sums, BWE_NEW(&arena, m->count * m->dim, double),
                      BWE_NEW(&arena, m->full ? 2 * workers * m->covariance_size : 0, double)};
    BWE_TRY(bwe_arena_check(&arena, err));
    bwe_parallel_for(pool, m->count, estimate_one, &job);
    for (size_t k = 0; k < m->count; k++)
        donor[k] = m->weights[k] < BWE_STARVED ? reseed(&job, k) : k;
    for (double *weights = m->weights; weights < m->weights + m->count; weights += m->per_state) {
        double total = 0;
        for (size_t k = 0; k < m->per_state; k++)
            total += weights[k];
        for (size_t k = 0; k < m->per_state; k++)
            weights[k] /= total;
    }
    return BWE_OK;
}
