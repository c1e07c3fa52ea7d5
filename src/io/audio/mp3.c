#include "io/audio/mp3.h"

#include "base/fail.h"

#include <mpg123.h>
#include <stdio.h>

/* Padding or an unknown tag may follow a stream that declares no length. More than this is taken
 * for audio that was overwritten. */
enum { MAX_TRAILER_BYTES = 1024 };

/* The decoder reads a few bytes at a time, so it is served from the input's buffer. */
static ssize_t read_bytes(void *context, void *bytes, size_t size)
{
    bwe_seekable *source = ((bwe_mp3 *)context)->source;
    size_t got = 0;
    if (source->status == BWE_OK)
        source->status = bwe_input_read(source->input, bytes, size, &got, &source->error);
    return (ssize_t)got;
}

/* The decoder counts offsets from the start of the current stream. */
static off_t seek_bytes(void *context, off_t offset, int whence)
{
    const bwe_mp3 *mp3 = context;
    bwe_input *input = mp3->source->input;
    const uint64_t target = (whence == SEEK_CUR ? input->offset : mp3->start) + (uint64_t)offset;
    if (whence == SEEK_END || bwe_input_seek(input, target, NULL) != BWE_OK)
        return -1;
    return (off_t)(target - mp3->start);
}

/* Looks for a stream in the rest of the input, and returns whether there is one. */
static bool open_stream(bwe_mp3 *mp3, long *rate, int *channels)
{
    mp3->start = mp3->source->input->offset;
    if (mpg123_open_handle(mp3->decoder, mp3) != MPG123_OK ||
        mpg123_getformat(mp3->decoder, rate, channels, NULL) != MPG123_OK)
        return false;
    mp3->length = mpg123_length(mp3->decoder);
    return true;
}

bwe_status bwe_mp3_open(bwe_mp3 *mp3, bwe_seekable *source, bwe_error *err)
{
    *mp3 = (bwe_mp3){mpg123_new(NULL, NULL), source};
    if (!mp3->decoder)
        return bwe_fail_memory(err);
    /* With NO_PEEK_END, the decoder does not learn the file's size, and so estimates no length.
     * With NO_FRANKENSTEIN and NO_RESYNC, it stops at the declared end of a stream, and at damage.
     * The limit of -1 lets it search the whole file for the first frame of a stream. */
    mpg123_param(mp3->decoder, MPG123_FLAGS,
                 MPG123_QUIET | MPG123_FORCE_FLOAT | MPG123_GAPLESS | MPG123_SKIP_ID3V2 |
                     MPG123_NO_PEEK_END | MPG123_FORCE_SEEKABLE | MPG123_NO_FRANKENSTEIN |
                     MPG123_NO_RESYNC,
                 0);
    mpg123_param(mp3->decoder, MPG123_RESYNC_LIMIT, -1, 0);
    mpg123_replace_reader_handle(mp3->decoder, read_bytes, seek_bytes, NULL);
    if (open_stream(mp3, &mp3->rate, &mp3->channels))
        return BWE_OK;
    BWE_TRY(bwe_seekable_check(source, err));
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
    const bwe_input *input = mp3->source->input;
    const bool has_length = mp3->length >= 0;
    const bool ends_in_trailer = mpg123_errcode(mp3->decoder) == MPG123_OUT_OF_SYNC &&
                                 input->offset + MAX_TRAILER_BYTES >= input->size;
    const bool is_complete = has_length ? mpg123_tell(mp3->decoder) >= mp3->length
                                        : code == MPG123_DONE || ends_in_trailer;
    long rate;
    int channels;
    const bool goes_on = is_complete && open_stream(mp3, &rate, &channels);
    /* Frames with no declared length run on into the next stream, unless something is wrong. */
    if (goes_on && (rate != mp3->rate || channels != mp3->channels))
        mp3->fault = "its rate or channels change; give joined files one by one";
    else if (!is_complete || (goes_on && !has_length))
        mp3->fault = "damaged or cut short; copy it again";
    return goes_on && !mp3->fault;
}

size_t bwe_mp3_read(bwe_mp3 *mp3, float *values, size_t count)
{
    const size_t row_bytes = (size_t)mp3->channels * sizeof *values, wanted = count * row_bytes;
    size_t done = 0, got;
    for (bool goes_on = true; goes_on && done < wanted; done += got) {
        const int code = mpg123_read(mp3->decoder, (char *)values + done, wanted - done, &got);
        goes_on = code == MPG123_OK || next_stream(mp3, code);
    }
    return done / row_bytes;
}
