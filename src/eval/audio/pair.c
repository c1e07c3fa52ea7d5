#include "eval/audio/pair.h"

#include "eval/audio/delay.h"
#include "io/audio/resampler.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { BLOCK = 4096 };

/* A codec may drop its last frames, so the decoded audio may lack this many samples more than its
 * delay explains. */
enum { MOST_MISSING = BWE_MEASURED_RATE / 10 };

/* -90 dB of full scale, which is about one step of 16-bit audio: dither alone is silence. */
static const double silent_variance = 1e-9;

/* ---- Pairing by name ---- */

static int by_name(const void *a, const void *b)
{
    return strcmp((*(const bwe_recording *const *)a)->name,
                  (*(const bwe_recording *const *)b)->name);
}

static bwe_status sort_by_name(const bwe_corpus *corpus, const bwe_recording **sorted,
                               bwe_error *err)
{
    for (size_t i = 0; i < corpus->count; i++)
        sorted[i] = &corpus->recordings[i];
    qsort(sorted, corpus->count, sizeof(const bwe_recording *), by_name);
    for (size_t i = 1; i < corpus->count; i++)
        if (by_name(&sorted[i - 1], &sorted[i]) == 0)
            return bwe_fail(err, BWE_EDATA,
                            "%s and %s: differ only in their extension, so neither can be paired; "
                            "move one away",
                            sorted[i - 1]->path, sorted[i]->path);
    return BWE_OK;
}

bwe_status bwe_pair_recordings(const bwe_audio_comparison *how, bwe_audio_pair *pairs,
                               bwe_error *err)
{
    const bwe_corpus *reference = how->reference, *decoded = how->decoded;
    if (!how->by_name) {
        if (reference->count != decoded->count)
            return bwe_fail(err, BWE_EMISMATCH,
                            "there are %zu originals and %zu decoded recordings", reference->count,
                            decoded->count);
        for (size_t i = 0; i < reference->count; i++)
            pairs[i] = (bwe_audio_pair){&reference->recordings[i], &decoded->recordings[i]};
        return BWE_OK;
    }
    BWE_SCRATCH(arena);
    const bwe_recording **a = BWE_NEW(&arena, reference->count, const bwe_recording *);
    const bwe_recording **b = BWE_NEW(&arena, decoded->count, const bwe_recording *);
    BWE_TRY(bwe_arena_check(&arena, err));
    BWE_TRY(sort_by_name(reference, a, err));
    BWE_TRY(sort_by_name(decoded, b, err));
    for (size_t i = 0; i < bwe_max(reference->count, decoded->count); i++) {
        const int order = i == reference->count ? 1
                          : i == decoded->count ? -1
                                                : by_name(&a[i], &b[i]);
        if (order != 0) {
            const bwe_recording *single = order < 0 ? a[i] : b[i];
            return bwe_fail(err, BWE_EMISMATCH, "%s: has no partner: no %s is named %s",
                            single->path, order < 0 ? "decoded recording" : "original",
                            single->name);
        }
        pairs[a[i] - reference->recordings] = (bwe_audio_pair){a[i], b[i]};
    }
    return BWE_OK;
}

/* ---- Measuring a pair ---- */

/* A whole recording at the rate of the measures. */
typedef struct {
    bwe_audio *audio;
    bwe_resampler resampler;
    float *samples;
    size_t count, capacity;
} loaded_audio;

static void unload(loaded_audio *self)
{
    bwe_audio_destroy(self->audio);
    bwe_resampler_stop(&self->resampler);
    free(self->samples);
}

static bwe_status append(loaded_audio *self, const float *block, size_t count, bwe_error *err)
{
    for (size_t made = BLOCK; count || made == BLOCK; self->count += made) {
        BWE_TRY(
            bwe_reserve(&self->samples, &self->capacity, self->count + BLOCK, sizeof(float), err));
        BWE_TRY(bwe_resample(&self->resampler, &block, &count, self->samples + self->count, BLOCK,
                             &made, err));
    }
    return BWE_OK;
}

static bool is_silent(const float *samples, size_t count)
{
    double sum = 0, squares = 0;
    for (size_t t = 0; t < count; t++) {
        sum += samples[t];
        squares += (double)samples[t] * samples[t];
    }
    return count < 2 || squares - sum * sum / (double)count < silent_variance * (double)count;
}

static bwe_status load(loaded_audio *self, const char *path, const bwe_audio_options *options,
                       bwe_error *err)
{
    BWE_TRY(bwe_audio_open(&self->audio, path, options, err));
    BWE_TRY(bwe_resampler_start(&self->resampler, bwe_audio_rate(self->audio), BWE_MEASURED_RATE, 1,
                                err));
    float block[BLOCK];
    for (size_t got = BLOCK; got == BLOCK;) {
        BWE_TRY(bwe_audio_read(self->audio, block, BLOCK, &got, err));
        BWE_TRY(append(self, block, got, err));
    }
    BWE_TRY(append(self, NULL, 0, err));
    BWE_TRY(bwe_audio_check_skip(self->audio, err));
    if (is_silent(self->samples, self->count))
        return bwe_fail(err, BWE_EDATA, "%s: is silent, so there is nothing to compare",
                        bwe_audio_name(self->audio));
    return BWE_OK;
}

static double seconds(size_t samples)
{
    return (double)samples / BWE_MEASURED_RATE;
}

bwe_status bwe_measure_pair(const bwe_audio_comparison *how, bwe_audio_pair pair, bwe_arena *arena,
                            bwe_audio_error **errors, size_t *count, bwe_error *err)
{
    __attribute__((cleanup(unload))) loaded_audio original = {0}, copy = {0};
    BWE_TRY(load(&original, pair.reference->path, &how->reference->options, err));
    BWE_TRY(load(&copy, pair.decoded->path, &how->decoded->options, err));
    const char *original_name = bwe_audio_name(original.audio), *name = bwe_audio_name(copy.audio);
    bwe_signal reference = {original.samples, original.count}, decoded = {copy.samples, copy.count};

    bwe_delay delay = {.found = true};
    if (!how->is_delay_known)
        BWE_TRY(bwe_find_delay(reference, decoded, &delay, err));
    if (!delay.found)
        return bwe_fail_because(err, BWE_EMISMATCH, BWE_CAUSE_DELAY_UNKNOWN,
                                "%s: does not resemble %s at any delay of up to %g s", name,
                                original_name, seconds(BWE_LONGEST_DELAY));
    const double skipped = (double)how->decoded->options.skip / bwe_audio_rate(copy.audio);
    const double delay_seconds = skipped + (double)delay.samples / BWE_MEASURED_RATE;
    bwe_align(&reference, &decoded, delay.samples);
    if (reference.count < 2 ||
        seconds(original.count - reference.count) > fabs(delay_seconds) + seconds(MOST_MISSING))
        return bwe_fail(err, BWE_EMISMATCH, "%s: holds only %.2f s of the %.2f s of %s", name,
                        seconds(reference.count), seconds(original.count), original_name);

    *count = bwe_audio_error_count(reference.count);
    *errors = BWE_NEW(arena, *count, bwe_audio_error);
    BWE_TRY(bwe_arena_check(arena, err));
    return bwe_audio_errors(reference, decoded, (float)(1000 * delay_seconds), *errors, err);
}
