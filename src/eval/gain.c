/* Prediction gain, with confidence intervals from a percentile bootstrap over utterances.
 *
 * The variance of y comes from sums of y - origin and of its square, in double, where the origin is
 * the first frame. Without that shift, the two sums would cancel for values that lie far from
 * zero. */
#include "base/random.h"
#include "eval/metric.h"

#include <stdlib.h>
#include <string.h>

/* To bound time and memory, utterance u is added to group u mod max_groups, and the bootstrap
 * resamples the groups. Sums of independent utterances are independent too, so the interval keeps
 * its meaning. */
enum { MAX_GROUPS = 1024, GROUP_VALUES = 1 << 20, RESAMPLES = 2000, TAIL_PER_MILLE = 25 };

/* The sums of a group of frames form an array with these entries. */
enum {
    FRAMES,
    SQUARES,      /* of |y - origin|^2 */
    ERROR,        /* of |y - estimate|^2 */
    RIVAL_ERROR,  /* of |y - rival|^2 */
    FIRST_COLUMN, /* then of y[j] - origin[j], for each column j */
};

typedef struct {
    size_t dim;       /* of y */
    size_t width;     /* of a frame, which is [y | estimate] or [y | estimate | rival] */
    size_t sum_count; /* the length of an array of sums */
    bool has_rival;
    uint64_t seed;
    double *origin; /* [dim] */
    double *groups; /* [max_groups][sum_count] */
    size_t max_groups;
    uint64_t utterances; /* that have been added whole, not counting empty ones */
    bool in_utterance;   /* frames of a further utterance have been added */
    double *total;       /* [sum_count] */
    double gains[RESAMPLES], differences[RESAMPLES];
} gain_state;

static void add(void *state, const bwe_batch *batch, size_t first, size_t frames, bool ends)
{
    gain_state *self = state;
    const size_t dim = self->dim;
    const float *y = batch->values + first * self->width;
    if (frames == 0 && !self->in_utterance)
        return;
    for (size_t j = 0; !self->utterances && !self->in_utterance && j < dim; j++)
        self->origin[j] = y[j];
    double *sums = self->groups + self->utterances % self->max_groups * self->sum_count;
    double squares = sums[SQUARES], error = sums[ERROR], rival_error = sums[RIVAL_ERROR];
    const size_t rival_at = self->width - dim; /* without a rival, this is the estimate again */
    for (size_t t = 0; t < frames; t++, y += self->width) {
        double frame_squares = 0, frame_error = 0, frame_rival_error = 0;
        for (size_t j = 0; j < dim; j++) {
            const double value = y[j], shifted = value - self->origin[j];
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
    sums[FRAMES] += (double)frames;
    sums[SQUARES] = squares;
    sums[ERROR] = error;
    sums[RIVAL_ERROR] = rival_error;
    self->utterances += ends;
    self->in_utterance = !ends;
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
    return sums[SQUARES] - of_mean / sums[FRAMES];
}

/* The sum of |y|^2. */
static double energy(const gain_state *self, const double *sums)
{
    double of_mean = 0;
    for (size_t j = 0; j < self->dim; j++) {
        const double mean = self->origin[j] + sums[FIRST_COLUMN + j] / sums[FRAMES];
        of_mean += mean * mean;
    }
    return centered_energy(self, sums) + sums[FRAMES] * of_mean;
}

static double difference_db(const double *sums)
{
    return sums[RIVAL_ERROR] == sums[ERROR] ? 0 : 10 * log10(sums[RIVAL_ERROR] / sums[ERROR]);
}

/* Sums `count` groups into the total: each group once, or if `random` is given, groups that are
 * drawn with replacement. */
static void sum_groups(gain_state *self, size_t count, bwe_random *random)
{
    double *restrict total = memset(self->total, 0, self->sum_count * sizeof *total);
    for (size_t i = 0; i < count; i++) {
        const double *restrict group =
            self->groups + (random ? bwe_random_below(random, count) : i) * self->sum_count;
        for (size_t j = 0; j < self->sum_count; j++)
            total[j] += group[j];
    }
}

static int compare(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

/* The factor by which the interval of n groups is widened. Resamples vary less than new samples
 * would, by sqrt((n - 1) / n), and a spread that is itself estimated calls for the quantile of
 * Student's t in place of the normal one. Its Cornish-Fisher expansion is within 0.3% from 5
 * degrees of freedom on. */
static double small_sample_factor(size_t groups)
{
    static const double t_quantiles[] = {12.706, 4.303, 3.182, 2.776};
    const double z = 1.96, freedom = (double)groups - 1;
    const double first = (pow(z, 3) + z) / 4,
                 second = (5 * pow(z, 5) + 16 * pow(z, 3) + 3 * z) / 96;
    const double third = (3 * pow(z, 7) + 19 * pow(z, 5) + 17 * pow(z, 3) - 15 * z) / 384;
    const double t = groups - 2 < BWE_COUNT(t_quantiles)
                         ? t_quantiles[groups - 2]
                         : z + (first + (second + third / freedom) / freedom) / freedom;
    return sqrt((double)groups / freedom) * t / z;
}

/* Sorts the values, and gives the ends of their middle 95%, each moved away from the figure by the
 * factor. */
static void find_interval(double *values, size_t count, double figure, double factor, double *low,
                          double *high)
{
    if (count == 0)
        return;
    qsort(values, count, sizeof *values, compare);
    const size_t tail = count * TAIL_PER_MILLE / 1000;
    *low = values[tail];
    *high = values[count - 1 - tail];
    if (isfinite(figure)) {
        *low = figure + factor * (*low - figure);
        *high = figure + factor * (*high - figure);
    }
}

static void bootstrap(gain_state *self, size_t groups, double *figures)
{
    bwe_random random = bwe_random_start(self->seed, 0);
    size_t defined = 0;
    for (size_t i = 0; i < RESAMPLES; i++) {
        sum_groups(self, groups, &random);
        self->gains[defined] = gain_db(centered_energy(self, self->total), self->total[ERROR]);
        defined += !isnan(self->gains[defined]);
        self->differences[i] = difference_db(self->total);
    }
    const double factor = small_sample_factor(groups);
    find_interval(self->gains, defined, figures[BWE_PG], factor, &figures[BWE_PG_LOW],
                  &figures[BWE_PG_HIGH]);
    if (self->has_rival)
        find_interval(self->differences, RESAMPLES, figures[BWE_PG_DIFF], factor,
                      &figures[BWE_PG_DIFF_LOW], &figures[BWE_PG_DIFF_HIGH]);
}

static void finish_row(void *state, double *figures)
{
    gain_state *self = state;
    const size_t groups = bwe_min(self->utterances + self->in_utterance, self->max_groups);
    const double *total = self->total;
    sum_groups(self, groups, NULL);
    figures[BWE_PG] = gain_db(centered_energy(self, total), total[ERROR]);
    figures[BWE_PG_RAW] = gain_db(energy(self, total), total[ERROR]);
    figures[BWE_DCEP] = sqrt(total[ERROR] / total[FRAMES]);
    if (self->has_rival) {
        figures[BWE_RIVAL_PG] = gain_db(centered_energy(self, total), total[RIVAL_ERROR]);
        figures[BWE_PG_DIFF] = difference_db(total);
    }
    if (groups > 1)
        bootstrap(self, groups, figures);
    memset(self->groups, 0, groups * self->sum_count * sizeof *self->groups);
    self->in_utterance = false;
    self->utterances = 0;
}

bwe_status bwe_evaluate_gain(bwe_reader *reference, bwe_reader *estimate, bwe_reader *rival,
                             uint64_t seed, const bwe_report *report, bwe_error *err)
{
    BWE_SCOPED_READER *pair = NULL;
    BWE_SCOPED_READER *triple = NULL;
    BWE_TRY(bwe_compare_open(&pair, reference, reference, estimate, report, err));
    if (rival)
        BWE_TRY(bwe_compare_open(&triple, reference, pair, rival, report, err));
    bwe_reader *joined = rival ? triple : pair;

    BWE_SCRATCH(scratch);
    gain_state *self = BWE_NEW(&scratch, 1, gain_state);
    BWE_TRY(bwe_arena_check(&scratch, err));
    self->dim = bwe_reader_layout(joined)->y.dim;
    self->width = bwe_layout_width(bwe_reader_layout(joined));
    self->sum_count = FIRST_COLUMN + self->dim;
    self->has_rival = rival != NULL;
    self->seed = seed;
    self->max_groups = bwe_min(MAX_GROUPS, GROUP_VALUES / self->sum_count);
    self->origin = BWE_NEW(&scratch, self->dim, double);
    self->groups = BWE_NEW(&scratch, self->max_groups * self->sum_count, double);
    self->total = BWE_NEW(&scratch, self->sum_count, double);
    BWE_TRY(bwe_arena_check(&scratch, err));
    const bwe_metric metric = {self, NULL, add, finish_row};
    return bwe_metric_run(&metric, joined, report, err);
}
