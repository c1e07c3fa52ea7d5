/* What analysis and synthesis share: the FFT's tables, the mel filters and the cepstral basis. */
#ifndef BWEKIT_DSP_TABLES_H
#define BWEKIT_DSP_TABLES_H

#include "base/memory.h"
#include "bwekit/core.h"
#include "kernels/fft.h"
#include "kernels/mel.h"

/* For the least size that is at least this. The tables lie in the arena, so check it before using
 * them. */
bwe_fft bwe_fft_tables(bwe_arena *arena, size_t least_size);

/* A frequency on the mel scale of a side of MFCCs, which counts its filters: the lower edge is at
 * -1, filter b peaks at b, and the upper edge is at side->whole. */
double bwe_mel_position(const bwe_side *side, double hz);

/* Writes filters[side->whole] for a transform of this size. Each has weights that sum to `gain`.
 * Fails with BWE_EINVAL if a filter falls between two bins. */
BWE_MUST_USE bwe_status bwe_mel_filters(bwe_mel_filter *filters, const bwe_side *side,
                                        size_t fft_size, double gain, bwe_arena *arena,
                                        bwe_error *err);

/* Element (k, b) of the orthonormal DCT-II, times sqrt(bands). With cepstra c, the level of filter
 * b in dB is the sum over k of c[k] times this. */
double bwe_cepstral_basis(size_t k, size_t b, size_t bands);

/* The matrix [bands - first][bands] from cepstra to the levels of the filters from `first` on. The
 * caller checks the arena. */
const float *bwe_inverse_dct(size_t first, size_t bands, bwe_arena *arena);

#endif
