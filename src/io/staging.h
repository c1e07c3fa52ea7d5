/* A directory of output files that appear together or not at all.
 *
 * The files are first written into a hidden staging directory inside the output directory, and move
 * into place at the end. That way the file system itself tells which names collide, even if it
 * ignores case. */
#ifndef BWEKIT_IO_STAGING_H
#define BWEKIT_IO_STAGING_H

#include "bwekit/stream.h"
#include "io/temporary.h"

/* Set the first three fields, and the rest to zeros. It must stay in place while it is open. */
typedef struct {
    const char *path; /* the directory, which is created if it does not exist */
    const char *extension;
    bool (*may_replace)(const char *path); /* asked about each file that exists; may be NULL */
    bwe_temporary temporary;
    char *files; /* the relative paths of the files so far, each with its '\0' */
    size_t files_used, files_capacity;
} bwe_staging;

BWE_MUST_USE bwe_status bwe_staging_open(bwe_staging *staging, bwe_error *err);

/* Creates the file PATH/a/b.EXTENSION for utterance a/b. No name leads outside PATH, and two that
 * would share a file are an error. The caller commits and destroys the output. */
BWE_MUST_USE bwe_status bwe_staging_create(bwe_staging *staging, const char *name,
                                           bwe_output **output, bwe_error *err);

/* Makes the file that was created for this utterance one of those that will appear. */
BWE_MUST_USE bwe_status bwe_staging_keep(bwe_staging *staging, const char *name, bwe_error *err);

/* Moves the files into place. */
BWE_MUST_USE bwe_status bwe_staging_commit(bwe_staging *staging, bwe_error *err);

/* Removes all that has not been moved into place. */
void bwe_staging_release(bwe_staging *staging);

#endif
