/* The M-step for the Gaussians. The moments are those of the standardized frames z, so the floors
 * are applied in those units, and the results are then converted to the units of the features. */
#include "train/em/em.h"

#include <math.h>
#include <string.h>

/* A Gaussian with fewer frames than this cannot be estimated, and is reseeded. */
static const double min_occupancy = 0.1;

typedef struct {
    const bwe_em_pass *pass;
    bwe_mixture *mixture;
    double *variances; /* [count][dim]: variances in the features' units, before the floor */
} estimation;

/* Sets the mean and the covariance of one Gaussian. Its weight is left holding the occupancy. */
static void estimate_one(void *context, size_t k, int worker)
{
    const estimation *job = context;
    bwe_mixture *m = job->mixture;
    const float *gain = job->pass->gaussians.gain;
    const size_t dim = m->dim;
    m->weights[k] = bwe_em_occupancy(job->pass, k);
    if (m->weights[k] < min_occupancy)
        return;
    double *covariance = m->covariances + k * m->covariance_size;
    bwe_em_sample_moments(job->pass, k, m->means + k * dim, covariance);
    for (size_t i = 0; i < dim; i++) {
        const double variance = covariance[m->full ? i * dim + i : i];
        job->variances[k * dim + i] = fmax(variance, 0) / gain[i] / gain[i];
        if (!m->full)
            covariance[i] = fmax(variance, BWE_VARIANCE_FLOOR) / gain[i] / gain[i];
    }
    if (!m->full)
        return;
    bwe_floor_eigenvalues(covariance, dim, BWE_VARIANCE_FLOOR, job->pass->workers[worker].floor);
    for (size_t i = 0; i < dim; i++)
        for (size_t j = 0; j < dim; j++)
            covariance[i * dim + j] /= (double)gain[i] * gain[j];
}

/* Finds the Gaussian and the column with the greatest sum of squared deviations, and splits that
 * Gaussian along that column. One half replaces the Gaussian `unused`. Returns the one it split. */
static size_t reseed(const estimation *job, size_t unused)
{
    bwe_mixture *m = job->mixture;
    const size_t dim = m->dim;
    size_t source = 0, column = 0;
    double most = -1;
    for (size_t k = 0; k < m->count; k++)
        for (size_t i = 0; m->weights[k] >= 2 * min_occupancy && i < dim; i++) {
            const double error = m->weights[k] * job->variances[k * dim + i];
            if (error > most)
                most = error, source = k, column = i;
        }
    const double step = 0.5 * sqrt(job->variances[source * dim + column]);
    job->variances[source * dim + column] /= 2;
    m->weights[unused] = m->weights[source] /= 2;
    memmove(m->means + unused * dim, m->means + source * dim, dim * sizeof(double));
    memmove(m->covariances + unused * m->covariance_size,
            m->covariances + source * m->covariance_size, m->covariance_size * sizeof(double));
    m->means[unused * dim + column] += step;
    m->means[source * dim + column] -= step;
    return source;
}

bwe_status bwe_em_maximize(const bwe_em_pass *pass, bwe_mixture *m, bwe_error *err)
{
    BWE_SCRATCH(arena);
    estimation job = {pass, m, BWE_NEW(&arena, m->count * m->dim, double)};
    BWE_TRY(bwe_arena_check(&arena, err));
    bwe_parallel_for(pass->pool, m->count, estimate_one, &job);
    for (size_t k = 0; k < m->count; k++)
        pass->split_from[k] = m->weights[k] < min_occupancy ? reseed(&job, k) : k;
    for (double *weights = m->weights; weights < m->weights + m->count; weights += m->per_state) {
        double total = 0;
        for (size_t k = 0; k < m->per_state; k++)
            total += weights[k];
        for (size_t k = 0; k < m->per_state; k++)
            weights[k] /= total;
    }
    return BWE_OK;
}
