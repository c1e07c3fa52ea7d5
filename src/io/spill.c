#include "io/spill.h"

#include "base/memory.h"
#include "io/temporary.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/vfs.h>
#include <unistd.h>

static bwe_backing_store store;

/* A file in tmpfs is memory too. /tmp often is one, and /var/tmp by convention is not. */
static const char *choose_directory(void)
{
    const char *given = getenv("TMPDIR");
    struct statfs system;
    if (!given || !*given || (statfs(given, &system) == 0 && system.f_type == TMPFS_MAGIC))
        return "/var/tmp";
    return given;
}

static int create_nameless_file(void)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/.bwekit-XXXXXX", store.name);
    BWE_DEFER_SIGNALS();
    const int descriptor = mkostemp(path, O_CLOEXEC);
    if (descriptor >= 0)
        unlink(path);
    return descriptor;
}

/* Returns 0 or an errno. If a mapped page had no block on a full disk, writing to it would raise
 * SIGBUS. A request that cannot succeed must not fill the disk for other programs first. */
static int allocate_blocks(int descriptor, size_t bytes)
{
    struct statfs system;
    if (fstatfs(descriptor, &system) == 0 && system.f_blocks &&
        bytes / (size_t)system.f_frsize > system.f_bavail)
        return ENOSPC;
    return posix_fallocate(descriptor, 0, (off_t)bytes);
}

/* Huge pages are not asked for: when memory is short, each frame that is read out of order would
 * then bring in megabytes. */
static void *map_file(size_t bytes)
{
    const int descriptor = create_nameless_file();
    if (descriptor < 0)
        return NULL;
    int failure = allocate_blocks(descriptor, bytes);
    void *start =
        failure ? MAP_FAILED : mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, 0);
    failure = failure ? failure : errno;
    close(descriptor);
    errno = failure;
    return start == MAP_FAILED ? NULL : start;
}

static void unmap_file(void *start, size_t bytes)
{
    munmap(start, bytes);
}

void bwe_spill_beyond(size_t memory_bytes)
{
    store = (bwe_backing_store){memory_bytes, choose_directory(), map_file, unmap_file};
    bwe_set_backing_store(&store);
}
