/* How many CPUs, and how much memory, this process may use. */
#include "bwekit/limits.h"
#include "parallel/parallel.h"

#include <math.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

/* Reads up to two numbers from a file. One that is missing, or is "max", reads as 0. */
static void read_numbers(const char *directory, const char *name, double numbers[2])
{
    char path[3 * BWE_MAX_NAME], text[64] = "", *rest;
    snprintf(path, sizeof path, "%s/%s", directory, name);
    FILE *file = fopen(path, "r");
    if (file) {
        if (!fgets(text, sizeof text, file))
            text[0] = '\0';
        fclose(file);
    }
    numbers[0] = strtod(text, &rest);
    numbers[1] = strtod(rest, NULL);
}

/* Version 2 of cgroups keeps the quota and its period in one file, and version 1 in two. */
static double quota_in(const char *directory, int version)
{
    double quota[2], period[2];
    read_numbers(directory, version == 2 ? "cpu.max" : "cpu.cfs_quota_us", quota);
    if (version == 1) {
        read_numbers(directory, "cpu.cfs_period_us", period);
        quota[1] = period[0];
    }
    return quota[0] > 0 && quota[1] > 0 ? ceil(quota[0] / quota[1]) : INFINITY;
}

/* memory.high is where the kernel starts to throttle a group. */
static double memory_in(const char *directory, int version)
{
    double most[2], high[2];
    read_numbers(directory, version == 2 ? "memory.max" : "memory.limit_in_bytes", most);
    read_numbers(directory, "memory.high", high);
    return fmin(most[0] > 0 ? most[0] : INFINITY, high[0] > 0 ? high[0] : INFINITY);
}

static bool has_controller(const char *line, const char *controller)
{
    const char *found = strstr(line, controller);
    while (found && !strspn(found + strlen(controller), ":,"))
        found = strstr(found + 1, controller);
    return found;
}

static double tightest_limit(const char *membership, const char *mount, const char *controller,
                             double (*limit_in)(const char *directory, int version))
{
    FILE *file = fopen(membership, "r");
    if (!file)
        return INFINITY;
    double limit = INFINITY;
    char line[BWE_MAX_NAME], directory[2 * BWE_MAX_NAME];
    while (fgets(line, sizeof line, file)) { /* "id:controllers:/group" */
        line[strcspn(line, "\n")] = '\0';
        char *group = strstr(line, ":/");
        const int version = strncmp(line, "0::", 3) == 0 ? 2 : 1;
        if (!group || (version == 1 && !has_controller(line, controller)))
            continue;
        /* The limits of the ancestors apply too, so go up the path one name at a time. */
        for (char *end = strchr(++group, '\0'); end; end = strrchr(group, '/')) {
            *end = '\0';
            snprintf(directory, sizeof directory, "%s/%s%s", mount, version == 1 ? controller : "",
                     group);
            limit = fmin(limit, limit_in(directory, version));
        }
    }
    fclose(file);
    return limit;
}

int bwe_cgroup_cpus(const char *membership, const char *mount)
{
    const double cpus = tightest_limit(membership, mount, "cpu", quota_in);
    return cpus <= BWE_MAX_THREADS ? (int)cpus : 0;
}

double bwe_cgroup_memory(const char *membership, const char *mount)
{
    return tightest_limit(membership, mount, "memory", memory_in);
}

size_t bwe_data_limit(void)
{
    struct rlimit data;
    return getrlimit(RLIMIT_DATA, &data) == 0 && data.rlim_cur < SIZE_MAX ? data.rlim_cur
                                                                          : SIZE_MAX;
}

static double available_memory(void)
{
    static const char key[] = "MemAvailable:";
    double bytes = INFINITY;
    FILE *file = fopen("/proc/meminfo", "r");
    for (char line[128]; file && fgets(line, sizeof line, file);)
        if (strncmp(line, key, strlen(key)) == 0)
            bytes = 1024 * strtod(line + strlen(key), NULL);
    if (file)
        fclose(file);
    return bytes;
}

size_t bwe_memory_limit(size_t processes)
{
    const double share =
        fmin(available_memory(), bwe_cgroup_memory("/proc/self/cgroup", "/sys/fs/cgroup")) /
        (double)processes;
    return share < (double)bwe_data_limit() ? (size_t)share : bwe_data_limit();
}

int bwe_default_threads(void)
{
    const char *asked = getenv("OMP_NUM_THREADS");
    long threads = asked ? strtol(asked, NULL, 10) : 0;
    if (threads < 1) {
        cpu_set_t allowed[8];
        const int quota = bwe_cgroup_cpus("/proc/self/cgroup", "/sys/fs/cgroup");
        threads = sched_getaffinity(0, sizeof allowed, allowed) == 0
                      ? CPU_COUNT_S(sizeof allowed, allowed)
                      : 1;
        if (quota && quota < threads)
            threads = quota;
    }
    return threads < BWE_MAX_THREADS ? (int)threads : BWE_MAX_THREADS;
}
