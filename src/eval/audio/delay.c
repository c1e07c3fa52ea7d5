/* The delay is found in two steps, both in the telephone band, which every speech codec passes.
 * The first cross-correlates the slopes of the levels in mel bands, which a vocoder keeps too. The
 * second looks near that lag for a peak in the generalized cross-correlation of the waveforms. */
#include "eval/audio/delay.h"

#include "dsp/tables.h"
#include "kernels/dense.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { LOW_HZ = 200, HIGH_HZ = 3400 };

/* The levels come from windows of 32 ms, which hold several pitch periods, every 4 ms. A slope is
 * the difference of two levels that are SLOPE_SPAN frames apart. */
enum { BANDS = 16, LEVEL_WINDOW = 512, LEVEL_HOP = 64, SLOPE_SPAN = 6 };
enum { MOST_LAG = BWE_LONGEST_DELAY / LEVEL_HOP, LAGS = 2 * MOST_LAG + 1, BLOCK_FRAMES = 1024 };
enum { PADDED_LAGS = (LAGS + BWE_PAD - 1) / BWE_PAD * BWE_PAD };

/* The waveforms are compared in windows of 64 ms, up to 8 ms from the lag of the levels. */
enum { WAVE_WINDOW = 1024, MOST_WAVE_LAG = 128 };

/* Levels are floored 30 dB under their band's mean, since codecs mute pauses or fill them. */
static const double level_floor = 1e-3;

/* This much of the slope that all bands share is removed, since the onsets of any two words have it
 * in common. */
static const float shared_slope = 0.6F;

/* The least peaks that count as a match. Chance makes them higher in a short signal. Over several
 * seconds, unrelated speech gives about 0.1 for both; Codec 2 at 700 bit/s gives over 0.4 for the
 * levels, and Opus at 6 kbit/s as much for the waveforms. */
static double least_level_match(double seconds)
{
    return 0.25 + 0.1 / sqrt(seconds);
}

static double least_waveform_match(double seconds)
{
    return 0.25 + 0.05 / seconds;
}

typedef struct {
    float (*frames)[BANDS];
    size_t count;
} band_tracks;

typedef struct {
    ptrdiff_t lag; /* in samples */
    double height; /* a correlation, at most 1 */
} peak;

void bwe_align(bwe_signal *reference, bwe_signal *decoded, ptrdiff_t delay)
{
    bwe_signal *late = delay < 0 ? reference : decoded;
    const size_t dropped = bwe_min((size_t)labs(delay), late->count);
    *late = (bwe_signal){late->samples + dropped, late->count - dropped};
    reference->count = decoded->count = bwe_min(reference->count, decoded->count);
}

/* Turns powers into slopes of levels, and scales all of them together to a norm of 1. */
static void take_slopes(band_tracks *tracks)
{
    double floors[BANDS] = {0}, energy = 0;
    for (size_t t = 0; t < tracks->count; t++)
        for (size_t b = 0; b < BANDS; b++)
            floors[b] += tracks->frames[t][b] * level_floor / (double)tracks->count;
    for (size_t t = 0; t < tracks->count; t++)
        for (size_t b = 0; b < BANDS; b++)
            tracks->frames[t][b] = logf(tracks->frames[t][b] + (float)floors[b] + 1e-20F);
    tracks->count -= bwe_min(SLOPE_SPAN, tracks->count);
    for (size_t t = 0; t < tracks->count; t++) {
        float *slopes = tracks->frames[t], mean = 0;
        for (size_t b = 0; b < BANDS; b++) {
            slopes[b] = tracks->frames[t + SLOPE_SPAN][b] - slopes[b];
            mean += slopes[b] / BANDS;
        }
        for (size_t b = 0; b < BANDS; b++) {
            slopes[b] -= shared_slope * mean;
            energy += slopes[b] * slopes[b];
        }
    }
    const float scale = energy > 0 ? (float)(1 / sqrt(energy)) : 0;
    for (size_t t = 0; t < tracks->count; t++)
        for (size_t b = 0; b < BANDS; b++)
            tracks->frames[t][b] *= scale;
}

static bwe_status track_bands(band_tracks *tracks, bwe_signal signal, bwe_arena *arena,
                              bwe_error *err)
{
    const bwe_side band = {
        .whole = BANDS, .low_hz = LOW_HZ, .high_hz = HIGH_HZ, .rate = BWE_MEASURED_RATE};
    const bwe_periodogram periodogram = bwe_periodogram_make(LEVEL_WINDOW, arena);
    tracks->count = signal.count / LEVEL_HOP + 1;
    tracks->frames = bwe_arena_take(arena, tracks->count, sizeof *tracks->frames);
    BWE_TRY(bwe_arena_check(arena, err));
    bwe_mel_filter filters[BANDS];
    BWE_TRY(bwe_mel_filters(filters, &band, LEVEL_WINDOW, 1, arena, err));
    for (size_t t = 0; t < tracks->count; t++) {
        const float *power = bwe_periodogram_power(&periodogram, signal, t * LEVEL_HOP);
        for (size_t b = 0; b < BANDS; b++)
            for (size_t i = 0; i < filters[b].count; i++)
                tracks->frames[t][b] += filters[b].weights[i] * power[filters[b].first + i];
    }
    take_slopes(tracks);
    return BWE_OK;
}

/* Copies one band of the frames from `first` on, with zeros for those that do not exist. */
static void copy_band(band_tracks tracks, size_t band, ptrdiff_t first, size_t count, float *to)
{
    for (ptrdiff_t t = first; t < first + (ptrdiff_t)count; t++)
        *to++ = t >= 0 && (size_t)t < tracks.count ? tracks.frames[t][band] : 0;
}

/* Adds the sum over t of reference[t] . decoded[t + i - MOST_LAG] to r[i]. For a block of one band,
 * that is a row times a matrix whose rows overlap, each starting one frame later. */
static void correlate(band_tracks reference, band_tracks decoded, double r[PADDED_LAGS])
{
    float row[BLOCK_FRAMES], matrix[BLOCK_FRAMES + PADDED_LAGS];
    for (size_t first = 0; first < reference.count; first += BLOCK_FRAMES)
        for (size_t b = 0; b < BANDS; b++) {
            const size_t count = bwe_min(BLOCK_FRAMES, reference.count - first);
            copy_band(reference, b, (ptrdiff_t)first, count, row);
            copy_band(decoded, b, (ptrdiff_t)first - MOST_LAG, count + PADDED_LAGS, matrix);
            bwe_dense()->multiply_sum(&(bwe_product){1, PADDED_LAGS, count, row, 0, 1, matrix, 1},
                                      r, 0);
        }
}

static peak match_levels(band_tracks reference, band_tracks decoded)
{
    double r[PADDED_LAGS] = {0};
    correlate(reference, decoded, r);
    ptrdiff_t best = MOST_LAG;
    for (ptrdiff_t i = 0; i < LAGS; i++)
        if (r[i] > r[best])
            best = i;
    /* A parabola through the peak and its neighbours places it between frames. */
    const bool is_inside = best > 0 && best < LAGS - 1;
    const double curvature = is_inside ? 2 * r[best] - r[best - 1] - r[best + 1] : 0;
    const double offset = curvature > 0 ? (r[best + 1] - r[best - 1]) / (2 * curvature) : 0;
    return (peak){lround(((double)(best - MOST_LAG) + offset) * LEVEL_HOP), r[best]};
}

/* Each bin of the cross-spectrum C is summed over frames as C / sqrt|C|, so that a few loud frames
 * do not decide, and is divided by the sum of sqrt|C|, so that all bins count alike. The inverse
 * transform then has a sharp peak, whose height is 1 for a pure delay and near 0 for a vocoder. */
static bwe_status match_waveforms(peak *match, bwe_signal reference, bwe_signal decoded,
                                  bwe_arena *arena, bwe_error *err)
{
    enum {
        FIRST = LOW_HZ * WAVE_WINDOW / BWE_MEASURED_RATE,
        END = HIGH_HZ * WAVE_WINDOW / BWE_MEASURED_RATE
    };
    const bwe_periodogram a = bwe_periodogram_make(WAVE_WINDOW, arena);
    const bwe_periodogram b = bwe_periodogram_make(WAVE_WINDOW, arena);
    BWE_TRY(bwe_arena_check(arena, err));
    double real[END] = {0}, imaginary[END] = {0}, weights[END] = {0};
    for (size_t centre = 0; centre + 1 < reference.count; centre += WAVE_WINDOW / 2) {
        bwe_periodogram_transform(&a, reference, centre);
        bwe_periodogram_transform(&b, decoded, centre);
        for (size_t k = FIRST; k < END; k++) {
            const double re = a.real[k] * b.real[k] + a.imaginary[k] * b.imaginary[k];
            const double im = a.real[k] * b.imaginary[k] - a.imaginary[k] * b.real[k];
            const double weight = sqrt(sqrt(re * re + im * im)) + 1e-20;
            real[k] += re / weight;
            imaginary[k] += im / weight;
            weights[k] += weight;
        }
    }
    memset(a.real, 0, 2 * bwe_fft_bins(&a.fft) * sizeof *a.real);
    for (size_t k = FIRST; k < END && weights[k] > 0; k++) {
        a.real[k] = (float)(real[k] / weights[k]);
        a.imaginary[k] = (float)(imaginary[k] / weights[k]);
    }
    bwe_fourier()->inverse(&a.fft, a.real, a.frame, a.scratch);
    *match = (peak){0};
    for (ptrdiff_t lag = -MOST_WAVE_LAG; lag <= MOST_WAVE_LAG; lag++) {
        const double height =
            fabsf(a.frame[(lag + WAVE_WINDOW) % WAVE_WINDOW]) / (2 * (END - FIRST));
        if (height > match->height)
            *match = (peak){lag, height};
    }
    return BWE_OK;
}

bwe_status bwe_find_delay(bwe_signal reference, bwe_signal decoded, bwe_delay *delay,
                          bwe_error *err)
{
    BWE_SCRATCH(arena);
    decoded.count = bwe_min(decoded.count, reference.count + BWE_LONGEST_DELAY);
    band_tracks original, copy;
    BWE_TRY(track_bands(&original, reference, &arena, err));
    BWE_TRY(track_bands(&copy, decoded, &arena, err));
    const peak levels = match_levels(original, copy);
    bwe_align(&reference, &decoded, levels.lag);
    peak waveforms;
    BWE_TRY(match_waveforms(&waveforms, reference, decoded, &arena, err));
    const double seconds = (double)reference.count / BWE_MEASURED_RATE;
    if (waveforms.height >= least_waveform_match(seconds))
        *delay = (bwe_delay){true, levels.lag + waveforms.lag};
    else
        *delay = (bwe_delay){levels.height >= least_level_match(seconds), levels.lag};
    return BWE_OK;
}
