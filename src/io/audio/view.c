#include "io/audio/view.h"

#include "base/memory.h"
#include "io/audio/frames.h"

#include <pthread.h>
#include <string.h>

static sf_count_t view_length(void *context)
{
    const bwe_view *view = context;
    return (sf_count_t)(view->claimed_end - view->base);
}

static sf_count_t view_tell(void *context)
{
    return (sf_count_t)((bwe_view *)context)->cursor;
}

static sf_count_t view_seek(sf_count_t offset, int whence, void *context)
{
    bwe_view *view = context;
    const uint64_t from = whence == SEEK_CUR   ? view->cursor
                          : whence == SEEK_END ? (uint64_t)view_length(view)
                                               : 0;
    if (from + (uint64_t)offset > INT64_MAX)
        return -1;
    view->cursor = from + (uint64_t)offset;
    bwe_signature_search_restart(&view->search);
    return view_tell(view);
}

/* Ends the view before an ID3v1 tag, if the end of the input is in sight. */
static void hide_id3v1(bwe_view *view)
{
    unsigned char tag[BWE_ID3V1_BYTES];
    uint64_t at;
    if (!bwe_seekable_find_end(view->source, tag, sizeof tag, &at))
        return;
    view->hides_id3v1 = false;
    view->end = memcmp(tag, "TAG", 3) == 0 ? at : view->end;
}

static void apply_patch(const bwe_header_field *patch, uint64_t at, unsigned char *bytes,
                        size_t size)
{
    for (int i = 0; i < patch->bytes; i++)
        if (patch->at + i - at < size)
            bytes[patch->at + i - at] =
                (unsigned char)(patch->value >> 8 * (patch->big_endian ? patch->bytes - 1 - i : i));
}

static sf_count_t view_read(void *buffer, sf_count_t size, void *context)
{
    bwe_view *view = context;
    unsigned char *bytes = buffer;
    if (view->hides_id3v1) {
        size = (sf_count_t)bwe_min((size_t)size, BWE_PIPE_LOOKAHEAD);
        hide_id3v1(view);
    }
    /* libsndfile may ask for more than the samples. On a pipe, that would consume the bytes after
     * them, which have yet to be checked. */
    const uint64_t at = view->base + view->cursor;
    const size_t wanted = at < view->end ? bwe_min((size_t)size, view->end - at) : 0;
    const size_t got = bwe_seekable_read(view->source, at, bytes, wanted);
    apply_patch(&view->patch, at, bytes, got);
    if (view->search.container && bwe_signature_search_add(&view->search, at, bytes, got))
        view->fault = "another file's header follows; give joined files one by one";
    if (view->is_gsm && got && at % BWE_GSM_FRAME_BYTES == 0 && !bwe_starts_gsm_frame(bytes[0]))
        view->fault = "damaged, or not GSM 06.10 in frames of 33 bytes";
    if (view->may_be_coded && !view->fault)
        view->fault = bwe_itu_test_add(&view->itu_test, at, bytes, got);
    view->cursor += got;
    return (sf_count_t)got;
}

bwe_view bwe_view_of_container(const bwe_audio_header *header, bwe_seekable *source)
{
    bwe_view view = {source, header->origin, BWE_END_OF_INPUT, .patch = header->length};
    if (header->container == BWE_AUDIO_FLAC) {
        /* With room for one sample more than it declares, the decoder can tell if any follow. */
        view.patch.value += header->samples != 0;
        view.hides_id3v1 = true; /* libFLAC would take that for damage */
    }
    if (!header->end)
        return view;
    /* If the view ends with the samples, libsndfile does not look for chunks beyond them, which a
     * pipe could not give yet. Only AIFF and CAF may keep a chunk there that it needs. */
    const bool is_file = source->input->is_file;
    view.end = header->end;
    if (header->open_ended) {
        view.end =
            bwe_min(header->start + BWE_LONGEST_CODED_BYTES, is_file ? source->size : UINT64_MAX);
        view.search = (bwe_signature_search){header->container, header->start};
    }
    /* libsndfile leaves out a last block that is short. */
    const uint64_t size = view.end - bwe_min(header->start, view.end);
    view.claimed_end = header->start + bwe_round_up(size, bwe_max(header->block_bytes, 1));
    view.patch.value = (view.patch.value + view.claimed_end - header->end) & BWE_END_OF_INPUT;
    if (is_file && !header->open_ended && header->container == BWE_AUDIO_AIFF)
        view.end = bwe_max(view.end, header->form_end);
    if (is_file && header->container == BWE_AUDIO_CAF)
        view.end = BWE_END_OF_INPUT;
    return view;
}

bwe_status bwe_view_open(bwe_view *view, SNDFILE **file, SF_INFO *info, bwe_error *err)
{
    if (view->source->input->is_file)
        view->end = bwe_min(view->end, view->source->size);
    if (view->hides_id3v1)
        hide_id3v1(view);
    view->claimed_end = bwe_max(bwe_max(view->claimed_end, view->end), view->base);
    static SF_VIRTUAL_IO calls = {view_length, view_seek, view_read, NULL, view_tell};
    char cause[BWE_SNDFILE_CAUSE_BYTES];
    *file = bwe_sndfile_open(&calls, SFM_READ, info, view, cause);
    BWE_TRY(bwe_seekable_check(view->source, err));
    if (*file)
        return BWE_OK;
    return bwe_fail(err, BWE_EDATA,
                    "%s: damaged, cut short or in a coding that libsndfile lacks: %s",
                    view->source->input->name, cause);
}

SNDFILE *bwe_sndfile_open(SF_VIRTUAL_IO *calls, int mode, SF_INFO *info, void *context,
                          char cause[BWE_SNDFILE_CAUSE_BYTES])
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_lock(&lock);
    SNDFILE *file = sf_open_virtual(calls, mode, info, context);
    if (!file)
        snprintf(cause, BWE_SNDFILE_CAUSE_BYTES, "%s", sf_strerror(NULL));
    pthread_mutex_unlock(&lock);
    return file;
}

bool bwe_has_second_header(const bwe_audio_header *header, bwe_seekable *source)
{
    bwe_signature_search search = {header->container, header->origin + 1};
    unsigned char bytes[1 << 15];
    size_t got;
    for (uint64_t at = 0; (got = bwe_seekable_read(source, at, bytes, sizeof bytes)); at += got)
        if (bwe_signature_search_add(&search, at, bytes, got))
            return true;
    return false;
}
