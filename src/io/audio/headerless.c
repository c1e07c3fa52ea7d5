#include "io/audio/headerless.h"

#include "base/memory.h"
#include "io/audio/extension.h"
#include "io/audio/frames.h"
#include "io/audio/signature.h"
#include "io/identify.h"

#include <stdlib.h>
#include <string.h>

enum { FIRST_BYTES = 16, GROUP_VALUES = 400, TESTED_SAMPLES = 1 << 15 };

static bwe_status fail_as_not_pcm(const char *name, bwe_error *err)
{
    return bwe_fail_because(err, BWE_EDATA, BWE_CAUSE_UNKNOWN_AUDIO,
                            "%s: seems to be mu-law, A-law or GSM, not 16-bit PCM", name);
}

/* Text has no control characters before the tab, and UTF-8 no bytes from 0xf5 on. */
static bool could_be_text(const unsigned char *bytes, size_t size)
{
    for (size_t i = 0; i < size; i++)
        if (bytes[i] < '\t' || bytes[i] >= 0xf5)
            return false;
    return true;
}

/* Refuses our own files, other programs' features, archives and text. */
static bwe_status check_content(bwe_seekable *source, bool is_pcm, bwe_error *err)
{
    /* All but text is known by its first bytes, so live samples seldom wait for more than those.
     * A-law's silence could be text, so a pipe of G.711 is not made to wait either. */
    unsigned char bytes[BWE_IDENTIFY_BYTES];
    size_t size = bwe_seekable_read(source, 0, bytes, FIRST_BYTES);
    if (could_be_text(bytes, size) && (is_pcm || source->input->is_file))
        size = bwe_seekable_read(source, 0, bytes, sizeof bytes);
    BWE_TRY(bwe_seekable_check(source, err));
    const bwe_content content = bwe_identify(bytes, size);
    /* Samples can be mistaken for the binary formats that have no magic number, and a first sample
     * of -2 looks like UTF-16's byte order mark. So those guesses are not held against them. Quiet
     * G.711 can be all letters, but a line feed would be a sample near full scale. */
    const bool is_text = (content == BWE_CONTENT_TEXT || content == BWE_CONTENT_SCP) &&
                         could_be_text(bytes, size) && (is_pcm || memchr(bytes, '\n', size));
    if (content < BWE_CONTENT_UTF16 || is_text)
        return bwe_fail_because(err, BWE_EDATA, is_text ? BWE_CAUSE_TEXT_AS_AUDIO : BWE_CAUSE_OTHER,
                                "%s: %s %s, where audio belongs", source->input->name,
                                size ? "seems to be" : "is", bwe_content_name(content));
    return BWE_OK;
}

/* The name of the input's format, if it is one that we recognize but do not decode, or NULL. */
static const char *unsupported_format(bwe_seekable *source, uint64_t origin, bool is_pcm)
{
    unsigned char magic[BWE_AUDIO_MAGIC_BYTES];
    const char *name =
        bwe_unsupported_signature(magic, bwe_seekable_read(source, origin, magic, sizeof magic));
    if (name)
        return name;
    if (bwe_has_frames(source, origin, BWE_FRAMES_AAC))
        return "AAC";
    if (bwe_has_frames(source, origin, BWE_FRAMES_AC3))
        return "AC-3";
    /* Its sync word is a single byte, which a steady G.711 signal could repeat. */
    return is_pcm && bwe_has_frames(source, origin, BWE_FRAMES_MPEG_TS) ? "MPEG-TS" : NULL;
}

/* A name that gives the coding prevails, so that one directory can hold several codings. If the
 * options are for that same coding, they may change the usual 8 kHz, but not the rate of ".sln16".
 */
static SF_INFO choose_coding(const bwe_audio_type *type, const bwe_audio_options *options)
{
    static const int codings[] = {[BWE_RAW_PCM16] = SF_FORMAT_PCM_16 | SF_ENDIAN_LITTLE,
                                  [BWE_RAW_ULAW] = SF_FORMAT_ULAW,
                                  [BWE_RAW_ALAW] = SF_FORMAT_ALAW,
                                  [BWE_RAW_GSM] = SF_FORMAT_GSM610};
    const SF_INFO declared = {.samplerate = options->raw_rate,
                              .channels = 1,
                              .format = SF_FORMAT_RAW | codings[options->raw_coding]};
    if (!type || !type->rate ||
        (declared.samplerate && declared.format == type->format && type->rate == BWE_NARROW_RATE))
        return declared;
    return (SF_INFO){.samplerate = type->rate, .channels = 1, .format = type->format};
}

bwe_status bwe_headerless_describe(bwe_seekable *source, uint64_t origin,
                                   const bwe_audio_options *options, SF_INFO *info, bwe_error *err)
{
    const char *name = source->input->name;
    const bwe_audio_type *type = bwe_audio_type_of(name, strlen(name));
    *info = choose_coding(type, options);
    const bool is_pcm = (info->format & SF_FORMAT_SUBMASK) == SF_FORMAT_PCM_16;
    const char *format = unsupported_format(source, origin, is_pcm);
    if (format)
        return bwe_fail(err, BWE_EDATA,
                        "%s: seems to be %s, which we cannot decode; convert any "
                        "audio in it to WAV",
                        name, format);
    BWE_TRY(check_content(source, is_pcm, err));
    const int container = type ? type->format & SF_FORMAT_TYPEMASK : SF_FORMAT_RAW;
    if (!container)
        return bwe_fail(err, BWE_EDATA,
                        "%s: is named as a format that we cannot decode; convert it to WAV", name);
    if (container == SF_FORMAT_FLAC || container == SF_FORMAT_OGG)
        return bwe_fail(err, BWE_EDATA, "%s: lacks the header of its format; copy it again", name);
    if (!info->samplerate)
        return bwe_fail_because(err, BWE_EDATA, BWE_CAUSE_UNKNOWN_AUDIO,
                                "%s: is in no audio format that we know", name);
    return is_pcm && bwe_has_frames(source, 0, BWE_FRAMES_GSM) ? fail_as_not_pcm(name, err)
                                                               : BWE_OK;
}

/* A G.711 code has a sign, a 3-bit exponent and a mantissa, of which mu-law inverts all bits and
 * A-law every other one. This is about the value of a code, on the scale of 16-bit samples. */
static int g711_value(int code, int inverted)
{
    const int magnitude = 192 << ((code ^ inverted) >> 4 & 7);
    return code & 0x80 ? magnitude : -magnitude;
}

static int g711_step(uint16_t two_codes, int inverted)
{
    return abs(g711_value(two_codes & 0xff, inverted) - g711_value(two_codes >> 8, inverted));
}

/* Quiet G.711 codes are large numbers, so as 16-bit PCM they jump by much of the full scale. True
 * PCM that jumps so far has arbitrary low bytes, which as G.711 make steps of 6000 or more. */
bwe_status bwe_g711_test_add(bwe_g711_test *test, const short *samples, size_t count,
                             const char *name, bwe_error *err)
{
    enum { LARGE_STEPS = 4000 * GROUP_VALUES, SMALL = 0x200, ENOUGH_SAMPLES = 256 };
    count = bwe_min(count, TESTED_SAMPLES - test->samples);
    if (test->is_pcm || !count)
        return BWE_OK;
    for (size_t i = 0; i < count; i++) {
        const uint16_t value = (uint16_t)samples[i];
        /* Small numbers are common in PCM, and as G.711 they hold a rare, loud code. */
        test->is_pcm =
            value < SMALL && 8 * ++test->small_samples > ENOUGH_SAMPLES + test->samples + i;
        if (test->is_pcm)
            break;
        if (test->seen[value / 8] >> value % 8 & 1)
            continue;
        test->seen[value / 8] |= 1 << value % 8;
        test->group.pcm += abs(samples[i] - (i ? samples[i - 1] : test->last));
        test->group.mu_law += g711_step(value, 0xff);
        test->group.a_law += g711_step(value, 0x55);
        if (++test->group.values < GROUP_VALUES)
            continue;
        test->is_pcm = test->group.pcm < LARGE_STEPS;
        if (test->is_pcm)
            break;
        if (test->group.mu_law < LARGE_STEPS || test->group.a_law < LARGE_STEPS)
            return fail_as_not_pcm(name, err);
        memset(&test->group, 0, sizeof test->group);
    }
    test->samples += count;
    test->last = samples[count - 1];
    return BWE_OK;
}
