#include "io/temporary.h"

#include "base/checksum.h"
#include "io/path.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

enum { MAX_WRITERS = 10000 }; /* of one target at the same time, on one machine */

sigset_t bwe_block_signals(void)
{
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &before);
    return before;
}

void bwe_restore_signals(const sigset_t *before)
{
    pthread_sigmask(SIG_SETMASK, before, NULL);
}

/* The temporaries of this process. A signal handler cannot use a mutex, so the list has a spin
 * lock. A thread holds that only with its signals blocked, so no handler waits for its own thread.
 */
static bwe_temporary *listed;
static atomic_flag list_is_busy = ATOMIC_FLAG_INIT;

static void lock_list(void)
{
    while (atomic_flag_test_and_set(&list_is_busy))
        continue;
}

static void add_to_list(bwe_temporary *temporary)
{
    lock_list();
    temporary->next = listed;
    listed = temporary;
    atomic_flag_clear(&list_is_busy);
}

/* Takes a temporary off the list and unlocks it, once nothing is left under its path. */
static void release(bwe_temporary *temporary)
{
    lock_list();
    bwe_temporary **link = &listed;
    while (*link && *link != temporary)
        link = &(*link)->next;
    if (*link)
        *link = temporary->next;
    atomic_flag_clear(&list_is_busy);
    close(temporary->descriptor);
    temporary->path[0] = '\0';
}

/* Removes a file, or a directory with all that is below it. It makes only system calls, since nftw
 * and readdir allocate memory, which a signal handler must not do. */
static void remove_tree(int parent, const char *name)
{
    if (unlinkat(parent, name, 0) == 0)
        return;
    const int directory = openat(parent, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    if (directory < 0)
        return;
    struct dirent64 buffer[4];
    for (ssize_t size; (size = getdents64(directory, buffer, sizeof buffer)) > 0;)
        for (ssize_t at = 0; at < size;) {
            const struct dirent64 *entry = (const void *)((const char *)buffer + at);
            if (strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0)
                remove_tree(directory, entry->d_name);
            at += entry->d_reclen;
        }
    close(directory);
    unlinkat(parent, name, AT_REMOVEDIR);
}

static void remove_from_disk(const bwe_temporary *temporary)
{
    remove_tree(AT_FDCWD, temporary->path);
    if (!temporary->made_parent)
        return;
    char parent[PATH_MAX] = "";
    rmdir(memcpy(parent, temporary->path, (size_t)bwe_directory_length(temporary->path)));
}

/* Another process may have removed or replaced the file between our opening and locking it. */
static bool is_still_at(const char *path, int descriptor)
{
    struct stat opened, named;
    return fstat(descriptor, &opened) == 0 && lstat(path, &named) == 0 &&
           bwe_same_inode(&opened, &named);
}

static int open_flags(bool is_directory)
{
    return (is_directory ? O_RDONLY | O_DIRECTORY : O_WRONLY) | O_NOFOLLOW | O_CLOEXEC;
}

static void remove_if_abandoned(const char *path, bool is_directory)
{
    const int descriptor = open(path, open_flags(is_directory) | O_NONBLOCK);
    if (descriptor < 0)
        return;
    if (flock(descriptor, LOCK_EX | LOCK_NB) == 0 && is_still_at(path, descriptor))
        remove_tree(AT_FDCWD, path);
    close(descriptor);
}

/* Returns a locked descriptor, or -1. errno is EEXIST if another process has this name. On a file
 * system without locks the temporary is used all the same, and nothing counts as abandoned. */
static int create_locked(const char *path, bool is_directory)
{
    if (is_directory && mkdir(path, 0700) != 0)
        return -1;
    const int descriptor =
        open(path, open_flags(is_directory) | (is_directory ? 0 : O_CREAT | O_EXCL), 0666);
    if (descriptor < 0) {
        errno = is_directory && errno == ENOENT ? EEXIST : errno;
        return -1;
    }
    const bool taken = flock(descriptor, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK;
    if (!taken && is_still_at(path, descriptor))
        return descriptor;
    close(descriptor);
    errno = EEXIST;
    return -1;
}

/* The name depends on the host, because on a network file system a lock may not be visible to the
 * other hosts. */
static bool create(bwe_temporary *temporary, const char *target, bool is_directory)
{
    char host[HOST_NAME_MAX + 1] = "", path[PATH_MAX];
    gethostname(host, sizeof host - 1);
    const char *name = basename(target);
    const uint32_t key = bwe_crc32(bwe_crc32(0, host, sizeof host), name, strlen(name));
    for (int writer = 0; writer < MAX_WRITERS; writer++) {
        errno = ENAMETOOLONG;
        if (snprintf(path, sizeof path, "%.*s.bwekit-%08" PRIx32 "-%d.part",
                     bwe_directory_length(target), target, key, writer) >= PATH_MAX)
            return false;
        remove_if_abandoned(path, is_directory);
        if ((temporary->descriptor = create_locked(path, is_directory)) >= 0) {
            memcpy(temporary->path, path, sizeof path);
            add_to_list(temporary);
            return true;
        }
        if (errno != EEXIST)
            return false;
    }
    return false;
}

bool bwe_temporary_file(bwe_temporary *temporary, const char *target)
{
    BWE_DEFER_SIGNALS();
    return create(temporary, target, false);
}

bool bwe_temporary_directory(bwe_temporary *temporary, const char *parent)
{
    BWE_DEFER_SIGNALS();
    temporary->made_parent = mkdir(parent, 0777) == 0;
    if (!temporary->made_parent && errno != EEXIST)
        return false;
    char inside[PATH_MAX + 1];
    snprintf(inside, sizeof inside, "%s/", parent);
    return create(temporary, inside, true);
}

bool bwe_temporary_rename(bwe_temporary *temporary, const char *target)
{
    BWE_DEFER_SIGNALS();
    if (rename(temporary->path, target) != 0)
        return false;
    release(temporary);
    return true;
}

void bwe_temporary_remove(bwe_temporary *temporary)
{
    if (!temporary->path[0])
        return;
    BWE_DEFER_SIGNALS();
    remove_from_disk(temporary);
    release(temporary);
}

void bwe_remove_temporaries(void)
{
    BWE_DEFER_SIGNALS();
    lock_list();
    for (; listed; listed = listed->next)
        remove_from_disk(listed);
    atomic_flag_clear(&list_is_busy);
}
