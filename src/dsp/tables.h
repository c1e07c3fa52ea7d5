/* The constant tables that analysis and synthesis share. Check the arena before using them. */
#ifndef BWEKIT_DSP_TABLES_H
#define BWEKIT_DSP_TABLES_H

#include "base/memory.h"
#include "kernels/analysis.h"

/* Where the MFCCs' lower band starts, where the upper one takes over, and where that ends. */
enum { BWE_LOWER_EDGE_HZ = 50, BWE_CROSSOVER_HZ = 3700, BWE_UPPER_EDGE_HZ = 8000 };

bwe_fft bwe_fft_tables(bwe_arena *arena, size_t size);

/* Where hz lies among `bands` triangles from low_hz to high_hz: triangle b peaks at b. */
double bwe_mel_position(double hz, double low_hz, double high_hz, size_t bands);

/* The orthonormal DCT-II, times the root of `bands`: level b is the sum of c[k] times this. */
double bwe_cepstral_basis(size_t k, size_t b, size_t bands);

#endif
