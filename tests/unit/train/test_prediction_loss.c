/* The gradient of a GMM's prediction error, against finite differences of that error in double. */
#include "../support.h"
#include "kernels/dispatch.h"
#include "train/em/prediction_loss.h"

enum { MOST = 20 };

static double standardized(const bwe_prediction_loss *loss, const float *frame, size_t column)
{
    return ((double)frame[column] - loss->centre[column]) * loss->gain[column];
}

/* Song and Hahn's Eq. 13, with each Gaussian's density as a product over the columns. */
static double frame_loss(const bwe_prediction_loss *loss, const double *row, const float *frame)
{
    const size_t x_dim = loss->x_dim;
    double estimate[MOST] = {0}, total = 0, sum = 0;
    for (size_t k = 0; k < loss->count; k++, row += bwe_prediction_row(loss)) {
        double density = exp(row[0]);
        for (size_t i = 0; i < x_dim; i++) {
            const double variance = exp(-row[1 + x_dim + i]);
            density *= exp(-pow(standardized(loss, frame, i) - row[1 + i], 2) / (2 * variance)) /
                       sqrt(2 * M_PI * variance);
        }
        total += density;
        for (size_t j = 0; j < loss->y_dim; j++)
            estimate[j] += density * row[1 + 2 * x_dim + j];
    }
    for (size_t j = 0; j < loss->y_dim; j++)
        sum += loss->error_weights[j] *
               pow(estimate[j] / total - standardized(loss, frame, x_dim + j), 2);
    return sum / 2;
}

static double derivative(const bwe_prediction_loss *loss, double *parameters, size_t which,
                         const float *const *frames, size_t count)
{
    const double step = 1e-5, value = parameters[which];
    double difference = 0;
    for (int sign = -1; sign <= 1; sign += 2) {
        parameters[which] = value + sign * step;
        for (size_t t = 0; t < count; t++)
            difference += sign * frame_loss(loss, parameters, frames[t]);
    }
    parameters[which] = value;
    return difference / (2 * step);
}

static float *positive_floats(bwe_random *random, size_t count)
{
    float *values = random_floats(random, count);
    for (size_t i = 0; i < count; i++)
        values[i] = expf(0.3F * values[i]) / 2;
    return values;
}

static void check_gradient(size_t gaussians, size_t x_dim, size_t y_dim, size_t count)
{
    bwe_random random = bwe_random_start(gaussians, x_dim);
    bwe_prediction_loss loss = {gaussians, x_dim, y_dim, random_floats(&random, x_dim + y_dim)};
    loss.gain = positive_floats(&random, x_dim + y_dim);
    loss.error_weights = positive_floats(&random, y_dim);
    const size_t row = bwe_prediction_row(&loss), size = gaussians * row;
    float *parameters = random_floats(&random, size), *gradient = random_floats(&random, size);
    double *exact = test_memory(size, sizeof *exact);
    for (size_t i = 0; i < size; i++)
        exact[i] = parameters[i] /= 2;
    const float *frames[BWE_TILE];
    for (size_t t = 0; t < count; t++)
        frames[t] = random_floats(&random, x_dim + y_dim);

    BWE_SCRATCH(arena);
    bwe_prediction_workspace workspace;
    bwe_prediction_workspace_init(&workspace, &loss, &arena);
    bwe_prediction_expansion expansion;
    bwe_prediction_expansion_init(&expansion, &loss, &arena);
    float *sums = random_floats(&random, bwe_prediction_sum_size(&loss));
    assert_ok(bwe_arena_check(&arena, &err));
    bwe_prediction_expand(&loss, parameters, &expansion);
    /* The second call shows that the first leaves nothing behind in the workspace. */
    for (int call = 0; call < 2; call++)
        bwe_prediction_sum(&loss, &expansion, frames, count, &workspace, sums);
    bwe_prediction_gradient(&loss, &expansion, sums, gradient);
    for (size_t i = 0; i < size; i++) {
        const size_t column = i % row, first_y = row - y_dim;
        const double weight = column < first_y ? 1 : loss.error_weights[column - first_y];
        assert_near(weight * gradient[i], derivative(&loss, exact, i, frames, count), 2e-4);
    }
}

TEST(the_gradient_matches_finite_differences)
{
    check_gradient(1, 1, 1, BWE_PAD);
    check_gradient(3, 2, 19, BWE_TILE);
    check_gradient(8, 15, 5, 3 * BWE_PAD);
    check_gradient(17, 8, 2, BWE_PAD);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_gradient_matches_finite_differences),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
