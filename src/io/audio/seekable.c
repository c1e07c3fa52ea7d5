#include "io/audio/seekable.h"

#include "base/memory.h"
#include "bwekit/limits.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { FILE_CACHE_BYTES = 1024, PIPE_BYTES = 1 << 20 };

static size_t read_file(bwe_seekable *source, uint64_t offset, unsigned char *bytes, size_t size)
{
    size_t done = 0;
    while (done < size && offset + done < source->size && source->status == BWE_OK) {
        const ssize_t got = pread(source->input->descriptor, bytes + done, size - done,
                                  (off_t)(source->origin + offset + done));
        if (got > 0)
            done += (size_t)got;
        else if (got == 0)
            source->status = bwe_fail(&source->error, BWE_EDATA, "%s: cut short while it was read",
                                      source->input->name);
        else if (errno != EINTR)
            source->status = bwe_fail_errno(&source->error, source->input->name, "read");
    }
    return done;
}

/* Discards what comes before `offset`. Bytes that have already gone by cannot be read. */
static size_t read_pipe(bwe_seekable *source, uint64_t offset, unsigned char *bytes, size_t size)
{
    bwe_input *input = source->input;
    size_t got = 1;
    while (input->offset < offset && got && source->status == BWE_OK)
        source->status = bwe_input_read(input, bytes, bwe_min(size, offset - input->offset), &got,
                                        &source->error);
    got = 0;
    if (input->offset == offset && source->status == BWE_OK)
        source->status = bwe_input_read(input, bytes, size, &got, &source->error);
    source->size = input->offset;
    return got;
}

static void extend_cache(bwe_seekable *source, size_t size)
{
    if (size <= source->cache_size || source->status != BWE_OK)
        return;
    source->status = bwe_reserve(&source->cache, &source->cache_capacity, size, 1, &source->error);
    if (source->status == BWE_OK)
        source->cache_size += (source->input->is_file ? read_file : read_pipe)(
            source, source->cache_size, source->cache + source->cache_size,
            size - source->cache_size);
}

bwe_status bwe_seekable_open(bwe_seekable *source, const char *path, bwe_error *err)
{
    BWE_TRY(bwe_input_open(&source->input, path, err));
    if (source->input->is_file) {
        source->size = source->input->size;
        source->origin = lseek(source->input->descriptor, 0, SEEK_CUR);
        /* Headers are parsed a few bytes at a time, so this saves many system calls. */
        extend_cache(source, FILE_CACHE_BYTES);
    } else {
        source->in_header = true;
        /* A larger pipe lets its writer run further ahead. It is no error if this is refused. */
        fcntl(source->input->descriptor, F_SETPIPE_SZ, PIPE_BYTES);
    }
    return bwe_seekable_check(source, err);
}

void bwe_seekable_close(bwe_seekable *source)
{
    bwe_input_destroy(source->input);
    free(source->cache);
}

size_t bwe_seekable_read(bwe_seekable *source, uint64_t offset, void *bytes, size_t size)
{
    if (source->in_header && offset + size <= BWE_MAX_AUDIO_HEADER)
        extend_cache(source, offset + size);
    const size_t cached =
        offset < source->cache_size ? bwe_min(size, source->cache_size - offset) : 0;
    if (cached)
        memcpy(bytes, source->cache + offset, cached);
    if (cached == size || source->in_header)
        return cached;
    return cached + (source->input->is_file ? read_file : read_pipe)(
                        source, offset + cached, (unsigned char *)bytes + cached, size - cached);
}

bool bwe_seekable_find_end(bwe_seekable *source, void *bytes, size_t size, uint64_t *offset)
{
    bwe_input *input = source->input;
    if (input->is_file) {
        *offset = source->size - size;
        return source->size >= size && bwe_seekable_read(source, *offset, bytes, size) == size;
    }
    const size_t wanted = BWE_PIPE_LOOKAHEAD + size + 1;
    const unsigned char *rest = NULL;
    size_t available = 0;
    if (source->status == BWE_OK)
        source->status = bwe_input_peek(input, wanted, &rest, &available, &source->error);
    if (!rest || available >= wanted || available < size)
        return false;
    *offset = input->offset + available - size;
    memcpy(bytes, rest + available - size, size);
    return true;
}

uint64_t bwe_seekable_arrived(const bwe_seekable *source, uint64_t wanted, int patience_ms)
{
    bwe_input *input = source->input;
    const size_t ready =
        bwe_input_ready(input, wanted - bwe_min(wanted, input->offset), patience_ms);
    return ready == SIZE_MAX ? UINT64_MAX : input->offset + ready;
}

bwe_status bwe_seekable_check(const bwe_seekable *source, bwe_error *err)
{
    if (source->status != BWE_OK && err)
        *err = source->error;
    return source->status;
}
