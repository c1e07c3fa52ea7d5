#include "io/audio/seekable.h"

#include "base/memory.h"
#include "bwekit/limits.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

enum { FILE_HEAD = 1024, PIPE_BYTES = 1 << 20 };

static size_t read_file(bwe_seekable *tape, uint64_t offset, unsigned char *bytes, size_t size)
{
    size_t done = 0;
    while (done < size && offset + done < tape->input->size && tape->status == BWE_OK) {
        const ssize_t got = pread(tape->input->descriptor, bytes + done, size - done,
                                  (off_t)(tape->origin + offset + done));
        if (got > 0)
            done += (size_t)got;
        else if (got == 0)
            tape->status = bwe_fail(&tape->error, BWE_EDATA, "%s: cut short while it was read",
                                    tape->input->name);
        else if (errno != EINTR)
            tape->status = bwe_fail_errno(&tape->error, tape->input->name, "read");
    }
    return done;
}

static size_t read_pipe(bwe_seekable *tape, uint64_t offset, unsigned char *bytes, size_t size)
{
    bwe_input *input = tape->input;
    size_t got = 1;
    while (input->offset < offset && got && tape->status == BWE_OK)
        tape->status =
            bwe_input_read(input, bytes, bwe_min(size, offset - input->offset), &got, &tape->error);
    if (input->offset != offset || tape->status != BWE_OK)
        return 0;
    tape->status = bwe_input_read(input, bytes, size, &got, &tape->error);
    return got;
}

static void extend_head(bwe_seekable *tape, size_t size)
{
    if (size <= tape->head_size || tape->status != BWE_OK)
        return;
    tape->status = bwe_reserve(&tape->head, &tape->head_capacity, size, 1, &tape->error);
    if (tape->status == BWE_OK)
        tape->head_size += (tape->input->is_file ? read_file : read_pipe)(
            tape, tape->head_size, tape->head + tape->head_size, size - tape->head_size);
}

bwe_status bwe_seekable_open(bwe_seekable *tape, const char *path, bwe_error *err)
{
    BWE_TRY(bwe_input_open(&tape->input, path, err));
    if (tape->input->is_file) {
        tape->origin = lseek(tape->input->descriptor, 0, SEEK_CUR);
        extend_head(tape, FILE_HEAD); /* headers are parsed a few bytes at a time */
    } else {
        tape->keeps_head = true;
        fcntl(tape->input->descriptor, F_SETPIPE_SZ, PIPE_BYTES); /* the writer can run ahead */
    }
    return bwe_seekable_check(tape, err);
}

void bwe_seekable_close(bwe_seekable *tape)
{
    bwe_input_destroy(tape->input);
    free(tape->head);
}

size_t bwe_seekable_read(bwe_seekable *tape, uint64_t offset, void *bytes, size_t size)
{
    if (tape->keeps_head && offset + size <= BWE_MAX_AUDIO_HEADER)
        extend_head(tape, offset + size);
    const size_t kept = offset < tape->head_size ? bwe_min(size, tape->head_size - offset) : 0;
    if (kept)
        memcpy(bytes, tape->head + offset, kept);
    if (kept == size || tape->keeps_head)
        return kept;
    return kept + (tape->input->is_file ? read_file : read_pipe)(
                      tape, offset + kept, (unsigned char *)bytes + kept, size - kept);
}

void bwe_seekable_cut(bwe_seekable *tape, size_t size)
{
    const size_t gone = bwe_min(size, tape->head_size);
    memmove(tape->head, tape->head + gone, tape->head_size -= gone);
    tape->origin += (int64_t)size;
    *(tape->input->is_file ? &tape->input->size : &tape->input->offset) -= size;
}

uint64_t bwe_seekable_size(const bwe_seekable *tape)
{
    return tape->input->is_file ? tape->input->size : tape->input->offset;
}

bool bwe_seekable_has_ready(const bwe_seekable *tape, size_t size)
{
    const bwe_input *input = tape->input;
    const size_t buffered = input->end - input->start;
    int queued;
    return input->is_file || buffered >= size ||
           (ioctl(input->descriptor, FIONREAD, &queued) == 0 && buffered + (size_t)queued >= size);
}

bwe_status bwe_seekable_check(const bwe_seekable *tape, bwe_error *err)
{
    if (tape->status != BWE_OK && err)
        *err = tape->error;
    return tape->status;
}
