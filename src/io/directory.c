/* The files are first written into a hidden staging directory inside the output directory, and move
 * into place at the end. That way the file system itself tells which names collide, even if it
 * ignores case. */
#include "io/directory.h"

#include "bwekit/limits.h"
#include "io/source.h"
#include "io/temporary.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

typedef struct {
    bwe_writer writer;
    bwe_directory directory;
    bwe_temporary staging;
    char *files; /* the relative paths of the files so far, each with its '\0' */
    size_t files_used, files_capacity;
    bwe_output *output; /* this and `file` belong to the current utterance */
    bwe_writer *file;
} directory_writer;

/* Turns the utterance name a/b into "/a/b.EXTENSION". It drops the components "" and ".", and
 * percent-encodes "..", so that the path cannot lead out of the directory. */
static void relative_path(char *out, const char *name, const char *extension)
{
    char encoded[3 * BWE_MAX_NAME + 1], *rest = encoded, *end = out;
    bwe_percent_encode(encoded, name, "");
    for (const char *part; (part = strsep(&rest, "/"));)
        if (*part && strcmp(part, ".") != 0)
            end += sprintf(end, "/%s", strcmp(part, "..") == 0 ? "%2E%2E" : part);
    sprintf(end, "%s.%.16s", end == out ? "/_" : "", extension);
}

/* Returns false, with errno set, if the result is too long. */
static bool join_path(char path[PATH_MAX], const char *root, const char *relative)
{
    errno = ENAMETOOLONG;
    const bool has_slash = strrchr(root, '/') && !strrchr(root, '/')[1];
    return snprintf(path, PATH_MAX, "%s%s", root, relative + has_slash) < PATH_MAX;
}

/* Checks the directories that the last `relative` bytes of the path name, and creates missing ones
 * if `make` is set. It refuses a symlink among them, which could lead out of the output
 * directory. */
static bool prepare_parents(char *path, size_t relative, bool make)
{
    for (char *slash = strchr(path, '\0') - relative; (slash = strchr(slash + 1, '/'));) {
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

/* Finds the file's final path, and checks that it may be written. *old describes the file that is
 * there, and has no links if there is none. */
static bwe_status check_target(const directory_writer *self, const char *relative,
                               char target[PATH_MAX], struct stat *old, bwe_error *err)
{
    old->st_nlink = 0;
    if (!join_path(target, self->directory.path, relative) ||
        !prepare_parents(target, strlen(relative), false))
        return bwe_fail_errno(err, target, "write");
    if (lstat(target, old) != 0)
        return errno == ENOENT ? BWE_OK : bwe_fail_errno(err, target, "write");
    if (!S_ISREG(old->st_mode))
        return bwe_fail(err, BWE_EIO, "%s: exists, and is not a regular file", target);
    if (self->directory.may_replace && !self->directory.may_replace(target))
        return bwe_fail(err, BWE_EDATA,
                        "%s: is both an input and an output; write to another directory", target);
    return access(target, W_OK) == 0 ? BWE_OK : bwe_fail_errno(err, target, "write");
}

static bwe_status directory_begin(bwe_writer *writer, const char *name, bwe_error *err)
{
    directory_writer *self = (directory_writer *)writer;
    char relative[3 * BWE_MAX_NAME + 32], target[PATH_MAX], staged[PATH_MAX];
    relative_path(relative, name, self->directory.extension);
    struct stat old;
    BWE_TRY(check_target(self, relative, target, &old, err));
    const size_t length = strlen(relative);
    if (!join_path(staged, self->staging.path, relative) || !prepare_parents(staged, length, true))
        return bwe_fail_errno(err, target, "write");
    if (access(staged, F_OK) == 0)
        return bwe_fail(err, BWE_EDATA,
                        "%s: utterance '%s' and an earlier one would share this file; give them "
                        "different names, or write one archive",
                        target, name);
    BWE_TRY(
        bwe_reserve(&self->files, &self->files_capacity, self->files_used + length + 1, 1, err));
    memcpy(self->files + self->files_used, relative, length + 1);
    self->files_used += length + 1;
    BWE_TRY(bwe_output_create(&self->output, staged, target, old.st_nlink ? &old : NULL, err));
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
    /* A signal must not leave a mixture of old and new files. */
    BWE_DEFER_SIGNALS();
    for (size_t at = 0; at < self->files_used; at += strlen(self->files + at) + 1) {
        const char *relative = self->files + at;
        char target[PATH_MAX], staged[PATH_MAX];
        if (!join_path(target, self->directory.path, relative) ||
            !join_path(staged, self->staging.path, relative) ||
            !prepare_parents(target, strlen(relative), true) || rename(staged, target) != 0)
            return bwe_fail_errno(err, target, "replace");
    }
    self->staging.made_parent = false;
    return BWE_OK;
}

static void directory_release(bwe_writer *writer)
{
    directory_writer *self = (directory_writer *)writer;
    close_file(self);
    bwe_temporary_remove(&self->staging);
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
    if (bwe_temporary_directory(&self->staging, directory.path))
        return BWE_OK;
    bwe_describe_errno(err, directory.path, "write");
    return bwe_writer_keep_if_ok(out, BWE_EIO);
}
