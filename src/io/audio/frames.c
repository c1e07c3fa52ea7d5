#include "io/audio/frames.h"

enum { FRAME_HEADER_BYTES = 6, MIN_FRAMES = 3, TS_PACKET_BYTES = 188 };

/* Each of these gives the size in bytes of the frame that has this header, or 0 if it is none. */

static size_t mpeg_frame(const unsigned char *header)
{
    enum { MPEG_2_5 = 0, RESERVED = 1, MPEG_1 = 3, LAYER_III = 1, LAYER_II = 2 };
    static const short kbps[3][16] = {
        {0, 8, 16, 24, 32, 40, 48, 56, 64, 80, 96, 112, 128, 144, 160},      /* MPEG-2 and 2.5 */
        {0, 32, 40, 48, 56, 64, 80, 96, 112, 128, 160, 192, 224, 256, 320},  /* MPEG-1, layer III */
        {0, 32, 48, 56, 64, 80, 96, 112, 128, 160, 192, 224, 256, 320, 384}, /* MPEG-1, layer II */
    };
    static const int mpeg_1_rates[4] = {44100, 48000, 32000};
    const int version = header[1] >> 3 & 3, layer = header[1] >> 1 & 3;
    if (header[0] != 0xff || header[1] < 0xe0 || version == RESERVED ||
        (layer != LAYER_II && layer != LAYER_III))
        return 0;
    const int bit_rate = 1000 * kbps[version == MPEG_1 ? layer : 0][header[2] >> 4];
    const int divisor = version == MPEG_1 ? 1 : version == MPEG_2_5 ? 4 : 2;
    const int rate = mpeg_1_rates[header[2] >> 2 & 3] / divisor;
    const int samples = layer == LAYER_III && version != MPEG_1 ? 576 : 1152;
    return bit_rate && rate ? samples / 8 * bit_rate / rate + (header[2] >> 1 & 1) : 0;
}

static size_t aac_frame(const unsigned char *header)
{
    enum { RATES = 12 };
    if (header[0] != 0xff || (header[1] & 0xf6) != 0xf0 || (header[2] >> 2 & 15) >= RATES)
        return 0;
    return (header[3] & 3) << 11 | header[4] << 3 | header[5] >> 5;
}

/* Sizes are in 16-bit words. E-AC-3 states the size, and AC-3 the bit rate of 1,536 samples. */
static size_t ac3_frame(const unsigned char *header)
{
    enum { LAST_AC3_VERSION = 10 };
    static const short kbps[32] = {32,  40,  48,  56,  64,  80,  96,  112, 128, 160,
                                   192, 224, 256, 320, 384, 448, 512, 576, 640};
    static const int rates[4] = {48000, 44100, 32000};
    if (header[0] != 0x0b || header[1] != 0x77)
        return 0;
    if (header[5] >> 3 > LAST_AC3_VERSION)
        return 2 * (((header[2] & 7) << 8 | header[3]) + 1);
    const int rate = rates[header[4] >> 6], code = header[4] & 0x3f;
    return rate ? 2 * (kbps[code / 2] * 96000 / rate + (rate == 44100 ? code % 2 : 0)) : 0;
}

static size_t ts_packet(const unsigned char *header)
{
    return header[0] == 0x47 ? TS_PACKET_BYTES : 0;
}

static size_t gsm_frame(const unsigned char *header)
{
    return bwe_starts_gsm_frame(header[0]) ? BWE_GSM_FRAME_BYTES : 0;
}

bool bwe_has_frames(bwe_seekable *source, uint64_t offset, bwe_frame_format format)
{
    /* The shorter the sync word, the more frames it takes to rule out chance. */
    static const struct {
        size_t (*frame_bytes)(const unsigned char *header);
        int enough;
    } formats[] = {[BWE_FRAMES_MPEG] = {mpeg_frame, 5},
                   [BWE_FRAMES_AAC] = {aac_frame, 5},
                   [BWE_FRAMES_AC3] = {ac3_frame, 4},
                   [BWE_FRAMES_MPEG_TS] = {ts_packet, 10},
                   [BWE_FRAMES_GSM] = {gsm_frame, 16}};
    for (int frames = 0; frames < formats[format].enough; frames++) {
        unsigned char header[FRAME_HEADER_BYTES];
        if (bwe_seekable_read(source, offset, header, sizeof header) < sizeof header)
            return frames >= MIN_FRAMES && offset == source->size;
        const size_t size = formats[format].frame_bytes(header);
        if (size < sizeof header)
            return false;
        offset += size;
    }
    return true;
}
