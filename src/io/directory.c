/* The files are written into a hidden tree inside the directory, so that the file system itself
 * tells which names collide, also where it ignores case. They move into place at the end. */
#include "io/directory.h"

#include "bwekit/limits.h"
#include "io/source.h"

#include <errno.h>
#include <ftw.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

typedef struct {
    bwe_writer writer;
    bwe_directory directory;
    bool made_directory;
    char stage[PATH_MAX];
    char *files; /* their paths below the directory, one after another */
    size_t files_used, files_capacity;
    bwe_output *output;
    bwe_writer *file;
} directory_writer;

/* Writes "/a/b.EXTENSION", without the parts "" and ".", and with ".." disarmed. */
static void path_below(char *out, const char *name, const char *extension)
{
    char encoded[3 * BWE_MAX_NAME + 1], *rest = encoded, *end = out;
    bwe_percent_encode(encoded, name, "");
    for (const char *part; (part = strsep(&rest, "/"));)
        if (*part && strcmp(part, ".") != 0)
            end += sprintf(end, "/%s", strcmp(part, "..") == 0 ? "%2E%2E" : part);
    sprintf(end, "%s.%.16s", end == out ? "/_" : "", extension);
}

static bool join(char path[PATH_MAX], const char *root, const char *below)
{
    errno = ENAMETOOLONG;
    const bool has_slash = strrchr(root, '/') && !strrchr(root, '/')[1];
    return snprintf(path, PATH_MAX, "%s%s", root, below + has_slash) < PATH_MAX;
}

/* Checks, and with `make` makes, the directories that the last `below` bytes of the path name.
 * A symlink among them could lead outside. */
static bool prepare_parents(char *path, size_t below, bool make)
{
    for (char *slash = strchr(path, '\0') - below; (slash = strchr(slash + 1, '/'));) {
        struct stat found;
        *slash = '\0';
        const bool exists = lstat(path, &found) == 0;
        errno = ENOTDIR;
        const bool ready = exists ? S_ISDIR(found.st_mode) : !make || mkdir(path, 0777) == 0;
        *slash = '/';
        if (!ready)
            return false;
    }
    return true;
}

static bwe_status check_target(const directory_writer *self, const char *below,
                               char target[PATH_MAX], bwe_error *err)
{
    struct stat old;
    if (!join(target, self->directory.path, below) ||
        !prepare_parents(target, strlen(below), false))
        return bwe_fail_errno(err, target, "write");
    if (lstat(target, &old) != 0)
        return errno == ENOENT ? BWE_OK : bwe_fail_errno(err, target, "write");
    if (!S_ISREG(old.st_mode))
        return bwe_fail(err, BWE_EIO, "%s: exists, and is not a regular file", target);
    if (self->directory.may_replace && !self->directory.may_replace(target))
        return bwe_fail(err, BWE_EDATA,
                        "%s: is both an input and an output; write to another directory", target);
    return BWE_OK;
}

static bwe_status directory_begin(bwe_writer *writer, const char *name, bwe_error *err)
{
    directory_writer *self = (directory_writer *)writer;
    char below[3 * BWE_MAX_NAME + 32], target[PATH_MAX], staged[PATH_MAX];
    path_below(below, name, self->directory.extension);
    BWE_TRY(check_target(self, below, target, err));
    const size_t length = strlen(below);
    if (!join(staged, self->stage, below) || !prepare_parents(staged, length, true))
        return bwe_fail_errno(err, target, "write");
    if (access(staged, F_OK) == 0)
        return bwe_fail(err, BWE_EDATA,
                        "%s: utterance '%s' and an earlier one would share this file; give them "
                        "different names, or write one archive",
                        target, name);
    BWE_TRY(
        bwe_reserve(&self->files, &self->files_capacity, self->files_used + length + 1, 1, err));
    memcpy(self->files + self->files_used, below, length + 1);
    self->files_used += length + 1;
    BWE_TRY(bwe_output_open(&self->output, staged, err));
    BWE_TRY(
        bwe_writer_open(&self->file, self->output, self->directory.format, &writer->layout, err));
    return bwe_writer_begin(self->file, name, err);
}

static bwe_status directory_write(bwe_writer *writer, const float *frames, size_t count,
                                  bwe_error *err)
{
    return bwe_writer_write(((directory_writer *)writer)->file, frames, count, err);
}

static void close_file(directory_writer *self)
{
    bwe_writer_destroy(self->file);
    bwe_output_destroy(self->output);
    self->file = NULL;
    self->output = NULL;
}

static bwe_status directory_end(bwe_writer *writer, bwe_error *err)
{
    directory_writer *self = (directory_writer *)writer;
    BWE_TRY(bwe_writer_finish(self->file, err));
    BWE_TRY(bwe_output_commit(self->output, err));
    close_file(self);
    return BWE_OK;
}

static bwe_status directory_finish(bwe_writer *writer, bwe_error *err)
{
    directory_writer *self = (directory_writer *)writer;
    for (size_t at = 0; at < self->files_used; at += strlen(self->files + at) + 1) {
        const char *below = self->files + at;
        char target[PATH_MAX], staged[PATH_MAX];
        if (!join(target, self->directory.path, below) || !join(staged, self->stage, below) ||
            !prepare_parents(target, strlen(below), true) || rename(staged, target) != 0)
            return bwe_fail_errno(err, target, "replace");
    }
    self->made_directory = false;
    return BWE_OK;
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *walk)
{
    (void)status, (void)type, (void)walk;
    return remove(path);
}

static void directory_release(bwe_writer *writer)
{
    directory_writer *self = (directory_writer *)writer;
    close_file(self);
    nftw(self->stage, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
    if (self->made_directory)
        rmdir(self->directory.path);
    free(self->files);
}

bwe_status bwe_directory_writer_open(bwe_writer **out, bwe_directory directory,
                                     const bwe_layout *layout, bwe_error *err)
{
    BWE_TRY(bwe_writer_new(out, sizeof(directory_writer), NULL, layout, err));
    directory_writer *self = (directory_writer *)*out;
    self->directory = directory;
    self->writer.begin = directory_begin;
    self->writer.write = directory_write;
    self->writer.end = directory_end;
    self->writer.finish = directory_finish;
    self->writer.release = directory_release;
    self->made_directory = mkdir(directory.path, 0777) == 0;
    if ((self->made_directory || errno == EEXIST) &&
        join(self->stage, directory.path, "/.bwekit-XXXXXX") && mkdtemp(self->stage))
        return BWE_OK;
    bwe_describe_errno(err, directory.path, "write");
    self->stage[0] = '\0';
    bwe_writer_destroy(*out);
    *out = NULL;
    return BWE_EIO;
}
