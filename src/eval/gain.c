/* Prediction gain. Sums are taken about the first frame of the extent, in double, so the variance
 * of values that lie far from zero does not cancel. */
#include "base/memory.h"
#include "base/random.h"
#include "eval/tally.h"

#include <stdlib.h>
#include <string.h>

/* Utterances are dealt in turn to a bounded number of groups, and those are resampled. Sums of
 * independent utterances are independent, so the interval means the same. */
enum { MAX_GROUPS = 1024, GROUP_VALUES = 1 << 20, RESAMPLES = 2000, TAIL_PER_MILLE = 25 };

/* The sums of some frames: these, then for each column the sum of y less the origin. */
enum { FRAMES, SQUARES, ERROR, RIVAL_ERROR, FIRST_COLUMN };

typedef struct {
    size_t dim, width, row; /* of y; of a joined frame; of a set of sums */
    bool has_rival;
    uint64_t seed;
    double *origin; /* [dim] */
    bool has_origin;
    double *groups; /* [max_groups][row] */
    size_t max_groups;
    uint64_t utterances; /* of the extent: those that have ended, and had frames */
    bool in_utterance;
    double *total; /* [row] */
    double gains[RESAMPLES], differences[RESAMPLES];
} gain_tally;

static void add(void *context, const bwe_batch *batch, size_t first, size_t frames)
{
    gain_tally *self = context;
    const size_t dim = self->dim;
    const float *y = batch->values + first * self->width;
    if (frames == 0)
        return;
    for (size_t j = 0; !self->has_origin && j < dim; j++)
        self->origin[j] = y[j];
    self->has_origin = self->in_utterance = true;
    double *sums = self->groups + self->utterances % self->max_groups * self->row;
    double squares = sums[SQUARES], error = sums[ERROR], rival_error = sums[RIVAL_ERROR];
    const size_t rival_at = self->width - dim;
    for (size_t t = 0; t < frames; t++, y += self->width) {
        double frame_squares = 0, frame_error = 0, frame_rival_error = 0;
        for (size_t j = 0; j < dim; j++) {
            const double value = y[j], shifted = value - self->origin[j];
            const double miss = value - y[dim + j], rival_miss = value - y[rival_at + j];
            sums[FIRST_COLUMN + j] += shifted;
            frame_squares += shifted * shifted;
            frame_error += miss * miss;
            frame_rival_error += rival_miss * rival_miss;
        }
        squares += frame_squares;
        error += frame_error;
        rival_error += frame_rival_error;
    }
    sums[FRAMES] += (double)frames;
    sums[SQUARES] = squares;
    sums[ERROR] = error;
    sums[RIVAL_ERROR] = rival_error;
}

static void end_utterance(void *context)
{
    gain_tally *self = context;
    self->utterances += self->in_utterance;
    self->in_utterance = false;
}

static double gain_db(double energy, double error)
{
    return energy > 0 ? 10 * log10(energy / error) : NAN;
}

static double variation(const gain_tally *self, const double *sums)
{
    double of_mean = 0;
    for (size_t j = 0; j < self->dim; j++)
        of_mean += sums[FIRST_COLUMN + j] * sums[FIRST_COLUMN + j];
    return sums[SQUARES] - of_mean / sums[FRAMES];
}

static double energy(const gain_tally *self, const double *sums)
{
    double of_mean = 0;
    for (size_t j = 0; j < self->dim; j++) {
        const double mean = self->origin[j] + sums[FIRST_COLUMN + j] / sums[FRAMES];
        of_mean += mean * mean;
    }
    return variation(self, sums) + sums[FRAMES] * of_mean;
}

static double difference_db(const double *sums)
{
    return sums[RIVAL_ERROR] == sums[ERROR] ? 0 : 10 * log10(sums[RIVAL_ERROR] / sums[ERROR]);
}

/* Sums `count` groups into the total: each once, or drawn at random. */
static void sum_groups(gain_tally *self, size_t count, bwe_random *random)
{
    double *restrict total = memset(self->total, 0, self->row * sizeof *total);
    for (size_t i = 0; i < count; i++) {
        const double *restrict group =
            self->groups + (random ? bwe_random_below(random, count) : i) * self->row;
        for (size_t j = 0; j < self->row; j++)
            total[j] += group[j];
    }
}

static int compare(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static void find_interval(double *values, size_t count, double *low, double *high)
{
    if (count == 0)
        return;
    qsort(values, count, sizeof *values, compare);
    const size_t tail = count * TAIL_PER_MILLE / 1000;
    *low = values[tail];
    *high = values[count - 1 - tail];
}

static void resample(gain_tally *self, size_t groups, double *figures)
{
    bwe_random random = bwe_random_start(self->seed, 0);
    size_t defined = 0;
    for (size_t i = 0; i < RESAMPLES; i++) {
        sum_groups(self, groups, &random);
        self->gains[defined] = gain_db(variation(self, self->total), self->total[ERROR]);
        defined += !isnan(self->gains[defined]);
        self->differences[i] = difference_db(self->total);
    }
    find_interval(self->gains, defined, &figures[BWE_PG_LOW], &figures[BWE_PG_HIGH]);
    if (self->has_rival)
        find_interval(self->differences, RESAMPLES, &figures[BWE_PG_DIFF_LOW],
                      &figures[BWE_PG_DIFF_HIGH]);
}

static void close_extent(void *context, double *figures)
{
    gain_tally *self = context;
    const size_t groups = bwe_min(self->utterances + self->in_utterance, self->max_groups);
    const double *total = self->total;
    sum_groups(self, groups, NULL);
    figures[BWE_PG] = gain_db(variation(self, total), total[ERROR]);
    figures[BWE_PG_RAW] = gain_db(energy(self, total), total[ERROR]);
    figures[BWE_DCEP] = sqrt(total[ERROR] / total[FRAMES]);
    if (self->has_rival) {
        figures[BWE_RIVAL_PG] = gain_db(variation(self, total), total[RIVAL_ERROR]);
        figures[BWE_PG_DIFF] = difference_db(total);
    }
    if (groups > 1)
        resample(self, groups, figures);
    memset(self->groups, 0, groups * self->row * sizeof *self->groups);
    self->has_origin = self->in_utterance = false;
    self->utterances = 0;
}

static bwe_status tally_joined(bwe_reader *joined, bool has_rival, uint64_t seed,
                               const bwe_report *report, bwe_error *err)
{
    BWE_SCRATCH(scratch);
    gain_tally *self = BWE_NEW(&scratch, 1, gain_tally);
    BWE_TRY(bwe_arena_check(&scratch, err));
    self->dim = bwe_reader_layout(joined)->y.dim;
    self->width = bwe_layout_width(bwe_reader_layout(joined));
    self->row = FIRST_COLUMN + self->dim;
    self->has_rival = has_rival;
    self->seed = seed;
    self->max_groups = bwe_min(MAX_GROUPS, GROUP_VALUES / self->row);
    self->origin = BWE_NEW(&scratch, self->dim, double);
    self->groups = BWE_NEW(&scratch, self->max_groups * self->row, double);
    self->total = BWE_NEW(&scratch, self->row, double);
    BWE_TRY(bwe_arena_check(&scratch, err));
    const bwe_tally tally = {self, NULL, add, end_utterance, close_extent};
    return bwe_tally_stream(&tally, joined, report, err);
}

bwe_status bwe_evaluate_gain(bwe_reader *reference, bwe_reader *estimate, bwe_reader *rival,
                             uint64_t seed, const bwe_report *report, bwe_error *err)
{
    bwe_reader *pair, *triple = NULL;
    bwe_status status = bwe_compare_open(&pair, reference, reference, estimate, err);
    if (status == BWE_OK && rival)
        status = bwe_compare_open(&triple, reference, pair, rival, err);
    if (status == BWE_OK)
        status = tally_joined(rival ? triple : pair, rival != NULL, seed, report, err);
    bwe_reader_destroy(triple);
    bwe_reader_destroy(pair);
    return status;
}
