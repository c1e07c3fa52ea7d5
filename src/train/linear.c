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

#include "algebra/algebra.h"
#include "kernels/doubles.h"
#include "parallel/parallel.h"
#include "train/columns.h"
#include "train/outliers.h"
#include "train/segments.h"

#include <string.h>

/* The moments are summed in bands of rows, each by its own pass over the data. That keeps the
 * partial sums of the threads small, however many columns there are. */
enum { BLOCK_FRAMES = 2048, CHUNK_FRAMES = 128, BAND_ROWS = 192, TRIANGLE_ROWS = 48 };

/* The ridge that is added to the diagonal. It is just above the rounding error, so it makes the
 * matrix invertible when columns are constant or dependent, and otherwise has no visible effect. */
static const double least_ridge = 1e-14;

/* Outliers may raise the squared error on the other frames by this factor. */
static const double tolerated_harm = 1.02;
enum { COMPARED_FRAMES = 2048 };

typedef struct {
    const bwe_dataset *data;
    const bool *chosen;
    size_t x_dim, y_dim, stride;
    double frames;
    float *centre, *scale;
    double *terms; /* [workers][CHUNK_FRAMES][stride]: frames as [1 | x | y], less the centre */
    /* [1 + x_dim][stride]: the sums of the products of the terms, from the diagonal on */
    double *moments;
    size_t band_first, band_rows; /* the rows of the moments that are being summed */
    bwe_equations equations;      /* [C_xx | C_xy | m_x], with x scaled to unit variance */
    double *weights, *intercept;  /* H and c */
} regression;

/* Writes the terms that the band needs, for each chosen frame, and returns how many frames that is.
 */
static size_t load_terms(const regression *job, size_t first, size_t end, double *terms)
{
    const size_t width = job->x_dim + job->y_dim;
    size_t count = 0;
    for (size_t t = first; t < end; t++) {
        if (job->chosen && !job->chosen[t])
            continue;
        const float *frame = job->data->values + t * width;
        double *row = terms + count++ * job->stride;
        row[0] = 1;
        for (size_t d = bwe_max(job->band_first, 1) - 1; d < width; d++)
            row[1 + d] = (double)frame[d] - job->centre[d];
    }
    return count;
}

static void accumulate_block(void *context, size_t block, int worker, double *sums)
{
    const regression *job = context;
    const size_t stride = job->stride, top = job->band_first, bottom = top + job->band_rows;
    const size_t columns = bwe_round_up(1 + job->x_dim + job->y_dim, 8);
    const size_t end = bwe_min((block + 1) * BLOCK_FRAMES, job->data->frames);
    double *terms = job->terms + (size_t)worker * CHUNK_FRAMES * stride;
    for (size_t first = block * BLOCK_FRAMES; first < end; first += CHUNK_FRAMES) {
        const size_t count = load_terms(job, first, bwe_min(first + CHUNK_FRAMES, end), terms);
        for (size_t row = top; row < bottom; row += TRIANGLE_ROWS)
            bwe_doubles()->multiply_add(&(bwe_double_product){bwe_min(TRIANGLE_ROWS, bottom - row),
                                                              columns - row, count, terms + row, 1,
                                                              stride, terms + row, stride},
                                        1, sums + (row - top) * stride + row, stride);
    }
}

static bwe_status sum_moments(regression *job, const bwe_training *training, bwe_error *err)
{
    const size_t rows = 1 + job->x_dim, blocks = bwe_divide_up(job->data->frames, BLOCK_FRAMES);
    for (job->band_first = 0; job->band_first < rows; job->band_first += BAND_ROWS) {
        job->band_rows = bwe_min(BAND_ROWS, rows - job->band_first);
        const double left = 1 - (double)job->band_first / (double)rows;
        if (rows > BAND_ROWS && training->advance)
            training->advance(training->user,
                              &(bwe_progress){"linear", job->x_dim, .done = 1 - left * left});
        BWE_TRY(bwe_reduce(training->pool, blocks, accumulate_block, job,
                           job->moments + job->band_first * job->stride,
                           job->band_rows * job->stride, err));
    }
    return BWE_OK;
}

/* The centre is the mean rounded to float. This is the difference between them. */
static double offset_of_mean(const regression *job, size_t column)
{
    return job->moments[1 + column] / job->frames;
}

static double mean(const regression *job, size_t column)
{
    return job->centre[column] + offset_of_mean(job, column);
}

static void set_equations(const regression *job, double ridge)
{
    const size_t width = job->x_dim + job->y_dim;
    for (size_t a = 0; a < job->x_dim; a++) {
        const double *products = job->moments + (1 + a) * job->stride + 1;
        double *row = job->equations.values + a * job->stride;
        for (size_t b = a; b < width; b++) {
            const double covariance =
                products[b] / job->frames - offset_of_mean(job, a) * offset_of_mean(job, b);
            row[b] = covariance / job->scale[a] / (b < job->x_dim ? job->scale[b] : 1);
        }
        row[a] += ridge;
        row[width] = mean(job, a) / job->scale[a];
    }
}

/* Without an intercept, the normal equations have the matrix C_xx + m_x m_x'. Forming that sum
 * would round away the variance of a column with a large mean. So the fit with an intercept is
 * corrected by the Sherman-Morrison formula instead, which adds C_xx^-1 m_x c' / (1 + m_x' C_xx^-1
 * m_x) to H. */
static void fit(regression *job, bool intercept)
{
    const size_t x_dim = job->x_dim, y_dim = job->y_dim;
    double ridge = least_ridge;
    do {
        set_equations(job, ridge);
        ridge *= 10;
    } while (!bwe_cholesky(&job->equations));
    bwe_back_substitute(&job->equations);
    double leverage = 1;
    for (size_t j = 0; j < y_dim; j++)
        job->intercept[j] = mean(job, x_dim + j);
    for (size_t i = 0; i < x_dim; i++) {
        double *solved = job->equations.values + i * job->stride + x_dim;
        for (size_t j = 0; j <= y_dim; j++)
            solved[j] /= job->scale[i];
        for (size_t j = 0; j < y_dim; j++)
            job->intercept[j] -= solved[j] * mean(job, i);
        leverage += solved[y_dim] * mean(job, i);
    }
    for (size_t i = 0; i < x_dim; i++) {
        const double *solved = job->equations.values + i * job->stride + x_dim;
        const double correction = intercept ? 0 : solved[y_dim] / leverage;
        for (size_t j = 0; j < y_dim; j++)
            job->weights[i * y_dim + j] = solved[j] + correction * job->intercept[j];
    }
    if (!intercept)
        memset(job->intercept, 0, y_dim * sizeof *job->intercept);
}

bwe_status bwe_linear_fit(bwe_linear_map *map, const bwe_dataset *data, const bool *chosen,
                          bool intercept, const bwe_training *training, bwe_arena *arena,
                          bwe_error *err)
{
    BWE_SCRATCH(scratch);
    const size_t x_dim = data->layout.x.dim, y_dim = data->layout.y.dim, width = x_dim + y_dim;
    /* An odd number of cache lines spreads a column of many rows over all cache sets. */
    const size_t stride = bwe_round_up(1 + width, 8) | 8;
    const size_t workers = bwe_min((size_t)bwe_pool_threads(training->pool),
                                   bwe_divide_up(data->frames, BLOCK_FRAMES));
    regression job = {
        .data = data,
        .chosen = chosen,
        .x_dim = x_dim,
        .y_dim = y_dim,
        .stride = stride,
        .centre = BWE_NEW(arena, width, float),
        .scale = BWE_NEW(&scratch, width, float),
        .terms = BWE_NEW(&scratch, workers * CHUNK_FRAMES * stride, double),
        .moments = BWE_NEW(&scratch, (1 + x_dim) * stride, double),
        .equations = {BWE_NEW(&scratch, x_dim * stride, double), x_dim, width + 1, stride},
        .weights = BWE_NEW(arena, x_dim * y_dim, double),
        .intercept = BWE_NEW(arena, y_dim, double)};
    BWE_TRY(bwe_arena_check(&scratch, err));
    BWE_TRY(bwe_arena_check(arena, err));
    BWE_TRY(
        bwe_measure_columns(data, chosen, training->pool, job.centre, job.scale, &job.frames, err));
    BWE_TRY(sum_moments(&job, training, err));
    fit(&job, intercept);
    *map = (bwe_linear_map){job.weights, job.intercept, job.centre, job.frames};
    return BWE_OK;
}

/* Sets *error to the sum of the squared errors of a map on up to COMPARED_FRAMES inliers. */
static bwe_status error_on_inliers(const bwe_linear_map *map, const bwe_dataset *data,
                                   const bool *is_inlier, double *error, bwe_error *err)
{
    BWE_SCRATCH(scratch);
    const size_t x_dim = data->layout.x.dim, y_dim = data->layout.y.dim;
    double *x = BWE_NEW(&scratch, COMPARED_FRAMES * x_dim, double);
    double *errors = BWE_NEW(&scratch, COMPARED_FRAMES * y_dim, double);
    BWE_TRY(bwe_arena_check(&scratch, err));
    size_t count = 0;
    for (size_t t = 0; t < data->frames; t += bwe_divide_up(data->frames, COMPARED_FRAMES)) {
        const float *frame = bwe_frame_of(data, t);
        for (size_t i = 0; i < x_dim; i++)
            x[count * x_dim + i] = frame[i];
        for (size_t j = 0; j < y_dim; j++)
            errors[count * y_dim + j] = map->intercept[j] - frame[x_dim + j];
        count += is_inlier[t];
    }
    bwe_doubles()->multiply_add(
        &(bwe_double_product){count, y_dim, x_dim, x, x_dim, 1, map->weights, y_dim}, 1, errors,
        y_dim);
    *error = bwe_dot(errors, errors, count * y_dim);
    return BWE_OK;
}

/* A value that is far from all others may still be true, and then the frame agrees with the map of
 * the others. So the map is replaced only if such frames have harmed it there. */
static bwe_status refit_without_outliers(bwe_linear_map *map, const bwe_dataset *data,
                                         bool intercept, const bwe_training *training,
                                         bwe_network_result *result, bwe_arena *arena,
                                         bwe_error *err)
{
    *result = (bwe_network_result){.trained = (size_t)map->frames};
    bool *is_inlier = BWE_NEW(arena, data->frames, bool);
    BWE_TRY(bwe_arena_check(arena, err));
    bwe_outliers wild;
    BWE_TRY(bwe_find_wild_frames(&wild, data, training->pool, is_inlier, err));
    if (!wild.count)
        return BWE_OK;
    bwe_linear_map robust;
    double errors[2];
    BWE_TRY(bwe_linear_fit(&robust, data, is_inlier, intercept, training, arena, err));
    BWE_TRY(error_on_inliers(map, data, is_inlier, &errors[0], err));
    BWE_TRY(error_on_inliers(&robust, data, is_inlier, &errors[1], err));
    bwe_sum_ranks(training->pool, errors, 2);
    if (errors[0] > tolerated_harm * errors[1]) {
        *map = robust;
        *result = (bwe_network_result){(size_t)map->frames, 0, wild.count, wild.first};
    }
    return BWE_OK;
}

bwe_status bwe_linear_train_robustly(bwe_container **out, const bwe_dataset *data, bool intercept,
                                     const bwe_training *training, bwe_network_result *result,
                                     bwe_error *err)
{
    *out = NULL;
    const size_t x_dim = data->layout.x.dim, y_dim = data->layout.y.dim;
    if (!x_dim || !y_dim)
        return bwe_fail_because(err, BWE_EDATA, BWE_CAUSE_SPLIT_UNKNOWN,
                                "the training data (%s) needs both x and y",
                                bwe_layout_describe(&data->layout).text);
    BWE_SCRATCH(scratch);
    bwe_linear_map map;
    BWE_TRY(bwe_linear_fit(&map, data, NULL, intercept, training, &scratch, err));
    if (map.frames < (double)(x_dim + intercept))
        return bwe_fail(err, BWE_EDATA, "%.0f frames cannot settle %zu weights per column of y",
                        map.frames, x_dim + intercept);
    if (result)
        BWE_TRY(refit_without_outliers(&map, data, intercept, training, result, &scratch, err));
    const bwe_array arrays[] = {{"weights", BWE_FLOAT64, x_dim, y_dim, map.weights},
                                {"intercept", BWE_FLOAT64, 1, y_dim, map.intercept},
                                {"centre", BWE_FLOAT32, 1, x_dim, map.centre}};
    return bwe_container_build(out, "linear", &data->layout, training->settings, arrays,
                               BWE_COUNT(arrays), err);
}

bwe_status bwe_linear_train(bwe_container **out, const bwe_dataset *data, bool intercept,
                            const bwe_training *training, bwe_error *err)
{
    return bwe_linear_train_robustly(out, data, intercept, training, NULL, err);
}
