/* Pairs decoded recordings with their originals, and measures one such pair. */
#ifndef BWEKIT_EVAL_AUDIO_PAIR_H
#define BWEKIT_EVAL_AUDIO_PAIR_H

#include "bwekit/audio.h"
#include "eval/audio/errors.h"

typedef struct {
    const bwe_recording *reference, *decoded;
} bwe_audio_pair;

/* Writes pairs[how->reference->count], in the order of the references. */
BWE_MUST_USE bwe_status bwe_pair_recordings(const bwe_audio_comparison *how, bwe_audio_pair *pairs,
                                            bwe_error *err);

/* Reads both recordings, aligns them, and gives (*errors)[*count], which lies in the arena. */
BWE_MUST_USE bwe_status bwe_measure_pair(const bwe_audio_comparison *how, bwe_audio_pair pair,
                                         bwe_arena *arena, bwe_audio_error **errors, size_t *count,
                                         bwe_error *err);

#endif
