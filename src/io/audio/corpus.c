/* Gathers the audio files of a job from paths, directories and lists, each utterance once. */
#include "bwekit/audio.h"

#include "base/memory.h"
#include "bwekit/limits.h"
#include "io/audio/extension.h"
#include "io/audio/header.h"
#include "io/lines.h"
#include "io/tree.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { COMPARED_VALUES = 4 * BWE_MAX_CHANNELS };

static bool is_named_as_audio(const char *path, size_t length)
{
    const bwe_audio_type *type = bwe_audio_type_of(path, length);
    return type && !type->is_ambiguous;
}

/* A popular copy of TIMIT has a converted file "SA1.WAV.wav" beside each original "SA1.WAV". For
 * such a path, this returns the length of the original's path, and for any other 0. */
static size_t original_length(const char *path)
{
    const size_t length = strlen(path), stem = bwe_stem_length(path, length);
    return is_named_as_audio(path, length) && is_named_as_audio(path, stem) ? stem : 0;
}

/* The same, but 0 if the original is in a format that is converted because it cannot be read. */
static size_t readable_original_length(const char *path, const bwe_audio_options *options)
{
    const size_t length = original_length(path);
    if (!length)
        return 0;
    const bwe_audio_type *type = bwe_audio_type_of(path, length);
    const bool lacks_rate = bwe_audio_type_is_headerless(type) && !type->rate && !options->raw_rate;
    return type->format && !lacks_rate ? length : 0;
}

/* `file` is NULL if it is missing. The path and the name share one allocation. */
static bwe_status append(bwe_corpus *corpus, const char *path, const char *name, size_t name_length,
                         const struct stat *file, bwe_error *err)
{
    BWE_TRY(bwe_reserve(&corpus->recordings, &corpus->capacity, corpus->count + 1,
                        sizeof *corpus->recordings, err));
    const size_t path_size = strlen(path) + 1;
    char *text = calloc(path_size + name_length + 1, 1);
    if (!text)
        return bwe_fail_memory(err);
    corpus->recordings[corpus->count++] = (bwe_recording){
        .path = memcpy(text, path, path_size),
        .name = memcpy(text + path_size, name, name_length),
        .bytes = file && S_ISREG(file->st_mode) ? (uint64_t)file->st_size : 0,
        .is_stream = file && !S_ISREG(file->st_mode),
    };
    return BWE_OK;
}

/* Names the utterance after its path, from path[root] up to the extension. */
static bwe_status append_file(bwe_corpus *corpus, const char *path, size_t root,
                              const struct stat *file, bwe_error *err)
{
    /* In "a.gsm.wav", the first extension usually tells how this version of "a.wav" was coded. */
    const size_t original = original_length(path);
    const bool has_two =
        original && !bwe_audio_type_is_headerless(bwe_audio_type_of(path, original));
    const size_t stem = bwe_stem_length(path, has_two ? original : strlen(path));
    return append(corpus, path, path + root, stem - root, file, err);
}

void bwe_corpus_release(bwe_corpus *corpus)
{
    for (size_t i = 0; i < corpus->count; i++)
        free(corpus->recordings[i].path);
    free(corpus->recordings);
    *corpus = (bwe_corpus){0};
}

/* A file that cannot be read counts as audio, so that the attempt to decode it reports why. */
static bool holds_audio(const char *path)
{
    bwe_seekable source = {0};
    uint64_t origin;
    const bool is_audio = bwe_seekable_open(&source, path, NULL) != BWE_OK ||
                          bwe_audio_find_container(&source, &origin);
    bwe_seekable_close(&source);
    return is_audio;
}

static bool hold_same_audio(const char *first, const char *second, const bwe_audio_options *options)
{
    float values[2][COMPARED_VALUES];
    bwe_audio *a = NULL, *b = NULL;
    bool same = bwe_audio_open(&a, first, options, NULL) == BWE_OK &&
                bwe_audio_open(&b, second, options, NULL) == BWE_OK &&
                bwe_audio_rate(a) == bwe_audio_rate(b) &&
                bwe_audio_channels(a) == bwe_audio_channels(b);
    const size_t channels = same ? (size_t)bwe_audio_channels(a) : 1;
    for (size_t got = 1, other, step = COMPARED_VALUES / channels; same && got;)
        same = bwe_audio_read(a, values[0], step, &got, NULL) == BWE_OK &&
               bwe_audio_read(b, values[1], step, &other, NULL) == BWE_OK && got == other &&
               memcmp(values[0], values[1], got * channels * sizeof(float)) == 0;
    bwe_audio_destroy(a);
    bwe_audio_destroy(b);
    return same;
}

/* A corpus that was converted in place has a.flac beside a.wav. In sorted order, a name such as
 * a.gsm.wav may lie between the two, so this looks back over all paths that begin with "a.". */
static void drop_last_if_converted(bwe_corpus *corpus)
{
    const bwe_recording *last = &corpus->recordings[corpus->count - 1];
    if (original_length(last->path))
        return;
    const size_t stem = bwe_stem_length(last->path, strlen(last->path));
    for (size_t i = corpus->count - 1; i-- > 0;) {
        const bwe_recording *other = &corpus->recordings[i];
        if (strncmp(last->path, other->path, stem) != 0 || !strchr(".", other->path[stem]) ||
            strcmp(last->path, other->path) == 0)
            return;
        if (strcmp(last->name, other->name) == 0 && !other->is_stream &&
            hold_same_audio(other->path, last->path, &corpus->options)) {
            free(corpus->recordings[--corpus->count].path);
            corpus->copies++;
            return;
        }
    }
}

/* Adds one entry of a directory tree if it is audio. Its name starts at path[root]. */
static bwe_status add_entry(void *context, const FTSENT *entry, size_t root, bwe_error *err)
{
    bwe_corpus *corpus = context;
    const char *path = entry->fts_path;
    const size_t length = entry->fts_pathlen;
    const int kind = entry->fts_info;
    const bool exists = kind == FTS_F;
    if (!exists && kind != FTS_NS && kind != FTS_SLNONE)
        return BWE_OK; /* a directory, whose entries come next, or a FIFO or a device */
    /* fts does not tell a dangling link from one that cannot be followed. */
    if (!exists && access(path, F_OK) != 0 && errno != ENOENT)
        return bwe_fail_errno(err, path, "open");
    /* A dangling link with no extension may have been a whole directory of speech. It is added, so
     * that the attempt to read it is an error. */
    const bool counts = is_named_as_audio(path, length) ||
                        (exists ? holds_audio(path) : bwe_stem_length(path, length) == length);
    if (!counts)
        return BWE_OK;
    BWE_TRY(append_file(corpus, path, root, exists ? entry->fts_statp : NULL, err));
    drop_last_if_converted(corpus);
    return BWE_OK;
}

bwe_status bwe_corpus_add(bwe_corpus *corpus, const char *path, bwe_error *err)
{
    if (strcmp(path, "-") == 0)
        return append_file(corpus, path, 0, &(struct stat){.st_mode = S_IFIFO}, err);
    struct stat file;
    const bool exists = stat(path, &file) == 0;
    if (!exists || !S_ISDIR(file.st_mode)) {
        /* macOS keeps a file's attributes in ._NAME, which `find` and wildcards pick up. */
        if (exists && strncmp(basename(path), "._", 2) == 0 && !holds_audio(path))
            return BWE_OK;
        return append_file(corpus, path, 0, exists ? &file : NULL, err);
    }
    const size_t before = corpus->count;
    BWE_TRY(bwe_walk_tree(path, add_entry, corpus, err));
    if (corpus->count > before)
        return BWE_OK;
    return bwe_fail(err, BWE_EDATA, "%s: no audio in or below this directory%s", path,
                    corpus->options.raw_rate ? "; headerless files need an extension such as .raw"
                                             : "");
}

/* A line that names a file is a path, spaces and all. Any other may be Kaldi's "name path". */
static bwe_status add_line(void *context, char *line, const bwe_lines *lines, bwe_error *err)
{
    bwe_corpus *corpus = context;
    if (strcmp(line, "-") == 0 || access(line, F_OK) == 0)
        return bwe_corpus_add(corpus, line, err);
    if (line[0] == '#')
        return BWE_OK;
    const size_t length = strlen(line);
    if (line[0] == '|' || line[length - 1] == '|')
        return bwe_lines_fail(
            lines, err, "is a command, and commands are never run; list the audio file itself");
    if (length > 2 * BWE_MAX_NAME)
        return bwe_lines_fail(lines, err, "is over %d bytes; give one path a line",
                              2 * BWE_MAX_NAME);
    const size_t key = strcspn(line, " \t");
    const char *path = line + key + strspn(line + key, " \t");
    struct stat file;
    if (stat(path, &file) == 0 && !S_ISDIR(file.st_mode))
        return append(corpus, path, line, key, &file, err);
    return append_file(corpus, line, 0, NULL, err);
}

bwe_status bwe_corpus_add_list(bwe_corpus *corpus, const char *list, bwe_error *err)
{
    const size_t before = corpus->count;
    BWE_TRY(bwe_each_line(list, add_line, corpus, err));
    if (corpus->count == before)
        return bwe_fail(err, BWE_EDATA, "%s: this list names no audio", bwe_input_name(list));
    return BWE_OK;
}

static int by_path(const void *a, const void *b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}

bwe_status bwe_corpus_finish(bwe_corpus *corpus, bwe_error *err)
{
    if (!corpus->count)
        return bwe_fail(err, BWE_EDATA, "no audio was named, only macOS's ._ files");
    BWE_SCRATCH(arena);
    char **originals = BWE_NEW(&arena, corpus->count, char *);
    BWE_TRY(bwe_arena_check(&arena, err));
    size_t count = 0, kept = 0;
    for (size_t i = 0; i < corpus->count; i++)
        if (!original_length(corpus->recordings[i].path))
            originals[count++] = corpus->recordings[i].path;
    if (count == corpus->count)
        return BWE_OK;
    /* A list may give the files in any order, so each converted copy's original is looked up. */
    qsort(originals, count, sizeof *originals, by_path);
    for (size_t i = 0; i < corpus->count; i++) {
        char *path = corpus->recordings[i].path, text[BWE_MAX_NAME + 1], *original = text;
        snprintf(text, sizeof text, "%.*s", (int)readable_original_length(path, &corpus->options),
                 path);
        if (*text && bsearch(&original, originals, count, sizeof *originals, by_path))
            free(path);
        else
            corpus->recordings[kept++] = corpus->recordings[i];
    }
    corpus->copies += corpus->count - kept;
    corpus->count = kept;
    return BWE_OK;
}
