#include "train/checkpoint.h"

#include "base/memory.h"
#include "io/output.h"
#include "io/path.h"
#include "parallel/parallel.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum { MAX_REGIONS = 32 };

/* Saves are at least one second apart, and further if they would take over 2% of the time. */
static const double shortest_interval = 1, interval_per_saving_time = 50;

struct bwe_checkpoint {
    const char *path, *job;
    const volatile sig_atomic_t *stop;
    bwe_container *saved; /* the file that is being resumed, until the first step; or NULL */
    size_t restored;      /* how many of its regions have been filled in */
    double due;           /* the time of the next save */
    size_t regions;
    bwe_array region[MAX_REGIONS];
};

static double seconds_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

static bwe_status load(bwe_checkpoint *checkpoint, bwe_error *err)
{
    char target[PATH_MAX];
    struct stat file;
    const bool exists = stat(checkpoint->path, &file) == 0;
    if (!exists && errno != ENOENT)
        return bwe_fail_errno(err, checkpoint->path, "open");
    /* Each save must replace the one before, which only a regular file with a name allows. */
    if (strcmp(checkpoint->path, "-") == 0 || (exists && !S_ISREG(file.st_mode)) ||
        bwe_follow_links(checkpoint->path, target) == BWE_PATH_DESCRIPTOR)
        return bwe_fail(err, BWE_EIO, "%s: a checkpoint must be a regular file, given by its name",
                        checkpoint->path);
    if (!exists)
        return BWE_OK;
    BWE_TRY(bwe_container_load(&checkpoint->saved, checkpoint->path, err));
    const char *type = bwe_container_type(checkpoint->saved);
    const char *job = bwe_container_settings(checkpoint->saved);
    if (strcmp(type, "checkpoint") != 0)
        return bwe_fail(err, BWE_EMISMATCH, "%s: is a %s, not a checkpoint", checkpoint->path,
                        type);
    if (strcmp(job, checkpoint->job) != 0)
        return bwe_fail(err, BWE_EMISMATCH,
                        "%s: is the checkpoint of other data or settings (%s) than these (%s); "
                        "remove it to start again",
                        checkpoint->path, job, checkpoint->job);
    return BWE_OK;
}

bwe_status bwe_checkpoint_open(bwe_checkpoint **out, const char *path, const char *job,
                               const volatile sig_atomic_t *stop, bwe_error *err)
{
    *out = NULL;
    bwe_checkpoint *checkpoint = malloc(sizeof *checkpoint);
    if (!checkpoint)
        return bwe_fail_memory(err);
    *checkpoint = (bwe_checkpoint){.path = path, .job = job, .stop = stop};
    const bwe_status status = load(checkpoint, err);
    if (status == BWE_OK)
        *out = checkpoint;
    else
        bwe_checkpoint_destroy(checkpoint);
    return status;
}

void bwe_checkpoint_destroy(bwe_checkpoint *checkpoint)
{
    if (checkpoint)
        bwe_container_destroy(checkpoint->saved);
    free(checkpoint);
}

/* Ranks that went on from different states would add up sums that do not belong together. That
 * happens if the file lies on a disk that only the node of rank 0 can see. */
static bwe_status check_ranks_agree(const bwe_training *training, bwe_error *err)
{
    const bwe_checkpoint *checkpoint = training->checkpoint;
    const double own = checkpoint->saved ? bwe_container_id(checkpoint->saved) : 0;
    double of_first = bwe_pool_rank(training->pool) == 0 ? own : 0;
    bwe_sum_ranks(training->pool, &of_first, 1);
    double differing = own != of_first;
    bwe_sum_ranks(training->pool, &differing, 1);
    if (differing > 0)
        return bwe_fail(
            err, BWE_EMISMATCH,
            "%s: the ranks do not all see the same checkpoint; move it to a file system "
            "that they share",
            checkpoint->path);
    return BWE_OK;
}

bwe_status bwe_checkpoint_register(const bwe_training *training, const char *name, void *state,
                                   size_t bytes, bwe_error *err)
{
    bwe_checkpoint *checkpoint = training->checkpoint;
    if (!checkpoint)
        return BWE_OK;
    if (checkpoint->regions == 0)
        BWE_TRY(check_ranks_agree(training, err));
    if (checkpoint->regions == MAX_REGIONS)
        return bwe_fail(err, BWE_EINVAL, "a checkpoint holds at most %d arrays", MAX_REGIONS);
    checkpoint->region[checkpoint->regions++] = (bwe_array){name, BWE_BYTE, 1, bytes, state};
    if (!checkpoint->saved || checkpoint->restored == bwe_container_arrays(checkpoint->saved))
        return BWE_OK;
    const bwe_array saved = bwe_container_array(checkpoint->saved, checkpoint->restored++);
    if (strcmp(saved.name, name) != 0 || saved.element != BWE_BYTE || saved.rows != 1 ||
        saved.columns != bytes)
        return bwe_fail(err, BWE_EMISMATCH, "%s: holds '%s' where this trainer keeps '%s'",
                        checkpoint->path, saved.name, name);
    memcpy(state, saved.values, bytes);
    return BWE_OK;
}

bool bwe_checkpoint_is_resuming(const bwe_training *training)
{
    return training->checkpoint && training->checkpoint->saved;
}

bwe_status bwe_checkpoint_check(const bwe_training *training, bool valid, bwe_error *err)
{
    if (valid || !bwe_checkpoint_is_resuming(training))
        return BWE_OK;
    return bwe_fail(err, BWE_EDATA,
                    "%s: is damaged: no training reaches its state; remove it to start again",
                    training->checkpoint->path);
}

void bwe_checkpoint_unregister(const bwe_training *training, size_t regions)
{
    if (training->checkpoint)
        training->checkpoint->regions -= regions;
}

static bwe_status write_regions(const bwe_checkpoint *checkpoint, bwe_container **container,
                                bwe_output **output, bwe_error *err)
{
    const bwe_layout unused = bwe_layout_foreign(0, 1);
    BWE_TRY(bwe_container_build(container, "checkpoint", &unused, checkpoint->job,
                                checkpoint->region, checkpoint->regions, err));
    BWE_TRY(bwe_output_open(output, checkpoint->path, err));
    BWE_TRY(bwe_container_write(*container, *output, err));
    return bwe_output_commit(*output, err);
}

static bwe_status save(bwe_checkpoint *checkpoint, bwe_error *err)
{
    const double start = seconds_now();
    bwe_container *container = NULL;
    bwe_output *output = NULL;
    const bwe_status status = write_regions(checkpoint, &container, &output, err);
    bwe_output_destroy(output);
    bwe_container_destroy(container);
    const double end = seconds_now();
    checkpoint->due = end + fmax(shortest_interval, interval_per_saving_time * (end - start));
    return status;
}

bwe_status bwe_training_step(const bwe_training *training, const bwe_progress *progress,
                             bwe_error *err)
{
    if (training->report)
        training->report(training->user, progress);
    bwe_checkpoint *checkpoint = training->checkpoint;
    if (!checkpoint)
        return BWE_OK;
    bwe_container_destroy(checkpoint->saved);
    checkpoint->saved = NULL;

    /* A signal may reach the ranks at different times, so all stop if any has had it. The second
     * sum is a barrier, which keeps the others from ending the job before rank 0 has saved. */
    double stopping = checkpoint->stop && *checkpoint->stop;
    bwe_sum_ranks(training->pool, &stopping, 1);
    if (bwe_pool_rank(training->pool) == 0 && (stopping > 0 || seconds_now() >= checkpoint->due))
        BWE_TRY(save(checkpoint, err));
    if (stopping == 0)
        return BWE_OK;
    bwe_sum_ranks(training->pool, &stopping, 1);
    return bwe_fail(err, BWE_ESTOPPED, "stopped; the same command goes on from %s",
                    checkpoint->path);
}

void bwe_training_advance(const bwe_training *training, double multiplications, int worker,
                          const bwe_progress *progress)
{
    const double long_pass = 1e11;
    if (worker == 0 && training && training->advance && multiplications >= long_pass)
        training->advance(training->user, progress);
}

bool bwe_training_converged(const bwe_training *training, double gain, double score)
{
    return training->tolerance > 0 && gain <= training->tolerance * fabs(score);
}
