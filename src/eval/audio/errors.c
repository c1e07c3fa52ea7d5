#include "eval/audio/errors.h"

#include <math.h>

/* The log-spectral distance as papers on bandwidth extension compute it. The floor is that of the
 * unnormalized power of a bin, with a full scale of 1. */
enum { LSD_WINDOW = 2048, LSD_BINS = LSD_WINDOW / 2 + 1, LOWER_BINS = LSD_WINDOW / 4 };
static const float lsd_floor = 1e-8F;

/* A frame of 20 ms is sibilant if the original has this much more power above 4 kHz than below,
 * and that power is within this range of the most that the utterance has there. */
enum { SIBILANT_WINDOW = 320, SIBILANT_HOP = 160 };
static const double sibilant_excess_db = 5, sibilant_range_db = 25;

static double sum_squared_log_ratios(const float *a, const float *b, size_t first, size_t end)
{
    double sum = 0;
    for (size_t k = first; k < end; k++) {
        const double ratio =
            logf((a[k] > lsd_floor ? a[k] : lsd_floor) / (b[k] > lsd_floor ? b[k] : lsd_floor));
        sum += ratio * ratio;
    }
    return sum / (M_LN10 * M_LN10);
}

static bwe_status measure_distances(bwe_signal reference, bwe_signal decoded,
                                    bwe_audio_error *errors, bwe_error *err)
{
    BWE_SCRATCH(arena);
    const bwe_periodogram original = bwe_periodogram_make(LSD_WINDOW, &arena);
    const bwe_periodogram copy = bwe_periodogram_make(LSD_WINDOW, &arena);
    BWE_TRY(bwe_arena_check(&arena, err));
    for (size_t t = 0; t < bwe_audio_error_count(reference.count); t++) {
        const float *a = bwe_periodogram_power(&original, reference, t * BWE_ERROR_HOP);
        const float *b = bwe_periodogram_power(&copy, decoded, t * BWE_ERROR_HOP);
        const double lower = sum_squared_log_ratios(a, b, 0, LOWER_BINS);
        const double upper = sum_squared_log_ratios(a, b, LOWER_BINS, LSD_BINS);
        errors[t].lsd = (float)sqrt((lower + upper) / LSD_BINS);
        errors[t].lower_db = (float)(10 * sqrt(lower / LOWER_BINS));
        errors[t].upper_db = (float)(10 * sqrt(upper / (LSD_BINS - LOWER_BINS)));
    }
    return BWE_OK;
}

typedef struct {
    double lower, upper;
} band_levels;

/* In dB, below 4 kHz and from there up. The transform is padded with zeros to a power of 2, so the
 * powers are scaled to those of a transform of the window's own length. */
static band_levels levels_at(const bwe_periodogram *periodogram, bwe_signal signal, size_t centre)
{
    const float *power = bwe_periodogram_power(periodogram, signal, centre);
    const size_t size = periodogram->fft.size;
    double lower = 0, upper = power[size / 2];
    for (size_t k = 0; k < size / 4; k++) {
        lower += power[k];
        upper += power[size / 4 + k];
    }
    const double scale = (double)periodogram->length / (double)size;
    return (band_levels){10 * log10(scale * lower + 1e-10), 10 * log10(scale * upper + 1e-10)};
}

static bwe_status measure_sibilants(bwe_signal reference, bwe_signal decoded,
                                    bwe_audio_error *errors, bwe_error *err)
{
    BWE_SCRATCH(arena);
    const size_t count = reference.count / SIBILANT_HOP + 1;
    const bwe_periodogram periodogram = bwe_periodogram_make(SIBILANT_WINDOW, &arena);
    band_levels *levels = BWE_NEW(&arena, count, band_levels);
    BWE_TRY(bwe_arena_check(&arena, err));
    double loudest = -INFINITY;
    for (size_t t = 0; t < count; t++) {
        levels[t] = levels_at(&periodogram, reference, t * SIBILANT_HOP);
        loudest = fmax(loudest, levels[t].upper);
    }
    for (size_t t = 0; t < count; t++) {
        if (levels[t].upper <=
            fmax(levels[t].lower + sibilant_excess_db, loudest - sibilant_range_db))
            continue;
        const size_t centre = t * SIBILANT_HOP;
        bwe_audio_error *nearest =
            &errors[bwe_min(centre + BWE_ERROR_HOP / 2, reference.count) / BWE_ERROR_HOP];
        nearest->sibilants++;
        nearest->sibilant_db +=
            (float)(levels_at(&periodogram, decoded, centre).upper - levels[t].upper);
    }
    return BWE_OK;
}

bwe_status bwe_audio_errors(bwe_signal reference, bwe_signal decoded, float delay_ms,
                            bwe_audio_error *errors, bwe_error *err)
{
    const size_t count = bwe_audio_error_count(reference.count);
    for (size_t t = 0; t < count; t++)
        errors[t] = (bwe_audio_error){.delay_ms = delay_ms, .share = 1 / (float)count};
    BWE_TRY(measure_distances(reference, decoded, errors, err));
    return measure_sibilants(reference, decoded, errors, err);
}
