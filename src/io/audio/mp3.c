#include "io/audio/mp3.h"

#include "base/memory.h"
#include "io/audio/frames.h"
#include "io/audio/trailer.h"

#include <mpg123.h>

/* Padding or an unknown tag may follow a stream. More than this is taken for damaged audio. */
enum { MAX_TRAILER_BYTES = 1024 };

static const char *const DAMAGED = "damaged or cut short; copy it again";

static ssize_t read_bytes(void *context, void *bytes, size_t size)
{
    bwe_mp3 *mp3 = context;
    const size_t got = bwe_seekable_read(mp3->source, mp3->cursor, bytes,
                                         bwe_min(size, mp3->end - bwe_min(mp3->cursor, mp3->end)));
    mp3->cursor += got;
    return (ssize_t)got;
}

/* The decoder need not seek, but from version 1.32 it opens no stream without this function. */
static off_t refuse_seek(void *context, off_t offset, int whence)
{
    (void)context;
    (void)offset;
    (void)whence;
    return -1;
}

/* Where the tags and the padding from mp3->start on end. */
static uint64_t end_of_tags(const bwe_mp3 *mp3)
{
    bool is_all;
    const uint64_t end =
        bwe_skip_metadata(&(bwe_audio_header){0}, mp3->source, mp3->start, &is_all);
    return bwe_min(end, mp3->end);
}

/* Looks for a stream from mp3->start on, and returns whether there is one. */
static bool open_stream(bwe_mp3 *mp3, long *rate, int *channels)
{
    mp3->cursor = mp3->start;
    if (mpg123_open_handle(mp3->decoder, mp3) != MPG123_OK ||
        mpg123_getformat(mp3->decoder, rate, channels, NULL) != MPG123_OK)
        return false;
    mp3->length = mpg123_length(mp3->decoder);
    /* A recording of a broadcast begins inside a frame. If the search passed over more than that,
     * and no length vouches for the rest, the first frames were damaged. */
    const uint64_t first_frame = mp3->start + (uint64_t)mpg123_framepos(mp3->decoder);
    if (mp3->length <= 0 && first_frame > end_of_tags(mp3) + BWE_MAX_MP3_FRAME_BYTES)
        mp3->fault = DAMAGED;
    return true;
}

bwe_status bwe_mp3_open(bwe_mp3 *mp3, const bwe_audio_header *header, bwe_seekable *source,
                        bwe_error *err)
{
    *mp3 = (bwe_mp3){mpg123_new(NULL, NULL), source, header->start,
                     header->end && !header->open_ended ? header->end : source->size};
    if (!mp3->decoder)
        return bwe_fail_memory(err);
    /* With NO_PEEK_END, the decoder does not learn the file's size, and so estimates no length.
     * It then needs SEEKBUFFER to confirm the first frame by the header of the second.
     * With NO_FRANKENSTEIN and NO_RESYNC, it stops at the declared end of a stream, and at damage.
     * The limit of -1 lets it search the whole file for the first frame of a stream. */
    mpg123_param(mp3->decoder, MPG123_FLAGS,
                 MPG123_QUIET | MPG123_FORCE_FLOAT | MPG123_GAPLESS | MPG123_SKIP_ID3V2 |
                     MPG123_NO_PEEK_END | MPG123_SEEKBUFFER | MPG123_NO_FRANKENSTEIN |
                     MPG123_NO_RESYNC,
                 0);
    mpg123_param(mp3->decoder, MPG123_RESYNC_LIMIT, -1, 0);
    mpg123_replace_reader_handle(mp3->decoder, read_bytes, refuse_seek, NULL);
    if (open_stream(mp3, &mp3->rate, &mp3->channels))
        return BWE_OK;
    return bwe_fail(err, BWE_EDATA, "%s: damaged or cut short: it has no MP3 frames",
                    source->input->name);
}

void bwe_mp3_close(bwe_mp3 *mp3)
{
    mpg123_delete(mp3->decoder);
}

/* The decoder has stopped with `code`. Checks that its stream was complete, and returns whether
 * another one follows. */
static bool next_stream(bwe_mp3 *mp3, int code)
{
    mp3->start += mpg123_tell_stream(mp3->decoder);
    const bool has_length = mp3->length > 0;
    const bool is_between_frames =
        code == MPG123_DONE || mpg123_errcode(mp3->decoder) == MPG123_OUT_OF_SYNC;
    const bool is_complete = has_length
                                 ? mpg123_tell(mp3->decoder) >= mp3->length
                                 : is_between_frames && mp3->start + MAX_TRAILER_BYTES >= mp3->end;
    long rate;
    int channels;
    const bool goes_on = is_complete && open_stream(mp3, &rate, &channels);
    /* Frames with no declared length would have run on into the next stream, but for damage. */
    if (!is_complete || (goes_on ? !has_length : end_of_tags(mp3) + MAX_TRAILER_BYTES < mp3->end))
        mp3->fault = DAMAGED;
    else if (goes_on && (rate != mp3->rate || channels != mp3->channels))
        mp3->fault = "its rate or channels change; give joined files one by one";
    return goes_on && !mp3->fault;
}

size_t bwe_mp3_read(bwe_mp3 *mp3, float *values, size_t count)
{
    const size_t row_bytes = (size_t)mp3->channels * sizeof *values, wanted = count * row_bytes;
    size_t done = 0, got;
    for (bool goes_on = !mp3->fault; goes_on && done < wanted; done += got) {
        const int code = mpg123_read(mp3->decoder, (char *)values + done, wanted - done, &got);
        goes_on = code == MPG123_OK || next_stream(mp3, code);
    }
    return done / row_bytes;
}
