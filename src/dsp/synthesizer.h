/* Makes an upper band for a stream of lower-band audio, from the envelope of each frame.
 *
 * It works on blocks of 10 ms, 5 ms apart, in a short-time Fourier transform (STFT). For each
 * block:
 *
 * 1. The middle of the lower band is whitened, and copied up until it fills the upper band. The
 *    copies keep the pitch pulses. They are mixed with noise, and whitened again. This is the
 *    excitation.
 * 2. The levels of the envelope's mel filters are interpolated in dB between the centres of the
 *    frames. A frame is too long to show onsets, so they also follow the quick changes at the top
 *    of the lower band.
 * 3. The excitation is given those levels, and is overlapped and added. If the channel has cut off
 *    the top of the lower band, it fills that gap too.
 *
 * A frame thus completes the upper band up to the centre of the last block before its own centre.
 */
#ifndef BWEKIT_DSP_SYNTHESIZER_H
#define BWEKIT_DSP_SYNTHESIZER_H

#include "base/memory.h"
#include "bwekit/spectral.h"
#include "dsp/edge.h"
#include "kernels/synthesis.h"

/* For frames of one analysis. Threads may share it. */
typedef struct {
    bwe_stft stft;
    size_t frame_hop, block_hop; /* in samples */
    size_t x_dim, y_dim;
    const float *top_basis;   /* [stft.top.bands][x_dim]: from cepstra to levels */
    const float *upper_basis; /* [y_dim][y_dim]: likewise */
} bwe_synthesis_tables;

/* The analyser must give both x and y. */
BWE_MUST_USE bwe_status bwe_synthesis_tables_make(bwe_synthesis_tables *tables,
                                                  const bwe_analyser *analyser, bwe_arena *arena,
                                                  bwe_error *err);

typedef struct {
    const bwe_synthesis_tables *tables;
    /* For the last frame, this one and a block: the levels of the upper band, and then that of the
     * top of the lower band. */
    float *last, *next, *between;
    bwe_gap_powers gap_powers;
    bool begun;
    size_t to_next_block; /* from the last frame's centre to that of the next block */
    uint32_t position;    /* of the next block */
    float *scratch;
} bwe_synthesizer;

/* The caller checks the arena. */
bwe_synthesizer bwe_synthesizer_make(const bwe_synthesis_tables *tables, bwe_arena *arena);

/* The edge in the frame [x | y] of the lower-band audio. Its weight is from the audio so far. */
bwe_band_edge bwe_synthesizer_edge(const bwe_synthesizer *synthesizer, const float *analysed);

/* Adds the blocks whose centres lie after that of the last frame, and not after that of this one.
 * `analysed` is the frame [x | y] of the lower-band audio itself, and `envelope` is the y that is
 * wanted. `lower` and `upper` point at the frame's centre. Both must have frame_hop + block_hop
 * samples before that, and block_hop + BWE_PAD from there on. */
void bwe_synthesize_frame(bwe_synthesizer *synthesizer, const float *analysed,
                          const float *envelope, const float *lower, float *upper);

#endif
