/* What the sender and the receiver share. Both must find the same x in the core's audio. */
#ifndef BWEKIT_CODEC_LIVE_H
#define BWEKIT_CODEC_LIVE_H

#include "bwekit/codec.h"
#include "bwekit/live.h"
#include "bwekit/model.h"
#include "dsp/synthesizer.h"
#include "dsp/upsampler.h"

struct bwe_live {
    bwe_arena arena;
    bwe_live_format format;
    bwe_coder *coder; /* at most one of these two is set */
    bwe_model *model;
    size_t lookahead; /* theirs, in frames */
    bwe_analyser *analyser;
    bwe_upsampling_filter filter;
    bwe_synthesis_tables synthesis;
    /* Frames start at multiples of the hop, and each is analysed this many hops after its start. */
    size_t frame_hops;
};

/* Upsamples the core's audio, and analyses it. */
typedef struct {
    const bwe_live *live;
    bwe_upsampler upsampler;
    const float *end;    /* of the upsampled audio */
    size_t hops_to_wait; /* until the first frame is complete */
    float *scratch;
} bwe_front_end;

/* Keeps at least `length` upsampled samples. The caller checks the arena. */
bwe_front_end bwe_front_end_make(const bwe_live *live, size_t length, bwe_arena *arena);

/* Copies samples that are given as either int16 or floats, the other pointer being NULL. Floats
 * that are out of all range, or not numbers, become 0. */
void bwe_take_samples(const int16_t *integers, const float *floats, size_t count, float *to);

/* Takes a packet in the same way, and returns how many frames it completes. */
size_t bwe_front_end_push(bwe_front_end *front, const int16_t *integers, const float *floats);

/* Writes the frame [x | y] that lies this many frames before the newest, of a signal that ends with
 * the last packet at `end`. */
void bwe_front_end_analyse(const bwe_front_end *front, const float *end, size_t age, float *frame);

#endif
