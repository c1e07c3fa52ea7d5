#include "io/audio/header.h"

#include "base/memory.h"
#include "bwekit/limits.h"
#include "io/audio/extension.h"
#include "io/audio/frames.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum { SPHERE_HEADER = 1024, MAX_CHUNK_HEADER = 24 };

/* Declared sizes are masked with this, so that adding them to a position cannot overflow. */
static const uint64_t SIZE_MASK = INT64_MAX >> 1;

static bool starts_with(const unsigned char *bytes, const char *text)
{
    return memcmp(bytes, text, strlen(text)) == 0;
}

uint64_t bwe_header_number(const unsigned char *bytes, int size, bool big_endian)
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

uint64_t bwe_chunk_body_bytes(const bwe_chunk_syntax *syntax, const unsigned char *bytes)
{
    const uint64_t size =
        bwe_header_number(bytes + syntax->name_bytes, syntax->size_bytes, syntax->big_endian);
    const size_t counted =
        syntax->size_includes_header ? syntax->name_bytes + syntax->size_bytes : 0;
    return size - bwe_min(size, counted);
}

/* Wave64 names a chunk by a GUID that begins with the four letters of its name in WAV. */
static bwe_chunk_syntax chunk_syntax(bwe_audio_container container, const unsigned char *magic)
{
    if (container == BWE_AUDIO_CAF)
        return (bwe_chunk_syntax){4, 8, .alignment = 1, .big_endian = true};
    if (container == BWE_AUDIO_WAVE64)
        return (bwe_chunk_syntax){16, 8, .alignment = 8, .size_includes_header = true};
    return (bwe_chunk_syntax){4, 4, .alignment = 2,
                              .big_endian =
                                  container == BWE_AUDIO_AIFF || starts_with(magic, "RIFX")};
}

/* Goes through the chunks from header->start, up to the body of the one that holds the samples. */
static bwe_status find_data_chunk(bwe_audio_header *header, bwe_seekable *source, bool *is_mp3,
                                  bwe_error *err)
{
    enum { MS_ADPCM = 2, IMA_ADPCM = 0x11, MPEG = 0x50, MP3 = 0x55, BLOCK_ALIGN_AT = 12 };
    const bwe_chunk_syntax *syntax = &header->chunks;
    const int header_bytes = syntax->name_bytes + syntax->size_bytes;
    const bool big_endian = syntax->big_endian;
    for (unsigned char chunk[MAX_CHUNK_HEADER];;) {
        BWE_TRY(read_exactly(source, header->start, chunk, header_bytes, err));
        header->start += header_bytes;
        const uint64_t size = bwe_chunk_body_bytes(syntax, chunk);
        if (starts_with(chunk, header->container == BWE_AUDIO_AIFF ? "SSND" : "data")) {
            header->length = (bwe_header_field){
                header->start - syntax->size_bytes,
                bwe_header_number(chunk + syntax->name_bytes, syntax->size_bytes, big_endian),
                syntax->size_bytes, big_endian};
            header->end = header->start + size;
            return BWE_OK;
        }
        if (starts_with(chunk, "fmt ") && size >= BLOCK_ALIGN_AT + 2) {
            BWE_TRY(read_exactly(source, header->start, chunk, BLOCK_ALIGN_AT + 2, err));
            const uint64_t coding = bwe_header_number(chunk, 2, big_endian);
            *is_mp3 = coding == MP3 || coding == MPEG;
            if (coding == MS_ADPCM || coding == IMA_ADPCM)
                header->block_bytes = bwe_header_number(chunk + BLOCK_ALIGN_AT, 2, big_endian);
        }
        header->start += bwe_round_up(size, syntax->alignment);
    }
}

/* Except in CAF, the file is itself one chunk, the form, whose body is a name and the other chunks.
 */
static bwe_status read_chunks(bwe_audio_header *header, bwe_seekable *source, bwe_error *err)
{
    const bwe_audio_container container = header->container;
    unsigned char bytes[MAX_CHUNK_HEADER];
    BWE_TRY(read_exactly(source, header->origin, bytes, sizeof bytes, err));
    const bwe_chunk_syntax syntax = header->chunks = chunk_syntax(container, bytes);
    const uint64_t form_start = header->origin + syntax.name_bytes + syntax.size_bytes;
    uint64_t form_size = container == BWE_AUDIO_CAF ? 0 : bwe_chunk_body_bytes(&syntax, bytes);
    header->start =
        container == BWE_AUDIO_CAF ? header->origin + 8 : form_start + syntax.name_bytes;
    bool is_mp3 = false;
    BWE_TRY(find_data_chunk(header, source, &is_mp3, err));
    const bool is_64_bit = container == BWE_AUDIO_RF64 || syntax.size_bytes == 8;
    if (container == BWE_AUDIO_RF64) { /* both sizes are in the ds64 chunk, which is first */
        BWE_TRY(read_exactly(source, header->origin + 20, bytes, 16, err));
        form_size = bwe_header_number(bytes, 8, false);
        header->length =
            (bwe_header_field){header->origin + 28, bwe_header_number(bytes + 8, 8, false), 8};
        header->end = header->start + header->length.value;
    }
    /* The dummy in a field of 8 bytes is near 2^63 or 2^64. */
    const uint64_t size = header->end - header->start;
    header->open_ended = is_64_bit ? size > SIZE_MASK / 2 : is_dummy(size);
    if (form_size && !(is_64_bit ? form_size > SIZE_MASK / 2 : is_dummy(form_size)))
        header->form_end = form_start + form_size;
    /* A recorder that was stopped before it could update its header leaves a size of 0. Unlike an
     * empty recording, such a file declares no chunks after this one. */
    header->open_ended |= size == 0 && header->form_end <= header->start;
    if (container == BWE_AUDIO_AIFF) { /* the first of two fields is an offset to the samples */
        BWE_TRY(read_exactly(source, header->start, bytes, 8, err));
        header->start += 8 + bwe_header_number(bytes, 4, true);
    }
    header->start += container == BWE_AUDIO_CAF ? 4 : 0; /* a count of edits comes first */
    header->container = is_mp3 ? BWE_AUDIO_MP3 : container;
    return BWE_OK;
}

/* The first block has 3 bits for the channels and 5 for the bits of a sample, each less 1, and 36
 * for the samples. An encoder that reads WAV from a pipe may compute those from a dummy size. */
static bwe_status read_flac(bwe_audio_header *header, bwe_seekable *source, bwe_error *err)
{
    enum { FIELDS_AT = 20, FIELD_BYTES = 6, COUNT_BITS = 36 };
    unsigned char bytes[FIELD_BYTES];
    BWE_TRY(read_exactly(source, header->origin + FIELDS_AT, bytes, sizeof bytes, err));
    const uint64_t fields = bwe_header_number(bytes, FIELD_BYTES, true);
    const uint64_t samples = fields & ((UINT64_C(1) << COUNT_BITS) - 1);
    const uint64_t bits = (fields >> COUNT_BITS & 31) + 1, channels = (fields >> 41 & 7) + 1;
    header->samples = is_dummy(samples * channels * bwe_divide_up(bits, 8)) ? 0 : samples;
    header->length = (bwe_header_field){header->origin + FIELDS_AT,
                                        fields - samples + header->samples, FIELD_BYTES, true};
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

/* An Ogg page has a CRC-32 of all its bytes, most significant bit first, with its own field as 0.
 */
static bool is_intact_ogg_page(bwe_seekable *source, uint64_t start, uint64_t end)
{
    enum { CRC_AT = 22, POLYNOMIAL = 0x04c11db7, MAX_PAGE_BYTES = 1 << 16 };
    unsigned char page[MAX_PAGE_BYTES];
    if (bwe_seekable_read(source, start, page, end - start) < end - start)
        return false;
    const uint64_t stated = bwe_header_number(page + CRC_AT, 4, false);
    memset(page + CRC_AT, 0, 4);
    uint32_t table[256] = {0}, crc = 0;
    for (size_t i = 1; i < BWE_COUNT(table); i++)
        table[i] = table[i / 2] << 1 ^ ((table[i / 2] >> 31) ^ i % 2 ? POLYNOMIAL : 0);
    for (size_t i = 0; i < end - start; i++)
        crc = crc << 8 ^ table[crc >> 24 ^ page[i]];
    return crc == stated;
}

/* Returns where the last page of an Ogg file's first stream ends, which is the only stream that
 * libsndfile decodes. Some encoders set no end-of-stream flag, so the page sizes have to tell. A
 * page header names its stream, and ends in a count of segments and a byte for the size of each.
 * The next stream of a chain may have the same name, but its first page is flagged as one. */
static uint64_t ogg_stream_end(bwe_seekable *source, uint64_t origin)
{
    enum { FLAGS_AT = 5, FIRST_PAGE = 2, TIME_AT = 6, SERIAL_AT = 14, SEGMENTS_AT = 26, SIZES_AT };
    unsigned char page[SIZES_AT + UINT8_MAX] = {0};
    uint64_t at = origin, last_page = 0, end = 0, serial = 0;
    bool has_audio = false;
    while (bwe_seekable_read(source, at, page, sizeof page) >= SIZES_AT &&
           starts_with(page, "OggS") && !(end && page[FLAGS_AT] & FIRST_PAGE)) {
        serial = end ? serial : bwe_header_number(page + SERIAL_AT, 4, false);
        const uint64_t start = at;
        at += SIZES_AT + page[SEGMENTS_AT];
        for (int i = 0; i < page[SEGMENTS_AT]; i++)
            at += page[SIZES_AT + i];
        /* A damaged page leaves the decoder short of samples, unless it is the first with audio:
         * then the stream just seems to start later. Headers have a time of 0, or -1 for none. */
        const uint64_t time = bwe_header_number(page + TIME_AT, 8, false);
        if (!has_audio && time && !is_intact_ogg_page(source, start, at))
            break;
        has_audio |= time && time != SIZE_MASK;
        if (bwe_header_number(page + SERIAL_AT, 4, false) == serial) {
            last_page = start;
            end = at;
        }
    }
    /* libsndfile 1.2.2 takes the length from the last intact page, and so misses a damaged one. */
    const bool is_present = end && end <= source->size;
    return is_present && !is_intact_ogg_page(source, last_page, end) ? last_page : end;
}

bwe_status bwe_audio_header_check_length(const bwe_audio_header *header, const bwe_seekable *source,
                                         bwe_error *err)
{
    if (header->open_ended || source->size >= header->end)
        return BWE_OK;
    return bwe_fail(err, BWE_EDATA,
                    "%s: cut short at byte %" PRIu64 " of the %" PRIu64
                    " that its header declares; copy it again",
                    source->input->name, source->size, header->end);
}

/* The tag has a 10-byte header that ends in a size of 4 x 7 bits, and a flag for a 10-byte footer.
 */
uint64_t bwe_id3v2_bytes(const unsigned char *bytes)
{
    return (bytes[5] & 0x10 ? 20 : 10) +
           (bytes[6] << 21 | bytes[7] << 14 | bytes[8] << 7 | bytes[9]);
}

bwe_audio_container bwe_audio_find_container(bwe_seekable *source, uint64_t *origin)
{
    const char *name = source->input->name;
    const bwe_audio_type *type = bwe_audio_type_of(name, strlen(name));
    /* Four letters, such as "caff", are also four quiet samples of G.711. */
    const bool strict = bwe_audio_type_is_headerless(type);
    /* Taggers put an ID3v2 tag before any kind of file, and libsndfile misplaces the samples of a
     * WAV behind one. */
    for (*origin = 0;;) {
        unsigned char magic[BWE_AUDIO_MAGIC_BYTES] = {0};
        const size_t got = bwe_seekable_read(source, *origin, magic, sizeof magic);
        const bwe_audio_container found = bwe_audio_signature(magic, got, strict);
        if (found == BWE_AUDIO_MP3) {
            *origin += bwe_id3v2_bytes(magic);
            continue;
        }
        if (found || bwe_unsupported_signature(magic, got) ||
            bwe_has_frames(source, *origin, BWE_FRAMES_AAC))
            return found;
        /* A tag or the name is evidence enough, and the decoder searches for the first frame. */
        const bool is_named_mp3 = got && type && strcmp(type->extensions, ".mp3.") == 0;
        return *origin || is_named_mp3 || bwe_has_frames(source, 0, BWE_FRAMES_MPEG)
                   ? BWE_AUDIO_MP3
                   : BWE_AUDIO_NONE;
    }
}

static bwe_status read_au(bwe_audio_header *header, bwe_seekable *source, bwe_error *err)
{
    unsigned char bytes[12];
    BWE_TRY(read_exactly(source, header->origin, bytes, sizeof bytes, err));
    header->start = header->origin + bwe_header_number(bytes + 4, 4, true);
    header->end = header->start + bwe_header_number(bytes + 8, 4, true);
    header->open_ended = is_dummy(header->end - header->start);
    return BWE_OK;
}

static bwe_status check_seeking(const bwe_audio_header *header, const bwe_input *input,
                                bwe_error *err)
{
    if (input->is_file || header->container <= BWE_AUDIO_FLAC)
        return BWE_OK;
    return bwe_fail(err, BWE_EDATA,
                    "%s: this format cannot be read from a pipe; name the file, or pipe PCM in WAV",
                    input->name);
}

bwe_status bwe_audio_header_read(bwe_audio_header *header, bwe_seekable *source, bwe_error *err)
{
    *header = (bwe_audio_header){0};
    header->container = bwe_audio_find_container(source, &header->origin);
    header->start = header->origin;
    BWE_TRY(bwe_seekable_check(source, err));
    BWE_TRY(check_seeking(header, source->input, err));
    switch (header->container) {
    case BWE_AUDIO_WAV:
    case BWE_AUDIO_RF64:
    case BWE_AUDIO_AIFF:
    case BWE_AUDIO_CAF:
    case BWE_AUDIO_WAVE64:
        BWE_TRY(read_chunks(header, source, err));
        BWE_TRY(check_seeking(header, source->input, err)); /* they may hold MP3 */
        break;
    case BWE_AUDIO_AU:
        BWE_TRY(read_au(header, source, err));
        break;
    case BWE_AUDIO_SPHERE:
        BWE_TRY(read_sphere(header, source, err));
        break;
    case BWE_AUDIO_FLAC:
        BWE_TRY(read_flac(header, source, err));
        break;
    case BWE_AUDIO_OGG:
        header->end = ogg_stream_end(source, header->origin);
        break;
    default:
        break;
    }
    return source->input->is_file ? bwe_audio_header_check_length(header, source, err) : BWE_OK;
}
