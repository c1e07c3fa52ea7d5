#include "io/input.h"

#include "base/memory.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* After a jump, a read takes only a page, since what follows may be no more than a header. A long
 * read of a file goes around the buffer. */
enum { PAGE = 4096, FAR_JUMP = 8 * PAGE };

const char *bwe_input_name(const char *path)
{
    return strcmp(path, "-") == 0 ? "standard input" : path;
}

static bwe_status open_descriptor(bwe_input *input, const char *path, bwe_error *err)
{
    const bool standard = strcmp(path, "-") == 0;
    input->name = bwe_input_name(path);
    input->descriptor =
        standard ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0) : open(path, O_RDONLY | O_CLOEXEC);
    struct stat status;
    if (input->descriptor < 0 || fstat(input->descriptor, &status) != 0)
        return bwe_fail_errno(err, input->name, "open");
    if (S_ISDIR(status.st_mode))
        return bwe_fail(err, BWE_EDATA, "%s: is a directory, where a file belongs", input->name);
    input->is_file = S_ISREG(status.st_mode);
    input->has_jumped = input->is_file;
    input->has_path = input->is_file && !standard;
    input->stamp = (uint64_t)status.st_ino << 32 ^ (uint64_t)status.st_size;
    if (input->is_file)
        input->size = (uint64_t)(status.st_size - lseek(input->descriptor, 0, SEEK_CUR));
    return BWE_OK;
}

bwe_status bwe_input_open(bwe_input **out, const char *path, bwe_error *err)
{
    if (!(*out = malloc(sizeof **out)))
        return bwe_fail_memory(err);
    memset(*out, 0, offsetof(bwe_input, buffer));
    const bwe_status status = open_descriptor(*out, path, err);
    if (status != BWE_OK) {
        bwe_input_destroy(*out);
        *out = NULL;
    }
    return status;
}

void bwe_input_destroy(bwe_input *input)
{
    if (input && input->descriptor >= 0)
        close(input->descriptor);
    free(input);
}

/* Adds the bytes of one read to the buffer, which must have room, and returns what read() does. */
static ssize_t refill(bwe_input *input)
{
    input->end -= input->start;
    memmove(input->buffer, input->buffer + input->start, input->end);
    input->start = 0;
    const size_t room = sizeof input->buffer - input->end;
    const ssize_t got = read(input->descriptor, input->buffer + input->end,
                             input->has_jumped ? bwe_min(room, PAGE) : room);
    input->has_jumped = false;
    input->end += got > 0 ? (size_t)got : 0;
    input->ended = got == 0 && !input->is_file;
    return got;
}

bwe_status bwe_input_peek(bwe_input *input, size_t wanted, const unsigned char **bytes,
                          size_t *available, bwe_error *err)
{
    while (input->end - input->start < wanted && !input->ended) {
        const ssize_t got = refill(input);
        if (got == 0)
            break;
        if (got < 0 && errno != EINTR)
            return bwe_fail_errno(err, input->name, "read");
    }
    *bytes = input->buffer + input->start;
    *available = input->end - input->start;
    return BWE_OK;
}

void bwe_input_skip(bwe_input *input, size_t size)
{
    input->start += size;
    input->offset += size;
}

bwe_status bwe_input_read(bwe_input *input, void *bytes, size_t size, size_t *got, bwe_error *err)
{
    for (*got = 0; *got < size;) {
        const bool is_direct = input->is_file && input->start == input->end &&
                               size - *got >= (input->has_jumped ? PAGE : FAR_JUMP);
        const ssize_t direct =
            is_direct ? read(input->descriptor, (char *)bytes + *got, size - *got) : 0;
        if (direct > 0) { /* the buffered read below reports a failure */
            input->offset += (size_t)direct;
            *got += (size_t)direct;
            continue;
        }
        const unsigned char *buffered;
        size_t available;
        BWE_TRY(bwe_input_peek(input, 1, &buffered, &available, err));
        if (!available)
            break;
        const size_t taken = bwe_min(available, size - *got);
        memcpy((char *)bytes + *got, buffered, taken);
        bwe_input_skip(input, taken);
        *got += taken;
    }
    return BWE_OK;
}

bwe_status bwe_input_need(bwe_input *input, void *bytes, size_t size, bwe_error *err)
{
    size_t got;
    BWE_TRY(bwe_input_read(input, bytes, size, &got, err));
    if (got < size)
        return bwe_fail(err, BWE_EDATA,
                        "%s: cut short at byte %" PRIu64 "; whatever wrote it did not finish",
                        input->name, input->offset);
    return BWE_OK;
}

bwe_status bwe_input_seek(bwe_input *input, uint64_t offset, bwe_error *err)
{
    const uint64_t buffered = input->end - input->start;
    if (offset >= input->offset && offset - input->offset <= buffered) {
        bwe_input_skip(input, offset - input->offset);
        return BWE_OK;
    }
    if (input->is_file && offset > input->size)
        return bwe_fail(err, BWE_EDATA, "%s: cut short: it has no byte %" PRIu64, input->name,
                        offset);
    if (lseek(input->descriptor, (off_t)(offset - input->offset - buffered), SEEK_CUR) < 0)
        return bwe_fail_errno(err, input->name, "seek");
    input->has_jumped = offset - input->offset >= FAR_JUMP;
    input->start = input->end = 0;
    input->offset = offset;
    return BWE_OK;
}

bwe_status bwe_input_expect_end(bwe_input *input, bwe_error *err)
{
    const unsigned char *bytes;
    size_t available;
    BWE_TRY(bwe_input_peek(input, 1, &bytes, &available, err));
    if (available)
        return bwe_fail(err, BWE_EDATA,
                        "%s: is damaged: something follows its end at byte %" PRIu64, input->name,
                        input->offset);
    return BWE_OK;
}

size_t bwe_input_ready(bwe_input *input, size_t wanted, int patience_ms)
{
    struct pollfd watched = {.fd = input->descriptor, .events = POLLIN};
    while (!input->is_file && !input->ended) {
        const size_t buffered = input->end - input->start;
        if (buffered >= bwe_min(wanted, BWE_INPUT_BUFFER) || poll(&watched, 1, patience_ms) <= 0)
            return buffered;
        patience_ms = 0;
        if (refill(input) < 0 && errno != EINTR)
            break; /* the caller's own read reports the failure */
    }
    return SIZE_MAX;
}
