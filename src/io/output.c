#include "io/output.h"

#include "base/memory.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { MAX_LINKS = 40, MAX_TEMPORARY_NAMES = 1000 };

struct bwe_output {
    FILE *file; /* buffers for the descriptor, but does not own it */
    int descriptor;
    int write_error;               /* errno of the first write that failed, or 0 */
    char name[PATH_MAX];           /* as the caller gave it */
    char target[PATH_MAX];         /* the same path, with symlinks followed */
    char temporary[PATH_MAX + 64]; /* the file that will be renamed to the target, or "" */
    char buffer[1 << 16];
};

static int directory_length(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? (int)(slash - path) + 1 : 0;
}

/* Unlike realpath, this also follows a link to a file that does not exist yet. */
static bool follow_links(char path[PATH_MAX])
{
    for (int depth = 0; depth < MAX_LINKS; depth++) {
        char link[PATH_MAX] = "";
        if (readlink(path, link, sizeof link - 1) < 0)
            return true;
        const int kept = link[0] == '/' ? 0 : directory_length(path);
        if (snprintf(path + kept, PATH_MAX - kept, "%s", link) >= PATH_MAX - kept)
            break;
    }
    errno = ELOOP;
    return false;
}

/* Creates the temporary file in the target's directory, so that it can be renamed. `old` describes
 * the file that it will replace, whose permissions it takes, and is NULL if there is none. */
static int open_temporary(bwe_output *output, const struct stat *old)
{
    memcpy(output->target, output->name, sizeof output->target);
    if (!follow_links(output->target) || (old && access(output->target, W_OK) != 0))
        return -1;
    for (int attempt = 0; attempt < MAX_TEMPORARY_NAMES; attempt++) {
        snprintf(output->temporary, sizeof output->temporary, "%.*s.bwekit-%ld-%d.part",
                 directory_length(output->target), output->target, (long)getpid(), attempt);
        const int descriptor =
            open(output->temporary, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
        if (descriptor >= 0 && old)
            fchmod(descriptor, old->st_mode & 0777);
        if (descriptor >= 0)
            return descriptor;
        if (errno != EEXIST)
            break;
    }
    output->temporary[0] = '\0';
    return -1;
}

static bool is_standard_output(const struct stat *file)
{
    struct stat standard;
    return fstat(STDOUT_FILENO, &standard) == 0 && standard.st_dev == file->st_dev &&
           standard.st_ino == file->st_ino;
}

static int open_descriptor(bwe_output *output, bool standard)
{
    struct stat old;
    const bool exists = !standard && stat(output->name, &old) == 0;
    if (standard || (exists && is_standard_output(&old)))
        return fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    if (exists && !S_ISREG(old.st_mode))
        return open(output->name, O_WRONLY | O_CLOEXEC);
    return open_temporary(output, exists ? &old : NULL);
}

/* stdio buffers and formats, but writes through this function. Its own writes fail with EINTR and
 * lose the buffer if the calling program has a signal handler without SA_RESTART. */
static ssize_t write_fully(void *cookie, const char *bytes, size_t size)
{
    bwe_output *output = cookie;
    for (size_t done = 0; done < size && !output->write_error;) {
        const ssize_t written = write(output->descriptor, bytes + done, size - done);
        if (written < 0 && errno != EINTR)
            output->write_error = errno;
        done += written < 0 ? 0 : (size_t)written;
    }
    return output->write_error ? 0 : (ssize_t)size;
}

bwe_status bwe_output_open(bwe_output **out, const char *path, bwe_error *err)
{
    *out = NULL;
    const bool standard = !path || strcmp(path, "-") == 0;
    if (!standard && (!*path || strlen(path) >= PATH_MAX))
        return bwe_fail(err, BWE_EIO, "the output's path must have 1 to %d bytes", PATH_MAX - 1);
    bwe_output *output = calloc(1, sizeof *output);
    if (!output)
        return bwe_fail_memory(err);
    snprintf(output->name, sizeof output->name, "%s", standard ? "standard output" : path);
    output->descriptor = open_descriptor(output, standard);
    const cookie_io_functions_t calls = {.write = write_fully};
    if (output->descriptor < 0 || !(output->file = fopencookie(output, "w", calls))) {
        bwe_describe_errno(err, output->name, "write");
        bwe_output_destroy(output);
        return BWE_EIO;
    }
    setvbuf(output->file, output->buffer, _IOFBF, sizeof output->buffer);
    *out = output;
    return BWE_OK;
}

void bwe_output_destroy(bwe_output *output)
{
    if (!output)
        return;
    if (output->file)
        fclose(output->file);
    if (output->descriptor >= 0)
        close(output->descriptor);
    if (output->temporary[0])
        unlink(output->temporary);
    free(output);
}

static bwe_status check_write(const bwe_output *output, bool done, bwe_error *err)
{
    if (output->write_error)
        errno = output->write_error;
    return done && !output->write_error ? BWE_OK : bwe_fail_errno(err, output->name, "write");
}

bwe_status bwe_output_write(bwe_output *output, const void *bytes, size_t size, bwe_error *err)
{
    return check_write(output, !size || fwrite_unlocked(bytes, 1, size, output->file) == size, err);
}

bwe_status bwe_output_print(bwe_output *output, bwe_error *err, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    const int printed = vfprintf(output->file, format, arguments);
    va_end(arguments);
    return check_write(output, printed >= 0, err);
}

bwe_status bwe_output_flush(bwe_output *output, bwe_error *err)
{
    return check_write(output, fflush(output->file) == 0, err);
}

bwe_status bwe_output_amend(bwe_output *output, uint64_t back, const void *bytes, size_t size,
                            bwe_error *err)
{
    BWE_TRY(bwe_output_flush(output, err));
    const int descriptor = output->descriptor;
    const off_t place = lseek(descriptor, 0, SEEK_CUR) - (off_t)back;
    if (place < 0 || fcntl(descriptor, F_GETFL) & O_APPEND)
        return BWE_OK;
    return check_write(output, pwrite(descriptor, bytes, size, place) == (ssize_t)size, err);
}

bwe_status bwe_output_commit(bwe_output *output, bwe_error *err)
{
    BWE_TRY(bwe_output_flush(output, err));
    const int descriptor = output->descriptor;
    output->descriptor = -1;
    /* A network file system may report a failed write only when the file is closed. */
    BWE_TRY(check_write(output, close(descriptor) == 0, err));
    if (output->temporary[0] && rename(output->temporary, output->target) != 0)
        return bwe_fail_errno(err, output->name, "replace");
    output->temporary[0] = '\0';
    return BWE_OK;
}

const char *bwe_output_name(const bwe_output *output)
{
    return output->name;
}

bool bwe_output_is_terminal(const bwe_output *output)
{
    return isatty(output->descriptor);
}

const char *bwe_output_temporary_path(const bwe_output *output)
{
    return output->temporary[0] ? output->temporary : NULL;
}
