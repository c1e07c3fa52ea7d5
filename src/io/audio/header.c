#include "io/audio/header.h"

#include "base/memory.h"
#include "bwekit/limits.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum { SPHERE_HEADER = 1024, TRAILER_BYTES = 64 };

static bool starts(const unsigned char *bytes, const char *text)
{
    return memcmp(bytes, text, strlen(text)) == 0;
}

bwe_audio_container bwe_audio_sniff(const unsigned char magic[BWE_AUDIO_MAGIC_BYTES])
{
    static const struct {
        const char *first, *form; /* at bytes 0 and 8 */
        bwe_audio_container container;
    } known[] = {
        {"RIFF", "WAVE", BWE_AUDIO_WAV},  {"RIFX", "WAVE", BWE_AUDIO_WAV},
        {"RF64", "WAVE", BWE_AUDIO_RF64}, {"FORM", "AIF", BWE_AUDIO_AIFF},
        {".snd", "", BWE_AUDIO_AU},       {"NIST_1A", "", BWE_AUDIO_SPHERE},
        {"fLaC", "", BWE_AUDIO_FLAC},     {"OggS", "", BWE_AUDIO_OTHER},
        {"caff", "", BWE_AUDIO_OTHER},    {"riff.", "", BWE_AUDIO_OTHER},
        {"ID3\2", "", BWE_AUDIO_OTHER},   {"ID3\3", "", BWE_AUDIO_OTHER},
        {"ID3\4", "", BWE_AUDIO_OTHER},
    };
    for (size_t i = 0; i < BWE_COUNT(known); i++)
        if (starts(magic, known[i].first) && starts(magic + 8, known[i].form))
            return known[i].container;
    return BWE_AUDIO_NONE;
}

static uint64_t number(const unsigned char *bytes, int size, bool big_endian)
{
    uint64_t value = 0;
    for (int i = 0; i < size; i++)
        value = value << 8 | bytes[big_endian ? i : size - 1 - i];
    return value;
}

static bwe_status need(bwe_seekable *tape, uint64_t offset, void *bytes, size_t size,
                       bwe_error *err)
{
    if (bwe_seekable_read(tape, offset, bytes, size) == size)
        return BWE_OK;
    BWE_TRY(bwe_seekable_check(tape, err));
    if (tape->keeps_head && offset + size > BWE_MAX_AUDIO_HEADER)
        return bwe_fail(err, BWE_EDATA, "%s: no samples in the first %d bytes; name it as a file",
                        tape->input->name, BWE_MAX_AUDIO_HEADER);
    return bwe_fail(err, BWE_EDATA, "%s: cut short within its header; copy it again",
                    tape->input->name);
}

/* Writers that cannot seek back put a size near 2^31 or 2^32 (sox's AIFF: 0x7f000000). */
static bool is_dummy(uint64_t size)
{
    static const int64_t dummies[] = {0x7f000000, 0x80000000, 0x100000000};
    for (size_t i = 0; i < BWE_COUNT(dummies); i++)
        if (llabs((int64_t)size - dummies[i]) <= 0x10000)
            return true;
    return false;
}

/* WAV and AIFF are both lists of chunks, each a tag, a size, and bytes padded to an even count. */
static bwe_status find_chunk(bwe_audio_header *header, bwe_seekable *tape,
                             const unsigned char *magic, bwe_error *err)
{
    const bool aiff = header->container == BWE_AUDIO_AIFF;
    const bool big_endian = aiff || starts(magic, "RIFX");
    unsigned char chunk[8];
    uint64_t size = 0;
    header->start = BWE_AUDIO_MAGIC_BYTES;
    do {
        header->start += size + size % 2;
        BWE_TRY(need(tape, header->start, chunk, sizeof chunk, err));
        header->start += sizeof chunk;
        size = number(chunk + 4, 4, big_endian);
    } while (!starts(chunk, aiff ? "SSND" : "data"));
    header->open_ended = is_dummy(size);
    if (header->container == BWE_AUDIO_RF64) { /* the size is in the ds64 chunk, which is first */
        BWE_TRY(need(tape, 28, chunk, sizeof chunk, err));
        size = number(chunk, 8, false) & (INT64_MAX >> 1);
        header->open_ended = false;
    }
    /* A recorder that never came back to its header leaves a size of 0, and no chunks after. */
    const uint64_t form_size = number(magic + 4, 4, big_endian);
    header->open_ended |= size == 0 && (form_size + 8 <= header->start || is_dummy(form_size));
    header->end = header->start + size;
    header->start += aiff ? 8 : 0;
    return BWE_OK;
}

static uint64_t sphere_field(const char *text, const char *name, uint64_t otherwise)
{
    const char *field = strstr(text, name); /* "name -type value" */
    const char *value = field ? strchr(field + strlen(name), ' ') : NULL;
    return value ? strtoull(value, NULL, 10) : otherwise;
}

static bwe_status read_sphere(bwe_audio_header *header, bwe_seekable *tape, bwe_error *err)
{
    char text[SPHERE_HEADER + 1] = "";
    BWE_TRY(need(tape, 0, text, SPHERE_HEADER, err));
    if (strstr(text, "embedded-shorten"))
        return bwe_fail(err, BWE_EDATA,
                        "%s: SPHERE compressed with shorten; unpack it with sph2pipe -f wav",
                        tape->input->name);
    const uint64_t count = sphere_field(text, "\nsample_count -", 0);
    header->start = strtoul(text + strlen("NIST_1A\n"), NULL, 10) & INT32_MAX;
    header->open_ended = count == 0;
    header->end = header->start + (count * sphere_field(text, "\nchannel_count -", 1) *
                                       sphere_field(text, "\nsample_n_bytes -", 1) &
                                   (INT64_MAX >> 1));
    return BWE_OK;
}

static bwe_status check_length(const bwe_audio_header *header, bwe_seekable *tape, bwe_error *err)
{
    if (header->open_ended || bwe_seekable_size(tape) >= header->end)
        return BWE_OK;
    return bwe_fail(err, BWE_EDATA,
                    "%s: cut short at byte %" PRIu64 " of the %" PRIu64
                    " that its header declares; copy it again",
                    tape->input->name, bwe_seekable_size(tape), header->end);
}

/* Taggers put ID3v2 before any kind of file. Left to skip it, libsndfile misplaces a WAV's samples.
 * The tag has a 10-byte header that ends in a size of 4 x 7 bits, and may have a like footer. */
static bool cut_leading_tag(bwe_seekable *tape, unsigned char magic[BWE_AUDIO_MAGIC_BYTES])
{
    enum { TAG_HEADER = 10, HAS_FOOTER = 0x10 };
    if (!starts(magic, "ID3") || bwe_audio_sniff(magic) == BWE_AUDIO_NONE)
        return false;
    size_t size = 0;
    for (int i = 6; i < TAG_HEADER; i++)
        size = size << 7 | (magic[i] & 0x7f);
    size += magic[5] & HAS_FOOTER ? 2 * TAG_HEADER : TAG_HEADER;
    unsigned char next[BWE_AUDIO_MAGIC_BYTES] = {0};
    bwe_seekable_read(tape, size, next, sizeof next);
    if (bwe_audio_sniff(next) == BWE_AUDIO_NONE)
        return false;
    bwe_seekable_cut(tape, size);
    memcpy(magic, next, sizeof next);
    return true;
}

bwe_status bwe_audio_header_read(bwe_audio_header *header, bwe_seekable *tape, bwe_error *err)
{
    unsigned char magic[BWE_AUDIO_MAGIC_BYTES] = {0};
    bwe_seekable_read(tape, 0, magic, sizeof magic);
    while (cut_leading_tag(tape, magic))
        continue;
    BWE_TRY(bwe_seekable_check(tape, err));
    *header = (bwe_audio_header){.container = bwe_audio_sniff(magic)};
    switch (header->container) {
    case BWE_AUDIO_WAV:
    case BWE_AUDIO_RF64:
    case BWE_AUDIO_AIFF:
        BWE_TRY(find_chunk(header, tape, magic, err));
        break;
    case BWE_AUDIO_AU:
        header->start = number(magic + 4, 4, true);
        header->end = header->start + number(magic + 8, 4, true);
        header->open_ended = is_dummy(header->end - header->start);
        break;
    case BWE_AUDIO_SPHERE:
        BWE_TRY(read_sphere(header, tape, err));
        break;
    default:
        break;
    }
    return tape->input->is_file ? check_length(header, tape, err) : BWE_OK;
}

/* Chunks and tags begin with letters, and padding is zeros. */
static bool is_metadata(const unsigned char bytes[TRAILER_BYTES])
{
    static const unsigned char zeros[TRAILER_BYTES];
    const bool has_tag = isalpha(bytes[0]) && isalnum(bytes[1]) && isalnum(bytes[2]);
    return has_tag ? bwe_audio_sniff(bytes) == BWE_AUDIO_NONE || starts(bytes, "ID3")
                   : memcmp(bytes, zeros, TRAILER_BYTES) == 0;
}

bwe_status bwe_audio_header_check_end(const bwe_audio_header *header, bwe_seekable *tape,
                                      bwe_error *err)
{
    if (header->open_ended || !header->end)
        return BWE_OK;
    unsigned char trailer[TRAILER_BYTES + 1];
    const size_t got = bwe_seekable_read(tape, header->end, trailer, sizeof trailer);
    BWE_TRY(bwe_seekable_check(tape, err));
    BWE_TRY(check_length(header, tape, err));
    if (got < sizeof trailer || is_metadata(trailer) ||
        (header->end % 2 && is_metadata(trailer + 1)))
        return BWE_OK;
    return bwe_fail(err, BWE_EDATA,
                    "%s: goes on past byte %" PRIu64 ", where its header ends the audio; give "
                    "joined files one by one, or mend the header with sox --ignore-length",
                    tape->input->name, header->end);
}
