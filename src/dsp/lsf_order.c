#include "dsp/lsf_order.h"

#include "bwekit/limits.h"

#include <math.h>
#include <stdbool.h>

/* The least distance between LSFs, in radians: 8 Hz at a rate of 8 kHz. The LSFs of speech are
 * hardly ever closer. */
static const float gap = 0.006F;

/* Unlike fmaxf and fminf, these need no call to the math library. */
static float larger(float a, float b)
{
    return a > b ? a : b;
}

static float smaller(float a, float b)
{
    return a < b ? a : b;
}

/* The test for the usual case. Its margin of 1% is far above any rounding error, so the full
 * procedure would change no bit of LSFs that pass it. */
static bool are_well_apart(const float *lsf, size_t order)
{
    const float wide = 1.01F * gap;
    int apart = lsf[0] > wide && lsf[order - 1] < (float)M_PI - wide;
    for (size_t i = 1; i < order; i++)
        apart &= lsf[i] - lsf[i - 1] > wide;
    return apart;
}

void bwe_order_lsfs(float *lsf, size_t order)
{
    if (are_well_apart(lsf, order))
        return;
    for (size_t i = 0; i < order; i++) { /* an insertion sort */
        const float value = smaller(larger(lsf[i], 0), (float)M_PI);
        size_t place = i;
        for (; place > 0 && lsf[place - 1] > value; place--)
            lsf[place] = lsf[place - 1];
        lsf[place] = value;
    }
    /* One way to open the gaps is to push close LSFs upward, from the lowest on. Another is to push
     * them downward, from the highest on. The mean of the two results has the gaps too, and no bias
     * in either direction. Clamping it to bounds that are themselves a gap apart keeps them. */
    float raised[BWE_MAX_LSF_ORDER];
    for (size_t i = 0; i < order; i++)
        raised[i] = i ? larger(lsf[i], raised[i - 1] + gap) : lsf[i];
    float lowered = INFINITY;
    for (size_t i = order; i-- > 0;) {
        lowered = smaller(lsf[i], lowered - gap);
        lsf[i] = smaller(larger((raised[i] + lowered) / 2, (float)(i + 1) * gap),
                         (float)M_PI - (float)(order - i) * gap);
    }
}
