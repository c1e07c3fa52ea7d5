#include "io/audio/signature.h"

#include "base/memory.h"

/* The magic number proper, then the bytes that only a strict match compares. '?' is any byte. */
#define SIGNATURE(magic, more) magic more, sizeof(magic) - 1, sizeof(magic more) - 1
static const struct {
    const char *bytes;
    size_t length, strict_length;
    bwe_audio_container container;
} signatures[] = {
    {SIGNATURE("RIF?????WAVE", ""), BWE_AUDIO_WAV}, /* RIFF, or RIFX if it is big-endian */
    {SIGNATURE("RF64????WAVE", ""), BWE_AUDIO_RF64},
    {SIGNATURE("FORM????AIF", ""), BWE_AUDIO_AIFF},
    {SIGNATURE(".snd", "\0\0"), BWE_AUDIO_AU},
    {SIGNATURE("NIST_1A", ""), BWE_AUDIO_SPHERE},
    {SIGNATURE("fLaC", "?\0\0\x22"), BWE_AUDIO_FLAC},
    {SIGNATURE("OggS", "\0\2"), BWE_AUDIO_OGG},
    {SIGNATURE("caff", "\0\1\0\0"), BWE_AUDIO_CAF},
    {SIGNATURE("riff.", "\x91\xcf\x11"), BWE_AUDIO_WAVE64},
    {SIGNATURE("ID3\2", "\0"), BWE_AUDIO_MP3},
    {SIGNATURE("ID3\3", "\0"), BWE_AUDIO_MP3},
    {SIGNATURE("ID3\4", "\0"), BWE_AUDIO_MP3},
};

bwe_audio_container bwe_audio_signature(const unsigned char *bytes, size_t size, bool strict)
{
    for (size_t i = 0; i < BWE_COUNT(signatures); i++) {
        const size_t length = strict ? signatures[i].strict_length : signatures[i].length;
        bool matches = size >= 4;
        for (size_t at = 0; matches && at < bwe_min(size, length); at++)
            matches = signatures[i].bytes[at] == '?' || signatures[i].bytes[at] == (char)bytes[at];
        if (matches)
            return signatures[i].container;
    }
    return BWE_AUDIO_NONE;
}
