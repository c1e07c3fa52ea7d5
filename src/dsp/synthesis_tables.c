/* Fits the synthesizer's transform to the rate and the bands of an analysis. */
#include "dsp/synthesizer.h"
#include "dsp/tables.h"

#include <math.h>
#include <stdio.h>

enum { BLOCKS_PER_SECOND = 200 };

/* As fractions of the split frequency. For telephone speech, the source is 1060-3190 Hz, which
 * every channel passes, and the top of the lower band starts at 2 kHz. */
static const double source_low = 0.287, source_high = 0.862, top_low = 0.54;

/* Likewise: the gap starts at 3440 Hz, and is compared with 2800-3250 Hz. */
static const double gap_low = 0.93, below_gap_low = 0.76, below_gap_high = 0.88;

/* The upsampler's filter passes about this much of the upper band. */
static const double edge_hz = 110;

/* Real speech grows noisier with frequency, and copies alone sound metallic. */
static const double lowest_noise_share = 0.2, highest_noise_share = 0.6;

/* The source is whitened under a triangle that spans at least two harmonics, so that they survive.
 * The mix is whitened under a narrower one, which evens out the noise. */
static const double whitening_hz = 250, flattening_hz = 190;

/* Gains that vary from bin to bin spread a block in time, and the synthesis window then removes
 * about 0.2 dB of it. */
static const double make_up_gain = 1.025;

/* The zeros after a block leave room for what the gains spread in time, and make the bins close
 * enough for the narrowest filter of the upper band. */
static size_t least_fft_size(const bwe_side *y, size_t length)
{
    const double filters_per_hz = bwe_mel_position(y, y->low_hz + 1) + 1;
    return bwe_max(length + length / 2, (size_t)(y->rate * filters_per_hz));
}

/* The filters of x from this one up, as a side of their own. */
static bwe_side top_of(const bwe_side *x, size_t first)
{
    bwe_side top = *x;
    while (bwe_mel_position(x, top.low_hz + 0.5) < (double)first - 1)
        top.low_hz++;
    top.whole = (uint16_t)(x->whole - first);
    return top;
}

static bwe_status make_bank(bwe_mel_bank *bank, const bwe_side *side, size_t fft_size, double gain,
                            bwe_arena *arena, bwe_error *err)
{
    bwe_mel_filter *filters = BWE_NEW(arena, bwe_round_up(side->whole, BWE_PAD), bwe_mel_filter);
    BWE_TRY(bwe_arena_check(arena, err));
    *bank = (bwe_mel_bank){side->whole, filters};
    return bwe_mel_filters(filters, side, fft_size, gain, arena, err);
}

static void make_window(bwe_stft *stft, bwe_arena *arena)
{
    const size_t size = stft->fft.size;
    float *window = BWE_NEW(arena, size, float), *rotations = BWE_NEW(arena, 2 * size, float);
    for (size_t t = 0; window && rotations && t < size; t++) {
        window[t] =
            t < stft->length ? (float)sin(M_PI * ((double)t + 0.5) / (double)stft->length) : 0;
        rotations[2 * t] = (float)cos(2 * M_PI * (double)t / (double)size);
        rotations[2 * t + 1] = (float)sin(2 * M_PI * (double)t / (double)size);
    }
    stft->window = window;
    stft->rotations = rotations;
}

/* The excitation has a power of 1 in each bin, whereas a signal of power 1 has the energy of the
 * window, which is half its length. The inverse transform multiplies by its size. */
static bwe_status make_bin_tables(bwe_stft *stft, const bwe_side *y, bwe_arena *arena,
                                  bwe_error *err)
{
    const size_t bins = bwe_fft_bins(&stft->fft), bands = y->whole;
    const bwe_bins upper = stft->upper;
    float *copy = BWE_NEW(arena, bins, float), *noise = BWE_NEW(arena, bins, float);
    float *fractions = BWE_NEW(arena, bins, float), *output = BWE_NEW(arena, bins, float);
    size_t *segments = BWE_NEW(arena, bands + 2, size_t);
    BWE_TRY(bwe_arena_check(arena, err));
    const double energy = (double)stft->length / 2;
    for (size_t b = 0; b < bands + 2; b++)
        segments[b] = upper.first;
    for (size_t k = upper.first; k < upper.end; k++) {
        const double height = (double)(k - upper.first) / (double)(upper.end - upper.first);
        const double share =
            lowest_noise_share + height * (highest_noise_share - lowest_noise_share);
        copy[k] = (float)sqrt(1 - share);
        noise[k] = (float)sqrt(share / energy);
        output[k] = (float)(make_up_gain * sqrt(energy) / (double)stft->fft.size);
        const double position = bwe_mel_position(y, y->rate * (double)k / (double)stft->fft.size);
        const double segment = fmin(fmax(floor(position) + 1, 0), (double)bands);
        fractions[k] = (float)(position + 1 - segment);
        for (size_t b = (size_t)segment + 1; b < bands + 2; b++)
            segments[b] = k + 1;
    }
    /* A block's spectrum is some bins wide, and little of it may spill into the telephone band. */
    output[upper.first] /= 2;
    stft->copy_gains = copy;
    stft->noise_gains = noise;
    stft->fractions = fractions;
    stft->output_gains = output;
    stft->segments = segments;
    return BWE_OK;
}

static size_t bins_in(double hz, double bin_hz, size_t least)
{
    return bwe_max(least, (size_t)lround(hz / bin_hz));
}

bwe_status bwe_synthesis_tables_make(bwe_synthesis_tables *tables, const bwe_analyser *analyser,
                                     bwe_arena *arena, bwe_error *err)
{
    const bwe_side *x = &bwe_analyser_layout(analyser)->x, *y = &bwe_analyser_layout(analyser)->y;
    const size_t block_hop = y->rate / BLOCKS_PER_SECOND, length = 2 * block_hop;
    const size_t first_top =
        (size_t)fmin(fmax(ceil(bwe_mel_position(x, top_low * y->low_hz)), 0), x->whole - 1);
    const bwe_side top = top_of(x, first_top);
    const bwe_fft fft =
        bwe_fft_tables(arena, bwe_max(least_fft_size(y, length), least_fft_size(&top, length)));
    const double bin_hz = y->rate / (double)fft.size;
    *tables = (bwe_synthesis_tables){{fft, length},
                                     bwe_analyser_hop(analyser),
                                     block_hop,
                                     x->dim,
                                     y->dim,
                                     bwe_inverse_dct(first_top, x->dim, arena),
                                     bwe_inverse_dct(0, y->dim, arena)};
    bwe_stft *stft = &tables->stft;
    stft->gap.first = bins_in(gap_low * y->low_hz, bin_hz, 2);
    stft->gap.end = bins_in(y->low_hz - bin_hz / 2, bin_hz, stft->gap.first + 1);
    stft->edge = (bwe_bins){stft->gap.end, bins_in(y->low_hz + edge_hz, bin_hz, stft->gap.end + 1)};
    stft->below_gap.first = bins_in(below_gap_low * y->low_hz, bin_hz, 0);
    stft->below_gap.end = bins_in(below_gap_high * y->low_hz, bin_hz, stft->below_gap.first + 1);
    stft->upper = (bwe_bins){stft->gap.first,
                             bwe_min(bins_in(y->high_hz + bin_hz / 2, bin_hz, 0), fft.size / 2)};
    stft->source.first = bins_in(source_low * y->low_hz, bin_hz, 1);
    stft->source.end = bins_in(source_high * y->low_hz, bin_hz, stft->source.first + 1);
    stft->whitening_bins = bwe_min(bins_in(whitening_hz, bin_hz, 1), stft->source.first);
    stft->flattening_bins = bwe_min(bins_in(flattening_hz, bin_hz, 1), stft->upper.first);
    make_window(stft, arena);
    BWE_TRY(make_bank(&stft->top, &top, fft.size, 2 / (double)length, arena, err));
    BWE_TRY(make_bank(&stft->bank, y, fft.size, 1, arena, err));
    return make_bin_tables(stft, y, arena, err);
}
