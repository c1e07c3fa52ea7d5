/* Fault injection, for LD_PRELOAD. FAULT names a kind of call (read, write, sync, close,
 * rename or memory), and call number FAULT_AT of that kind fails. The file "fired" is then created,
 * so that a test can tell whether the tool made that many calls.
 *
 * With FAULT=short, every other read and write fails with EINTR, and the rest transfer at most 333
 * bytes. */
#include <errno.h>
#include <fcntl.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

static bool is_mode(const char *kind)
{
    const char *mode = getenv("FAULT");
    return mode && strcmp(mode, kind) == 0;
}

static bool fails(const char *kind, int cause)
{
    static _Atomic long calls;
    const char *at = getenv("FAULT_AT");
    if (!is_mode(kind) || !at || ++calls != strtol(at, NULL, 10))
        return false;
    mknod("fired", S_IFREG | 0600, 0);
    errno = cause;
    return true;
}

static ssize_t transfer(long call, const char *kind, int cause, int descriptor, const void *bytes,
                        size_t size, off_t offset)
{
    static _Atomic long calls;
    if (fails(kind, cause))
        return -1;
    if (is_mode("short") && calls++ % 2) {
        errno = EINTR;
        return -1;
    }
    return syscall(call, descriptor, bytes, is_mode("short") && size > 333 ? 333 : size, offset);
}

ssize_t read(int descriptor, void *bytes, size_t size)
{
    return transfer(SYS_read, "read", EIO, descriptor, bytes, size, 0);
}

ssize_t pread64(int descriptor, void *bytes, size_t size, off_t offset)
{
    return transfer(SYS_pread64, "read", EIO, descriptor, bytes, size, offset);
}

static _Atomic bool unflushed;

ssize_t write(int descriptor, const void *bytes, size_t size)
{
    unflushed = true;
    return transfer(SYS_write, "write", ENOSPC, descriptor, bytes, size, 0);
}

int fsync(int descriptor)
{
    return fails("sync", EIO) ? -1 : (int)syscall(SYS_fsync, descriptor);
}

/* Only the first close after a write can lose data, since that is the one that flushes it. */
int close(int descriptor)
{
    const bool flushes = unflushed && (fcntl(descriptor, F_GETFL) & O_ACCMODE) == O_WRONLY &&
                         lseek(descriptor, 0, SEEK_CUR) > 0;
    if (flushes)
        unflushed = false;
    const int result = (int)syscall(SYS_close, descriptor);
    return flushes && fails("close", EDQUOT) ? -1 : result;
}

int rename(const char *from, const char *to)
{
    return fails("rename", EIO) ? -1 : renameat(AT_FDCWD, from, AT_FDCWD, to);
}

/* Large blocks only: the libraries under us need not survive the loss of small ones. */
void *calloc(size_t count, size_t size)
{
    void *block =
        count * size >= 1 << 16 && fails("memory", ENOMEM) ? NULL : reallocarray(NULL, count, size);
    if (block)
        explicit_bzero(block, count * size);
    return block;
}
