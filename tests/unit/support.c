#include "support.h"

#include <ftw.h>
#include <stdio.h>

bwe_error err;

static bwe_arena memory;
static char *directory;

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *walk)
{
    (void)status, (void)type, (void)walk;
    return remove(path);
}

__attribute__((destructor)) static void clean_up(void)
{
    if (directory)
        nftw(directory, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
    bwe_arena_release(&memory);
}

void fail_at(const char *file, int line, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vprint_error(format, arguments);
    va_end(arguments);
    print_error("\n");
    _fail(file, line);
    abort();
}

void check_near(double value, double expected, double tolerance, const char *file, int line)
{
    if (!(fabs(value - expected) <= tolerance))
        fail_at(file, line, "%.10g is not within %.3g of %.10g", value, tolerance, expected);
}

void check_refused(bwe_status status, bwe_status expected, const char *words, const char *file,
                   int line)
{
    if (status != expected || !strstr(err.message, words))
        fail_at(file, line, "expected status %d and '%s', but got %d and '%s'", expected, words,
                status, status == BWE_OK ? "" : err.message);
}

void *test_memory(size_t count, size_t size)
{
    void *block = bwe_arena_take(&memory, count, size);
    if (!block)
        fail_at(__FILE__, __LINE__, "out of memory");
    return block;
}

float *random_floats(bwe_random *random, size_t count)
{
    float *values = test_memory(count, sizeof *values);
    for (size_t i = 0; i < count; i++)
        values[i] = (float)bwe_random_normal(random);
    return values;
}

static char *joined(const char *parent, const char *name)
{
    char *path = test_memory(strlen(parent) + strlen(name) + 2, 1);
    sprintf(path, "%s/%s", parent, name);
    return path;
}

const char *scratch_path(const char *name)
{
    const char *parent = getenv("TMPDIR");
    if (!directory && !(directory = mkdtemp(joined(parent ? parent : P_tmpdir, "bwekit.XXXXXX"))))
        fail_at(__FILE__, __LINE__, "cannot make a directory");
    return joined(directory, name);
}

const char *scratch_file(const char *name, const void *bytes, size_t size)
{
    const char *path = scratch_path(name);
    remove(path); /* truncating would make some file systems flush the old content first */
    FILE *file = fopen(path, "w");
    if (!file || fwrite(bytes, 1, size, file) != size || fclose(file) != 0)
        fail_at(__FILE__, __LINE__, "cannot write %s", path);
    return path;
}

unsigned char *read_whole_file(const char *path, size_t *size)
{
    FILE *file = fopen(path, "r");
    if (!file || fseek(file, 0, SEEK_END) != 0)
        fail_at(__FILE__, __LINE__, "cannot read %s", path);
    *size = (size_t)ftell(file);
    rewind(file);
    unsigned char *bytes = test_memory(*size + 1, 1);
    assert_int_equal(fread(bytes, 1, *size, file), *size);
    fclose(file);
    return bytes;
}
