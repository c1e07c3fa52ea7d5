/* Spectra of single frames of a signal that is held in memory, for the measures of audio. */
#ifndef BWEKIT_EVAL_AUDIO_PERIODOGRAM_H
#define BWEKIT_EVAL_AUDIO_PERIODOGRAM_H

#include "base/memory.h"
#include "kernels/fft.h"

/* All audio is measured at this rate. */
enum { BWE_MEASURED_RATE = 16000 };

typedef struct {
    const float *samples;
    size_t count; /* at least 2 */
} bwe_signal;

/* A periodic Hann window and its transform, with the scratch memory of one thread. */
typedef struct {
    size_t length;
    bwe_fft fft;
    float *window, *frame, *scratch;
    float *real, *imaginary; /* the last spectrum: bins 0 to fft.size / 2 */
} bwe_periodogram;

/* The transform has the least size that holds `length` samples. The caller checks the arena. */
bwe_periodogram bwe_periodogram_make(size_t length, bwe_arena *arena);

/* Sets real and imaginary for the frame around this sample. The signal is mirrored at its ends. */
void bwe_periodogram_transform(const bwe_periodogram *self, bwe_signal signal, size_t centre);

/* The same, but returns the power of each bin, which is valid until the next call. */
const float *bwe_periodogram_power(const bwe_periodogram *self, bwe_signal signal, size_t centre);

#endif
