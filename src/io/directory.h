/* Features as a directory with one file for each utterance. */
#ifndef BWEKIT_IO_DIRECTORY_H
#define BWEKIT_IO_DIRECTORY_H

#include "bwekit/stream.h"

typedef struct {
    const char *path; /* the directory, which is created if it does not exist */
    bwe_format format;
    const char *extension;
    bool (*may_replace)(const char *path); /* asked about each file that exists; may be NULL */
} bwe_directory;

/* Utterance a/b becomes PATH/a/b.EXTENSION, and no name leads outside PATH. Two utterances that
 * would share a file are an error. The files get their names in bwe_writer_finish, and destroying
 * the writer before that removes them. The strings must outlive the writer. */
BWE_MUST_USE bwe_status bwe_directory_writer_open(bwe_writer **out, bwe_directory directory,
                                                  const bwe_layout *layout, bwe_error *err);

#endif
