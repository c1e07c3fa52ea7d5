#include "io/audio/signature.h"

#include "base/memory.h"

#include <string.h>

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

/* Headerless samples can begin with any bytes, so each of these fixes at least four. */
#define FORMAT(magic, name)                                                                        \
    {                                                                                              \
        magic, sizeof(magic) - 1, name                                                             \
    }
static const struct {
    const char *bytes;
    size_t length;
    const char *name;
} unsupported[] = {
    FORMAT("\x30\x26\xb2\x75\x8e\x66", "WMA or ASF"),
    FORMAT("\0???ftyp", "MP4, M4A or 3GP"),
    FORMAT("\x1a\x45\xdf\xa3", "Matroska or WebM"),
    FORMAT("#!AMR", "AMR"),
    FORMAT("#!SILK", "SILK"),
    FORMAT("\2#!SILK", "SILK"),
    FORMAT("#!iLBC", "iLBC"),
    FORMAT("\xc0\xde\xc2\1", "Codec 2"),
    FORMAT("wvpk", "WavPack"),
    FORMAT("MAC ", "Monkey's Audio"),
    FORMAT("TTA1", "True Audio"),
    FORMAT("MPCK", "Musepack"),
    FORMAT("ajkg?", "shorten"),
    FORMAT("ADIF", "AAC"),
    FORMAT("\x7f\xfe\x80\1", "DTS"),
    FORMAT(".RMF", "RealMedia"),
    FORMAT(".ra\xfd", "RealAudio"),
    FORMAT("FLV\1", "Flash video"),
    FORMAT("\0\0\1\xba", "MPEG-PS"),
    FORMAT("nut/multi", "NUT"),
    FORMAT("Creative Voi", "VOC"),
    FORMAT("\x64\xa3?\0", "IRCAM"),
    FORMAT(".SoX", "sox's own format"),
    FORMAT(" paf", "PAF"),
    FORMAT("2BIT", "AVR"),
    FORMAT("PVF1", "PVF"),
    FORMAT("ALawSound", "WVE"),
    FORMAT("DSD \x1c", "DSF"),
    FORMAT("BW64", "BW64"),
    FORMAT("RIFF", "AVI or another RIFF format"),
    FORMAT("FORM", "8SVX or another IFF format"),
    FORMAT("MATLAB", "a MATLAB file"),
    FORMAT("\x89HDF", "HDF5"),
    FORMAT("\xfd\x37zXZ", "an xz archive"),
    FORMAT("BZh?1AY", "a bzip2 archive"),
    FORMAT("7z\xbc\xaf", "a 7z archive"),
    FORMAT("Rar!", "a RAR archive"),
    FORMAT("%PDF", "PDF"),
    FORMAT("\x89PNG", "PNG"),
    FORMAT("\xff\xd8\xff???JFIF", "JPEG"),
    FORMAT("\xff\xd8\xff???Exif", "JPEG"),
    FORMAT("\177ELF", "a program"),
};

static bool matches(const unsigned char *bytes, const char *signature, size_t length)
{
    for (size_t at = 0; at < length; at++)
        if (signature[at] != '?' && signature[at] != (char)bytes[at])
            return false;
    return true;
}

bwe_audio_container bwe_audio_signature(const unsigned char *bytes, size_t size, bool strict)
{
    for (size_t i = 0; size >= 4 && i < BWE_COUNT(signatures); i++) {
        const size_t length = strict ? signatures[i].strict_length : signatures[i].length;
        if (matches(bytes, signatures[i].bytes, bwe_min(size, length)))
            return signatures[i].container;
    }
    return BWE_AUDIO_NONE;
}

const char *bwe_unsupported_signature(const unsigned char *bytes, size_t size)
{
    for (size_t i = 0; i < BWE_COUNT(unsupported); i++)
        if (size >= unsupported[i].length &&
            matches(bytes, unsupported[i].bytes, unsupported[i].length))
            return unsupported[i].name;
    return NULL;
}

static bool contains(const bwe_signature_search *search, uint64_t position,
                     const unsigned char *bytes, size_t size)
{
    size_t row = 0;
    while (signatures[row].container != search->container)
        row++;
    const char *signature = signatures[row].bytes;
    const size_t length = signatures[row].strict_length;
    for (size_t at = position < search->from ? search->from - position : 0; at + length <= size;) {
        const unsigned char *first = memchr(bytes + at, signature[0], size - length + 1 - at);
        if (!first || matches(first, signature, length))
            return first;
        at = (size_t)(first - bytes) + 1;
    }
    return false;
}

bool bwe_signature_search_add(bwe_signature_search *search, uint64_t position,
                              const unsigned char *bytes, size_t size)
{
    enum { TAIL = sizeof search->tail };
    unsigned char joint[2 * TAIL];
    const size_t before = search->tail_size, joint_size = before + bwe_min(size, TAIL);
    memcpy(joint, search->tail, before);
    memcpy(joint + before, bytes, joint_size - before);
    search->tail_size = bwe_min(joint_size, TAIL);
    memcpy(search->tail, (size > TAIL ? bytes + size : joint + joint_size) - search->tail_size,
           search->tail_size);
    return contains(search, position - before, joint, joint_size) ||
           contains(search, position, bytes, size);
}
