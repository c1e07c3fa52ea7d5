/* How many CPUs this process may use. */
#include "bwekit/limits.h"
#include "parallel/parallel.h"

#include <math.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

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

int bwe_cgroup_cpus(const char *membership, const char *mount)
{
    FILE *file = fopen(membership, "r");
    if (!file)
        return 0;
    double cpus = INFINITY;
    char line[BWE_MAX_NAME], directory[2 * BWE_MAX_NAME];
    while (fgets(line, sizeof line, file)) { /* "id:controllers:/group" */
        line[strcspn(line, "\n")] = '\0';
        char *group = strstr(line, ":/");
        const int version = strncmp(line, "0::", 3) == 0 ? 2 : 1;
        if (!group || (version == 1 && !strstr(line, "cpu:") && !strstr(line, "cpu,")))
            continue;
        /* The quotas of the ancestors apply too, so go up the path one name at a time. */
        for (char *end = strchr(++group, '\0'); end; end = strrchr(group, '/')) {
            *end = '\0';
            snprintf(directory, sizeof directory, "%s%s%s", mount, version == 1 ? "/cpu" : "",
                     group);
            cpus = fmin(cpus, quota_in(directory, version));
        }
    }
    fclose(file);
    return cpus <= BWE_MAX_THREADS ? (int)cpus : 0;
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
