/* Steps on the spectrum of one frame that several kernels share. Only *.isa.c files include this.
 */
#ifndef BWEKIT_KERNELS_SPECTRUM_H
#define BWEKIT_KERNELS_SPECTRUM_H

#include "kernels/fft.h"
#include "kernels/mel.h"
#include "kernels/vector.h"

/* The transforms for the instruction set that is being compiled. */
#define FOURIER BWE_JOIN(bwe_fourier_, BWE_TARGET)

/* Writes power[first .. end - 1], and the rest of its last vector. */
INLINE void power_spectrum(const float *spectrum, size_t bins, size_t first, size_t end,
                           float *power)
{
    for (size_t k = first; k < end; k += LANES) {
        const vfloat re = v_load(spectrum + k), im = v_load(spectrum + bins + k);
        v_store(power + k, re * re + im * im);
    }
}

INLINE vfloat to_db(vfloat power)
{
    return (float)(10 * M_LN2 / M_LN10) * v_log2(power);
}

/* Writes the output of each filter. Both arrays are padded to whole vectors.
 */
static inline void mel_powers(const bwe_mel_bank *bank, const float *power, float *outputs)
{
    for (size_t first = 0; first < bank->bands; first += LANES) {
        vfloat sums[LANES];
        UNROLL
        for (size_t b = 0; b < LANES; b++) {
            const bwe_mel_filter *filter = &bank->filters[first + b];
            sums[b] = (vfloat){0};
            for (size_t i = 0; i < filter->count; i += LANES)
                sums[b] += v_load(filter->weights + i) * v_load(power + filter->first + i);
        }
        v_store(outputs + first, v_totals(sums));
    }
}

#endif
