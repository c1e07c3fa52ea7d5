#include "kernels/synthesis.h"

#include "base/memory.h"
#include "kernels/spectrum.h"

/* The squared magnitude of a bin, 20 dB under the rounding noise of 16-bit audio. */
static const float silence = 1e-10F;

/* The lower band's quick changes are limited to this range, and the upper band follows this share
 * of them, in dB. */
static const float followed_share = 0.5F, least_change_db = -15, most_change_db = 10;

static const float largest_correction_db = 10;

/* The depth of the gap is how far its mean level lies under that of the bins below it. The filling
 * fades in between these two depths. The means are exponential, with a time constant of 2.5 s. */
static const float intact_gap_db = 13, empty_gap_db = 19, gap_mean_rate = 0.002F;

/* Nothing is added at the edge if it has this share of the power below the gap. */
static const float intact_edge_share = 0.2F;

/* The samples that are filtered at once. The 200 of a usual packet then leave few lanes unused. */
enum { FILTER_VECTORS = LANES == 16 ? 7 : 5, FILTER_SAMPLES = FILTER_VECTORS * LANES };

/* Applies one or two phases of the filter. The unaligned loads of the samples cost more than the
 * arithmetic, so two phases share them. `phases` must be a constant at the call. */
INLINE void filter_phases(size_t phases, const float *taps, size_t length, size_t factor,
                          const float *samples, size_t count, float *out)
{
    vfloat sums[FILTER_VECTORS][2] = {0};
    for (size_t j = 0; j < length; j++) {
        UNROLL
        for (size_t v = 0; v < FILTER_VECTORS; v++) {
            const vfloat values = v_rounded(v_load(samples + j + v * LANES));
            UNROLL
            for (size_t p = 0; p < phases; p++)
                sums[v][p] += taps[p * length + j] * values;
        }
    }
    float pairs[2 * FILTER_SAMPLES];
    UNROLL
    for (size_t v = 0; v < FILTER_VECTORS; v++) {
        v_store(pairs + 2 * v * LANES, V_SHUFFLE(sums[v][0], sums[v][1], ZIP_LOW));
        v_store(pairs + (2 * v + 1) * LANES, V_SHUFFLE(sums[v][0], sums[v][1], ZIP_HIGH));
    }
    if (factor == 2)
        memcpy(out, pairs, 2 * count * sizeof *out);
    else
        for (size_t t = 0; t < count; t++)
            memcpy(out + t * factor, pairs + 2 * t, phases * sizeof *out);
}

static void interpolate(const float *taps, size_t length, size_t factor, const float *samples,
                        size_t count, float *out)
{
    for (size_t first = 0; first < count; first += FILTER_SAMPLES) {
        const size_t part = bwe_min(FILTER_SAMPLES, count - first);
        for (size_t p = 0; p < factor; p += 2) {
            float *to = out + first * factor + p;
            if (p + 1 < factor)
                filter_phases(2, taps + p * length, length, factor, samples + first, part, to);
            else
                filter_phases(1, taps + p * length, length, factor, samples + first, part, to);
        }
    }
}

typedef struct {
    size_t bins;
    float *frame, *spectrum, *excitation, *fft_scratch, *power, *gains;
    float *levels, *band_gains;
} workspace;

static workspace divide_scratch(const bwe_stft *stft, float *scratch)
{
    workspace work = {bwe_fft_bins(&stft->fft), scratch};
    work.spectrum = work.frame + stft->fft.size;
    work.excitation = work.spectrum + 2 * work.bins;
    work.fft_scratch = work.excitation + 2 * work.bins;
    work.power = work.fft_scratch + 2 * work.bins;
    work.gains = work.power + 2 * work.bins;
    work.levels = work.gains + 2 * work.bins;
    work.band_gains =
        work.levels + bwe_round_up(stft->bank.bands + stft->top.bands, BWE_PAD) + BWE_PAD;
    return work;
}

/* Divides the bins by the root of their power, smoothed under a triangle. */
static void whiten(const workspace *work, float *spectrum, bwe_bins bins, size_t half_width)
{
    for (size_t k = bins.first; k < bins.end; k += LANES) {
        vfloat sum = (float)half_width * v_load(work->power + k);
        for (size_t i = 1; i < half_width; i++)
            sum += (float)(half_width - i) *
                   (v_load(work->power + k - i) + v_load(work->power + k + i));
        const vfloat gain =
            (float)half_width / v_sqrt(sum + silence * (float)(half_width * half_width));
        v_store(spectrum + k, gain * v_load(spectrum + k));
        v_store(spectrum + work->bins + k, gain * v_load(spectrum + work->bins + k));
    }
}

/* Uniform with a variance of 1, from a hash of the counter (Wellons' lowbias32). */
INLINE vfloat noise(vbits counter)
{
    counter = (counter ^ counter >> 16) * 0x7feb352dU;
    counter = (counter ^ counter >> 15) * 0x846ca68bU;
    counter ^= counter >> 16;
    return __builtin_convertvector((vint)counter, vfloat) * (sqrtf(3) * 0x1p-31F);
}

/* Each sample of the noise depends only on its position, so overlapping blocks share it. */
static void transform_noise(const bwe_stft *stft, const workspace *work, uint32_t position)
{
    for (size_t t = 0; t < stft->length; t += LANES)
        v_store(work->frame + t, v_load(stft->window + t) *
                                     noise((vbits)v_lane_numbers() + (position + (uint32_t)t)));
    FOURIER.forward(&stft->fft, work->frame, work->excitation, work->fft_scratch);
}

/* Fills the upper band with copies of the source, mixed with the noise that is there. Shifting by m
 * bins is a modulation by exp(2 pi i m t / size), so each copy is rotated to the phase that this
 * has at the start of the block. Overlapping blocks then stay in phase. */
static void copy_up(const bwe_stft *stft, const workspace *work, uint32_t position)
{
    const size_t width = stft->source.end - stft->source.first;
    for (size_t first = stft->upper.first; first < stft->upper.end; first += width) {
        const size_t shift = first - stft->source.first;
        const float *rotation = stft->rotations + 2 * (shift * position & (stft->fft.size - 1));
        const float *from = work->spectrum + stft->source.first;
        const size_t end = bwe_min(first + width, stft->upper.end);
        for (size_t k = first; k < end; k += LANES, from += LANES) {
            const vfloat re = v_load(from), im = v_load(from + work->bins);
            const vfloat copied = v_load(stft->copy_gains + k),
                         added = v_load(stft->noise_gains + k);
            v_store(work->fft_scratch + k, copied * (re * rotation[0] - im * rotation[1]) +
                                               added * v_load(work->excitation + k));
            v_store(work->fft_scratch + work->bins + k,
                    copied * (re * rotation[1] + im * rotation[0]) +
                        added * v_load(work->excitation + work->bins + k));
        }
    }
}

/* Turns the gains in dB at the filters' centres into a factor on the amplitude of each bin. */
static void interpolate_gains(const bwe_stft *stft, const workspace *work)
{
    const size_t bands = stft->bank.bands;
    for (size_t b = 0; b <= bands; b++) {
        const float from = work->band_gains[b ? b - 1 : 0],
                    to = work->band_gains[bwe_min(b, bands - 1)];
        for (size_t k = stft->segments[b]; k < stft->segments[b + 1]; k += LANES)
            v_store(work->gains + k, from + (to - from) * v_load(stft->fractions + k));
    }
    for (size_t k = stft->upper.first; k < stft->upper.end; k += LANES)
        v_store(work->gains + k, v_exp2(v_load(work->gains + k) * (float)(M_LN10 / M_LN2 / 20)));
}

/* The filters overlap, and the excitation is not quite flat. So the levels that the first gains
 * would give are measured, and the gains corrected by the difference. */
static void shape(const bwe_stft *stft, const workspace *work, const float *excitation,
                  const float *levels_db, float change_db)
{
    const bwe_bins upper = stft->upper;
    for (size_t b = 0; b < stft->bank.bands; b += LANES)
        v_store(work->band_gains + b, v_load(levels_db + b) + change_db);
    interpolate_gains(stft, work);
    for (size_t k = upper.first; k < upper.end; k += LANES) {
        const vfloat re = v_load(excitation + k), im = v_load(excitation + work->bins + k),
                     gain = v_load(work->gains + k);
        v_store(work->power + k, gain * gain * (re * re + im * im));
    }
    mel_powers(&stft->bank, work->power, work->levels);
    for (size_t b = 0; b < stft->bank.bands; b += LANES) {
        const vfloat wanted = v_load(work->band_gains + b),
                     error = wanted - to_db(v_load(work->levels + b) + 1e-30F);
        v_store(work->band_gains + b, wanted + v_min(v_max(error, v_all(-largest_correction_db)),
                                                     v_all(largest_correction_db)));
    }
    interpolate_gains(stft, work);
}

static float mean_power(const workspace *work, bwe_bins bins)
{
    float sum = 0;
    for (size_t k = bins.first; k < bins.end; k++)
        sum += work->power[k];
    return sum / (float)(bins.end - bins.first);
}

/* Returns the factor on the amplitude in the gap, relative to that of the upper band's first
 * filter. The gap gets the level halfway between its neighbours, in dB, but within 6 dB of the
 * upper one. */
static float gap_gain(const bwe_stft *stft, const workspace *work, float upper_db,
                      bwe_gap_powers *means)
{
    const float below = mean_power(work, stft->below_gap) + silence;
    /* The window leaks the band below into the first bins of the gap. */
    const bwe_bins clear = {(stft->gap.first + stft->gap.end) / 2, stft->gap.end};
    means->gap += gap_mean_rate * (mean_power(work, clear) + silence - means->gap);
    means->edge += gap_mean_rate * (mean_power(work, stft->edge) - means->edge);
    means->below += gap_mean_rate * (below - means->below);
    const float depth_db = to_db(v_all(means->below / means->gap))[0];
    if (depth_db <= intact_gap_db)
        return 0;
    const float share = fminf((depth_db - intact_gap_db) / (empty_gap_db - intact_gap_db), 1);
    const float step_db = to_db(v_all(below * 2 / (float)stft->length))[0] - upper_db;
    return share * expf(fminf(fmaxf(step_db / 2, -6), 6) * (float)(M_LN10 / 20));
}

/* The factor on the amplitude at the edge, which makes up only what the input lacks there. */
static float edge_gain(const bwe_gap_powers *means)
{
    return sqrtf(fmaxf(1 - means->edge / (intact_edge_share * means->below), 0));
}

static void add_block(const bwe_stft *stft, const float *lower, const bwe_block_target *target,
                      bwe_gap_powers *powers, float *upper, float *scratch)
{
    const workspace work = divide_scratch(stft, scratch);
    const size_t size = stft->fft.size, bins = work.bins;
    memset(work.frame, 0, size * sizeof(float));
    for (size_t t = 0; t < stft->length; t += LANES)
        v_store(work.frame + t, v_load(stft->window + t) * v_load(lower + t));
    FOURIER.forward(&stft->fft, work.frame, work.spectrum, work.fft_scratch);
    power_spectrum(work.spectrum, bins, 0, bins, work.power);
    float total = 0, top = 0;
    for (size_t k = 0; k < stft->source.end; k += LANES)
        total += v_total(v_load(work.power + k))[0] / (float)stft->source.end;
    mel_powers(&stft->top, work.power, work.levels);
    for (size_t b = 0; b < stft->top.bands; b++)
        top += work.levels[b] / (float)stft->top.bands;
    const float gate = total / (total + silence);
    if (gate < 1e-3F)
        return;
    const float change_db =
        followed_share *
        fminf(fmaxf(to_db(v_all(top + silence))[0] - target->top_db, least_change_db),
              most_change_db);
    const float filling = gap_gain(stft, &work, target->levels_db[0] + change_db, powers);

    whiten(&work, work.spectrum, stft->source, stft->whitening_bins);
    transform_noise(stft, &work, target->position);
    copy_up(stft, &work, target->position);
    float *excitation = work.fft_scratch;
    memset(work.power, 0, 2 * bins * sizeof(float));
    power_spectrum(excitation, bins, stft->upper.first, stft->upper.end, work.power);
    for (size_t i = 0; i < bwe_max(LANES, stft->flattening_bins); i++)
        work.power[stft->upper.end + i] = 1;
    for (size_t i = 1; i < stft->flattening_bins; i++)
        work.power[stft->upper.first - i] = 1;
    whiten(&work, excitation, stft->upper, stft->flattening_bins);
    shape(stft, &work, excitation, target->levels_db, change_db);
    for (size_t k = stft->gap.first; k < stft->gap.end; k++)
        work.gains[k] *= filling;
    for (size_t k = stft->edge.first; k < stft->edge.end; k++)
        work.gains[k] *= edge_gain(powers);

    memset(work.spectrum, 0, 2 * bins * sizeof(float));
    for (size_t k = stft->upper.first; k < stft->upper.end; k += LANES) {
        const vfloat gain = gate * v_load(work.gains + k) * v_load(stft->output_gains + k);
        v_store(work.spectrum + k, gain * v_load(excitation + k));
        v_store(work.spectrum + bins + k, gain * v_load(excitation + bins + k));
    }
    FOURIER.inverse(&stft->fft, work.spectrum, work.frame, work.fft_scratch);
    for (size_t t = 0; t < stft->length; t += LANES)
        v_store(upper + t, v_load(upper + t) + v_load(stft->window + t) * v_load(work.frame + t));
}

BWE_DEFINE_KERNELS(synthesis) = {interpolate, add_block};
