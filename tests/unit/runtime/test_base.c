#include "../support.h"
#include "base/checksum.h"
#include "bwekit/limits.h"
#include "parallel/parallel.h"

#include <errno.h>
#include <malloc.h>
#include <sys/resource.h>
#include <sys/stat.h>

TEST(the_checksum_is_the_standard_crc32)
{
    const char *text = "The quick brown fox jumps over the lazy dog";
    assert_int_equal(bwe_crc32(0, "123456789", 9), 0xcbf43926);
    assert_int_equal(bwe_crc32(bwe_crc32(0, text, 11), text + 11, strlen(text) - 11), 0x414fa339);
}

TEST(the_checksums_of_two_parts_combine_to_that_of_the_whole)
{
    const float *bytes = random_floats(&(bwe_random){1}, 1000);
    for (size_t cut = 0; cut <= 4000; cut += 125) {
        const uint32_t second = bwe_crc32(0, (const char *)bytes + cut, 4000 - cut);
        assert_int_equal(bwe_crc32_combine(bwe_crc32(0, bytes, cut), second, 4000 - cut),
                         bwe_crc32(0, bytes, 4000));
    }
}

TEST(a_message_stays_on_one_line)
{
    bwe_describe(&err, BWE_CAUSE_OTHER, "name '%s'", "a\tb\nc\033");
    assert_string_equal(err.message, "name 'a\\tb\\nc\\x1b'");
}

TEST(impossible_sizes_are_errors)
{
    BWE_SCRATCH(arena);
    assert_int_equal((uintptr_t)BWE_NEW(&arena, 3, char) % 64, 0);
    assert_null(BWE_NEW(&arena, SIZE_MAX / 4, double));
    assert_refused(bwe_arena_check(&arena, &err), BWE_ENOMEM, "out of memory");
    double *array = NULL;
    size_t capacity = 0;
    assert_refused(bwe_reserve(&array, &capacity, SIZE_MAX / 4, sizeof *array, &err), BWE_ENOMEM,
                   "out of memory");
}

TEST(a_large_array_grows_without_a_copy)
{
    const size_t bytes = (32 << 20) - 16; /* malloc maps a further page, which the array lacks */
    char *array = NULL;
    size_t capacity = 0;
    assert_ok(bwe_reserve(&array, &capacity, bytes, 1, &err));
    const bool sanitized = malloc_usable_size(array) == bytes; /* then realloc always copies */
    memset(array, 1, bytes);
    struct rusage before, after;
    getrusage(RUSAGE_SELF, &before);
    assert_ok(bwe_reserve(&array, &capacity, bytes + 1, 1, &err));
    getrusage(RUSAGE_SELF, &after);
    assert_int_equal(array[bytes - 1], 1);
    assert_true(sanitized || after.ru_maxrss - before.ru_maxrss < 8192);
    free(array);
}

/* Terms of very different size, so that another order of adding gives other bits. */
static void add_terms(void *context, size_t block, int worker, double *sums)
{
    (void)context, (void)worker;
    bwe_random random = bwe_random_start(1, block);
    sums[0] += (double)block;
    sums[1] += exp(20 * bwe_random_uniform(&random));
}

TEST(the_reduction_gives_the_same_bits_for_any_number_of_threads)
{
    for (int threads = 2; threads <= 9; threads += 7) {
        bwe_pool *pool;
        assert_ok(bwe_pool_create(&pool, threads, NULL, &err));
        for (size_t blocks = 0; blocks < 300; blocks += 1 + blocks / 8) {
            double alone[2], threaded[2];
            assert_ok(bwe_reduce(NULL, blocks, add_terms, NULL, alone, 2, &err));
            assert_ok(bwe_reduce(pool, blocks, add_terms, NULL, threaded, 2, &err));
            assert_near(alone[0], (double)blocks * ((double)blocks - 1) / 2, 0);
            assert_memory_equal(alone, threaded, sizeof alone);
        }
        bwe_pool_destroy(pool);
    }
}

enum { OUTER_TASKS = 16, INNER_TASKS = 5 };

static void count_task(void *context, size_t index, int worker)
{
    ((int *)context)[index] += 1 + worker;
}

typedef struct {
    bwe_pool *pool;
    int runs[OUTER_TASKS][INNER_TASKS];
} nested_job;

static void run_inner_tasks(void *context, size_t index, int worker)
{
    (void)worker;
    nested_job *job = context;
    bwe_parallel_for(job->pool, INNER_TASKS, count_task, job->runs[index]);
}

TEST(a_task_may_give_its_own_pool_work)
{
    nested_job job = {0};
    assert_ok(bwe_pool_create(&job.pool, 3, NULL, &err));
    bwe_parallel_for(job.pool, OUTER_TASKS, run_inner_tasks, &job);
    bwe_pool_destroy(job.pool);
    for (size_t i = 0; i < OUTER_TASKS; i++)
        assert_memory_equal(job.runs[i], ((int[]){1, 1, 1, 1, 1}), sizeof job.runs[i]);
}

static const char *text_file(const char *name, const char *text)
{
    return scratch_file(name, text, strlen(text));
}

TEST(the_tightest_memory_limit_counts)
{
    static const char *const groups[] = {"slurm", "slurm/task", "memory", "memory/old"};
    for (size_t i = 0; i < BWE_COUNT(groups); i++)
        assert_int_equal(mkdir(scratch_path(groups[i]), 0700), 0);
    text_file("slurm/memory.max", "4294967296\n");
    text_file("slurm/task/memory.max", "max\n");
    text_file("memory/old/memory.limit_in_bytes", "150000000\n");
    text_file("memory/memory.limit_in_bytes", "9223372036854771712\n");
    const char *mount = scratch_path("");
    assert_near(bwe_cgroup_memory(text_file("in", "0::/slurm/task\n"), mount), 4294967296, 0);
    text_file("slurm/task/memory.high", "1000000\n");
    assert_near(bwe_cgroup_memory(text_file("in", "0::/slurm/task\n"), mount), 1e6, 0);
    assert_near(bwe_cgroup_memory(text_file("in", "4:memory:/old\n0::/\n"), mount), 15e7, 0);
    assert_true(bwe_cgroup_memory(text_file("in", "3:cpu:/old\n0::/\n"), mount) > 1e300);
}

static size_t mapped_bytes;
static bool store_is_full;

static void *map_counting(size_t bytes)
{
    errno = ENOSPC;
    mapped_bytes += store_is_full ? 0 : bytes;
    return store_is_full ? NULL : calloc(1, bytes);
}

static void unmap_counting(void *start, size_t bytes)
{
    mapped_bytes -= bytes;
    free(start);
}

TEST(what_does_not_fit_in_memory_goes_to_the_backing_store)
{
    enum { MB = 1 << 20 };
    bwe_set_backing_store(&(bwe_backing_store){16 * MB, "disk", map_counting, unmap_counting});
    bwe_arena arena = {0};
    assert_true(BWE_NEW(&arena, 6 * MB, char) && mapped_bytes == 0);
    assert_true(BWE_NEW(&arena, 6 * MB, char) && mapped_bytes / MB == 6);
    assert_true(BWE_NEW(&arena, MB, char) && mapped_bytes / MB == 6);
    store_is_full = true;
    assert_non_null(BWE_NEW(&arena, 6 * MB, char));
    assert_null(BWE_NEW(&arena, 6 * MB, char));
    assert_refused(bwe_arena_check(&arena, &err), BWE_ENOMEM, "disk: cannot hold 6.3 MB");
    bwe_arena_release(&arena);
    store_is_full = false;

    bwe_buffer buffer = {0};
    for (uint32_t i = 0; i < 4 * MB; i++) {
        assert_ok(bwe_buffer_grow(&buffer, i + 1, sizeof i, &err));
        ((uint32_t *)buffer.data)[i] = i;
        if (i == MB)
            assert_true(mapped_bytes == 0 && (uintptr_t)buffer.data % 64 == 0);
    }
    assert_true(mapped_bytes >= 16 * MB);
    uint32_t kept = 0;
    while (kept < 4 * MB && ((uint32_t *)buffer.data)[kept] == kept)
        kept++;
    assert_int_equal(kept, 4 * MB);
    bwe_buffer_release(&buffer);
    assert_int_equal(mapped_bytes, 0);
    bwe_set_backing_store(NULL);
}

TEST(the_tightest_cpu_quota_counts)
{
    static const char *const groups[] = {"job", "job/step", "cpu", "cpu/old"};
    for (size_t i = 0; i < BWE_COUNT(groups); i++)
        assert_int_equal(mkdir(scratch_path(groups[i]), 0700), 0);
    text_file("job/cpu.max", "100000 100000\n");
    text_file("job/step/cpu.max", "max 100000\n");
    text_file("cpu/old/cpu.cfs_quota_us", "250000\n");
    text_file("cpu/old/cpu.cfs_period_us", "100000\n");
    text_file("cpu/cpu.cfs_quota_us", "-1\n");
    const char *mount = scratch_path("");
    assert_int_equal(bwe_cgroup_cpus(text_file("in", "0::/job/step\n"), mount), 1);
    assert_int_equal(bwe_cgroup_cpus(text_file("in", "5:pids:/\n4:cpu,cpuacct:/old\n"), mount), 3);
    assert_int_equal(bwe_cgroup_cpus(text_file("in", "3:cpuset:/old\n0::/\n"), mount), 0);
    setenv("OMP_NUM_THREADS", "5,2", 1);
    assert_int_equal(bwe_default_threads(), 5);
    unsetenv("OMP_NUM_THREADS");
    assert_in_range(bwe_default_threads(), 1, BWE_MAX_THREADS);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_checksum_is_the_standard_crc32),
        cmocka_unit_test(the_checksums_of_two_parts_combine_to_that_of_the_whole),
        cmocka_unit_test(a_message_stays_on_one_line),
        cmocka_unit_test(impossible_sizes_are_errors),
        cmocka_unit_test(a_large_array_grows_without_a_copy),
        cmocka_unit_test(the_reduction_gives_the_same_bits_for_any_number_of_threads),
        cmocka_unit_test(a_task_may_give_its_own_pool_work),
        cmocka_unit_test(the_tightest_memory_limit_counts),
        cmocka_unit_test(what_does_not_fit_in_memory_goes_to_the_backing_store),
        cmocka_unit_test(the_tightest_cpu_quota_counts),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
