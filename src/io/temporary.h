/* The hidden files and directories that hold output until it is complete.
 *
 * A process that fails or gets a signal removes its own with bwe_remove_temporaries. One that is
 * killed outright cannot. So a temporary is named after its target, and is locked while it is in
 * use: the next process that writes the same target finds it unlocked, and removes it. */
#ifndef BWEKIT_IO_TEMPORARY_H
#define BWEKIT_IO_TEMPORARY_H

#include <limits.h>
#include <signal.h>
#include <stdbool.h>

/* Starts as all zeros, and must stay in place while it has a path. */
typedef struct bwe_temporary {
    char path[PATH_MAX]; /* "" if there is none */
    int descriptor;      /* holds the lock; a file is open for writing */
    bool made_parent;    /* the directory above it is removed with it, if that is then empty */
    struct bwe_temporary *next;
} bwe_temporary;

/* These three return false, with errno set, if they fail. */

/* Creates an empty file beside the target, so that it can be renamed to it. */
bool bwe_temporary_file(bwe_temporary *temporary, const char *target);

/* Creates an empty directory inside `parent`, and first the parent itself if that is missing. */
bool bwe_temporary_directory(bwe_temporary *temporary, const char *parent);

/* Gives the file its final name, after which there is no temporary. */
bool bwe_temporary_rename(bwe_temporary *temporary, const char *target);

/* Removes the temporary, if there is one, with all that it holds. */
void bwe_temporary_remove(bwe_temporary *temporary);

/* Removes all those of this process, which must then exit. A signal handler may call it. */
void bwe_remove_temporaries(void);

/* Holds back this thread's signals until the end of the enclosing block. */
#define BWE_DEFER_SIGNALS()                                                                        \
    __attribute__((cleanup(bwe_restore_signals), unused)) const sigset_t signals_before =          \
        bwe_block_signals()
sigset_t bwe_block_signals(void);
void bwe_restore_signals(const sigset_t *before);

#endif
