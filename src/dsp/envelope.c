/* Chooses the frequency bins on which LPC envelopes are compared, and calls the kernels. */
#include "bwekit/spectral.h"

#include "kernels/envelope.h"

#include <math.h>

enum { POINTS = 512, WIDEBAND_RATE = 12000 };

const char *const bwe_weighting_names[BWE_WEIGHTS_COUNT + 1] = {"none", "pa", "sd"};

static bwe_envelope_bin even_order[POINTS / 2], odd_order[POINTS / 2];

/* Runs before main, and with this priority also before the constructors of a C++ program. */
__attribute__((constructor(101))) static void fill_bins(void)
{
    for (int k = 0; k < POINTS / 2; k++) {
        const double c = cos(2 * M_PI * k / POINTS);
        const float u = (float)(2 - 2 * c);
        even_order[k] = (bwe_envelope_bin){u, {(float)((1 + c) / 2), (float)((1 - c) / 2)}};
        odd_order[k] = (bwe_envelope_bin){u, {0.25F, (float)(1 - c * c)}};
    }
}

static bwe_envelope_band band_of(const bwe_side *lsf)
{
    const bool wide = lsf->rate >= WIDEBAND_RATE;
    const size_t first = wide ? 2 : 7, last = wide ? 224 : 192;
    return (bwe_envelope_band){lsf->dim, last - first + 1,
                               (lsf->dim % 2 ? odd_order : even_order) + first};
}

void bwe_lsf_weights(bwe_weighting weighting, const bwe_side *lsf, const float *vectors,
                     size_t stride, size_t frames, float *weights, size_t weights_stride)
{
    if (weighting == BWE_WEIGHTS_NONE) {
        for (size_t t = 0; t < frames; t++)
            for (size_t i = 0; i < lsf->dim; i++)
                weights[t * weights_stride + i] = 1;
        return;
    }
    const bwe_envelope_band band = band_of(lsf);
    bwe_envelope()->weights(weighting, &band, vectors, stride, frames, weights, weights_stride);
}

void bwe_spectral_distortion(const bwe_side *lsf, const float *a, size_t a_stride, const float *b,
                             size_t b_stride, size_t frames, float *sd_db)
{
    const bwe_envelope_band band = band_of(lsf);
    bwe_envelope()->distortion(&band, a, a_stride, b, b_stride, frames, sd_db);
}
