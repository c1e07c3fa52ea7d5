#include "io/output.h"

#include "base/memory.h"
#include "io/path.h"
#include "io/temporary.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

struct bwe_output {
    FILE *file; /* buffers for the descriptor, but does not own it */
    int descriptor;
    int write_error; /* errno of the first write that failed, or 0 */
    bool durable;    /* see bwe_output_make_durable */
    bool is_file;
    char name[PATH_MAX];     /* for messages */
    char target[PATH_MAX];   /* the path, with symlinks followed */
    bwe_temporary temporary; /* the file that will be renamed to the target, if any */
    char buffer[1 << 16];
};

static int duplicate(int descriptor)
{
    return fcntl(descriptor, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
}

/* A file that replaces another takes its permissions. `old` is NULL if there is no such file. */
static int with_mode_of(const struct stat *old, int descriptor)
{
    if (descriptor >= 0 && old)
        fchmod(descriptor, old->st_mode & 0777);
    return descriptor;
}

static int open_temporary(bwe_output *output, const struct stat *old)
{
    if ((old && access(output->target, W_OK) != 0) ||
        !bwe_temporary_file(&output->temporary, output->target))
        return -1;
    return with_mode_of(old, duplicate(output->temporary.descriptor));
}

static bool is_open_as(int descriptor, const struct stat *file)
{
    struct stat opened;
    return fstat(descriptor, &opened) == 0 && bwe_same_inode(&opened, file);
}

/* `entry` is a path such as /proc/self/fd/3. Opening it anew would start at the beginning of the
 * file, so a descriptor of our own is shared, with its position. Another process's file is appended
 * to. */
static int open_descriptor_entry(const char *entry, const struct stat *file)
{
    const int number = (int)strtol(basename(entry), NULL, 10);
    if (!is_open_as(number, file))
        return open(entry, O_WRONLY | O_APPEND | O_CLOEXEC);
    errno = EBADF;
    return (fcntl(number, F_GETFL) & O_ACCMODE) == O_RDONLY ? -1 : duplicate(number);
}

static int open_path(bwe_output *output, const char *path)
{
    const bwe_path_kind kind = bwe_follow_links(path, output->target);
    if (kind == BWE_PATH_INVALID)
        return -1;
    struct stat old;
    if (stat(path, &old) != 0)
        return errno == ENOENT ? open_temporary(output, NULL) : -1;
    if (kind == BWE_PATH_DESCRIPTOR)
        return open_descriptor_entry(output->target, &old);
    if (is_open_as(STDOUT_FILENO, &old))
        return duplicate(STDOUT_FILENO);
    return S_ISREG(old.st_mode) ? open_temporary(output, &old) : open(path, O_WRONLY | O_CLOEXEC);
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

static bwe_status new_output(bwe_output **out, const char *name, bwe_error *err)
{
    if (!(*out = calloc(1, sizeof **out)))
        return bwe_fail_memory(err);
    snprintf((*out)->name, sizeof(*out)->name, "%s", name);
    return BWE_OK;
}

/* Completes a new output with its descriptor. If that is -1, it fails with the reason in errno. */
static bwe_status attach(bwe_output **out, int descriptor, bwe_error *err)
{
    bwe_output *output = *out;
    output->descriptor = descriptor;
    const cookie_io_functions_t calls = {.write = write_fully};
    if (descriptor < 0 || !(output->file = fopencookie(output, "w", calls))) {
        bwe_describe_errno(err, output->name, "write");
        bwe_output_destroy(output);
        *out = NULL;
        return BWE_EIO;
    }
    struct stat status;
    output->is_file = fstat(descriptor, &status) == 0 && S_ISREG(status.st_mode);
    setvbuf(output->file, output->buffer, _IOFBF, sizeof output->buffer);
    return BWE_OK;
}

bwe_status bwe_output_open(bwe_output **out, const char *path, bwe_error *err)
{
    *out = NULL;
    const bool standard = !path || strcmp(path, "-") == 0;
    if (!standard && (!*path || strlen(path) >= PATH_MAX))
        return bwe_fail(err, BWE_EIO, "the output's path must have 1 to %d bytes", PATH_MAX - 1);
    BWE_TRY(new_output(out, standard ? "standard output" : path, err));
    return attach(out, standard ? duplicate(STDOUT_FILENO) : open_path(*out, path), err);
}

bwe_status bwe_output_create(bwe_output **out, const char *path, const char *name,
                             const struct stat *old, bwe_error *err)
{
    BWE_TRY(new_output(out, name, err));
    const int descriptor = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    return attach(out, with_mode_of(old, descriptor), err);
}

void bwe_output_destroy(bwe_output *output)
{
    if (!output)
        return;
    if (output->file)
        fclose(output->file);
    if (output->descriptor >= 0)
        close(output->descriptor);
    bwe_temporary_remove(&output->temporary);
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

void bwe_output_make_durable(bwe_output *output)
{
    output->durable = true;
}

/* EINVAL means that there is nothing to sync, as in a pipe. */
static bool synced(int descriptor)
{
    return fsync(descriptor) == 0 || errno == EINVAL;
}

/* A rename is on the disk only once its directory is. A directory that we may write to but not read
 * cannot be synced, which is no reason to fail. */
static bwe_status sync_directory(const bwe_output *output, bwe_error *err)
{
    char parent[PATH_MAX];
    const int directory =
        open(bwe_parent_directory(output->target, parent), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (directory < 0)
        return check_write(output, errno == EACCES, err);
    const bwe_status status = check_write(output, synced(directory), err);
    close(directory);
    return status;
}

bwe_status bwe_output_commit(bwe_output *output, bwe_error *err)
{
    BWE_TRY(bwe_output_flush(output, err));
    const int descriptor = output->descriptor;
    BWE_TRY(check_write(output, !output->durable || synced(descriptor), err));
    output->descriptor = -1;
    /* A network file system may report a failed write only when the file is closed. */
    BWE_TRY(check_write(output, close(descriptor) == 0, err));
    if (!bwe_output_is_temporary(output))
        return BWE_OK;
    if (!bwe_temporary_rename(&output->temporary, output->target))
        return bwe_fail_errno(err, output->name, "replace");
    return output->durable ? sync_directory(output, err) : BWE_OK;
}

const char *bwe_output_name(const bwe_output *output)
{
    return output->name;
}

bool bwe_output_is_terminal(const bwe_output *output)
{
    return isatty(output->descriptor);
}

bool bwe_output_is_file(const bwe_output *output)
{
    return output->is_file;
}

bool bwe_output_is_temporary(const bwe_output *output)
{
    return output->temporary.path[0];
}
