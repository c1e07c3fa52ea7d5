/* Sets up the tables of an MFCC or LSF analysis: the window, the mel filters and the DCT. The work
 * on each frame is in kernels/analysis.isa.c. */
#include "bwekit/spectral.h"

#include "bwekit/limits.h"
#include "dsp/tables.h"
#include "kernels/analysis.h"

#include <math.h>

enum { MIN_FFT = 512 };

struct bwe_analyser {
    bwe_arena arena;
    bwe_layout layout;
    int rate;
    bwe_framing framing;
    double window_energy;
    bwe_cepstral_tables tables; /* empty in an analyser of LSFs */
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
static bwe_side whole_side(const bwe_analyser *self, bwe_kind kind, int dim, int low_hz,
                           int high_hz)
{
    const bwe_side side = {kind,
                           (uint32_t)dim,
                           0,
                           (uint16_t)dim,
                           (uint16_t)low_hz,
                           (uint16_t)high_hz,
                           (uint32_t)self->rate,
                           (uint32_t)self->framing.window};
    return dim ? side : (bwe_side){0};
}

bwe_mfcc_settings bwe_mfcc_defaults(void)
{
    return (bwe_mfcc_settings){20, 20, 16000, 50, 3700, 8000, 15, 5};
}

bwe_mfcc_settings bwe_mfcc_settings_of(const bwe_layout *layout)
{
    bwe_mfcc_settings settings = bwe_mfcc_defaults();
    for (size_t i = 0; i < 2; i++) {
        const bwe_side *side = i ? &layout->y : &layout->x;
        if (!side->high_hz)
            continue;
        settings.rate = side->rate ? (int)side->rate : settings.rate;
        settings.window_ms =
            side->window ? 1000.0 * side->window / settings.rate : settings.window_ms;
        const bool is_lower = side->kind == BWE_KIND_LOWER_MFCC;
        *(is_lower ? &settings.low_hz : &settings.split_hz) = side->low_hz;
        *(is_lower ? &settings.split_hz : &settings.high_hz) = side->high_hz;
        *(is_lower ? &settings.lower : &settings.upper) = side->whole;
    }
    settings.hop_ms = layout->hop_ms > 0 ? layout->hop_ms : settings.hop_ms;
    return settings;
}

static bwe_status check_bands(const bwe_mfcc_settings *asked, bwe_error *err)
{
    if (asked->rate < BWE_MIN_MFCC_RATE || asked->rate > BWE_MAX_MFCC_RATE)
        return bwe_fail(err, BWE_EINVAL, "MFCCs are analysed at %d to %d Hz", BWE_MIN_MFCC_RATE,
                        BWE_MAX_MFCC_RATE);
    if (asked->lower < 0 || asked->upper < 0 || asked->lower > BWE_MAX_MFCCS ||
        asked->upper > BWE_MAX_MFCCS || asked->lower + asked->upper == 0)
        return bwe_fail(err, BWE_EINVAL, "each band has up to %d cepstra, and one must have some",
                        BWE_MAX_MFCCS);
    const int low_hz = asked->lower ? asked->low_hz : asked->split_hz;
    const int high_hz = asked->upper ? asked->high_hz : asked->split_hz;
    if (low_hz < 0 || (asked->lower && low_hz >= asked->split_hz) ||
        (asked->upper && asked->split_hz >= high_hz))
        return bwe_fail(err, BWE_EINVAL, "the band edges %d, %d and %d Hz must rise", asked->low_hz,
                        asked->split_hz, asked->high_hz);
    if (high_hz > asked->rate / 2)
        return bwe_fail(err, BWE_EINVAL,
                        "a band edge of %d Hz needs a rate of at least twice that, not %d Hz",
                        high_hz, asked->rate);
    return BWE_OK;
}

/* Each side has its own diagonal block of the DCT matrix, so that the bands have separate cepstra.
 * The filters are divided by the window's energy, which normalizes the power spectrum. */
static bwe_status make_tables(bwe_analyser *self, bwe_arena *arena, bwe_error *err)
{
    const size_t bands = bwe_layout_width(&self->layout), row = bwe_round_up(bands, BWE_PAD);
    bwe_mel_filter *filters = BWE_NEW(arena, row, bwe_mel_filter);
    float *dct = BWE_NEW(arena, bands * row, float);
    self->tables = (bwe_cepstral_tables){
        bwe_fft_tables(arena, bwe_max(MIN_FFT, self->framing.window)), {bands, filters}, dct};
    BWE_TRY(bwe_arena_check(arena, err));
    const bwe_side *const sides[] = {&self->layout.x, &self->layout.y};
    for (size_t s = 0, first = 0; s < BWE_COUNT(sides); first += sides[s++]->dim) {
        const size_t dim = sides[s]->dim;
        if (dim)
            BWE_TRY(bwe_mel_filters(filters + first, sides[s], self->tables.fft.size,
                                    1 / self->window_energy, arena, err));
        for (size_t b = 0; b < dim; b++)
            for (size_t k = 0; k < dim; k++)
                dct[(first + b) * row + first + k] =
                    (float)(bwe_cepstral_basis(k, b, dim) / (double)dim);
    }
    return BWE_OK;
}

bwe_status bwe_analyser_create_mfcc(bwe_analyser **out, const bwe_mfcc_settings *settings,
                                    bwe_error *err)
{
    *out = NULL;
    BWE_TRY(check_bands(settings, err));
    BWE_SCRATCH(arena);
    bwe_analyser *self;
    BWE_TRY(
        create_analyser(&self, &arena, settings->window_ms, settings->hop_ms, settings->rate, err));
    self->layout.x = whole_side(self, BWE_KIND_LOWER_MFCC, settings->lower, settings->low_hz,
                                settings->split_hz);
    self->layout.y = whole_side(self, BWE_KIND_UPPER_MFCC, settings->upper, settings->split_hz,
                                settings->high_hz);
    BWE_TRY(make_tables(self, &arena, err));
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
    self->layout.y = whole_side(self, BWE_KIND_LSF, order, 0, 0);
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
    return analyser->tables.dct ? bwe_cepstra_scratch(&analyser->tables)
                                : bwe_lsfs_scratch(analyser->framing.window);
}

void bwe_analyse(const bwe_analyser *analyser, const float *samples, size_t frames, float *features,
                 float *scratch)
{
    const bwe_framing *framing = &analyser->framing;
    if (analyser->tables.dct)
        bwe_analysis()->cepstra(framing, &analyser->tables, samples, frames, features, scratch);
    else
        bwe_analysis()->lsfs(framing, analyser->layout.y.dim, samples, frames, features, scratch);
}
