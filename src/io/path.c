#include "io/path.h"

#include <errno.h>
#include <linux/magic.h>
#include <stdio.h>
#include <string.h>
#include <sys/vfs.h>
#include <unistd.h>

enum { MAX_LINKS = 40 };

int bwe_directory_length(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? (int)(slash - path) + 1 : 0;
}

const char *bwe_parent_directory(const char *path, char parent[PATH_MAX])
{
    snprintf(parent, PATH_MAX, "%.*s.", bwe_directory_length(path), path);
    return parent;
}

static bool is_in_proc(const char *path)
{
    char parent[PATH_MAX];
    struct statfs system;
    return statfs(bwe_parent_directory(path, parent), &system) == 0 &&
           system.f_type == PROC_SUPER_MAGIC;
}

bwe_path_kind bwe_follow_links(const char *path, char target[PATH_MAX])
{
    char link[PATH_MAX];
    for (int depth = 0, kept = 0; depth < MAX_LINKS; depth++, path = link) {
        errno = ENAMETOOLONG;
        if (snprintf(target + kept, PATH_MAX - kept, "%s", path) >= PATH_MAX - kept)
            return BWE_PATH_INVALID;
        const ssize_t length = readlink(target, link, sizeof link - 1);
        if (length < 0)
            return errno == EINVAL || errno == ENOENT ? BWE_PATH_NAME : BWE_PATH_INVALID;
        if (is_in_proc(target))
            return BWE_PATH_DESCRIPTOR;
        link[length] = '\0';
        kept = link[0] == '/' ? 0 : bwe_directory_length(target);
    }
    errno = ELOOP;
    return BWE_PATH_INVALID;
}

static bool exist_as_one(const char *a, const char *b)
{
    struct stat first, second;
    return stat(a, &first) == 0 && stat(b, &second) == 0 && bwe_same_inode(&first, &second);
}

bool bwe_same_file(const char *a, const char *b)
{
    if (exist_as_one(a, b))
        return true;
    char target[2][PATH_MAX], parent[2][PATH_MAX];
    return bwe_follow_links(a, target[0]) == BWE_PATH_NAME &&
           bwe_follow_links(b, target[1]) == BWE_PATH_NAME &&
           strcmp(basename(target[0]), basename(target[1])) == 0 &&
           exist_as_one(bwe_parent_directory(target[0], parent[0]),
                        bwe_parent_directory(target[1], parent[1]));
}
