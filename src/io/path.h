/* Finding the file that a path leads to, whether or not that file exists yet. */
#ifndef BWEKIT_IO_PATH_H
#define BWEKIT_IO_PATH_H

#include <limits.h>
#include <stdbool.h>
#include <sys/stat.h>

typedef enum {
    BWE_PATH_INVALID,    /* errno says why */
    BWE_PATH_NAME,       /* a name in a directory, under which there may be nothing yet */
    BWE_PATH_DESCRIPTOR, /* a file that a process has open, such as /dev/fd/3 or /dev/stdout */
} bwe_path_kind;

/* Follows symlinks until the last component of the path is not one. Unlike realpath, this also
 * follows a link to a file that does not exist. It stops at a descriptor's entry in /proc. */
bwe_path_kind bwe_follow_links(const char *path, char target[PATH_MAX]);

/* The length of the path up to and including its last slash, or 0 if it has none. */
int bwe_directory_length(const char *path);

/* Writes the directory that holds the path's last component, and returns it. */
const char *bwe_parent_directory(const char *path, char parent[PATH_MAX]);

/* Whether two paths lead to one file, or would once either of them was written. */
bool bwe_same_file(const char *a, const char *b);

static inline bool bwe_same_inode(const struct stat *a, const struct stat *b)
{
    return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

#endif
