/* What analysis and synthesis share: the FFT's tables, the mel scale and the cepstral basis. */
#ifndef BWEKIT_DSP_TABLES_H
#define BWEKIT_DSP_TABLES_H

#include "base/memory.h"
#include "kernels/analysis.h"

/* Where the MFCCs' lower band starts, where the upper one takes over, and where that ends. */
enum { BWE_LOWER_EDGE_HZ = 50, BWE_CROSSOVER_HZ = 3700, BWE_UPPER_EDGE_HZ = 8000 };

/* The tables lie in the arena, so check it before using them. */
bwe_fft bwe_fft_tables(bwe_arena *arena, size_t size);

/* A frequency on a mel scale that counts `bands` triangular filters: low_hz is at -1, filter b
 * peaks at b, and high_hz is at `bands`. */
double bwe_mel_position(double hz, double low_hz, double high_hz, size_t bands);

/* Element (k, b) of the orthonormal DCT-II, times sqrt(bands). With cepstra c, the level of filter
 * b in dB is the sum over k of c[k] times this. */
double bwe_cepstral_basis(size_t k, size_t b, size_t bands);

#endif
