/* Threads measure a batch of pairs at a time. A reader passes on their errors as a stream, with an
 * utterance for each pair, and a metric averages them. */
#include "eval/audio/pair.h"
#include "eval/metric.h"
#include "parallel/parallel.h"

#include <math.h>
#include <string.h>

enum { BATCH_PAIRS = 256, WIDTH = sizeof(bwe_audio_error) / sizeof(float) };

typedef struct {
    bwe_arena arena;
    bwe_audio_error *errors;
    size_t count;
    bwe_status status;
    bwe_error failure;
} measured_pair;

typedef struct {
    bwe_reader base;
    bwe_input input; /* it only gives the stream a name */
    const bwe_audio_comparison *how;
    bwe_audio_pair *pairs;
    size_t next_pair, kept;
    measured_pair batch[BATCH_PAIRS];
    const bwe_audio_error *unread; /* of the current pair */
    size_t unread_count;
    bwe_delay_range *delays;
} error_reader;

static void release_batch(bwe_reader *reader)
{
    for (size_t i = 0; i < BATCH_PAIRS; i++)
        bwe_arena_release(&((error_reader *)reader)->batch[i].arena);
}

static void measure(void *context, size_t index, int worker)
{
    (void)worker;
    error_reader *self = context;
    measured_pair *out = &self->batch[index];
    out->status = bwe_measure_pair(self->how, self->pairs[self->next_pair + index], &out->arena,
                                   &out->errors, &out->count, &out->failure);
}

static bwe_status next_pair(bwe_reader *reader, const char **name, bwe_error *err)
{
    error_reader *self = (error_reader *)reader;
    const bwe_audio_comparison *how = self->how;
    for (*name = NULL; !*name && self->next_pair < how->reference->count; self->next_pair++) {
        if (self->next_pair % BATCH_PAIRS == 0) {
            release_batch(reader);
            bwe_parallel_for(how->pool,
                             bwe_min(BATCH_PAIRS, how->reference->count - self->next_pair), measure,
                             self);
        }
        const measured_pair *pair = &self->batch[self->next_pair % BATCH_PAIRS];
        if (pair->status == BWE_OK) {
            *name = self->pairs[self->next_pair].reference->name;
            self->unread = pair->errors;
            self->unread_count = pair->count;
            self->kept++;
            self->delays->least_ms = fmin(self->delays->least_ms, pair->errors->delay_ms);
            self->delays->most_ms = fmax(self->delays->most_ms, pair->errors->delay_ms);
        } else if (how->skip && pair->status != BWE_ENOMEM)
            how->skip(how->user, &pair->failure);
        else
            return bwe_fail_because(err, pair->status, pair->failure.cause, "%s",
                                    pair->failure.message);
    }
    return self->kept ? BWE_OK : bwe_fail(err, BWE_EDATA, "no pair of recordings can be compared");
}

static bwe_status read_errors(bwe_reader *reader, float *frames, size_t max, size_t *got,
                              bwe_error *err)
{
    (void)err;
    error_reader *self = (error_reader *)reader;
    *got = bwe_min(max, self->unread_count);
    memcpy(frames, self->unread, *got * sizeof *self->unread);
    self->unread += *got;
    self->unread_count -= *got;
    return BWE_OK;
}

static size_t all_ready(bwe_reader *reader, size_t wanted, int patience_ms)
{
    (void)reader, (void)patience_ms;
    return wanted;
}

/* Each frame weighs its share of its utterance, so that all utterances count alike. Sibilants are
 * too few in an utterance for that, so they are pooled. */
enum { WEIGHT = BWE_FIRST_SUM, SIBILANTS, TOTALS, SUMS = TOTALS + BWE_AUDIO_FIGURES };

static void add(const void *state, const bwe_batch *batch, size_t first, size_t frames,
                const float *origin, double *sums)
{
    (void)state, (void)origin;
    for (size_t t = first; t < first + frames; t++) {
        bwe_audio_error error;
        memcpy(&error, batch->values + t * WIDTH, sizeof error);
        const double weight = error.share;
        sums[WEIGHT] += weight;
        sums[SIBILANTS] += error.sibilants;
        sums[TOTALS + BWE_DELAY] += weight * error.delay_ms;
        sums[TOTALS + BWE_LSD] += weight * error.lsd;
        sums[TOTALS + BWE_LSD_LOWER] += weight * error.lower_db;
        sums[TOTALS + BWE_LSD_UPPER] += weight * error.upper_db;
        sums[TOTALS + BWE_SIBILANT] += error.sibilant_db;
    }
}

static void find_figures(const void *state, const float *origin, const double *sums,
                         double *figures)
{
    (void)state, (void)origin;
    for (size_t i = 0; i < BWE_AUDIO_FIGURES; i++)
        figures[i] = sums[TOTALS + i] / sums[i == BWE_SIBILANT ? SIBILANTS : WEIGHT];
}

bwe_status bwe_evaluate_audio(const bwe_audio_comparison *how, const bwe_report *report,
                              bwe_delay_range *delays, bwe_error *err)
{
    if (how->reference->options.all_channels || how->decoded->options.all_channels)
        return bwe_fail(err, BWE_EINVAL, "audio is compared in one channel, not in all");
    BWE_SCOPED_READER *reader = NULL;
    BWE_TRY(bwe_reader_new(&reader, sizeof(error_reader), NULL, err));
    reader->layout = bwe_layout_foreign(0, WIDTH);
    reader->layout.hop_ms = 1000.0 * BWE_ERROR_HOP / BWE_MEASURED_RATE;
    reader->next = next_pair;
    reader->read = read_errors;
    reader->ready = all_ready;
    reader->release = release_batch;
    error_reader *self = (error_reader *)reader;
    self->input.name = "the decoded audio";
    reader->input = &self->input;
    self->how = how;
    self->delays = delays;
    *delays = (bwe_delay_range){INFINITY, -INFINITY};
    self->pairs = BWE_NEW(&reader->arena, how->reference->count, bwe_audio_pair);
    BWE_TRY(bwe_arena_check(&reader->arena, err));
    BWE_TRY(bwe_pair_recordings(how, self->pairs, err));
    const bwe_metric metric = {.sum_count = SUMS, .add = add, .find_figures = find_figures};
    return bwe_metric_run(&metric, reader, report, err);
}
