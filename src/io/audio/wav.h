/* The header of a mono 16-bit WAV file. It is made here because libsndfile cannot write WAV to a
 * pipe. */
#ifndef BWEKIT_IO_AUDIO_WAV_H
#define BWEKIT_IO_AUDIO_WAV_H

#include <stdint.h>

typedef struct {
    char riff[4];
    uint32_t riff_size;
    char wave_format[8];
    uint32_t format_size;
    uint16_t coding, channels;
    uint32_t rate, bytes_per_second;
    uint16_t sample_bytes, sample_bits;
    char data[4];
    uint32_t data_size;
} bwe_wav_header;

#define BWE_WAV_UNKNOWN_LENGTH UINT64_MAX

/* A length that is unknown or too great gets the dummy size that sox writes and recognizes. */
static inline bwe_wav_header bwe_wav_header_for(uint32_t rate, uint64_t samples)
{
    const uint32_t size =
        samples < UINT32_MAX / 2 - sizeof(bwe_wav_header) ? 2 * samples : 0x7ffff000;
    return (bwe_wav_header){"RIFF",     size + sizeof(bwe_wav_header) - 8,
                            "WAVEfmt ", 16,
                            1,          1,
                            rate,       2 * rate,
                            2,          16,
                            "data",     size};
}

#endif
