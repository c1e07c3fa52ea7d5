/* Bandwidth extension inside a call: PCM in, PCM out, one packet at a time. A program that uses
 * only this header needs no library but libm.
 *
 *   wideband --+--> your core encoder --+--> your core decoder --> receiver --> wideband
 *              |                        |                             ^
 *              |                 your core decoder                    |
 *              |                        v                             |
 *              +--------------------> sender ------- a few bits ------+
 *
 * For blind extension there is no sender, and the receiver predicts the upper band:
 *
 *   bwe_container_open(&model, bytes, size, "blind model", &err);
 *   bwe_live_open(&live, NULL, model, 8000, &err);
 *   bwe_receiver_create(&receiver, live, &err);
 *   for each packet: bwe_receive(receiver, core, NULL, 0, 0, wide);
 *
 * Only the calls that return a status allocate memory. The others cannot fail, and never block. */
#ifndef BWEKIT_LIVE_H
#define BWEKIT_LIVE_H

#include "bwekit/core.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct bwe_live bwe_live;     /* immutable; any number of calls and threads may share it */
typedef struct bwe_sender bwe_sender; /* the state of one end of one call */
typedef struct bwe_receiver bwe_receiver; /* likewise */

/* Prepares for calls whose core codec runs at core_rate, which must divide the rate of the model's
 * features. The containers must outlive the result. They are one of:
 *
 *   codebook               model
 *   NULL                   a predictor           blind extension
 *   a closed-loop coder    NULL                  side information
 *   a codebook of y        NULL                  the same, without prediction
 *   one of a residual      that predictor        the same, in open loop */
BWE_MUST_USE bwe_status bwe_live_open(bwe_live **out, const bwe_container *codebook,
                                      const bwe_container *model, int core_rate, bwe_error *err);

/* The same for a program that codes the envelope in its own way, and calls bwe_receive_envelope.
 * The envelope is the y of this layout, which `name` stands for in messages. */
BWE_MUST_USE bwe_status bwe_live_open_envelope(bwe_live **out, const bwe_layout *layout,
                                               const char *name, int core_rate, bwe_error *err);
void bwe_live_destroy(bwe_live *live);

/* With the shipped models and a core at 8000 Hz, a packet is 160 and 320 samples, or 20 ms, and the
 * delay is 160 samples, or 10 ms. */
typedef struct {
    int core_rate, wide_rate;          /* in Hz */
    size_t core_samples, wide_samples; /* in a packet */
    size_t frames;    /* in a packet: 1, unless a hop is no whole number of core samples */
    size_t window;    /* of a frame, in wideband samples */
    size_t most_bits; /* that a sender gives for a packet; 0 if there is no codebook */
    size_t delay;     /* from a receiver's input to its output, in wideband samples */
} bwe_live_format;

const bwe_live_format *bwe_live_describe(const bwe_live *live);

/* The delay of the format. A sender adds none. */
size_t bwe_live_delay(const bwe_live *live);

/* core_delay is the delay of the core codec, from the wideband input to the decoded output, in core
 * samples, and at most a second. `live` must have a codebook, and must outlive the sender. */
BWE_MUST_USE bwe_status bwe_sender_create(bwe_sender **out, const bwe_live *live, size_t core_delay,
                                          bwe_error *err);
void bwe_sender_destroy(bwe_sender *sender);

/* Takes the packet of wideband audio that the core encoder was just given, and the packet that a
 * core decoder made of the result. Writes the bits to go with that packet, most significant bit
 * first and filled up with zeros to a whole byte, and returns how many there are. While a model
 * that looks ahead starts up, there are none. Floats have a full scale of 1. */
size_t bwe_send(bwe_sender *sender, const int16_t *wide, const int16_t *core, uint8_t *bits);
size_t bwe_send_float(bwe_sender *sender, const float *wide, const float *core, uint8_t *bits);

/* A receiver may start at any packet of a call. `live` must outlive it. */
BWE_MUST_USE bwe_status bwe_receiver_create(bwe_receiver **out, const bwe_live *live,
                                            bwe_error *err);
void bwe_receiver_destroy(bwe_receiver *receiver);

/* A blind upper band that is too loud is worse than one that is too quiet. So it is lowered where
 * the model is unsure, the more the higher the caution, which starts at 1. With 0, or with a model
 * that does not say how unsure it is, the estimate is the mean. */
enum { BWE_MAX_CAUTION = 10 };
void bwe_receiver_set_caution(bwe_receiver *receiver, float caution);

/* Makes the upper band louder by this many dB, or quieter, from the next packet on. */
void bwe_receiver_set_gain(bwe_receiver *receiver, float gain_db);

/* The flag for a packet that the core decoder has made up or muted, since the real one was lost.
 * The predictor then keeps it out of its memory, and the upper band fades as the lower one does. */
enum { BWE_CONCEALED = 1 };

/* Takes a packet of the core's decoded audio, and writes a packet of wideband audio. If bits is
 * NULL, or bit_count is too small, the side information is lost or absent, and the upper band is
 * predicted. */
void bwe_receive(bwe_receiver *receiver, const int16_t *core, const uint8_t *bits, size_t bit_count,
                 unsigned flags, int16_t *wide);
void bwe_receive_float(bwe_receiver *receiver, const float *core, const uint8_t *bits,
                       size_t bit_count, unsigned flags, float *wide);

/* How many frames of side information the next packet needs: format->frames, but fewer at the
 * start if frames overlap or the coder looks ahead. The first frame starts with the first packet.
 */
size_t bwe_receiver_frames_due(const bwe_receiver *receiver);

/* For a receiver from bwe_live_open_envelope. y[][dim] holds the envelopes that are due. */
void bwe_receive_envelope(bwe_receiver *receiver, const float *core, const float *y, float *wide);

#ifdef __cplusplus
}
#endif

#endif
