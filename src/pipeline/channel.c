#include "pipeline/channel.h"

#include "base/random.h"
#include "codec/kind.h"
#include "codec/packing.h"
#include "io/source.h"

#include <inttypes.h>
#include <string.h>

typedef struct {
    bwe_reader reader;
    const bwe_coder *coder;
    const bwe_decoder_input *received;
    bwe_decoding_counts *counts;
    /* Two generators, so that a seed loses the same frames at any bit error rate. */
    bwe_random losses, flips;
    uint64_t frame; /* within the utterance */
} channel_reader;

static bwe_status channel_next(bwe_reader *reader, const char **name, bwe_error *err)
{
    ((channel_reader *)reader)->frame = 0;
    return bwe_reader_next(reader->source, name, err);
}

/* Indices that come without a bitstream header, as from text, may be any floats. */
static bwe_status check_indices(const channel_reader *self, const float *frame, bwe_error *err)
{
    const bwe_code *code = &self->coder->code;
    for (size_t part = 0; part < code->parts; part++) {
        const float index = frame[part];
        if (!(index >= -1 && index < (float)code->size[part]) || index != (float)(int)index)
            return bwe_fail(err, BWE_EDATA,
                            "%s: frame %" PRIu64 ": %.9g is no index of part %zu of %s; it takes 0 "
                            "to %u, or -1 for a lost frame",
                            bwe_reader_name(&self->reader), self->frame, index, part + 1,
                            bwe_container_name(self->coder->container), code->size[part] - 1);
    }
    return BWE_OK;
}

/* A frame that is already lost still uses up its random numbers, so that it does not change which
 * bits of later frames are flipped. */
static void flip_bits(channel_reader *self, float *frame)
{
    const bwe_code *code = &self->coder->code;
    for (size_t part = 0; part < code->parts; part++)
        for (unsigned bit = bwe_index_bits(code->size[part]); bit--;) {
            const bool flips =
                bwe_random_uniform(&self->flips) < self->received->channel.bit_error_rate;
            if (flips && frame[part] >= 0) {
                frame[part] = (float)((uint32_t)frame[part] ^ 1U << bit);
                self->counts->flipped_bits++;
            }
        }
}

/* At a variable rate, the frame travels as a packet of its own, whose length the decoder knows. If
 * the damaged bits decode to another length, the frame is lost. Every frame uses up the random
 * numbers of the longest. */
static void flip_code_bits(channel_reader *self, float *frame)
{
    const bwe_code *code = &self->coder->code;
    uint8_t packet[BWE_MAX_PARTS * BWE_MAX_CODE_BITS / 8] = {0};
    uint32_t indices[BWE_MAX_PARTS];
    bool is_lost = false;
    for (size_t part = 0; part < code->parts; part++) {
        is_lost |= frame[part] < 0;
        indices[part] = (uint32_t)(int32_t)frame[part];
    }
    size_t length = 0, at = 0;
    if (!is_lost)
        bwe_pack_frame(code, indices, packet, &length);
    for (size_t bit = 0, most = bwe_code_bits(code); bit < most; bit++)
        if (bwe_random_uniform(&self->flips) < self->received->channel.bit_error_rate &&
            bit < length) {
            packet[bit / 8] ^= 0x80 >> bit % 8;
            self->counts->flipped_bits++;
        }
    is_lost = is_lost || !bwe_unpack_frame(code, packet, length, &at, indices) || at < length;
    for (size_t part = 0; part < code->parts; part++)
        frame[part] = is_lost ? -1 : (float)indices[part];
}

static void transmit(channel_reader *self, float *frame)
{
    const bwe_channel *channel = &self->received->channel;
    const bwe_code *code = &self->coder->code;
    if (channel->bit_error_rate > 0)
        (code->is_variable ? flip_code_bits : flip_bits)(self, frame);
    bool lost = channel->loss_rate > 0 && bwe_random_uniform(&self->losses) < channel->loss_rate;
    for (size_t part = 0; part < code->parts; part++)
        lost |= frame[part] < 0 || frame[part] >= (float)code->size[part];
    for (size_t part = 0; lost && part < code->parts; part++)
        frame[part] = -1;
    self->counts->lost += lost;
}

static bwe_status channel_read(bwe_reader *reader, float *frames, size_t max, size_t *got,
                               bwe_error *err)
{
    channel_reader *self = (channel_reader *)reader;
    BWE_TRY(bwe_reader_read(reader->source, frames, max, got, err));
    for (size_t t = 0; t < *got; t++, self->frame++, frames += self->coder->code.parts) {
        if (!self->received->code)
            BWE_TRY(check_indices(self, frames, err));
        transmit(self, frames);
    }
    return BWE_OK;
}

bwe_status bwe_channel_open(bwe_reader **out, const bwe_coder *coder,
                            const bwe_decoder_input *received, bwe_decoding_counts *counts,
                            bwe_error *err)
{
    BWE_TRY(bwe_reader_wrap(out, sizeof(channel_reader), received->indices, err));
    channel_reader *self = (channel_reader *)*out;
    self->reader.next = channel_next;
    self->reader.read = channel_read;
    self->coder = coder;
    self->received = received;
    self->counts = counts;
    self->losses = bwe_random_start(received->channel.seed, 0);
    self->flips = bwe_random_start(received->channel.seed, 1);
    return BWE_OK;
}

/* The MFCCs of digital silence are this level in c0, and zeros. */
static const float silence_db = -100;

typedef struct {
    bwe_reader reader;
    size_t dim;
    bool repeats;
    float silent_first_column;
    float substitute[]; /* [dim]: the x of the next lost frame */
} damage_reader;

static bwe_status damage_next(bwe_reader *reader, const char **name, bwe_error *err)
{
    damage_reader *self = (damage_reader *)reader;
    memset(self->substitute, 0, self->dim * sizeof(float));
    self->substitute[0] = self->silent_first_column;
    return bwe_reader_next(reader->source, name, err);
}

static bwe_status damage_read(bwe_reader *reader, float *frames, size_t max, size_t *got,
                              bwe_error *err)
{
    damage_reader *self = (damage_reader *)reader;
    const size_t width = bwe_layout_width(&reader->layout);
    BWE_TRY(bwe_reader_read(reader->source, frames, max, got, err));
    for (size_t t = 0; t < *got; t++, frames += width)
        if (frames[width - 1] < 0)
            memcpy(frames, self->substitute, self->dim * sizeof *frames);
        else if (self->repeats)
            memcpy(self->substitute, frames, self->dim * sizeof *frames);
    return BWE_OK;
}

bwe_status bwe_channel_damage_x(bwe_reader **out, bwe_reader *joined, const bwe_coder *coder,
                                const bwe_reader *x_source, bwe_lost_x lost_x, bwe_error *err)
{
    *out = NULL;
    const bwe_side *trained = &bwe_coder_layout(coder)->x;
    const bwe_side *x = trained->kind == BWE_KIND_FOREIGN ? &x_source->layout.x : trained;
    const bool is_mfcc = x->kind == BWE_KIND_LOWER_MFCC || x->kind == BWE_KIND_UPPER_MFCC;
    if (lost_x == BWE_X_MUTED && !is_mfcc)
        return bwe_fail(err, BWE_EMISMATCH,
                        "%s (%s): x can be muted only if it is our MFCCs; repeat it instead",
                        bwe_reader_name(x_source), bwe_layout_describe(&x_source->layout).text);
    BWE_TRY(bwe_reader_wrap(out, sizeof(damage_reader) + x->dim * sizeof(float), joined, err));
    damage_reader *self = (damage_reader *)*out;
    self->reader.next = damage_next;
    self->reader.read = damage_read;
    self->dim = x->dim;
    self->repeats = lost_x == BWE_X_REPEATED;
    self->silent_first_column = is_mfcc && x->first == 0 ? silence_db : 0;
    return BWE_OK;
}
