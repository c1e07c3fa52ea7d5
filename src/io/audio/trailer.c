#include "io/audio/trailer.h"

#include "base/memory.h"

#include <inttypes.h>
#include <string.h>

enum {
    WINDOW_BYTES = 1024,
    APE_HEADER_BYTES = 32, /* no header of a chunk or a tag is longer */
    ID3V1_EXTENSION_BYTES = 227,
    STRAY_BYTES = 8, /* too few for a chunk; some programs leave them behind */
};

/* The next bytes of the input. It only moves forward, as a pipe must. */
typedef struct {
    uint64_t at;
    size_t size;
    unsigned char bytes[WINDOW_BYTES + 1]; /* zeros follow the end of the input */
} window;

static void advance(window *next, bwe_seekable *source, uint64_t distance)
{
    const size_t dropped = bwe_min(distance, next->size), kept = next->size - dropped;
    memmove(next->bytes, next->bytes + dropped, kept);
    next->at += distance;
    next->size =
        kept + bwe_seekable_read(source, next->at + kept, next->bytes + kept, WINDOW_BYTES - kept);
    memset(next->bytes + next->size, 0, sizeof next->bytes - next->size);
}

static uint64_t tag_bytes(const window *next)
{
    const unsigned char *bytes = next->bytes;
    if (bwe_audio_signature(bytes, next->size, false) == BWE_AUDIO_MP3)
        return bwe_id3v2_bytes(bytes);
    if (memcmp(bytes, "APETAGEX", 8) == 0) /* the size counts the items and the footer */
        return APE_HEADER_BYTES + bwe_header_number(bytes + 12, 4, false);
    if (memcmp(bytes, "TAG+", 4) == 0 && memcmp(bytes + ID3V1_EXTENSION_BYTES, "TAG", 3) == 0)
        return ID3V1_EXTENSION_BYTES;
    return memcmp(bytes, "TAG", 3) == 0 ? BWE_ID3V1_BYTES : 0;
}

/* The size of the chunk that starts `skip` bytes into the window, with those bytes, or 0. */
static uint64_t chunk_bytes(const bwe_audio_header *header, const window *next, size_t skip)
{
    const bwe_chunk_syntax *syntax = &header->chunks;
    const unsigned char *bytes = next->bytes + skip;
    const size_t body_at = skip + syntax->name_bytes + syntax->size_bytes;
    if (!syntax->name_bytes || next->size < body_at || memcmp(bytes, "data", 4) == 0 ||
        memcmp(bytes, "SSND", 4) == 0)
        return 0;
    const uint64_t size = body_at + bwe_chunk_body_bytes(syntax, bytes);
    /* Quiet 16-bit samples can give a small size, but only two printable bytes in four. A chunk
     * with a name like that is believed only if it ends where the header says that the last does.
     */
    int printable = 0;
    for (int i = 0; i < 4; i++)
        printable += bytes[i] >= ' ' && bytes[i] <= '~';
    const bool is_last = header->form_end - (next->at + size) < (uint64_t)syntax->alignment;
    return printable > 2 || is_last ? size : 0;
}

static bool is_within_form(const bwe_audio_header *header, const window *next, uint64_t size)
{
    return size && next->at + size <= header->form_end;
}

/* A second audio file can pass for a chunk, whose size adds up. */
static bool is_another_file(const window *next)
{
    return bwe_audio_signature(next->bytes, next->size, false) && !tag_bytes(next);
}

/* The size of the padding, tag or chunk at the start of the window, or 0 if there is none. */
static uint64_t item_bytes(const bwe_audio_header *header, const window *next)
{
    size_t zeros = 0;
    while (zeros < next->size && !next->bytes[zeros])
        zeros++;
    if (zeros || is_another_file(next))
        return zeros;
    const uint64_t chunk = chunk_bytes(header, next, 0);
    if (is_within_form(header, next, chunk))
        return chunk;
    /* The byte that pads a chunk of odd size should be a zero, but may be missing or any other. */
    const bool is_odd = (next->at - header->origin) % 2;
    if (is_odd && is_within_form(header, next, chunk_bytes(header, next, 1)))
        return 1;
    return tag_bytes(next) ? tag_bytes(next) : chunk;
}

uint64_t bwe_skip_metadata(const bwe_audio_header *header, bwe_seekable *source, uint64_t offset,
                           bool *is_all)
{
    window next = {.at = offset};
    advance(&next, source, 0);
    for (uint64_t size; (size = item_bytes(header, &next));) {
        advance(&next, source, size);
        if (next.at > source->size) {
            /* A chunk that the header counts is a true one, even if the input ends inside it. */
            *is_all = next.at <= header->form_end;
            return next.at - size;
        }
    }
    *is_all = next.size < STRAY_BYTES && !is_another_file(&next);
    return next.at;
}

bwe_status bwe_check_trailer(const bwe_audio_header *header, bwe_seekable *source, bwe_error *err)
{
    if (header->open_ended || !header->end)
        return BWE_OK;
    bool is_all;
    bwe_skip_metadata(header, source, header->end, &is_all);
    BWE_TRY(bwe_seekable_check(source, err));
    BWE_TRY(bwe_audio_header_check_length(header, source, err));
    if (is_all)
        return BWE_OK;
    if (header->container == BWE_AUDIO_OGG)
        return bwe_fail(err, BWE_EDATA,
                        "%s: at byte %" PRIu64
                        ": cut short, damaged, or a chain of Ogg streams; copy it again, or "
                        "convert it",
                        source->input->name, header->end);
    return bwe_fail(err, BWE_EDATA,
                    "%s: goes on past byte %" PRIu64 ", where its header ends the audio; give "
                    "joined files one by one, or mend the header with sox --ignore-length",
                    source->input->name, header->end);
}
