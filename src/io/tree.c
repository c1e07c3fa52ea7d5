#include "io/tree.h"

#include "base/memory.h"
#include "bwekit/limits.h"
#include "io/identify.h"

#include <errno.h>
#include <stdio.h>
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

/* Feature files are chosen by extension, because the lengths and labels that scripts keep beside
 * their shards are tables of numbers too. Such files, and audio, often have an extension of the
 * second list, which therefore counts only in a tree that has no file of the first. */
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
    size_t unread;
    char unread_extensions[128]; /* each between two spaces */
} feature_search;

/* Whether the last file that was found is in or below this entry. */
static bool holds_last_file(const feature_search *search, const FTSENT *entry)
{
    const bwe_file_list *list = search->list;
    const char *last = list->count > search->before ? list->files[list->count - 1].path : "";
    return strncmp(last, entry->fts_path, entry->fts_pathlen) == 0 &&
           last[entry->fts_pathlen] == '/';
}

/* A converted copy beside its original would count twice. The names come sorted, so any that differ
 * from this one only after its last dot are among the last few. */
static bwe_status refuse_copy(const feature_search *search, const FTSENT *entry, bwe_error *err)
{
    const char *path = entry->fts_path, *extension = strrchr(entry->fts_name, '.');
    const size_t stem = extension ? entry->fts_pathlen - strlen(extension + 1) : 0;
    for (size_t i = search->list->count; stem && i > search->before; i--) {
        const char *earlier = search->list->files[i - 1].path;
        if (strncmp(earlier, path, stem) != 0)
            break;
        if (!strpbrk(earlier + stem, "./"))
            return bwe_fail(err, BWE_EDATA,
                            "%s and %s differ only in their extensions, so they may hold the same "
                            "frames; move one, or name the files",
                            earlier, path);
    }
    return BWE_OK;
}

/* A file whose magic number shows features must not be left out because of its name. One that
 * cannot be opened is no error, since nothing says that it is needed. */
static bwe_status refuse_misnamed(const FTSENT *entry, bwe_error *err)
{
    bwe_input *input;
    if (entry->fts_info != FTS_F || has_extension(entry->fts_name, feature_extensions[1]) ||
        bwe_input_open(&input, entry->fts_path, NULL) != BWE_OK)
        return BWE_OK;
    bwe_content content;
    const bwe_status status = bwe_input_identify(input, &content, err);
    bwe_input_destroy(input);
    BWE_TRY(status);
    if (content != BWE_CONTENT_FEATURES && content != BWE_CONTENT_NPY && content != BWE_CONTENT_ARK)
        return BWE_OK;
    return bwe_fail(err, BWE_EDATA,
                    "%s: is %s, but its extension is none of %s; rename it, move it, or name the "
                    "files",
                    entry->fts_path, bwe_content_name(content), feature_extensions[0]);
}

static void count_unread(feature_search *search, const char *name)
{
    char *list = search->unread_extensions, word[32];
    const char *extension = strrchr(name, '.');
    snprintf(word, sizeof word, " %.20s ", extension ? extension : name);
    if (!strstr(list, word) && strlen(list) + strlen(word) < sizeof search->unread_extensions)
        stpcpy(strchr(list, '\0'), word + (search->unread > 0));
    search->unread++;
}

static bwe_status check_may_read(const bwe_foreign *foreign, const char *path, bwe_error *err)
{
    if (foreign->may_read && !foreign->may_read(foreign->user, path))
        return bwe_fail(err, BWE_EIO, "%s: may not be read", path);
    return BWE_OK;
}

/* A dangling link is added, so that the attempt to read it is an error. Without an extension, it
 * may have been a whole directory of shards. */
static bwe_status add_if_features(void *context, const FTSENT *entry, size_t root, bwe_error *err)
{
    feature_search *search = context;
    const int kind = entry->fts_info;
    if (kind == FTS_DP && entry->fts_level > FTS_ROOTLEVEL && holds_last_file(search, entry))
        return check_may_read(search->foreign, entry->fts_path, err);
    if (kind == FTS_D || kind == FTS_DP)
        return BWE_OK;
    const bool is_broken = kind == FTS_NS || kind == FTS_SLNONE;
    const bool is_wanted =
        ((kind == FTS_F || is_broken) && has_extension(entry->fts_name, search->extensions)) ||
        (is_broken && !strchr(entry->fts_name, '.'));
    if (!is_wanted) {
        count_unread(search, entry->fts_name);
        return refuse_misnamed(entry, err);
    }
    BWE_TRY(check_may_read(search->foreign, entry->fts_path, err));
    BWE_TRY(refuse_copy(search, entry, err));
    return add_file(search->list, entry->fts_path, root, err);
}

bwe_status bwe_list_features(bwe_file_list *list, const char *path, const bwe_foreign *foreign,
                             bwe_error *err)
{
    if (!foreign || !bwe_is_directory(path))
        return add_file(list, path, 0, err);
    for (size_t i = 0, before = list->count; i < BWE_COUNT(feature_extensions); i++) {
        feature_search search = {list, before, feature_extensions[i], foreign};
        BWE_TRY(bwe_walk_tree(path, add_if_features, &search, err));
        if (list->count == before)
            continue;
        if (search.unread && foreign->report_unread) {
            *strrchr(search.unread_extensions, ' ') = '\0';
            foreign->report_unread(foreign->user, path, search.unread,
                                   search.unread_extensions + 1);
        }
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
