#include "../support.h"

#include "io/output.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

static bwe_status put(const char *path, const char *text, bool commit)
{
    bwe_output *output;
    BWE_TRY(bwe_output_open(&output, path, &err));
    assert_ok(bwe_output_print(output, &err, "%s", text));
    const bwe_status status = (commit ? bwe_output_commit : bwe_output_flush)(output, &err);
    bwe_output_destroy(output);
    return status;
}

static const char *text_of(const char *path)
{
    size_t size;
    return (const char *)read_whole_file(path, &size);
}

static mode_t mode_of(const char *path)
{
    struct stat status;
    assert_int_equal(lstat(path, &status), 0);
    return status.st_mode;
}

TEST(a_file_changes_only_on_commit_and_keeps_its_mode)
{
    assert_int_equal(mkdir(scratch_path("dir"), 0700), 0);
    const char *path = scratch_file("dir/out", "old", 3);
    assert_int_equal(chmod(path, 0640), 0);
    assert_ok(put(path, "dropped", false));
    assert_string_equal(text_of(path), "old");
    assert_ok(put(path, "new", true));
    assert_string_equal(text_of(path), "new");
    assert_int_equal(mode_of(path) & 0777, 0640);
    /* The directory can be removed only if no temporary file is left in it. */
    assert_true(unlink(path) == 0 && rmdir(scratch_path("dir")) == 0);
}

TEST(a_symlink_is_written_through)
{
    const char *link = scratch_path("link");
    assert_int_equal(symlink("target", link), 0);
    assert_ok(put(link, "made", true));
    assert_ok(put(link, "replaced", true));
    assert_true(S_ISLNK(mode_of(link)));
    assert_string_equal(text_of(scratch_path("target")), "replaced");
    assert_int_equal(symlink("loop", scratch_path("loop")), 0);
    assert_refused(put(scratch_path("loop"), "", true), BWE_EIO, "symbolic links");
}

TEST(a_fifo_or_device_is_written_through)
{
    const char *fifo = scratch_path("fifo");
    assert_int_equal(mkfifo(fifo, 0600), 0);
    const int reading = open(fifo, O_RDONLY | O_NONBLOCK);
    assert_ok(put(fifo, "live", true));
    char text[8] = "";
    assert_int_equal(read(reading, text, sizeof text), 4);
    close(reading);
    assert_string_equal(text, "live");
    assert_true(S_ISFIFO(mode_of(fifo)));
    assert_ok(put("/dev/null", "gone", true));
    assert_true(S_ISCHR(mode_of("/dev/null")));
    assert_refused(put("/dev/full", "lost", true), BWE_EIO, "No space left");
}

TEST(a_failed_print_is_reported_by_the_commit)
{
    bwe_output *output;
    assert_ok(bwe_output_open(&output, "/dev/full", &err));
    assert_int_equal(bwe_output_print(output, NULL, "%200000s", ""), BWE_EIO);
    errno = 0;
    assert_refused(bwe_output_commit(output, &err), BWE_EIO, "No space left");
    bwe_output_destroy(output);
}

TEST(a_path_that_cannot_be_written_is_refused_at_once)
{
    assert_refused(put(scratch_path("no/such"), "", false), BWE_EIO, "no/such: cannot write");
    assert_refused(put(scratch_path(""), "", false), BWE_EIO, "Is a directory");
    assert_refused(put("", "", false), BWE_EIO, "path must have");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_file_changes_only_on_commit_and_keeps_its_mode),
        cmocka_unit_test(a_symlink_is_written_through),
        cmocka_unit_test(a_fifo_or_device_is_written_through),
        cmocka_unit_test(a_failed_print_is_reported_by_the_commit),
        cmocka_unit_test(a_path_that_cannot_be_written_is_refused_at_once),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
