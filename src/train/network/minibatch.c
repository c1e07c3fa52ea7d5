#include "train/network/minibatch.h"

#include "train/checkpoint.h"

#include <string.h>

enum { PREFETCHED_FRAMES = 4, NOISE_VALUES = 16 };

/* Augmentation keeps a network from recognizing its training speakers. The running means get
 * uniform noise of up to this size, and each column is scaled by up to this share. */
static const float largest_noise = 0.35F, largest_stretch = 0.26F;

void bwe_minibatch_start(bwe_minibatch *batch, uint64_t seed, uint64_t first_stream,
                         bwe_arena *arena)
{
    batch->state_size = bwe_context_state(batch->context);
    batch->states = BWE_NEW(arena, (BWE_LANES * batch->state_size), float);
    for (size_t lane = 0; lane < BWE_LANES; lane++)
        batch->cursors[lane] = (bwe_cursor){bwe_random_start(seed, first_stream + lane)};
}

bwe_status bwe_minibatch_register(bwe_minibatch *batch, const bwe_training *training,
                                  bwe_error *err)
{
    BWE_TRY(
        bwe_checkpoint_register(training, "cursors", batch->cursors, sizeof batch->cursors, err));
    bool valid = true;
    for (const bwe_cursor *c = batch->cursors; c < batch->cursors + BWE_LANES; c++)
        valid &=
            c->segment < batch->segments->count && c->at <= c->end && c->end <= batch->data->frames;
    BWE_TRY(bwe_checkpoint_check(training, valid, err));
    return bwe_checkpoint_register(training, "contexts", batch->states,
                                   BWE_LANES * batch->state_size * sizeof(float), err);
}

bool bwe_lane_advance(bwe_minibatch *batch, size_t lane)
{
    const bwe_context *context = batch->context;
    bwe_cursor *cursor = &batch->cursors[lane];
    float *state = bwe_lane_state(batch, lane);
    if (++cursor->at < cursor->end) {
        const size_t newest = bwe_min(cursor->at + context->lookahead, cursor->end - 1);
        bwe_context_observe(context, state, bwe_frame_of(batch->data, newest));
        return false;
    }
    while (cursor->at >= cursor->end) {
        cursor->segment = bwe_random_below(&cursor->random, batch->segments->count);
        const bwe_segment segment = batch->segments->segment[cursor->segment];
        const size_t cut =
            segment.first + bwe_random_below(&cursor->random, segment.end - segment.first);
        const bool later_part = bwe_random_below(&cursor->random, 2);
        cursor->at = later_part ? cut : segment.first;
        cursor->end = later_part ? segment.end : cut;
    }
    bwe_context_begin(context, state, bwe_frame_of(batch->data, cursor->at));
    for (size_t t = cursor->at + 1; t <= cursor->at + context->lookahead; t++)
        bwe_context_observe(context, state, bwe_frame_of(batch->data, bwe_min(t, cursor->end - 1)));
    return true;
}

/* Uniform in -1 to 1. A byte for each value is fine enough, and much faster. */
static void draw_noise(bwe_random *random, float noise[NOISE_VALUES])
{
    for (size_t first = 0; first < NOISE_VALUES; first += sizeof(uint64_t)) {
        const uint64_t bits = bwe_random_bits(random);
        int8_t bytes[sizeof bits];
        memcpy(bytes, &bits, sizeof bits);
        for (size_t i = 0; i < sizeof bits; i++)
            noise[first + i] = ((float)bytes[i] + 0.5F) / 128;
    }
}

/* model/context.h lists the blocks of the inputs. The first two, which hold the current frame as a
 * mean and a difference, get no noise, and the first column, which is the level, is not scaled. */
static void augment_inputs(const bwe_context *context, bwe_random *random, float *restrict inputs)
{
    const size_t dim = context->x_dim, means = bwe_context_means(context);
    const size_t blocks = means + bwe_context_frames(context);
    float noise[NOISE_VALUES];
    for (size_t first = 2 * dim, end = (means + 1) * dim; first < end; first += NOISE_VALUES) {
        draw_noise(random, noise);
        for (size_t i = 0; i < bwe_min(NOISE_VALUES, end - first); i++)
            inputs[first + i] += largest_noise * noise[i];
    }
    for (size_t first = 1; first < dim; first += NOISE_VALUES) {
        draw_noise(random, noise);
        for (size_t block = 0; block < blocks; block++)
            for (size_t i = 0; i < bwe_min(NOISE_VALUES, dim - first); i++)
                inputs[block * dim + first + i] *= 1 + largest_stretch * noise[i];
    }
}

void bwe_lane_inputs(bwe_minibatch *batch, size_t lane, bool augment, float *inputs)
{
    const bwe_context *context = batch->context;
    bwe_cursor *cursor = &batch->cursors[lane];
    /* There are too many lanes for the processor to see where each will read next. */
    const size_t next = bwe_min(cursor->at + context->lookahead + 1, batch->data->frames);
    bwe_prefetch(bwe_frame_of(batch->data, next),
                 bwe_min(PREFETCHED_FRAMES, batch->data->frames - next) *
                     bwe_layout_width(&batch->data->layout));
    bwe_context_write_inputs(context, bwe_lane_state(batch, lane), inputs);
    if (augment && context->x_level)
        augment_inputs(context, &cursor->random, inputs);
}

void bwe_lane_target(const bwe_minibatch *batch, size_t lane, float *target)
{
    const float level = bwe_context_level(batch->context, bwe_lane_state(batch, lane));
    bwe_context_to_target(batch->context, level, bwe_lane_y(batch, lane), target);
}
