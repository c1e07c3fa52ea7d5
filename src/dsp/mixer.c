#include "dsp/mixer.h"

#include <math.h>

enum { BLOCK = BWE_MIXER_BLOCK };
static const float CEILING = 0.999F;

typedef struct {
    float lower, upper;
} gains;

/* The largest gains that suit both blocks beside the edge that the pointers are at. */
static gains gains_at_edge(const float *lower, const float *upper)
{
    int over = 0;
    for (int t = -BLOCK; t < BLOCK; t++)
        over |= fabsf(lower[t]) + fabsf(upper[t]) > CEILING;
    gains allowed = {1, 1};
    for (int t = -BLOCK; over && t < BLOCK; t++) {
        const float room = CEILING - fabsf(lower[t]);
        if (room < 0)
            allowed = (gains){fminf(allowed.lower, CEILING / fabsf(lower[t])), 0};
        else if (fabsf(upper[t]) > room)
            allowed.upper = fminf(allowed.upper, room / fabsf(upper[t]));
    }
    return allowed;
}

void bwe_mix_block(const float *lower, const float *upper, int16_t out[BWE_MIXER_BLOCK])
{
    const gains from = gains_at_edge(lower, upper),
                to = gains_at_edge(lower + BLOCK, upper + BLOCK);
    for (int t = 0; t < BLOCK; t++) {
        const float along = (float)t / BLOCK;
        const float sum = 0x1p15F * ((from.lower + along * (to.lower - from.lower)) * lower[t] +
                                     (from.upper + along * (to.upper - from.upper)) * upper[t]);
        out[t] = (int16_t)(sum + copysignf(0.5F, sum));
    }
}
