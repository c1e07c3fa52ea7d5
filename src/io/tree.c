#include "io/tree.h"

#include "base/memory.h"
#include "bwekit/limits.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>

static int by_name(const FTSENT **a, const FTSENT **b)
{
    return strcmp((*a)->fts_name, (*b)->fts_name);
}

static bwe_status check_entry(const FTSENT *entry, bwe_error *err)
{
    const char *path = entry->fts_path;
    const int kind = entry->fts_info;
    if (entry->fts_pathlen > BWE_MAX_NAME)
        return bwe_fail(err, BWE_EDATA, "%.80s...: the path is over %d bytes", path, BWE_MAX_NAME);
    if (kind == FTS_DC)
        return bwe_fail(err, BWE_EDATA, "%s: is a symlink loop; remove the link", path);
    errno = entry->fts_errno;
    if (kind == FTS_DNR || kind == FTS_ERR || (kind == FTS_NS && entry->fts_level == FTS_ROOTLEVEL))
        return bwe_fail_errno(err, path, "list");
    return BWE_OK;
}

bwe_status bwe_walk_tree(const char *directory, bwe_tree_visitor *visit, void *context,
                         bwe_error *err)
{
    FTS *tree = fts_open((char *[]){(char *)directory, NULL}, FTS_LOGICAL | FTS_NOCHDIR, by_name);
    if (!tree)
        return bwe_fail_errno(err, directory, "list");
    const size_t length = strlen(directory);
    const size_t root = length + (length && directory[length - 1] != '/');
    bwe_status status = BWE_OK;
    for (FTSENT *entry; status == BWE_OK && (entry = fts_read(tree));)
        if (entry->fts_level > FTS_ROOTLEVEL && entry->fts_name[0] == '.')
            fts_set(tree, entry, FTS_SKIP);
        else if ((status = check_entry(entry, err)) == BWE_OK)
            status = visit(context, entry, root, err);
    if (status == BWE_OK && errno) /* fts_read clears errno at the end of the tree */
        status = bwe_fail_errno(err, directory, "list");
    fts_close(tree);
    return status;
}

bool bwe_is_directory(const char *path)
{
    struct stat file;
    return strcmp(path, "-") != 0 && stat(path, &file) == 0 && S_ISDIR(file.st_mode);
}

/* A file's content cannot tell whether it is meant: the lengths and labels that scripts keep beside
 * their shards are tables of numbers too. The second list is of extensions that such files, and
 * audio, also have. They count only in a tree that has none of the first. */
static const char *const feature_extensions[] = {"npy feat lsf ark htk mfc mfcc fbk plp f32 f64",
                                                 "txt csv raw"};

static bool has_extension(const char *name, const char *extensions)
{
    const char *dot = strrchr(name, '.');
    for (size_t length; dot && *extensions; extensions += length + (extensions[length] == ' ')) {
        length = strcspn(extensions, " ");
        if (strlen(dot + 1) == length && strncasecmp(dot + 1, extensions, length) == 0)
            return true;
    }
    return false;
}

static bwe_status add_file(bwe_file_list *list, const char *path, size_t root, bwe_error *err)
{
    BWE_TRY(bwe_reserve(&list->files, &list->capacity, list->count + 1, sizeof *list->files, err));
    char *copy = strdup(path);
    if (!copy)
        return bwe_fail_memory(err);
    list->files[list->count++] = (bwe_listed_file){copy, root};
    return BWE_OK;
}

typedef struct {
    bwe_file_list *list;
    size_t before; /* the files that the list had */
    const char *extensions;
    const bwe_foreign *foreign;
} feature_search;

/* Whether the last file that was found is in or below this entry. */
static bool holds_last_file(const feature_search *search, const FTSENT *entry)
{
    const bwe_file_list *list = search->list;
    const char *last = list->count > search->before ? list->files[list->count - 1].path : "";
    return strncmp(last, entry->fts_path, entry->fts_pathlen) == 0 &&
           last[entry->fts_pathlen] == '/';
}

/* A dangling link is added, so that the attempt to read it is an error. Without an extension, it
 * may have been a whole directory of shards. */
static bwe_status add_if_features(void *context, const FTSENT *entry, size_t root, bwe_error *err)
{
    const feature_search *search = context;
    const int kind = entry->fts_info;
    const bool is_broken = kind == FTS_NS || kind == FTS_SLNONE;
    const bool is_wanted =
        ((kind == FTS_F || is_broken) && has_extension(entry->fts_name, search->extensions)) ||
        (is_broken && !strchr(entry->fts_name, '.'));
    const bool is_used =
        kind == FTS_DP && entry->fts_level > FTS_ROOTLEVEL && holds_last_file(search, entry);
    const bwe_foreign *foreign = search->foreign;
    if ((is_wanted || is_used) && foreign->may_read &&
        !foreign->may_read(foreign->user, entry->fts_path))
        return bwe_fail(err, BWE_EIO, "%s: may not be read", entry->fts_path);
    return is_wanted ? add_file(search->list, entry->fts_path, root, err) : BWE_OK;
}

bwe_status bwe_list_features(bwe_file_list *list, const char *path, const bwe_foreign *foreign,
                             bwe_error *err)
{
    if (!foreign || !bwe_is_directory(path))
        return add_file(list, path, 0, err);
    for (size_t i = 0, before = list->count; i < BWE_COUNT(feature_extensions); i++) {
        feature_search search = {list, before, feature_extensions[i], foreign};
        BWE_TRY(bwe_walk_tree(path, add_if_features, &search, err));
        if (list->count > before)
            return BWE_OK;
    }
    return bwe_fail(err, BWE_EDATA,
                    "%s: is a directory with no features in or below it; name the files, unless "
                    "their extension is one of %s %s",
                    path, feature_extensions[0], feature_extensions[1]);
}

void bwe_file_list_release(bwe_file_list *list)
{
    for (size_t i = 0; i < list->count; i++)
        free(list->files[i].path);
    free(list->files);
    *list = (bwe_file_list){0};
}
