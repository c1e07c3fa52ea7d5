/* What a decoder remembers: mostly leaky sums of code words. Those depend on the indices alone, so
 * an error in them fades at a fixed rate, whatever the network does.
 *
 * Decoded frames that go round through a network have no such guarantee: on a steady sound, a
 * decoder of LSFs can settle on a second track and stay there. So the last two are fed back only
 * where y is a band of the same spectrum as x, which holds it in place. */
#include "codec/loop.h"

#include <string.h>

/* The memory is itself the network's input: these scalars, then these blocks of dim. LAST and
 * BEFORE are decoded frames, or else the words' shortest sum and the word before the last. */
enum { SURPRISE, RECENT_SURPRISE, AGE, SCALARS };
enum { LAST, BEFORE, LAST_WORD, QUICK_SUM, SLOW_SUM, LOUD_SUM, QUIET_SUM, BLOCKS };

/* After a second at 50 frames, the slow sums hold under 1% of a wrong word. */
static const float shortest_keep = 0.55F, quick_keep = 0.8F, slow_keep = 0.91F;

/* In standard deviations. A decoder that is off its track stays near what the network knows. */
static const float farthest = 6;

size_t bwe_memory_size(const bwe_loop *loop)
{
    return SCALARS + (loop->layout.x.dim ? BLOCKS : LOUD_SUM) * loop->dim;
}

static void leak(float *restrict sum, float keep, float weight, const float *word, size_t dim)
{
    for (size_t j = 0; j < dim; j++)
        sum[j] = keep * sum[j] + weight * word[j];
}

void bwe_memory_observe(const bwe_loop *loop, float *restrict memory, const float *state,
                        const float *target, const float *word)
{
    const size_t dim = loop->dim;
    float *blocks = memory + SCALARS, power = 0;
    memcpy(blocks + BEFORE * dim, blocks + (loop->context.y_level ? LAST : LAST_WORD) * dim,
           dim * sizeof *blocks);
    if (loop->context.y_level)
        for (size_t j = 0; j < dim; j++)
            blocks[LAST * dim + j] = bwe_within(target[j], farthest);
    else
        leak(blocks + LAST * dim, shortest_keep, 0.4F, word, dim);
    for (size_t j = 0; j < dim; j++) {
        blocks[LAST_WORD * dim + j] = 0.5F * word[j];
        power += word[j] * word[j];
    }
    memory[SURPRISE] = sqrtf(power / (float)dim) - 1;
    memory[RECENT_SURPRISE] = quick_keep * memory[RECENT_SURPRISE] + 0.5F * memory[SURPRISE];
    memory[AGE] = quick_keep * memory[AGE] + (1 - quick_keep);
    leak(blocks + QUICK_SUM * dim, quick_keep, 0.3F, word, dim);
    leak(blocks + SLOW_SUM * dim, slow_keep, 0.15F, word, dim);
    if (!loop->layout.x.dim)
        return;
    const float contrast = bwe_context_contrast(&loop->context, state, 0);
    const float loud = 0.5F + 0.5F * contrast / sqrtf(0.25F + contrast * contrast);
    leak(blocks + LOUD_SUM * dim, slow_keep, 0.2F * loud * loud, word, dim);
    leak(blocks + QUIET_SUM * dim, slow_keep, 0.2F * (1 - loud) * (1 - loud), word, dim);
}
