#include "train/em/prediction_loss.h"

#include "kernels/dense.h"
#include "kernels/gaussian.h"

#include <math.h>
#include <string.h>

static size_t term_count(const bwe_prediction_loss *loss)
{
    return 1 + 2 * loss->x_dim;
}

/* A Gaussian's sums are those of d times each term, and from this column on, those of g e. */
static size_t first_error_sum(const bwe_prediction_loss *loss)
{
    return bwe_round_up(term_count(loss), BWE_PAD);
}

static size_t sum_columns(const bwe_prediction_loss *loss)
{
    return first_error_sum(loss) + bwe_round_up(loss->y_dim, BWE_PAD);
}

size_t bwe_prediction_sum_size(const bwe_prediction_loss *loss)
{
    return loss->count * sum_columns(loss);
}

void bwe_prediction_expansion_init(bwe_prediction_expansion *expansion,
                                   const bwe_prediction_loss *loss, bwe_arena *arena)
{
    *expansion = (bwe_prediction_expansion){
        .precisions = BWE_NEW(arena, loss->count * loss->x_dim, float),
        .coefficients = BWE_NEW(arena, loss->count * term_count(loss), float)};
}

void bwe_prediction_workspace_init(bwe_prediction_workspace *workspace,
                                   const bwe_prediction_loss *loss, bwe_arena *arena)
{
    *workspace = (bwe_prediction_workspace){
        .terms = BWE_NEW(arena, bwe_prediction_row(loss) * BWE_TILE, float),
        .estimates = BWE_NEW(arena, loss->y_dim * BWE_TILE, float),
        .posteriors = BWE_NEW(arena, loss->count * BWE_TILE, float),
        .deltas = BWE_NEW(arena, loss->count * BWE_TILE, float),
        .transposed = BWE_NEW(arena, BWE_TILE * sum_columns(loss), float)};
}

static void load_frames(const bwe_prediction_loss *loss, const float *const *frames, size_t count,
                        float *terms)
{
    const size_t x_dim = loss->x_dim;
    float *y = terms + term_count(loss) * BWE_TILE;
    for (size_t t = 0; t < count; t++) {
        for (size_t i = 0; i < x_dim; i++)
            terms[(1 + i) * BWE_TILE + t] = frames[t][i];
        for (size_t j = 0, i = x_dim; j < loss->y_dim; j++, i++)
            y[j * BWE_TILE + t] = (frames[t][i] - loss->centre[i]) * loss->gain[i];
    }
    bwe_gaussian()->expand(terms, count, x_dim, loss->centre, loss->gain, true);
}

void bwe_prediction_expand(const bwe_prediction_loss *loss, const float *parameters,
                           bwe_prediction_expansion *expansion)
{
    const size_t x_dim = loss->x_dim;
    const float bits = (float)M_LOG2E;
    expansion->parameters = parameters;
    for (size_t k = 0; k < loss->count; k++, parameters += bwe_prediction_row(loss)) {
        const float *means = parameters + 1, *log_precisions = means + x_dim;
        float *coefficients = expansion->coefficients + k * term_count(loss);
        float constant = parameters[0];
        for (size_t i = 0; i < x_dim; i++) {
            const float precision = expansion->precisions[k * x_dim + i] = expf(log_precisions[i]);
            constant += 0.5F * (log_precisions[i] - precision * means[i] * means[i]);
            coefficients[1 + i] = bits * precision * means[i];
            coefficients[1 + x_dim + i] = -0.5F * bits * precision;
        }
        coefficients[0] = bits * constant;
    }
}

static void find_posteriors(const bwe_prediction_loss *loss, const float *coefficients,
                            size_t count, const bwe_prediction_workspace *work)
{
    const size_t terms = term_count(loss);
    bwe_dense()->multiply(
        &(bwe_product){loss->count, count, terms, coefficients, terms, 1, work->terms, BWE_TILE},
        work->posteriors, BWE_TILE);
    float peak[BWE_TILE], total[BWE_TILE];
    bwe_gaussian()->column_max(work->posteriors, count, loss->count, peak);
    bwe_gaussian()->softmax(work->posteriors, count, 1, loss->count, peak, total);
}

/* Sets sums[k][j] to the sum over the frames of weights[k] times row j of the tile. */
static void sum_over_frames(const bwe_prediction_loss *loss, const float *weights,
                            const float *tile, size_t rows, size_t count,
                            const bwe_prediction_workspace *work, float *sums)
{
    const size_t columns = sum_columns(loss);
    bwe_dense()->transpose(tile, BWE_TILE, rows, count, work->transposed, columns);
    bwe_dense()->multiply(&(bwe_product){loss->count, bwe_round_up(rows, BWE_PAD), count, weights,
                                         BWE_TILE, 1, work->transposed, columns},
                          sums, columns);
}

/* Leaves the deltas in the workspace, and writes the sums of g e. */
static void propagate_errors(const bwe_prediction_loss *loss, const float *parameters, size_t count,
                             const bwe_prediction_workspace *work, float *sums)
{
    const size_t y_dim = loss->y_dim, terms = term_count(loss), row = bwe_prediction_row(loss);
    const float *y_means = parameters + terms;
    float *errors = work->terms + terms * BWE_TILE;
    bwe_dense()->multiply(
        &(bwe_product){y_dim, count, loss->count, y_means, 1, row, work->posteriors, BWE_TILE},
        work->estimates, BWE_TILE);
    for (size_t j = 0; j < y_dim; j++)
        for (size_t at = j * BWE_TILE; at < j * BWE_TILE + count; at++)
            errors[at] = work->estimates[at] - errors[at];
    sum_over_frames(loss, work->posteriors, errors, y_dim, count, work,
                    sums + first_error_sum(loss));

    for (size_t j = 0; j < y_dim; j++)
        for (size_t at = j * BWE_TILE; at < j * BWE_TILE + count; at++)
            errors[at] *= loss->error_weights[j];
    float of_estimate[BWE_TILE];
    bwe_gaussian()->column_dot(work->estimates, errors, count, y_dim, of_estimate);
    bwe_dense()->multiply(
        &(bwe_product){loss->count, count, y_dim, y_means, row, 1, errors, BWE_TILE}, work->deltas,
        BWE_TILE);
    for (size_t k = 0; k < loss->count; k++)
        for (size_t t = 0, at = k * BWE_TILE; t < count; t++, at++)
            work->deltas[at] = work->posteriors[at] * (work->deltas[at] - of_estimate[t]);
}

void bwe_prediction_sum(const bwe_prediction_loss *loss, const bwe_prediction_expansion *expansion,
                        const float *const *frames, size_t count,
                        const bwe_prediction_workspace *workspace, float *sums)
{
    load_frames(loss, frames, count, workspace->terms);
    find_posteriors(loss, expansion->coefficients, count, workspace);
    propagate_errors(loss, expansion->parameters, count, workspace, sums);
    sum_over_frames(loss, workspace->deltas, workspace->terms, term_count(loss), count, workspace,
                    sums);
}

void bwe_prediction_gradient(const bwe_prediction_loss *loss,
                             const bwe_prediction_expansion *expansion, const float *sums,
                             float *restrict gradient)
{
    const size_t x_dim = loss->x_dim, row = bwe_prediction_row(loss);
    const float *parameters = expansion->parameters;
    for (size_t k = 0; k < loss->count;
         k++, parameters += row, gradient += row, sums += sum_columns(loss)) {
        memcpy(gradient + term_count(loss), sums + first_error_sum(loss),
               loss->y_dim * sizeof *sums);
        gradient[0] = sums[0];
        for (size_t i = 0; i < x_dim; i++) {
            /* These are the sums of d (z - m) and of d (z - m)^2. */
            const float mean = parameters[1 + i], first = sums[1 + i] - mean * sums[0];
            const float second = sums[1 + x_dim + i] - mean * (sums[1 + i] + first);
            const float precision = expansion->precisions[k * x_dim + i];
            gradient[1 + i] = precision * first;
            gradient[1 + x_dim + i] = 0.5F * (sums[0] - precision * second);
        }
    }
}
