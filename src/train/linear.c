/* Training the linear predictor. It minimizes
 *
 *   E = sum_t |y_t - H'x_t - c|^2
 *
 * over H and the intercept c. With the means m and the covariances C of the training data, the
 * normal equations give
 *
 *   H = C_xx^-1 C_xy,  c = m_y - H'm_x
 *
 * They are solved in double, by a Cholesky factorization of the correlation matrix of x. */
#include "train/linear.h"

#include "base/algebra.h"
#include "kernels/dense.h"
#include "parallel/parallel.h"
#include "train/columns.h"

#include <string.h>

enum { BLOCK_FRAMES = 4096 };

/* The ridge that is added to the diagonal. It is just above the rounding error, so it makes the
 * matrix invertible when columns are constant or dependent, and otherwise has no visible effect. */
static const double least_ridge = 1e-14;

typedef struct {
    const bwe_dataset *data;
    const bool *chosen;
    size_t x_dim, y_dim, padded;
    double frames;
    float *centre, *scale;
    double *rows;    /* [workers][BWE_TILE][padded]: frames as [x | y | 1], less the centre */
    double *moments; /* [padded][padded]: the sum of their outer products, in the upper triangle */
    double *factor, *column, *solved_mean; /* the Cholesky factor, a column of H, and C_xx^-1 m_x */
    double *weights, *intercept;           /* H and c */
} regression;

static void accumulate_block(void *context, size_t block, int worker, double *sums)
{
    const regression *job = context;
    const size_t width = job->x_dim + job->y_dim;
    const size_t end = bwe_min((block + 1) * BLOCK_FRAMES, job->data->frames);
    double *rows = job->rows + (size_t)worker * BWE_TILE * job->padded;
    for (size_t first = block * BLOCK_FRAMES; first < end; first += BWE_TILE) {
        const size_t count = bwe_min(BWE_TILE, end - first);
        for (size_t t = 0; t < count; t++) {
            const float *frame = job->data->values + (first + t) * width;
            const bool counts = !job->chosen || job->chosen[first + t];
            for (size_t d = 0; d < width; d++)
                rows[t * job->padded + d] = counts ? (double)frame[d] - job->centre[d] : 0;
            rows[t * job->padded + width] = counts;
        }
        bwe_dense()->add_outer_products(rows, count, job->padded, sums);
    }
}

/* The centre is the mean rounded to float. This is the difference between them. */
static double offset_of_mean(const regression *job, size_t column)
{
    return job->moments[column * job->padded + job->x_dim + job->y_dim] / job->frames;
}

static double mean(const regression *job, size_t column)
{
    return job->centre[column] + offset_of_mean(job, column);
}

static double covariance(const regression *job, size_t a, size_t b)
{
    return job->moments[bwe_min(a, b) * job->padded + bwe_max(a, b)] / job->frames -
           offset_of_mean(job, a) * offset_of_mean(job, b);
}

static void factor_correlations(regression *job)
{
    const size_t n = job->x_dim;
    double ridge = least_ridge;
    do {
        for (size_t a = 0; a < n; a++)
            for (size_t b = 0; b < n; b++)
                job->factor[a * n + b] =
                    covariance(job, a, b) / job->scale[a] / job->scale[b] + (a == b ? ridge : 0);
        ridge *= 10;
    } while (!bwe_cholesky(job->factor, n));
}

/* Replaces v by C_xx^-1 v, and returns the dot product of that with m_x. */
static double solve(const regression *job, double *v)
{
    for (size_t i = 0; i < job->x_dim; i++)
        v[i] /= job->scale[i];
    bwe_cholesky_solve(job->factor, job->x_dim, v);
    double at_mean = 0;
    for (size_t i = 0; i < job->x_dim; i++) {
        v[i] /= job->scale[i];
        at_mean += v[i] * mean(job, i);
    }
    return at_mean;
}

/* Without an intercept, the normal equations have the matrix C_xx + m_x m_x'. Forming that sum
 * would round away the variance of a column with a large mean. So the fit with an intercept is
 * corrected by the Sherman-Morrison formula instead, which adds C_xx^-1 m_x c' / (1 + m_x' C_xx^-1
 * m_x) to H. */
static void fit(regression *job, bool intercept)
{
    factor_correlations(job);
    for (size_t i = 0; i < job->x_dim; i++)
        job->solved_mean[i] = mean(job, i);
    const double leverage = 1 + solve(job, job->solved_mean);
    for (size_t j = 0; j < job->y_dim; j++) {
        for (size_t i = 0; i < job->x_dim; i++)
            job->column[i] = covariance(job, i, job->x_dim + j);
        const double offset = mean(job, job->x_dim + j) - solve(job, job->column);
        job->intercept[j] = intercept ? offset : 0;
        for (size_t i = 0; i < job->x_dim; i++)
            job->weights[i * job->y_dim + j] =
                job->column[i] + (intercept ? 0 : job->solved_mean[i] * offset / leverage);
    }
}

bwe_status bwe_linear_fit(bwe_linear_map *map, const bwe_dataset *data, const bool *chosen,
                          bool intercept, bwe_pool *pool, bwe_arena *arena, bwe_error *err)
{
    BWE_SCRATCH(scratch);
    const size_t x_dim = data->layout.x.dim, y_dim = data->layout.y.dim, width = x_dim + y_dim;
    const size_t padded = bwe_round_up(width + 1, BWE_DOUBLE_PAD);
    const size_t workers = (size_t)bwe_pool_threads(pool);
    regression job = {.data = data,
                      .chosen = chosen,
                      .x_dim = x_dim,
                      .y_dim = y_dim,
                      .padded = padded,
                      .centre = BWE_NEW(arena, width, float),
                      .scale = BWE_NEW(&scratch, width, float),
                      .rows = BWE_NEW(&scratch, workers * BWE_TILE * padded, double),
                      .moments = BWE_NEW(&scratch, padded * padded, double),
                      .factor = BWE_NEW(&scratch, x_dim * x_dim, double),
                      .column = BWE_NEW(&scratch, x_dim, double),
                      .solved_mean = BWE_NEW(&scratch, x_dim, double),
                      .weights = BWE_NEW(arena, x_dim * y_dim, double),
                      .intercept = BWE_NEW(arena, y_dim, double)};
    BWE_TRY(bwe_arena_check(&scratch, err));
    BWE_TRY(bwe_arena_check(arena, err));
    BWE_TRY(bwe_measure_columns(data, chosen, pool, job.centre, job.scale, &job.frames, err));
    BWE_TRY(bwe_reduce(pool, bwe_divide_up(data->frames, BLOCK_FRAMES), accumulate_block, &job,
                       job.moments, padded * padded, err));
    fit(&job, intercept);
    *map = (bwe_linear_map){job.weights, job.intercept, job.centre, job.frames};
    return BWE_OK;
}

bwe_status bwe_linear_train(bwe_container **out, const bwe_dataset *data, bool intercept,
                            const bwe_training *training, bwe_error *err)
{
    *out = NULL;
    const size_t x_dim = data->layout.x.dim, y_dim = data->layout.y.dim;
    if (!x_dim || !y_dim)
        return bwe_fail_because(err, BWE_EDATA, BWE_CAUSE_SPLIT_UNKNOWN,
                                "the training data (%s) needs both x and y",
                                bwe_layout_describe(&data->layout).text);
    BWE_SCRATCH(scratch);
    bwe_linear_map map;
    BWE_TRY(bwe_linear_fit(&map, data, NULL, intercept, training->pool, &scratch, err));
    if (map.frames < (double)(x_dim + intercept))
        return bwe_fail(err, BWE_EDATA, "%.0f frames cannot settle %zu weights per column of y",
                        map.frames, x_dim + intercept);
    const bwe_array arrays[] = {{"weights", BWE_FLOAT64, x_dim, y_dim, map.weights},
                                {"intercept", BWE_FLOAT64, 1, y_dim, map.intercept},
                                {"centre", BWE_FLOAT32, 1, x_dim, map.centre}};
    return bwe_container_build(out, "linear", &data->layout, training->settings, arrays,
                               BWE_COUNT(arrays), err);
}
