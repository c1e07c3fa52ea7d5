/* Finding the files in and below a directory. */
#ifndef BWEKIT_IO_TREE_H
#define BWEKIT_IO_TREE_H

#include "bwekit/stream.h"

#include <fts.h>

/* The entry's path relative to the directory starts at entry->fts_path[root]. */
typedef bwe_status bwe_tree_visitor(void *context, const FTSENT *entry, size_t root,
                                    bwe_error *err);

/* Visits each entry, following symlinks and passing over names that start with a dot. The entries
 * of a directory come in the order of their names' bytes, whatever the locale. A symlink loop and
 * a directory that cannot be listed are errors. */
BWE_MUST_USE bwe_status bwe_walk_tree(const char *directory, bwe_tree_visitor *visit, void *context,
                                      bwe_error *err);

bool bwe_is_directory(const char *path);

typedef struct {
    char *path;
    size_t root; /* the length of the directory that it was found in, or 0 if it was named */
} bwe_listed_file;

/* Start with all zeros. */
typedef struct {
    bwe_listed_file *files;
    size_t count, capacity;
} bwe_file_list;

/* Adds the path or, if it is a directory, the feature files in and below it, which are known by
 * their extensions. foreign->may_read is asked about those, and about the subdirectories that hold
 * them, and foreign->report_unread is told of the other files. With a NULL `foreign`, a directory
 * is added as any other path. */
BWE_MUST_USE bwe_status bwe_list_features(bwe_file_list *list, const char *path,
                                          const bwe_foreign *foreign, bwe_error *err);
void bwe_file_list_release(bwe_file_list *list);

#endif
