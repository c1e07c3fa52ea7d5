/* A wideband call over narrowband Opus, with a layer for the upper band in each packet, and a
 * network that loses some packets. It reads 16-bit PCM at 16 kHz from standard input, and writes
 * what the far end hears to standard output.
 *
 *     cc opus_call.c $(pkg-config --cflags --libs bwekit opus) -o opus_call
 *     sox in.wav -t s16 -r 16000 -c 1 - | ./opus_call layer300.pvq 8000 5 |
 *         sox -t s16 -r 16000 -c 1 - out.wav
 *
 * A packet is the layer's bytes, and then those of Opus. */
#include <bwekit/live.h>
#include <opus.h>

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { CORE_RATE = 8000, WIDE_RATE = 16000, CORE_SAMPLES = 160, WIDE_SAMPLES = 320 };
enum { PACKETS_PER_SECOND = 50, MOST_BYTES = 1500, LARGEST_CODER = 1 << 24 };

typedef struct {
    OpusEncoder *encoder;
    OpusDecoder *decoder; /* the sender predicts from what the far end will decode */
    bwe_sender *layer;
} near_end;

typedef struct {
    OpusDecoder *decoder;
    bwe_receiver *layer;
} far_end;

static bwe_error err;
static size_t layer_bytes;

static void fail(const char *what, const char *why)
{
    fprintf(stderr, "opus_call: %s%s\n", what, why);
    exit(EXIT_FAILURE);
}

static void check_bwe(bwe_status status)
{
    if (status != BWE_OK)
        fail(err.message, "");
}

static int check_opus(int status)
{
    if (status < 0)
        fail("Opus: ", opus_strerror(status));
    return status;
}

static int number(const char *text, int least, int most)
{
    char *end;
    const long value = strtol(text, &end, 10);
    if (end == text || *end || value < least || value > most)
        fail(text, ": the bit rate must be 6000 to 64000, and the loss 0 to 100");
    return (int)value;
}

static bwe_container *load(const char *path)
{
    static unsigned char bytes[LARGEST_CODER];
    FILE *file = fopen(path, "rb");
    if (!file)
        fail(path, ": cannot open");
    const size_t size = fread(bytes, 1, sizeof bytes, file);
    fclose(file);
    bwe_container *coder;
    check_bwe(bwe_container_open(&coder, bytes, size, path, &err));
    return coder;
}

static OpusDecoder *make_decoder(void)
{
    int status;
    OpusDecoder *decoder = opus_decoder_create(CORE_RATE, 1, &status);
    check_opus(status);
    return decoder;
}

/* The encoder takes the wideband speech, and itself leaves out all above 4 kHz. */
static near_end make_near_end(const bwe_live *live, int bit_rate)
{
    int status, delay;
    near_end end = {opus_encoder_create(WIDE_RATE, 1, OPUS_APPLICATION_VOIP, &status),
                    make_decoder(), NULL};
    check_opus(status);
    check_opus(opus_encoder_ctl(end.encoder, OPUS_SET_BANDWIDTH(OPUS_BANDWIDTH_NARROWBAND)));
    check_opus(opus_encoder_ctl(end.encoder, OPUS_SET_SIGNAL(OPUS_SIGNAL_VOICE)));
    check_opus(opus_encoder_ctl(end.encoder, OPUS_SET_BITRATE(bit_rate)));
    check_opus(opus_encoder_ctl(end.encoder, OPUS_GET_LOOKAHEAD(&delay)));
    check_bwe(bwe_sender_create(&end.layer, live, (size_t)delay * CORE_RATE / WIDE_RATE, &err));
    return end;
}

/* Returns the size of the packet. */
static size_t send_packet(const near_end *end, const int16_t *wide, uint8_t *packet)
{
    uint8_t *payload = packet + layer_bytes;
    int16_t core[CORE_SAMPLES];
    const int size = check_opus(
        opus_encode(end->encoder, wide, WIDE_SAMPLES, payload, MOST_BYTES - (int)layer_bytes));
    check_opus(opus_decode(end->decoder, payload, size, core, CORE_SAMPLES, 0));
    memset(packet, 0, layer_bytes);
    bwe_send(end->layer, wide, core, packet);
    return layer_bytes + (size_t)size;
}

/* The packet is NULL if it was lost. Opus then makes up the lower band, and the receiver is told
 * so, and predicts the upper one. */
static void receive_packet(const far_end *end, const uint8_t *packet, size_t size, int16_t *wide)
{
    int16_t core[CORE_SAMPLES];
    if (packet) {
        check_opus(opus_decode(end->decoder, packet + layer_bytes, (int)(size - layer_bytes), core,
                               CORE_SAMPLES, 0));
        bwe_receive(end->layer, core, packet, 8 * layer_bytes, 0, wide);
    } else {
        check_opus(opus_decode(end->decoder, NULL, 0, core, CORE_SAMPLES, 0));
        bwe_receive(end->layer, core, NULL, 0, BWE_CONCEALED, wide);
    }
}

/* Packets are lost independently, and the same ones on every run. */
static bool is_lost(int percent)
{
    static uint32_t state = 1;
    state = state * 1664525 + 1013904223;
    return (int)((state >> 16) * 100 >> 16) < percent;
}

static void run_call(const near_end *near, const far_end *far, int loss_percent)
{
    size_t packets = 0, lost = 0, bytes = 0;
    int16_t wide[WIDE_SAMPLES];
    for (size_t got; (got = fread(wide, sizeof *wide, WIDE_SAMPLES, stdin)) > 0; packets++) {
        memset(wide + got, 0, (WIDE_SAMPLES - got) * sizeof *wide);
        uint8_t packet[MOST_BYTES];
        const size_t size = send_packet(near, wide, packet);
        const bool arrives = !is_lost(loss_percent);
        receive_packet(far, arrives ? packet : NULL, size, wide);
        if (fwrite(wide, sizeof *wide, WIDE_SAMPLES, stdout) < WIDE_SAMPLES || fflush(stdout) != 0)
            fail("cannot write", "");
        bytes += size;
        lost += !arrives;
    }
    if (ferror(stdin))
        fail("cannot read", "");
    fprintf(stderr, "packets %zu lost %zu bit/s %zu\n", packets, lost,
            packets ? 8 * bytes * PACKETS_PER_SECOND / packets : 0);
}

int main(int argc, char **argv)
{
    if (argc != 4) {
        fputs("usage: opus_call CODER OPUS_BIT_RATE LOSS_PERCENT < in.raw > out.raw\n", stderr);
        return 2;
    }
    const int bit_rate = number(argv[2], 6000, 64000), loss_percent = number(argv[3], 0, 100);
    bwe_container *coder = load(argv[1]);
    bwe_live *live;
    check_bwe(bwe_live_open(&live, coder, NULL, CORE_RATE, &err));
    const bwe_live_format *format = bwe_live_describe(live);
    if (format->wide_rate != WIDE_RATE || format->wide_samples != WIDE_SAMPLES)
        fail(argv[1], ": is not for frames of 20 ms at 16 kHz");
    layer_bytes = (format->most_bits + 7) / 8;
    const near_end near = make_near_end(live, bit_rate);
    far_end far = {make_decoder(), NULL};
    check_bwe(bwe_receiver_create(&far.layer, live, &err));

    run_call(&near, &far, loss_percent);

    bwe_sender_destroy(near.layer);
    bwe_receiver_destroy(far.layer);
    opus_encoder_destroy(near.encoder);
    opus_decoder_destroy(near.decoder);
    opus_decoder_destroy(far.decoder);
    bwe_live_destroy(live);
    bwe_container_destroy(coder);
    return 0;
}
