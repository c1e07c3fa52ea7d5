#ifndef BWEKIT_PARALLEL_CPUS_H
#define BWEKIT_PARALLEL_CPUS_H

/* The tightest CPU quota, rounded up, on the control groups that the file `membership` lists and
 * on their ancestors below the directory `mount`; or 0 if there is none. */
int bwe_cgroup_cpus(const char *membership, const char *mount);

#endif
