#include "kernels/synthesis.h"

#include "kernels/lanes.h"

#include <stdlib.h>

/* In bins of 62.5 Hz. Both patches copy from 1060-3190 Hz, which every telephone passes. Their
 * shifts are even, so that half-overlapping blocks stay in phase. */
enum { FIRST_BIN = 59, SECOND_PATCH = 94, FIRST_SHIFT = 42, SECOND_SHIFT = 76 };
/* Whitening divides by the power under a triangle of this half-width, which spans two harmonics. */
enum { SMOOTHING = 4 };
enum { EXCITE_BINS = BWE_EXCITE_SIZE / 2 };

/* Real speech grows noisier with frequency, and a patch alone sounds metallic. */
static const float LOWEST_NOISE_SHARE = 0.2F, HIGHEST_NOISE_SHARE = 0.6F;

/* The squared magnitude of a bin, 20 dB under the rounding noise of 16-bit audio. */
static const float SILENCE = 1e-10F;

typedef struct {
    vfloat rows[BWE_EXCITE_SIZE];
    vcomplex in[BWE_EXCITE_SIZE], out[BWE_EXCITE_SIZE];
    float points[LANES * 2 * BWE_EXCITE_SIZE], spectra[LANES * 2 * BWE_EXCITE_SIZE];
} workspace;

_Static_assert(sizeof(workspace) <= BWE_SYNTHESIS_SCRATCH * sizeof(float), "scratch is too small");

static void transform_lanes(const bwe_fft *fft, vcomplex *z, size_t count, workspace *work)
{
    lanes_scatter((vfloat *)z, count, fft->size, work->points);
    for (size_t at = 0; at < count * fft->size; at += fft->size)
        transform(fft, work->points + at, work->spectra + at);
    lanes_gather(work->spectra, fft->size, count, fft->size, (vfloat *)z);
}

/* Leaves bin k in in[k], and clears `out` for the new spectrum. */
static void to_spectrum(const bwe_stft *stft, const float *samples, size_t count, workspace *work)
{
    lanes_gather(samples, stft->size / 2, count, stft->size, work->rows);
    for (size_t t = 0; t < stft->size; t++)
        work->in[t] = (vcomplex){work->rows[t] * stft->window[t]};
    transform_lanes(&stft->fft, work->in, count, work);
    memset(work->out, 0, stft->size * sizeof *work->out);
}

/* out[k] holds the positive frequencies. Transforming forward again reverses time. */
static void to_samples(const bwe_stft *stft, workspace *work, size_t count, float *samples)
{
    const size_t size = stft->size;
    const float scale = 2 / (float)size;
    transform_lanes(&stft->fft, work->out, count, work);
    for (size_t t = 0; t < size; t++)
        work->rows[t] = work->out[(size - t) & (size - 1)].re * (stft->window[t] * scale);
    lanes_scatter(work->rows, count, size, samples);
}

/* Of power 1, from a hash of the counter (Wellons' lowbias32). */
INLINE vcomplex noise(vbits counter)
{
    counter = (counter ^ counter >> 16) * 0x7feb352dU;
    counter = (counter ^ counter >> 15) * 0x846ca68bU;
    counter ^= counter >> 16;
    const float scale = sqrtf(1.5F) * 0x1p-31F;
    return (vcomplex){__builtin_convertvector((vint)counter, vfloat) * scale,
                      __builtin_convertvector((vint)(counter << 16), vfloat) * scale};
}

static void patch(vbits numbers, workspace *work)
{
    vfloat *power = work->rows, mean = {0};
    for (size_t k = 0; k < FIRST_BIN; k++) {
        const vcomplex bin = work->in[k];
        power[k] = bin.re * bin.re + bin.im * bin.im;
        mean += power[k] * (1.0F / FIRST_BIN);
    }
    const vfloat silence_gate = v_sqrt(mean / (mean + SILENCE));
    for (int k = FIRST_BIN; k < EXCITE_BINS; k++) {
        const int source = k - (k < SECOND_PATCH ? FIRST_SHIFT : SECOND_SHIFT);
        vfloat smooth = v_all(SILENCE);
        for (int i = 1 - SMOOTHING; i < SMOOTHING; i++)
            smooth += power[source + i] * ((float)(SMOOTHING - abs(i)) / (SMOOTHING * SMOOTHING));
        const float height = (float)(k - FIRST_BIN) / (EXCITE_BINS - FIRST_BIN);
        const float share =
            LOWEST_NOISE_SHARE + height * (HIGHEST_NOISE_SHARE - LOWEST_NOISE_SHARE);
        /* Under a sine window, a signal of power 1 has a power of size / 2 in each bin, which the
         * patch is given. Overlapping blocks of noise add in power and not in amplitude, so they
         * need twice that. */
        const vfloat copied = v_sqrt((1 - share) * EXCITE_BINS / smooth);
        const vfloat added = silence_gate * sqrtf(share * BWE_EXCITE_SIZE);
        const vcomplex bin = work->in[source], random = noise(numbers * EXCITE_BINS + k);
        work->out[k] =
            (vcomplex){copied * bin.re + added * random.re, copied * bin.im + added * random.im};
    }
}

static void excite(const bwe_stft *stft, const float *samples, size_t blocks, uint32_t number,
                   float *out, float *scratch)
{
    workspace *work = (workspace *)scratch;
    for (size_t first = 0; first < blocks; first += LANES) {
        const size_t count = bwe_min(LANES, blocks - first);
        to_spectrum(stft, samples + first * stft->size / 2, count, work);
        patch((vbits)v_lane_numbers() + (uint32_t)(number + first), work);
        to_samples(stft, work, count, out + first * stft->size);
    }
}

static void shape(const bwe_stft *stft, const float *samples, size_t blocks, const float *gains_db,
                  const float *positions, float *out, float *scratch)
{
    workspace *work = (workspace *)scratch;
    for (size_t first = 0; first < blocks; first += LANES) {
        const size_t count = bwe_min(LANES, blocks - first);
        to_spectrum(stft, samples + first * stft->size / 2, count, work);
        const vfloat *band_gains = work->rows;
        lanes_gather(gains_db + first * BWE_SHAPE_BANDS, BWE_SHAPE_BANDS, count, BWE_SHAPE_BANDS,
                     work->rows);
        for (size_t k = 0; k < stft->size / 2; k++) {
            if (positions[k] < 0)
                continue;
            const int band = (int)positions[k];
            const vfloat db = band_gains[band] + (positions[k] - (float)band) *
                                                     (band_gains[band + 1] - band_gains[band]);
            const vfloat gain = v_exp2(db * (float)(M_LN10 / M_LN2 / 20));
            const vcomplex bin = work->in[k];
            work->out[k] = (vcomplex){gain * bin.re, gain * bin.im};
        }
        to_samples(stft, work, count, out + first * stft->size);
    }
}

BWE_DEFINE_KERNELS(synthesis) = {excite, shape};
