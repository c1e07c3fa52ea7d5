#include "io/staging.h"

#include "bwekit/limits.h"
#include "io/source.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { RELATIVE_PATH_BYTES = 3 * BWE_MAX_NAME + 32 };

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
static bwe_status check_target(const bwe_staging *self, const char *relative, char target[PATH_MAX],
                               struct stat *old, bwe_error *err)
{
    old->st_nlink = 0;
    if (!join_path(target, self->path, relative) ||
        !prepare_parents(target, strlen(relative), false))
        return bwe_fail_errno(err, target, "write");
    if (lstat(target, old) != 0)
        return errno == ENOENT ? BWE_OK : bwe_fail_errno(err, target, "write");
    if (!S_ISREG(old->st_mode))
        return bwe_fail(err, BWE_EIO, "%s: exists, and is not a regular file", target);
    if (self->may_replace && !self->may_replace(target))
        return bwe_fail(err, BWE_EDATA,
                        "%s: is both an input and an output; write to another directory", target);
    return access(target, W_OK) == 0 ? BWE_OK : bwe_fail_errno(err, target, "write");
}

bwe_status bwe_staging_open(bwe_staging *staging, bwe_error *err)
{
    return bwe_temporary_directory(&staging->temporary, staging->path)
               ? BWE_OK
               : bwe_fail_errno(err, staging->path, "write");
}

bwe_status bwe_staging_create(bwe_staging *staging, const char *name, bwe_output **output,
                              bwe_error *err)
{
    char relative[RELATIVE_PATH_BYTES], target[PATH_MAX], staged[PATH_MAX];
    relative_path(relative, name, staging->extension);
    struct stat old;
    BWE_TRY(check_target(staging, relative, target, &old, err));
    if (!join_path(staged, staging->temporary.path, relative) ||
        !prepare_parents(staged, strlen(relative), true))
        return bwe_fail_errno(err, target, "write");
    if (access(staged, F_OK) == 0)
        return bwe_fail(err, BWE_EDATA,
                        "%s: utterance '%s' and an earlier one would share this file; give them "
                        "different names",
                        target, name);
    return bwe_output_create(output, staged, target, old.st_nlink ? &old : NULL, err);
}

bwe_status bwe_staging_keep(bwe_staging *staging, const char *name, bwe_error *err)
{
    BWE_TRY(bwe_reserve(&staging->files, &staging->files_capacity,
                        staging->files_used + RELATIVE_PATH_BYTES, 1, err));
    char *relative = staging->files + staging->files_used;
    relative_path(relative, name, staging->extension);
    staging->files_used += strlen(relative) + 1;
    return BWE_OK;
}

bwe_status bwe_staging_commit(bwe_staging *staging, bwe_error *err)
{
    /* A signal must not leave a mixture of old and new files. */
    BWE_DEFER_SIGNALS();
    for (size_t at = 0; at < staging->files_used; at += strlen(staging->files + at) + 1) {
        const char *relative = staging->files + at;
        char target[PATH_MAX], staged[PATH_MAX];
        if (!join_path(target, staging->path, relative) ||
            !join_path(staged, staging->temporary.path, relative) ||
            !prepare_parents(target, strlen(relative), true) || rename(staged, target) != 0)
            return bwe_fail_errno(err, target, "replace");
    }
    staging->temporary.made_parent = false;
    return BWE_OK;
}

void bwe_staging_release(bwe_staging *staging)
{
    bwe_temporary_remove(&staging->temporary);
    free(staging->files);
    staging->files = NULL;
}
