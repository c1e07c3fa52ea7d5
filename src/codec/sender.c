#include "codec/kind.h"
#include "codec/live.h"
#include "codec/packing.h"

#include <string.h>

struct bwe_sender {
    bwe_arena arena;
    bwe_front_end front;
    bwe_encoder *encoder;
    /* The newest wideband audio. Its last `delay` samples have yet to come out of the core. */
    float *wide;
    size_t length, delay;
    float *core_frame, *wide_frame;
};

bwe_status bwe_sender_create(bwe_sender **out, const bwe_live *live, size_t core_delay,
                             bwe_error *err)
{
    *out = NULL;
    if (!live->coder)
        return bwe_fail(err, BWE_EINVAL, "a sender needs a codebook or a closed-loop coder");
    if (core_delay > (size_t)live->format.core_rate)
        return bwe_fail(err, BWE_EINVAL, "the delay of the core codec is at most a second");
    BWE_SCRATCH(arena);
    arena.is_compact = true;
    const size_t width = bwe_layout_width(bwe_analyser_layout(live->analyser));
    bwe_sender made = {.front = bwe_front_end_make(live, 0, &arena),
                       .delay = core_delay * live->filter.factor,
                       .core_frame = BWE_NEW(&arena, width, float),
                       .wide_frame = BWE_NEW(&arena, width, float)};
    made.length = made.front.upsampler.length + made.delay;
    made.wide = BWE_NEW(&arena, made.length, float);
    bwe_sender *self = BWE_NEW(&arena, 1, bwe_sender);
    BWE_TRY(bwe_arena_check(&arena, err));
    BWE_TRY(bwe_encoder_create_for(&made.encoder, live->coder, 1, err));
    made.arena = bwe_arena_move(&arena);
    *self = made;
    *out = self;
    return BWE_OK;
}

void bwe_sender_destroy(bwe_sender *sender)
{
    if (!sender)
        return;
    bwe_encoder_destroy(sender->encoder);
    bwe_arena_release(&sender->arena);
}

/* Drops the oldest packet of wideband audio, and returns the place for the new one. */
static float *make_room(bwe_sender *self)
{
    const size_t packet = self->front.live->format.wide_samples, kept = self->length - packet;
    memmove(self->wide, self->wide + packet, kept * sizeof(float));
    return self->wide + kept;
}

static size_t encode(bwe_sender *self, size_t frames, uint8_t *bits)
{
    const bwe_live *live = self->front.live;
    size_t count = 0;
    for (size_t age = frames; age-- > 0;) {
        bwe_front_end_analyse(&self->front, self->front.end, age, self->core_frame);
        bwe_front_end_analyse(&self->front, self->wide + self->length - self->delay, age,
                              self->wide_frame);
        uint32_t indices[BWE_MAX_PARTS];
        if (bwe_encoder_push(self->encoder, self->core_frame, 0,
                             self->wide_frame + live->synthesis.x_dim, 0, 1, indices))
            bwe_pack_frame(bwe_coder_code(live->coder), indices, bits, &count);
    }
    return count;
}

size_t bwe_send(bwe_sender *sender, const int16_t *wide, const int16_t *core, uint8_t *bits)
{
    bwe_take_samples(wide, NULL, sender->front.live->format.wide_samples, make_room(sender));
    return encode(sender, bwe_front_end_push(&sender->front, core, NULL), bits);
}

size_t bwe_send_float(bwe_sender *sender, const float *wide, const float *core, uint8_t *bits)
{
    bwe_take_samples(NULL, wide, sender->front.live->format.wide_samples, make_room(sender));
    return encode(sender, bwe_front_end_push(&sender->front, NULL, core), bits);
}
