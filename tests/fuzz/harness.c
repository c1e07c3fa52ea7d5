#include "harness.h"

#include "base/checksum.h"
#include "io/native/records.h"

#include <math.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

bwe_error err;

bool succeeds(bwe_status status)
{
    require(status == BWE_OK || (err.message[0] && !strchr(err.message, '\n')));
    err.message[0] = '\0';
    return status == BWE_OK;
}

uint8_t *copy_of(const uint8_t *data, size_t size)
{
    static uint8_t *copy;
    free(copy);
    require(copy = malloc(size + 1));
    return memcpy(copy, data, size);
}

static const char *path_of(int descriptor)
{
    static char path[32];
    static int last = -1;
    if (last >= 0)
        close(last);
    snprintf(path, sizeof path, "/dev/fd/%d", last = descriptor);
    return path;
}

const char *as_file(const uint8_t *data, size_t size)
{
    const int file = memfd_create("fuzz", 0);
    require(write(file, data, size) == (ssize_t)size);
    return path_of(file);
}

const char *as_pipe(const uint8_t *data, size_t size)
{
    enum { PIPE_HOLDS = 1 << 16 };
    int ends[2];
    require(size <= PIPE_HOLDS && pipe(ends) == 0 && write(ends[1], data, size) == (ssize_t)size);
    close(ends[1]);
    return path_of(ends[0]);
}

static size_t word_at(const uint8_t *data, size_t size, size_t at)
{
    uint32_t word = 0;
    if (at + sizeof word <= size)
        memcpy(&word, data + at, sizeof word);
    return word;
}

/* Repairs the blocks of a bitstream after version 1, and returns where the next header starts. */
static size_t repair_blocks(uint8_t *data, size_t size, size_t at)
{
    uint32_t checksum = 0;
    for (size_t end; at + 4 <= size && memcmp(data + at, "BWEB", 4) != 0; at = end + 4) {
        end = at + 2 + word_at(data, size, at) % (1 << 16);
        if (end + 4 > size)
            return size;
        checksum = bwe_crc32(checksum, data + at, end - at);
        memcpy(data + end, &checksum, 4);
    }
    return at;
}

void repair_stream(uint8_t *data, size_t size)
{
    bool has_block_sums = false;
    for (size_t at = 0, end; at + sizeof(bwe_record) <= size; at = end) {
        if (memcmp(data + at, "BWE", 3) == 0) {
            has_block_sums = data[at + 3] == 'B';
            const size_t words = word_at(data, size, at + offsetof(bwe_stream_header, words));
            end = at + offsetof(bwe_stream_header, word) + 4 * words + 4;
            if (end <= size)
                memcpy(data + end - 4, &(uint32_t){bwe_crc32(0, data + at, end - at - 4)}, 4);
            if (has_block_sums && word_at(data, size, at + 4) > 1)
                end = repair_blocks(data, size, end);
            continue;
        }
        const size_t body = at + sizeof(bwe_record), bytes = word_at(data, size, at + 4);
        end = body + bytes;
        if (has_block_sums && memcmp(data + at, "DATA", 4) == 0 && bytes >= 4 && end <= size)
            memcpy(data + body, &(uint32_t){bwe_crc32(0, data + body + 4, bytes - 4)}, 4);
    }
}

uint32_t read_to_end(bwe_reader *reader)
{
    enum { STEP = 7 };
    const size_t width = bwe_layout_width(bwe_reader_layout(reader));
    float *frames = malloc(STEP * width * sizeof *frames);
    uint32_t digest = 0;
    bool ok = frames;
    for (const char *name; ok && (ok = succeeds(bwe_reader_next(reader, &name, &err))) && name;) {
        require(strlen(name) <= BWE_MAX_NAME);
        size_t got = STEP;
        while (got == STEP && (ok = succeeds(bwe_reader_read(reader, frames, STEP, &got, &err)))) {
            for (size_t i = 0; i < got * width; i++)
                require(fabsf(frames[i]) <= BWE_MAX_VALUE);
            digest = bwe_crc32(digest, frames, got * width * sizeof *frames);
        }
    }
    free(frames);
    return ok ? digest | 1 : 0;
}
