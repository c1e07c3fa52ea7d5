/* Sets up the tables of an MFCC or LSF analysis: the window, the mel filters and the DCT. The work
 * on each frame is in kernels/analysis.isa.c. */
#include "bwekit/spectral.h"

#include "bwekit/limits.h"
#include "dsp/tables.h"

#include <math.h>

enum { MIN_FFT = 512 };

struct bwe_analyser {
    bwe_arena arena;
    bwe_layout layout;
    int rate;
    bwe_framing framing;
    double window_energy;
    bwe_mel_bank bank; /* empty in an analyser of LSFs */
};

/* Makes what both kinds of analyser have: the framing, with its Hamming window. */
static bwe_status create_analyser(bwe_analyser **out, bwe_arena *arena, double window_ms,
                                  double hop_ms, int rate, bwe_error *err)
{
    if (!(window_ms >= BWE_MIN_WINDOW_MS && window_ms <= BWE_MAX_WINDOW_MS))
        return bwe_fail(err, BWE_EINVAL, "a window lasts %d to %d ms", BWE_MIN_WINDOW_MS,
                        BWE_MAX_WINDOW_MS);
    if (!(hop_ms * rate >= 500 && hop_ms <= BWE_MAX_HOP_MS))
        return bwe_fail(err, BWE_EINVAL, "a hop lasts from one sample to %d ms", BWE_MAX_HOP_MS);
    const size_t window = (size_t)lround(window_ms * rate / 1000);
    const size_t hop = (size_t)lround(hop_ms * rate / 1000);
    bwe_analyser *self = *out = BWE_NEW(arena, 1, bwe_analyser);
    float *weights = BWE_NEW(arena, window, float);
    BWE_TRY(bwe_arena_check(arena, err));
    *self = (bwe_analyser){.layout.hop_ms = 1000.0 * (double)hop / rate,
                           .rate = rate,
                           .framing = {window, hop, weights}};
    for (size_t t = 0; t < window; t++) {
        const double value = 0.54 - 0.46 * cos(2 * M_PI * (double)t / (double)(window - 1));
        weights[t] = (float)value;
        self->window_energy += value * value;
    }
    return BWE_OK;
}

/* Describes one side of the frame, holding all `dim` columns of its analysis. */
static bwe_side whole_side(const bwe_analyser *self, bwe_kind kind, uint32_t dim)
{
    return (bwe_side){kind, dim, 0, dim, (uint32_t)self->rate, (uint32_t)self->framing.window};
}

/* positions[bins] places each FFT bin on the scale of bwe_mel_position, on which this filter rises
 * from centre - 1 and falls to centre + 1. Its weights are scaled to sum to 1, and are also divided
 * by the window's energy, which normalizes the power spectrum. */
static bwe_mel_filter make_filter(const bwe_analyser *self, const double *positions, size_t bins,
                                  double centre, float *weights)
{
    bwe_mel_filter filter = {.first = 1, .weights = weights};
    while (positions[filter.first] <= centre - 1)
        filter.first++;
    const double *position = positions + filter.first;
    double sum = 0;
    for (; filter.first + filter.count < bins && position[filter.count] < centre + 1;
         filter.count++)
        sum += 1 - fabs(position[filter.count] - centre);
    for (size_t i = 0; i < filter.count; i++)
        weights[i] = (float)((1 - fabs(position[i] - centre)) / (sum * self->window_energy));
    return filter;
}

/* Appends `bands` filters from low_hz to high_hz to the bank, with their own diagonal block of the
 * DCT matrix, so that the lower and the upper band have separate cepstra. */
static bwe_status add_filters(bwe_analyser *self, bwe_arena *arena, size_t bands, double low_hz,
                              double high_hz, bwe_error *err)
{
    bwe_mel_bank *bank = &self->bank;
    const size_t bins = bank->fft.size / 2, first = bank->bands;
    double *positions = BWE_NEW(arena, bins, double);
    float *weights = BWE_NEW(arena, 2 * bins + bands, float);
    BWE_TRY(bwe_arena_check(arena, err));
    for (size_t k = 0; k < bins; k++)
        positions[k] =
            bwe_mel_position(0.5 * self->rate * (double)k / (double)bins, low_hz, high_hz, bands);
    for (size_t b = 0; b < bands; b++) {
        bank->filters[first + b] = make_filter(self, positions, bins, (double)b, weights);
        weights += bank->filters[first + b].count;
        for (size_t k = 0; k < bands; k++)
            bank->dct[first + k][first + b] =
                (float)(bwe_cepstral_basis(k, b, bands) / (double)bands);
    }
    bank->bands += bands;
    return BWE_OK;
}

bwe_status bwe_analyser_create_mfcc(bwe_analyser **out, double window_ms, double hop_ms,
                                    bool lower_only, bwe_error *err)
{
    *out = NULL;
    BWE_SCRATCH(arena);
    bwe_analyser *self;
    BWE_TRY(create_analyser(&self, &arena, window_ms, hop_ms, BWE_MFCC_RATE, err));
    size_t size = MIN_FFT;
    while (size < self->framing.window)
        size *= 2;
    self->bank.fft = bwe_fft_tables(&arena, size);
    self->layout.x = whole_side(self, BWE_KIND_LOWER_MFCC, BWE_LOWER_MFCCS);
    BWE_TRY(add_filters(self, &arena, BWE_LOWER_MFCCS, BWE_LOWER_EDGE_HZ, BWE_CROSSOVER_HZ, err));
    if (!lower_only) {
        self->layout.y = whole_side(self, BWE_KIND_UPPER_MFCC, BWE_UPPER_MFCCS);
        BWE_TRY(
            add_filters(self, &arena, BWE_UPPER_MFCCS, BWE_CROSSOVER_HZ, BWE_UPPER_EDGE_HZ, err));
    }
    self->arena = bwe_arena_move(&arena);
    *out = self;
    return BWE_OK;
}

bwe_status bwe_analyser_create_lsf(bwe_analyser **out, double window_ms, double hop_ms, int rate,
                                   int order, bwe_error *err)
{
    *out = NULL;
    if (order < BWE_MIN_LSF_ORDER || order > BWE_MAX_LSF_ORDER)
        return bwe_fail(err, BWE_EINVAL, "the order of LSFs is %d to %d", BWE_MIN_LSF_ORDER,
                        BWE_MAX_LSF_ORDER);
    if (rate < BWE_MIN_LSF_RATE || rate > BWE_MAX_LSF_RATE)
        return bwe_fail(err, BWE_EINVAL, "LSFs are analysed at %d to %d Hz", BWE_MIN_LSF_RATE,
                        BWE_MAX_LSF_RATE);
    BWE_SCRATCH(arena);
    bwe_analyser *self;
    BWE_TRY(create_analyser(&self, &arena, window_ms, hop_ms, rate, err));
    self->layout.y = whole_side(self, BWE_KIND_LSF, (uint32_t)order);
    self->arena = bwe_arena_move(&arena);
    *out = self;
    return BWE_OK;
}

void bwe_analyser_destroy(bwe_analyser *analyser)
{
    if (analyser)
        bwe_arena_release(&analyser->arena);
}

const bwe_layout *bwe_analyser_layout(const bwe_analyser *analyser)
{
    return &analyser->layout;
}

int bwe_analyser_rate(const bwe_analyser *analyser)
{
    return analyser->rate;
}

size_t bwe_analyser_window(const bwe_analyser *analyser)
{
    return analyser->framing.window;
}

size_t bwe_analyser_hop(const bwe_analyser *analyser)
{
    return analyser->framing.hop;
}

size_t bwe_analyser_frames(const bwe_analyser *analyser, size_t samples)
{
    const bwe_framing *framing = &analyser->framing;
    return samples < framing->window ? 0 : (samples - framing->window) / framing->hop + 1;
}

size_t bwe_analyser_scratch(const bwe_analyser *analyser)
{
    return bwe_analysis_scratch(analyser->framing.window, analyser->bank.fft.size);
}

void bwe_analyse(const bwe_analyser *analyser, const float *samples, size_t frames, float *features,
                 float *scratch)
{
    const bwe_framing *framing = &analyser->framing;
    if (analyser->bank.bands)
        bwe_analysis()->cepstra(framing, &analyser->bank, samples, frames, features, scratch);
    else
        bwe_analysis()->lsfs(framing, analyser->layout.y.dim, samples, frames, features, scratch);
}
