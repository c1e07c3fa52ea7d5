#include "bwekit/audio.h"

#include "base/memory.h"
#include "bwekit/limits.h"
#include "io/audio/signature.h"
#include "io/lines.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { COMPARED_SAMPLES = 4096 };

static const char *base_name(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

/* The length of path[length] without its extension. */
static size_t stem_length(const char *path, size_t length)
{
    const char *base = base_name(path), *dot = memrchr(base, '.', length - (size_t)(base - path));
    return dot && dot > base ? (size_t)(dot - path) : length;
}

/* extensions is like ".a.b.", in lower case. */
static bool has_extension(const char *path, size_t length, const char *extensions)
{
    const size_t stem = stem_length(path, length);
    char extension[8];
    return stem < length && length - stem < sizeof extension - 1 &&
           sprintf(extension, "%.*s.", (int)(length - stem), path + stem) &&
           strcasestr(extensions, extension);
}

/* Some of these cannot be decoded, but an error is better than passing over speech in silence. */
static bool is_named_as_audio(const char *path, size_t length)
{
    return has_extension(path, length,
                         ".wav.wave.flac.sph.nist.wv1.wv2.aif.aiff.aifc.au.ogg.oga.opus.mp3.w64."
                         "caf.rf64.m4a.aac.wma.shn.");
}

/* The length of "SA1.WAV" in "SA1.WAV.wav", or 0 for any other kind of name. */
static size_t original_length(const char *path)
{
    const size_t length = strlen(path), stem = stem_length(path, length);
    return is_named_as_audio(path, length) && is_named_as_audio(path, stem) ? stem : 0;
}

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

/* file is NULL if it is missing. The name starts at path[root]. */
static bwe_status append_file(bwe_corpus *corpus, const char *path, size_t root,
                              const struct stat *file, bwe_error *err)
{
    const size_t original = original_length(path);
    const size_t stem = stem_length(path, original ? original : strlen(path));
    return append(corpus, path, path + root, stem - root, file, err);
}

void bwe_corpus_release(bwe_corpus *corpus)
{
    for (size_t i = 0; i < corpus->count; i++)
        free(corpus->recordings[i].path);
    free(corpus->recordings);
    *corpus = (bwe_corpus){0};
}

/* A file that cannot be looked into counts, so that reading it reports why. */
static bool holds_audio(const char *path)
{
    unsigned char magic[BWE_AUDIO_MAGIC_BYTES] = {0};
    const int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0)
        return true;
    const bool unreadable = read(descriptor, magic, sizeof magic) < 0;
    close(descriptor);
    return unreadable || bwe_audio_signature(magic, sizeof magic, false);
}

static bool sound_alike(bwe_audio *a, bwe_audio *b)
{
    float first[COMPARED_SAMPLES], second[COMPARED_SAMPLES];
    size_t got, other;
    do {
        if (bwe_audio_read(a, first, COMPARED_SAMPLES, &got, NULL) != BWE_OK ||
            bwe_audio_read(b, second, COMPARED_SAMPLES, &other, NULL) != BWE_OK || got != other ||
            memcmp(first, second, got * sizeof *first) != 0)
            return false;
    } while (got);
    return bwe_audio_rate(a) == bwe_audio_rate(b);
}

static bool hold_same_audio(const char *first, const char *second, const bwe_audio_options *options)
{
    bwe_audio *a = NULL, *b = NULL;
    const bool same = bwe_audio_open(&a, first, options, NULL) == BWE_OK &&
                      bwe_audio_open(&b, second, options, NULL) == BWE_OK && sound_alike(a, b);
    bwe_audio_destroy(a);
    bwe_audio_destroy(b);
    return same;
}

/* A corpus that was converted in place has a.flac beside a.wav, and a.gsm.wav may lie between. */
static void drop_last_if_converted(bwe_corpus *corpus)
{
    const bwe_recording *last = &corpus->recordings[corpus->count - 1];
    if (original_length(last->path))
        return;
    const size_t stem = stem_length(last->path, strlen(last->path));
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

typedef struct ancestor {
    const struct stat *directory;
    const struct ancestor *parent;
} ancestor;

typedef struct {
    bwe_corpus *corpus;
    size_t root;
    char path[BWE_MAX_NAME + 1];
} walker;

static bwe_status walk(walker *self, const ancestor *here, bwe_error *err);

static bwe_status visit(walker *self, const ancestor *parent, bwe_error *err)
{
    const char *path = self->path;
    const size_t length = strlen(path);
    struct stat file;
    const bool exists = stat(path, &file) == 0;
    if (!exists && errno != ENOENT)
        return bwe_fail_errno(err, path, "open");
    if (exists && S_ISDIR(file.st_mode))
        return walk(self, &(ancestor){&file, parent}, err);
    if (exists && !S_ISREG(file.st_mode))
        return BWE_OK;
    /* A dangling link with no extension may have been a whole directory of speech. */
    const bool counts =
        is_named_as_audio(path, length) ||
        (self->corpus->options.raw_rate && has_extension(path, length, ".raw.pcm.sw.s16.sln.")) ||
        (exists ? holds_audio(path) : stem_length(path, length) == length);
    if (!counts)
        return BWE_OK;
    BWE_TRY(append_file(self->corpus, path, self->root, exists ? &file : NULL, err));
    drop_last_if_converted(self->corpus);
    return BWE_OK;
}

static int is_visible(const struct dirent *entry)
{
    return entry->d_name[0] != '.';
}

/* Not alphasort, whose order depends on the locale. */
static int by_bytes(const struct dirent **a, const struct dirent **b)
{
    return strcmp((*a)->d_name, (*b)->d_name);
}

static bwe_status walk(walker *self, const ancestor *here, bwe_error *err)
{
    for (const ancestor *above = here->parent; above; above = above->parent)
        if (above->directory->st_dev == here->directory->st_dev &&
            above->directory->st_ino == here->directory->st_ino)
            return bwe_fail(err, BWE_EDATA, "%s: is a symlink loop; remove the link", self->path);
    struct dirent **entries;
    const int count = scandir(self->path, &entries, is_visible, by_bytes);
    if (count < 0)
        return bwe_fail_errno(err, self->path, "list");
    const size_t length = strlen(self->path), room = sizeof self->path - length;
    const char *slash = self->path[length - 1] == '/' ? "" : "/";
    bwe_status status = BWE_OK;
    for (int i = 0; i < count; i++) {
        if (status == BWE_OK)
            status = (size_t)snprintf(self->path + length, room, "%s%s", slash,
                                      entries[i]->d_name) < room
                         ? visit(self, here, err)
                         : bwe_fail(err, BWE_EDATA, "%.80s...: the path is over %d bytes",
                                    self->path, BWE_MAX_NAME);
        free(entries[i]);
    }
    free(entries);
    return status;
}

bwe_status bwe_corpus_add(bwe_corpus *corpus, const char *path, bwe_error *err)
{
    if (strcmp(path, "-") == 0)
        return append_file(corpus, path, 0, &(struct stat){.st_mode = S_IFIFO}, err);
    struct stat file;
    const bool exists = stat(path, &file) == 0;
    if (!exists || !S_ISDIR(file.st_mode)) {
        /* macOS keeps a file's attributes in ._NAME, which find and globs pick up. */
        if (exists && strncmp(base_name(path), "._", 2) == 0 && !holds_audio(path))
            return BWE_OK;
        return append_file(corpus, path, 0, exists ? &file : NULL, err);
    }
    walker self = {.corpus = corpus};
    const size_t length = (size_t)snprintf(self.path, sizeof self.path, "%s", path);
    self.root = length + (path[length - 1] != '/');
    const size_t before = corpus->count;
    BWE_TRY(walk(&self, &(ancestor){&file}, err));
    if (corpus->count > before)
        return BWE_OK;
    return bwe_fail(err, BWE_EDATA, "%s: no audio in or below this directory%s", path,
                    corpus->options.raw_rate ? "; headerless files must end in .raw or .pcm" : "");
}

/* A line that names a file is a path, spaces and all. Any other may be Kaldi's "name path". */
static bwe_status add_line(bwe_corpus *corpus, const char *line, const bwe_lines *lines,
                           bwe_error *err)
{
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

static bwe_status add_lines(bwe_corpus *corpus, bwe_lines *lines, bwe_error *err)
{
    const size_t before = corpus->count;
    for (char *line;;) {
        BWE_TRY(bwe_lines_next(lines, &line, err));
        if (!line)
            break;
        BWE_TRY(add_line(corpus, line, lines, err));
    }
    if (corpus->count > before)
        return BWE_OK;
    return bwe_fail(err, BWE_EDATA, "%s: this list names no audio", lines->input->name);
}

bwe_status bwe_corpus_add_list(bwe_corpus *corpus, const char *list, bwe_error *err)
{
    bwe_lines lines = {0};
    BWE_TRY(bwe_input_open(&lines.input, list, err));
    const bwe_status status = add_lines(corpus, &lines, err);
    free(lines.buffer);
    bwe_input_destroy(lines.input);
    return status;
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
    qsort(originals, count, sizeof *originals, by_path);
    for (size_t i = 0; i < corpus->count; i++) {
        char *path = corpus->recordings[i].path, text[BWE_MAX_NAME + 1], *original = text;
        snprintf(text, sizeof text, "%.*s", (int)original_length(path), path);
        if (*text && bsearch(&original, originals, count, sizeof *originals, by_path))
            free(path);
        else
            corpus->recordings[kept++] = corpus->recordings[i];
    }
    corpus->copies += corpus->count - kept;
    corpus->count = kept;
    return BWE_OK;
}
