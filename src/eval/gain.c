/* Prediction gain.
 *
 * The variance of y comes from sums of y - origin and of its square, in double, where the origin is
 * the first frame of the row. Without that shift, the two sums would cancel for values that lie far
 * from zero. */
#include "eval/metric.h"

#include <math.h>

/* The sums. */
enum {
    SQUARES = BWE_FIRST_SUM, /* of |y - origin|^2 */
    ERROR,                   /* of |y - estimate|^2 */
    RIVAL_ERROR,             /* of |y - rival|^2 */
    FIRST_COLUMN,            /* then of y[j] - origin[j], for each column j */
};

typedef struct {
    size_t dim;   /* of y */
    size_t width; /* of a frame, which is [y | estimate] or [y | estimate | rival] */
    bool has_rival;
} gain_state;

static void add(const void *state, const bwe_batch *batch, size_t first, size_t frames,
                const float *origin, double *sums)
{
    const gain_state *self = state;
    const size_t dim = self->dim;
    const float *y = batch->values + first * self->width;
    double squares = sums[SQUARES], error = sums[ERROR], rival_error = sums[RIVAL_ERROR];
    const size_t rival_at = self->width - dim; /* without a rival, this is the estimate again */
    for (size_t t = 0; t < frames; t++, y += self->width) {
        double frame_squares = 0, frame_error = 0, frame_rival_error = 0;
        for (size_t j = 0; j < dim; j++) {
            const double value = y[j], shifted = value - origin[j];
            const double residual = value - y[dim + j], rival_residual = value - y[rival_at + j];
            sums[FIRST_COLUMN + j] += shifted;
            frame_squares += shifted * shifted;
            frame_error += residual * residual;
            frame_rival_error += rival_residual * rival_residual;
        }
        squares += frame_squares;
        error += frame_error;
        rival_error += frame_rival_error;
    }
    sums[SQUARES] = squares;
    sums[ERROR] = error;
    sums[RIVAL_ERROR] = rival_error;
}

static double gain_db(double energy, double error)
{
    return energy > 0 ? 10 * log10(energy / error) : NAN;
}

/* The sum of |y - mean y|^2. */
static double centered_energy(const gain_state *self, const double *sums)
{
    double of_mean = 0;
    for (size_t j = 0; j < self->dim; j++)
        of_mean += sums[FIRST_COLUMN + j] * sums[FIRST_COLUMN + j];
    return sums[SQUARES] - of_mean / sums[BWE_FRAME_COUNT];
}

/* The sum of |y|^2. */
static double energy(const gain_state *self, const float *origin, const double *sums)
{
    double of_mean = 0;
    for (size_t j = 0; j < self->dim; j++) {
        const double mean = origin[j] + sums[FIRST_COLUMN + j] / sums[BWE_FRAME_COUNT];
        of_mean += mean * mean;
    }
    return centered_energy(self, sums) + sums[BWE_FRAME_COUNT] * of_mean;
}

static double difference_db(const double *sums)
{
    return sums[RIVAL_ERROR] == sums[ERROR] ? 0 : 10 * log10(sums[RIVAL_ERROR] / sums[ERROR]);
}

static void find_figures(const void *state, const float *origin, const double *sums,
                         double *figures)
{
    const gain_state *self = state;
    figures[BWE_PG] = gain_db(centered_energy(self, sums), sums[ERROR]);
    figures[BWE_PG_RAW] = gain_db(energy(self, origin, sums), sums[ERROR]);
    figures[BWE_DCEP] = sqrt(sums[ERROR] / sums[BWE_FRAME_COUNT]);
    if (self->has_rival) {
        figures[BWE_RIVAL_PG] = gain_db(centered_energy(self, sums), sums[RIVAL_ERROR]);
        figures[BWE_PG_DIFF] = difference_db(sums);
    }
}

bwe_status bwe_evaluate_gain(bwe_reader *reference, bwe_reader *estimate, bwe_reader *rival,
                             const bwe_report *report, bwe_error *err)
{
    static const bwe_interval intervals[] = {{BWE_PG, BWE_PG_LOW}, {BWE_PG_DIFF, BWE_PG_DIFF_LOW}};
    BWE_SCOPED_COMPARISON(comparison);
    BWE_TRY(bwe_comparison_open(&comparison, reference, estimate, rival, report, err));
    const bwe_layout *layout = bwe_reader_layout(comparison.reader);
    gain_state self = {layout->y.dim, bwe_layout_width(layout), rival != NULL};
    const bwe_metric metric = {.state = &self,
                               .sum_count = FIRST_COLUMN + self.dim,
                               .add = add,
                               .find_figures = find_figures,
                               .intervals = intervals,
                               .interval_count = rival ? 2 : 1,
                               .reference = reference};
    return bwe_metric_run(&metric, comparison.reader, report, err);
}
