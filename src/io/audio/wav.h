/* The header of a 16-bit WAV file. It is made here because libsndfile cannot write WAV to a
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
    uint16_t block_bytes, sample_bits;
    char data[4];
    uint32_t data_size;
} bwe_wav_header;

#define BWE_WAV_UNKNOWN_LENGTH UINT64_MAX

/* A length that is unknown or too great gets the dummy size that sox writes and recognizes. */
static inline bwe_wav_header bwe_wav_header_for(uint32_t rate, uint16_t channels, uint64_t samples)
{
    const uint32_t block = 2U * channels,
                   longest = (UINT32_MAX - 2 * sizeof(bwe_wav_header)) / block;
    const uint32_t size = block * (samples < longest ? samples : 0x7ffff000 / block);
    return (bwe_wav_header){"RIFF",     size + sizeof(bwe_wav_header) - 8,
                            "WAVEfmt ", 16,
                            1,          channels,
                            rate,       block * rate,
                            block,      16,
                            "data",     size};
}

#endif
