#include "io/audio/header.h"

#include "base/memory.h"
#include "bwekit/limits.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum { SPHERE_HEADER = 1024, TRAILER_BYTES = 64 };

/* Declared sizes are masked with this, so that adding them to a position cannot overflow. */
static const uint64_t SIZE_MASK = INT64_MAX >> 1;

static bool starts_with(const unsigned char *bytes, const char *text)
{
    return memcmp(bytes, text, strlen(text)) == 0;
}

static uint64_t number(const unsigned char *bytes, int size, bool big_endian)
{
    uint64_t value = 0;
    for (int i = 0; i < size; i++)
        value = value << 8 | bytes[big_endian ? i : size - 1 - i];
    return value & SIZE_MASK;
}

static bwe_status read_exactly(bwe_seekable *source, uint64_t offset, void *bytes, size_t size,
                               bwe_error *err)
{
    if (bwe_seekable_read(source, offset, bytes, size) == size)
        return BWE_OK;
    BWE_TRY(bwe_seekable_check(source, err));
    if (source->in_header && offset + size > BWE_MAX_AUDIO_HEADER)
        return bwe_fail(err, BWE_EDATA, "%s: no samples in the first %d bytes; name it as a file",
                        source->input->name, BWE_MAX_AUDIO_HEADER);
    return bwe_fail(err, BWE_EDATA, "%s: cut short within its header; copy it again",
                    source->input->name);
}

/* A program that writes to a pipe cannot go back to fill in the size. It writes one near 2^31 or
 * 2^32 instead, or near 0x7f000000 in the case of sox's AIFF. */
static bool is_dummy(uint64_t size)
{
    static const int64_t dummies[] = {0x7f000000, 0x80000000, 0x100000000};
    for (size_t i = 0; i < BWE_COUNT(dummies); i++)
        if (llabs((int64_t)size - dummies[i]) <= 0x10000)
            return true;
    return false;
}

/* WAV, AIFF and CAF files are lists of chunks, and this finds the one that holds the samples. A
 * chunk has a four-letter tag, a size and a body. In WAV and AIFF the size has 4 bytes, and the
 * body is padded to an even length. In CAF the size has 8 bytes, and there is no padding. */
static bwe_status find_data_chunk(bwe_audio_header *header, bwe_seekable *source,
                                  const unsigned char *magic, bwe_error *err)
{
    const bool aiff = header->container == BWE_AUDIO_AIFF, caf = header->container == BWE_AUDIO_CAF;
    const bool big_endian = aiff || caf || starts_with(magic, "RIFX");
    const int size_bytes = caf ? 8 : 4;
    unsigned char chunk[12];
    uint64_t size = 0;
    header->start = header->origin + (caf ? 8 : 12);
    do {
        header->start += caf ? size : size + size % 2;
        BWE_TRY(read_exactly(source, header->start, chunk, 4 + size_bytes, err));
        header->start += 4 + size_bytes;
        size = number(chunk + 4, size_bytes, big_endian);
    } while (!starts_with(chunk, aiff ? "SSND" : "data"));
    header->open_ended = caf ? size == SIZE_MASK : is_dummy(size); /* CAF's dummy is -1 */
    if (header->container == BWE_AUDIO_RF64) { /* the size is in the ds64 chunk, which is first */
        BWE_TRY(read_exactly(source, header->origin + 28, chunk, 8, err));
        size = number(chunk, 8, false);
        header->open_ended = false;
    }
    /* A recorder that was stopped before it could update its header leaves a size of 0. Unlike an
     * empty recording, such a file declares no chunks after this one. */
    const uint64_t form_size = number(magic + 4, 4, big_endian);
    const bool is_last = header->origin + 8 + form_size <= header->start || is_dummy(form_size);
    header->open_ended |= size == 0 && is_last;
    header->end = header->start + size;
    header->start += aiff ? 8 : caf ? 4 : 0; /* these have other fields before the samples */
    return BWE_OK;
}

/* A field of a SPHERE header is a line "name -type value". */
static uint64_t sphere_field(const char *text, const char *name, uint64_t otherwise)
{
    const char *field = strstr(text, name);
    const char *value = field ? strchr(field + strlen(name), ' ') : NULL;
    return value ? strtoull(value, NULL, 10) : otherwise;
}

static bwe_status read_sphere(bwe_audio_header *header, bwe_seekable *source, bwe_error *err)
{
    char text[SPHERE_HEADER + 1] = "";
    BWE_TRY(read_exactly(source, header->origin, text, SPHERE_HEADER, err));
    if (strstr(text, "embedded-shorten"))
        return bwe_fail(err, BWE_EDATA,
                        "%s: SPHERE compressed with shorten; unpack it with sph2pipe -f wav",
                        source->input->name);
    const uint64_t count = sphere_field(text, "\nsample_count -", 0);
    header->start = header->origin + (strtoul(text + strlen("NIST_1A\n"), NULL, 10) & INT32_MAX);
    header->open_ended = count == 0;
    header->end = header->start + (count * sphere_field(text, "\nchannel_count -", 1) *
                                       sphere_field(text, "\nsample_n_bytes -", 1) &
                                   SIZE_MASK);
    return BWE_OK;
}

/* Returns where the last page of an Ogg file's first stream ends, which is the only stream that
 * libsndfile decodes. Some encoders set no end-of-stream flag, so the page sizes have to tell. A
 * page header names its stream, and ends in a count of segments and a byte for the size of each. */
static uint64_t ogg_stream_end(bwe_seekable *source, uint64_t origin)
{
    enum { SERIAL_AT = 14, SEGMENTS_AT = 26, SIZES_AT = 27 };
    unsigned char page[SIZES_AT + UINT8_MAX] = {0};
    uint64_t at = origin, end = 0, serial = 0;
    while (bwe_seekable_read(source, at, page, sizeof page) >= SIZES_AT &&
           starts_with(page, "OggS")) {
        serial = end ? serial : number(page + SERIAL_AT, 4, false);
        at += SIZES_AT + page[SEGMENTS_AT];
        for (int i = 0; i < page[SEGMENTS_AT]; i++)
            at += page[SIZES_AT + i];
        end = number(page + SERIAL_AT, 4, false) == serial ? at : end;
    }
    return end;
}

static bwe_status check_length(const bwe_audio_header *header, bwe_seekable *source, bwe_error *err)
{
    if (header->open_ended || source->size >= header->end)
        return BWE_OK;
    return bwe_fail(err, BWE_EDATA,
                    "%s: cut short at byte %" PRIu64 " of the %" PRIu64
                    " that its header declares; copy it again",
                    source->input->name, source->size, header->end);
}

/* Gives the container's first bytes in magic[], and adds its position to *origin. Taggers put an
 * ID3v2 tag before any kind of file, and libsndfile misplaces the samples of a WAV behind one. The
 * tag has a 10-byte header that ends in a size of 4 x 7 bits, and a flag for a 10-byte footer. */
static bwe_audio_container find_container(bwe_seekable *source, uint64_t *origin,
                                          unsigned char magic[BWE_AUDIO_MAGIC_BYTES])
{
    bwe_audio_container found;
    do {
        memset(magic, 0, BWE_AUDIO_MAGIC_BYTES);
        const size_t got = bwe_seekable_read(source, *origin, magic, BWE_AUDIO_MAGIC_BYTES);
        found = bwe_audio_signature(magic, got, false);
        if (found == BWE_AUDIO_MP3)
            *origin += (magic[5] & 0x10 ? 20 : 10) +
                       (magic[6] << 21 | magic[7] << 14 | magic[8] << 7 | magic[9]);
    } while (found == BWE_AUDIO_MP3);
    /* An MP3 file with no tag has only the 11 set bits that start each frame. Headerless samples
     * often start like that, so its name must agree. */
    const char *extension = strrchr(source->input->name, '.');
    const bool is_named_mp3 = extension && strcasecmp(extension, ".mp3") == 0;
    const bool is_mp3 = *origin || (is_named_mp3 && magic[0] == 0xff && magic[1] >= 0xe0);
    return !found && is_mp3 ? BWE_AUDIO_MP3 : found;
}

bwe_status bwe_audio_header_read(bwe_audio_header *header, bwe_seekable *source, bwe_error *err)
{
    const bwe_input *input = source->input;
    unsigned char magic[BWE_AUDIO_MAGIC_BYTES];
    *header = (bwe_audio_header){0};
    header->container = find_container(source, &header->origin, magic);
    BWE_TRY(bwe_seekable_check(source, err));
    if (!input->is_file && header->container > BWE_AUDIO_FLAC)
        return bwe_fail(err, BWE_EDATA,
                        "%s: this format cannot be read from a pipe; name the file, or pipe WAV",
                        input->name);
    switch (header->container) {
    case BWE_AUDIO_WAV:
    case BWE_AUDIO_RF64:
    case BWE_AUDIO_AIFF:
    case BWE_AUDIO_CAF:
        BWE_TRY(find_data_chunk(header, source, magic, err));
        break;
    case BWE_AUDIO_AU:
        header->start = header->origin + number(magic + 4, 4, true);
        header->end = header->start + number(magic + 8, 4, true);
        header->open_ended = is_dummy(header->end - header->start);
        break;
    case BWE_AUDIO_SPHERE:
        BWE_TRY(read_sphere(header, source, err));
        break;
    case BWE_AUDIO_OGG:
        header->wrong_file_size = ogg_stream_end(source, header->origin) != source->size;
        break;
    case BWE_AUDIO_WAVE64: /* the size of the whole file follows a 16-byte signature */
        BWE_TRY(read_exactly(source, header->origin + 16, magic, 8, err));
        header->wrong_file_size = header->origin + number(magic, 8, false) != source->size;
        break;
    default: /* the decoders of FLAC and MP3 give a length in samples */
        break;
    }
    return input->is_file ? check_length(header, source, err) : BWE_OK;
}

/* Chunks and tags begin with letters, and padding is zeros. A second audio file begins with letters
 * too, but is known by its signature. */
static bool is_metadata(const unsigned char bytes[TRAILER_BYTES])
{
    static const unsigned char zeros[TRAILER_BYTES];
    if (!isalpha(bytes[0]) || !isalnum(bytes[1]) || !isalnum(bytes[2]))
        return memcmp(bytes, zeros, TRAILER_BYTES) == 0;
    return starts_with(bytes, "ID3") || !bwe_audio_signature(bytes, TRAILER_BYTES, false);
}

bwe_status bwe_audio_header_check_end(const bwe_audio_header *header, bwe_seekable *source,
                                      bwe_error *err)
{
    if (header->open_ended || !header->end)
        return BWE_OK;
    unsigned char trailer[TRAILER_BYTES + 1];
    const size_t got = bwe_seekable_read(source, header->end, trailer, sizeof trailer);
    BWE_TRY(bwe_seekable_check(source, err));
    BWE_TRY(check_length(header, source, err));
    const bool may_be_padded = (header->end - header->origin) % 2;
    if (got < sizeof trailer || is_metadata(trailer) || (may_be_padded && is_metadata(trailer + 1)))
        return BWE_OK;
    return bwe_fail(err, BWE_EDATA,
                    "%s: goes on past byte %" PRIu64 ", where its header ends the audio; give "
                    "joined files one by one, or mend the header with sox --ignore-length",
                    source->input->name, header->end);
}
