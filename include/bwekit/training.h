/* What every iterative trainer is given: threads, a stopping rule, and where to report and keep
 * its progress. A trainer writes the same bytes for any number of threads, and also when it is
 * stopped and resumed. */
#ifndef BWEKIT_TRAINING_H
#define BWEKIT_TRAINING_H

#include "bwekit/team.h"
#include <signal.h>
#include <stdint.h>

typedef struct {
    const char *stage; /* such as "lbg" or "em" */
    size_t size;       /* code words, Gaussians or weights at this stage */
    int iteration;     /* completed in this stage */
    const char *measure;
    double score;
    double done; /* a rough share of the stage, 0 to 1 */
} bwe_progress;

typedef struct bwe_checkpoint bwe_checkpoint;

typedef struct {
    bwe_team *team;
    uint64_t seed;
    int iterations;                       /* at most */
    double tolerance;                     /* stop under this relative gain; 0 runs all iterations */
    const char *settings;                 /* recorded in the result; may be NULL */
    void (*report)(const bwe_progress *); /* may be NULL */
    bwe_checkpoint *checkpoint;           /* may be NULL */
} bwe_training;

/* Keeps a trainer's state in the file `path`, and resumes from that file if it exists.
 * `job` identifies the data and the settings: the checkpoint of another job is refused.
 * When *stop becomes nonzero, the trainer saves its state and fails with BWE_ESTOPPED.
 * path, job and stop must outlive the checkpoint. */
BWE_MUST_USE bwe_status bwe_checkpoint_open(bwe_checkpoint **out, const char *path, const char *job,
                                            const volatile sig_atomic_t *stop, bwe_error *err);
void bwe_checkpoint_destroy(bwe_checkpoint *checkpoint);

#endif
