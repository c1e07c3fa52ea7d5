#include "codec/kind.h"
#include "codec/live.h"
#include "codec/packing.h"
#include "dsp/limiter.h"
#include "model/kind.h"

#include <math.h>
#include <string.h>

struct bwe_receiver {
    bwe_arena arena;
    const bwe_live *live;
    bwe_front_end front;
    bwe_decoder *decoder;
    bwe_predictor *predictor;
    bwe_synthesizer synthesizer;
    bwe_limiter limiter;
    /* The frames of the look-ahead wait here for their envelopes, the oldest first. Each row is
     * [x | y] as analysed, and then the fade, which is how many dB a concealed frame lies under the
     * last good one. */
    float *waiting;
    size_t waiting_frames;
    float *good_x; /* of the last frame that was not concealed */
    bool has_good_x;
    float *envelope;
    float gain_db;
    float *upper; /* from the start of the next output up to the end of the last packet */
    size_t length;
    float *output;
};

bwe_status bwe_receiver_create(bwe_receiver **out, const bwe_live *live, bwe_error *err)
{
    *out = NULL;
    BWE_SCRATCH(arena);
    arena.is_compact = true;
    const bwe_synthesis_tables *tables = &live->synthesis;
    const size_t length = live->format.delay + live->format.wide_samples + tables->block_hop;
    bwe_receiver made = {
        .live = live,
        .front = bwe_front_end_make(live, length, &arena),
        .synthesizer = bwe_synthesizer_make(tables, &arena),
        .limiter = {1, 1},
        .waiting =
            BWE_NEW(&arena, (live->lookahead + 1) * (tables->x_dim + tables->y_dim + 1), float),
        .good_x = BWE_NEW(&arena, tables->x_dim, float),
        .envelope = BWE_NEW(&arena, tables->y_dim, float),
        .upper = BWE_NEW(&arena, length + BWE_PAD, float),
        .length = length,
        .output = BWE_NEW(&arena, live->format.wide_samples, float)};
    bwe_receiver *self = BWE_NEW(&arena, 1, bwe_receiver);
    BWE_TRY(bwe_arena_check(&arena, err));
    if (live->coder)
        BWE_TRY(bwe_decoder_create_for(&made.decoder, live->coder, 1, err));
    if (live->model)
        BWE_TRY(bwe_predictor_create_for(&made.predictor, live->model, 1, err));
    made.arena = bwe_arena_move(&arena);
    *self = made;
    bwe_receiver_set_caution(self, 1);
    *out = self;
    return BWE_OK;
}

void bwe_receiver_destroy(bwe_receiver *receiver)
{
    if (!receiver)
        return;
    bwe_decoder_destroy(receiver->decoder);
    bwe_predictor_destroy(receiver->predictor);
    bwe_arena_release(&receiver->arena);
}

void bwe_receiver_set_caution(bwe_receiver *receiver, float caution)
{
    if (receiver->predictor)
        receiver->predictor->caution = fminf(fmaxf(caution, 0), BWE_MAX_CAUTION);
}

void bwe_receiver_set_gain(bwe_receiver *receiver, float gain_db)
{
    receiver->gain_db = gain_db;
}

/* What came with a packet. */
typedef struct {
    const uint8_t *bits;
    size_t bit_count, at;
    const float *envelopes;
    bool is_concealed;
} side_information;

/* Gives the predictor the newest x, and returns whether the envelope of the oldest frame has come
 * out. While the look-ahead fills, any bits belong to frames from before the receiver started. */
static bool find_envelope(bwe_receiver *self, const float *x, side_information *side)
{
    const bwe_live *live = self->live;
    const size_t y_dim = live->synthesis.y_dim;
    if (self->predictor) {
        self->predictor->edge = side->is_concealed
                                    ? (bwe_band_edge){0}
                                    : bwe_synthesizer_edge(&self->synthesizer, self->waiting);
        return bwe_predictor_push(self->predictor, x, 0, 1, self->envelope);
    }
    if (self->decoder) {
        uint32_t indices[BWE_MAX_PARTS];
        const bool has_indices = side->bits && self->waiting_frames > live->lookahead &&
                                 bwe_unpack_frame(bwe_coder_code(live->coder), side->bits,
                                                  side->bit_count, &side->at, indices);
        return bwe_decoder_push(self->decoder, x, 0, has_indices ? indices : NULL, 1,
                                self->envelope);
    }
    if (!side->envelopes)
        return false;
    memcpy(self->envelope, side->envelopes, y_dim * sizeof(float));
    side->envelopes += y_dim;
    return true;
}

/* Takes the frame that lies `age` frames before the newest of this packet. */
static void take_frame(bwe_receiver *self, size_t age, side_information *side)
{
    const bwe_live *live = self->live;
    const size_t x_dim = live->synthesis.x_dim, fade = x_dim + live->synthesis.y_dim,
                 row = fade + 1;
    float *frame = self->waiting + self->waiting_frames++ * row;
    bwe_front_end_analyse(&self->front, self->front.end, age, frame);
    if (!side->is_concealed || !self->has_good_x)
        memcpy(self->good_x, frame, x_dim * sizeof(float));
    self->has_good_x |= !side->is_concealed;
    frame[fade] = fmaxf(self->good_x[0] - frame[0], 0);
    if (find_envelope(self, self->good_x, side)) {
        self->envelope[0] += self->gain_db - self->waiting[fade];
        const size_t back =
            (live->frame_hops + live->lookahead + age) * bwe_analyser_hop(live->analyser) -
            bwe_analyser_window(live->analyser) / 2;
        bwe_synthesize_frame(&self->synthesizer, self->waiting, self->envelope,
                             self->front.end - back, self->upper + self->length - back);
    }
    if (self->waiting_frames > live->lookahead)
        memmove(self->waiting, self->waiting + row, --self->waiting_frames * row * sizeof(float));
}

static void receive(bwe_receiver *self, size_t frames, side_information side, float *wide)
{
    const size_t packet = self->live->format.wide_samples, kept = self->length - packet;
    memmove(self->upper, self->upper + packet, kept * sizeof(float));
    memset(self->upper + kept, 0, packet * sizeof(float));
    for (size_t age = frames; age-- > 0;)
        take_frame(self, age, &side);
    const size_t back = self->live->format.delay + packet;
    bwe_limit(&self->limiter, self->front.end - back, self->upper + self->length - back, packet,
              self->live->synthesis.block_hop, wide);
}

void bwe_receive_float(bwe_receiver *receiver, const float *core, const uint8_t *bits,
                       size_t bit_count, unsigned flags, float *wide)
{
    receive(receiver, bwe_front_end_push(&receiver->front, NULL, core),
            (side_information){bits, bit_count, .is_concealed = flags & BWE_CONCEALED}, wide);
}

void bwe_receive(bwe_receiver *receiver, const int16_t *core, const uint8_t *bits, size_t bit_count,
                 unsigned flags, int16_t *wide)
{
    receive(receiver, bwe_front_end_push(&receiver->front, core, NULL),
            (side_information){bits, bit_count, .is_concealed = flags & BWE_CONCEALED},
            receiver->output);
    bwe_round_to_pcm16(receiver->output, receiver->live->format.wide_samples, wide);
}

size_t bwe_receiver_frames_due(const bwe_receiver *receiver)
{
    const size_t frames = receiver->live->format.frames;
    const size_t wait =
        receiver->front.hops_to_wait + receiver->live->lookahead - receiver->waiting_frames;
    return frames - bwe_min(wait, frames);
}

void bwe_receive_envelope(bwe_receiver *receiver, const float *core, const float *y, float *wide)
{
    receive(receiver, bwe_front_end_push(&receiver->front, NULL, core),
            (side_information){.envelopes = y}, wide);
}
