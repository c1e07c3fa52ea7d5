#include "io/audio/extension.h"

#include "base/memory.h"

#include <sndfile.h>
#include <string.h>

enum { RAW_PCM = SF_FORMAT_RAW | SF_FORMAT_PCM_16 | SF_ENDIAN_LITTLE, MAX_EXTENSION = 8 };

static const bwe_audio_type types[] = {
    {".wav.wave.", SF_FORMAT_WAV | SF_FORMAT_PCM_16},
    {".flac.", SF_FORMAT_FLAC | SF_FORMAT_PCM_16},
    {".sph.nist.wv1.wv2.", SF_FORMAT_NIST | SF_FORMAT_PCM_16},
    {".aif.aiff.aifc.", SF_FORMAT_AIFF | SF_FORMAT_PCM_16},
    {".au.snd.", SF_FORMAT_AU | SF_FORMAT_PCM_16},
    {".caf.", SF_FORMAT_CAF | SF_FORMAT_PCM_16},
    {".w64.", SF_FORMAT_W64 | SF_FORMAT_PCM_16},
    {".rf64.", SF_FORMAT_RF64 | SF_FORMAT_PCM_16},
    {".ogg.oga.", SF_FORMAT_OGG | SF_FORMAT_VORBIS},
    {".opus.", SF_FORMAT_OGG | SF_FORMAT_OPUS},
    {".mp3.", SF_FORMAT_MPEG | SF_FORMAT_MPEG_LAYER_III},

    /* Headerless files, as sox and telephone exchanges name them. */
    {".raw.pcm.sw.s16.", RAW_PCM},
    {".ul.ulaw.pcmu.", SF_FORMAT_RAW | SF_FORMAT_ULAW, 8000},
    {".al.alaw.pcma.", SF_FORMAT_RAW | SF_FORMAT_ALAW, 8000},
    {".gsm.", SF_FORMAT_RAW | SF_FORMAT_GSM610, 8000},
    {".sln.slin.", RAW_PCM, 8000},
    {".sln12.", RAW_PCM, 12000},
    {".sln16.", RAW_PCM, 16000},
    {".sln24.", RAW_PCM, 24000},
    {".sln32.", RAW_PCM, 32000},
    {".sln44.", RAW_PCM, 44100},
    {".sln48.", RAW_PCM, 48000},
    {".sln96.", RAW_PCM, 96000},
    {".sln192.", RAW_PCM, 192000},

    /* Most of these cannot be decoded, but an error is better than silently leaving out speech. */
    {".mp2.m4a.m4b.aac.wma.ac3.eac3.dts.mka.webm.3gp.shn.wv.ape.tta.voc.ircam.8svx.paf.avr.wve."
     "amr.awb.spx.silk.qcp.c2.ilbc.vox.g722.g723.g726.g729.siren7.siren14."},
    {".mp4.mkv.mov.avi.asf.wmv.flv.mpg.htk.", .is_ambiguous = true},
};

size_t bwe_stem_length(const char *path, size_t length)
{
    const char *base = basename(path), *dot = memrchr(base, '.', length - (size_t)(base - path));
    return dot && dot > base ? (size_t)(dot - path) : length;
}

const bwe_audio_type *bwe_audio_type_of(const char *path, size_t length)
{
    const size_t stem = bwe_stem_length(path, length), size = length - stem;
    if (!size || size > MAX_EXTENSION)
        return NULL;
    char extension[MAX_EXTENSION + 2] = "";
    for (size_t i = 0; i < size; i++) {
        const char letter = path[stem + i];
        extension[i] = (char)(letter >= 'A' && letter <= 'Z' ? letter - 'A' + 'a' : letter);
    }
    extension[size] = '.';
    for (size_t i = 0; i < BWE_COUNT(types); i++)
        if (strstr(types[i].extensions, extension))
            return &types[i];
    return NULL;
}

bool bwe_audio_type_is_headerless(const bwe_audio_type *type)
{
    return type && (type->format & SF_FORMAT_TYPEMASK) == SF_FORMAT_RAW;
}
