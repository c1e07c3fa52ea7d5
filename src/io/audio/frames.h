/* Coded streams that have no file header, but a sync word at the start of every frame. Headerless
 * samples often begin like one such frame, so a stream is known by several frames in a row, each of
 * which starts where the one before says that it ends. */
#ifndef BWEKIT_IO_AUDIO_FRAMES_H
#define BWEKIT_IO_AUDIO_FRAMES_H

#include "io/audio/seekable.h"

typedef enum {
    BWE_FRAMES_MPEG, /* MPEG audio, layer II or III */
    BWE_FRAMES_AAC,  /* in ADTS frames */
    BWE_FRAMES_AC3,  /* AC-3 and E-AC-3 */
    BWE_FRAMES_MPEG_TS,
    BWE_FRAMES_GSM,
} bwe_frame_format;

enum { BWE_GSM_FRAME_BYTES = 33, BWE_MAX_MP3_FRAME_BYTES = 1441 };

static inline bool bwe_starts_gsm_frame(unsigned char byte)
{
    return byte >> 4 == 0xd;
}

/* Whether such a stream starts at this offset. It reads no further than the first mismatch. */
bool bwe_has_frames(bwe_seekable *source, uint64_t offset, bwe_frame_format format);

#endif
