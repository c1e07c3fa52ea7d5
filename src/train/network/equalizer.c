#include "train/network/equalizer.h"

#include "dsp/tables.h"

#include <string.h>

enum { COSINES = 6 };

/* The amplitude of cosine k is uniform, and at most this over the root of k. */
static const double largest_db = 2;

/* The cepstra of the response cos(pi k p), where p runs from 0 to 1 over both bands. */
static void add_cosine(const bwe_side *side, const bwe_side *both, size_t k, float *cepstra)
{
    const double low = (bwe_mel_position(both, side->low_hz) + 1) / (both->whole + 1),
                 high = (bwe_mel_position(both, side->high_hz) + 1) / (both->whole + 1);
    for (size_t b = 0; b < side->whole; b++) {
        const double centre = low + (high - low) * ((double)b + 1) / (side->whole + 1);
        const double db = largest_db / sqrt((double)k) * cos(M_PI * (double)k * centre);
        for (size_t d = 0; d < side->dim; d++)
            cepstra[d] += (float)(db * bwe_cepstral_basis(d, b, side->whole) / side->whole);
    }
}

const float *bwe_equalizer_make(const bwe_layout *layout, const bwe_context *context,
                                bwe_arena *arena)
{
    if (!context->y_level || layout->x.kind != BWE_KIND_LOWER_MFCC ||
        layout->y.kind != BWE_KIND_UPPER_MFCC || layout->x.first || layout->y.first)
        return NULL;
    const size_t x_dim = context->x_dim, width = x_dim + context->y_dim;
    bwe_side both = layout->x;
    both.high_hz = layout->y.high_hz;
    float *offsets = BWE_NEW(arena, (COSINES * width), float);
    for (size_t k = 0; offsets && k < COSINES; k++) {
        float *offset = offsets + k * width;
        add_cosine(&layout->x, &both, k + 1, offset);
        add_cosine(&layout->y, &both, k + 1, offset + x_dim);
        /* The network sees no level, and its target is relative to that of x. */
        offset[x_dim] -= offset[0];
        offset[0] = 0;
        for (size_t d = 0; d < width; d++)
            offset[d] /= context->scale[d];
    }
    return offsets;
}

void bwe_equalize(const float *equalizer, const bwe_context *context, bwe_random *random,
                  float *restrict inputs, float *restrict target_offsets)
{
    const size_t x_dim = context->x_dim, y_dim = context->y_dim;
    memset(target_offsets, 0, y_dim * sizeof(float));
    uint64_t bits = bwe_random_bits(random);
    for (size_t k = 0; k < COSINES; k++, bits >>= 8, equalizer += x_dim + y_dim) {
        const float amplitude = ((float)(bits & 255) - 127.5F) / 128;
        for (size_t d = 0; d < x_dim; d++)
            inputs[d] += amplitude * equalizer[d];
        for (size_t d = 0; d < y_dim; d++)
            target_offsets[d] += amplitude * equalizer[x_dim + d];
    }
}
